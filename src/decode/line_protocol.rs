//! InfluxDB's line protocol, into the documents that Telegraf's JSON output would give.

use influxdb_line_protocol::{FieldValue, ParsedLine, parse_lines};
use serde_json::{Value as Json, json};

use super::Decoded;
use crate::base::message;

/// `None` unless one of the first two lines is in the protocol.
pub fn documents(text: &str, decoded: &mut Decoded) -> Option<Vec<Json>> {
    let is_content = |(line, _): &(&str, usize)| !line.is_empty() && !line.starts_with('#');
    let lines = text.lines().map(str::trim).zip(1..).filter(is_content);
    lines.clone().take(2).find(|(line, _)| line.contains('=') && document(line).is_some())?;
    let good = lines.filter_map(|(line, number)| {
        document(line).or_else(|| {
            decoded.fault(message!("line {number}: invalid InfluxDB line protocol", number));
            None
        })
    });
    Some(good.collect())
}

fn document(line: &str) -> Option<Json> {
    let ParsedLine { series, field_set, timestamp } = parse_lines(line).next()?.ok()?;
    // `t=21 h=40` would be the field `h` of a measurement `t=21`.
    let name = Some(series.measurement.as_str()).filter(|name| !name.contains('='))?;
    let tags = series.tag_set.iter().flatten().map(|(tag, value)| (tag.as_str(), value.as_str()));
    let fields = field_set.iter().map(|(field, value)| {
        let value = match value {
            FieldValue::I64(number) => json!(number),
            FieldValue::U64(number) => json!(number),
            FieldValue::F64(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
                json!(*number as i64)
            }
            FieldValue::F64(number) => json!(number),
            FieldValue::String(text) => json!(text.as_str()),
            FieldValue::Boolean(on) => json!(on),
        };
        (field.as_str(), value)
    });
    let mut document =
        json!({ "name": name, "tags": Json::from_iter(tags), "fields": Json::from_iter(fields) });
    if let Some(timestamp) = timestamp {
        document["timestamp"] = timestamp.into();
    }
    Some(document)
}
