//! A Sparkplug message's metrics into points that the general rules read.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::births::{Birth, Declared};
use super::wire;
use super::wire::Metric;
use crate::base::{Message, MetricId, message};
use crate::decode::found::bounded;
use crate::decode::reasons::Reason;
use crate::decode::{Decoded, MAX_READINGS, reasons};

/// OPC's good codes. Sparkplug's others are 0 for bad and 500 for stale.
const GOOD: std::ops::RangeInclusive<u32> = 192..=219;

/// Gives each member of a template its whole name, and its template's time if it has none.
/// `None` for more than a message may hold.
pub fn flattened(metrics: Vec<Metric>, earlier: Option<&Birth>) -> Option<Vec<Metric>> {
    let mut flat = Vec::new();
    metrics.into_iter().try_for_each(|metric| flatten(metric, earlier, &mut flat))?;
    Some(flat)
}

fn flatten(mut metric: Metric, earlier: Option<&Birth>, flat: &mut Vec<Metric>) -> Option<()> {
    // The emptied template stays, so that its alias is learned, or missed.
    if let Some(template) = metric.template.as_deref_mut().map(std::mem::take) {
        let declared = || Some(&earlier?.by_alias.get(&metric.alias?)?.name);
        let name = metric.name.as_ref().or_else(declared).filter(|_| !template.is_definition);
        if let Some(name) = name.map(|name| bounded(name)) {
            for mut member in template.metrics {
                member.name = member.name.map(|own| bounded(&format!("{name}/{own}")));
                member.timestamp = member.timestamp.or(metric.timestamp);
                member.is_historical |= metric.is_historical;
                flatten(member, None, flat)?;
            }
        }
    }
    (flat.len() < MAX_READINGS).then(|| flat.push(metric))
}

pub fn declared_by(metrics: &[Metric]) -> Birth {
    let mut birth = Birth::default();
    for metric in metrics {
        let Some(name) = metric.name.as_deref().map(bounded) else { continue };
        let declared = Arc::new(Declared {
            name: name.clone(),
            datatype: metric.datatype,
            unit: unit(metric),
        });
        birth.by_alias.extend(metric.alias.map(|alias| (alias, declared.clone())));
        birth.by_name.insert(name, declared);
    }
    birth
}

fn unit(metric: &Metric) -> Option<String> {
    ["engUnit", "unit", "units"]
        .iter()
        .find_map(|key| metric.property(key)?.string.as_deref().map(bounded))
}

/// A point without its time.
pub fn point(
    device: &str,
    metric: &Metric,
    birth: Option<&Birth>,
    decoded: &mut Decoded,
) -> Option<Json> {
    let declared =
        birth.and_then(|birth| match metric.name.as_ref().filter(|name| !name.is_empty()) {
            Some(name) => birth.by_name.get(name),
            None => birth.by_alias.get(&metric.alias?),
        });
    let own_name = metric.name.as_ref().filter(|name| !name.is_empty());
    let Some(name) = own_name.or(declared.map(|declared| &declared.name)) else {
        decoded.leave_out(reasons::NO_BIRTH, || {
            message!("alias {}", metric.alias.unwrap_or_default())
        });
        return None;
    };
    let datatype = metric.datatype.or(declared.and_then(|declared| declared.datatype));
    let value = value(name, metric, datatype);
    match value {
        Err(reason) if [reasons::FAILED, reasons::NULL].contains(&reason) => {
            decoded.note_failed(device, name)
        }
        Ok(_) if !decoded.failed.is_empty() => {
            decoded.failed.remove(&MetricId { device: bounded(device), metric: bounded(name) });
        }
        _ => {}
    }
    let mut report =
        |reason| decoded.leave_out(reason, || Message::verbatim(bounded(name).escape_debug()));
    let value = value.map_err(&mut report).ok()?;
    // Too many honest values lie here to leave them out.
    if datatype.is_none() && matches!(metric.int, Some(0x80..=0xFF)) {
        report(reasons::MAYBE_INT8);
    }
    let mut point = json!({ "metric": bounded(name), "value": value, "device": device });
    if let Some(unit) = unit(metric).or_else(|| declared?.unit.clone()) {
        point["unit"] = unit.into();
    }
    Some(point)
}

fn value(name: &str, metric: &Metric, datatype: Option<u32>) -> Result<Json, Reason> {
    let quality = metric.property("Quality").and_then(|quality| quality.int);
    let whole = metric.long.or(metric.int.map(u64::from));
    let is_control =
        ["Node Control/", "Device Control/"].iter().any(|start| name.starts_with(start));
    Ok(match (datatype, whole) {
        _ if is_control => return Err(reasons::COMMAND),
        _ if name == "bdSeq" || name.starts_with("Properties/") || metric.template.is_some() => {
            return Err(reasons::NETWORK);
        }
        _ if metric.is_historical => return Err(reasons::HISTORICAL),
        _ if quality.is_some_and(|code| !GOOD.contains(&code)) => return Err(reasons::FAILED),
        _ if metric.is_null => return Err(reasons::NULL),
        (Some(wire::DATE_TIME), _) => return Err(reasons::CLOCK),
        (Some(wire::INT8), Some(bits)) => json!(bits as i8),
        (Some(wire::INT16), Some(bits)) => json!(bits as i16),
        (Some(wire::INT32), Some(bits)) => json!(bits as i32),
        (Some(wire::INT64), Some(bits)) => json!(bits as i64),
        // Only the birth says whether the highest bit is a sign.
        (None, Some(bits)) if [15, 31, 63].iter().any(|sign| bits >> sign == 1) => {
            return Err(reasons::SIGN_UNKNOWN);
        }
        (_, Some(number)) => json!(number),
        _ => {
            // By its digits, since 21.3 as a float widens to 21.299999237.
            let float = metric.float.and_then(|float| float.to_string().parse().ok());
            let other =
                || metric.boolean.map(Json::from).or(metric.string.as_deref().map(Json::from));
            float
                .or(metric.double)
                .map(|number| json!(number))
                .or_else(other)
                .ok_or(reasons::COMPOUND)?
        }
    })
}
