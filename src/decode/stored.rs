//! Values that other programs keep in Redis, through any of Spring's serializers.

use serde_json::Value as Json;

use super::content::{Content, hyperloglog};
use super::{content, syntax, values};
use crate::base::{Encoding, Message, Value, java, message};

/// Text that is not JSON comes back as a string, and so does a number with a fraction.
/// The error completes a sentence about the bytes: "an item is …".
pub fn stored_json(bytes: &[u8], encoding: Encoding) -> Result<Json, Message> {
    if hyperloglog::is_hyperloglog(bytes) {
        let count = hyperloglog::count(bytes).ok_or(message!("a HyperLogLog that is damaged"))?;
        return Ok(count.into());
    }
    let text = match content::read(bytes, encoding)? {
        Content::Text(text) => text,
        Content::Data(json) => return Ok(json),
    };
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\0').trim();
    let parse = |text: &str| {
        let may_be_json = text.trim_start().starts_with(['{', '[', '"']);
        may_be_json.then(|| syntax::parse_keeping_digits(text).ok()).flatten()
    };
    let json = match parse(text) {
        // JSON that was encoded twice, or else text such as "[Urgent] Lifts closed".
        Some(Json::String(inner)) => {
            parse(&inner).filter(|json| !json.is_string()).unwrap_or(inner.into())
        }
        Some(json) => json,
        None => without_java_suffix(text).into(),
    };
    Ok(if json.is_array() { values::untyped(&json).clone() } else { json })
}

/// Fastjson writes a long as `12L` and a double as `1.5D`. With no fraction, `3F` is more likely a floor.
fn without_java_suffix(text: &str) -> &str {
    let suffixes = if text.contains('.') { &['D', 'F', 'L'][..] } else { &['L'] };
    text.strip_suffix(suffixes).filter(|number| values::is_plain_decimal(number)).unwrap_or(text)
}

/// Why text that starts as a JSON object does was not read as one.
pub fn json_fault(text: &str) -> Option<Message> {
    [r#"{""#, r#"[{""#]
        .iter()
        .any(|start| text.starts_with(start))
        .then(|| syntax::parse_keeping_digits(text).err())?
}

/// The error completes a sentence about the bytes: "the counter is …".
pub fn stored_number(bytes: &[u8]) -> Result<Value, Message> {
    let number = match stored_json(bytes, Encoding::default()) {
        Err(cause) if bytes.starts_with(java::STREAM_MAGIC) => return Err(cause),
        // No other encoding would make a number of it.
        json => json.ok().as_ref().and_then(values::number),
    };
    number.ok_or_else(|| message!("not a number"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_stored_value_is_read_as_its_writer_meant_it() {
        for (stored, expected) in [
            ("19.90", json!("19.90")),
            (
                r#"{"price":19.90,"count":3,"big":1.0E7}"#,
                json!({ "price": "19.90", "count": 3, "big": "1.0E7" }),
            ),
            (r#""[Urgent] Lifts closed""#, json!("[Urgent] Lifts closed")),
            ("[Urgent] Lifts closed", json!("[Urgent] Lifts closed")),
            (r#""{\"a\":1}""#, json!({ "a": 1 })),
            (r#"["alice.wong","On call"]"#, json!(["alice.wong", "On call"])),
            (r#"["www.example.com",7]"#, json!(["www.example.com", 7])),
            (r#"["java.math.BigDecimal",9.50]"#, json!("9.50")),
            (r#"["shop.Offer",{"a":true}]"#, json!({ "a": true })),
            ("\u{feff} 12L\r\n", json!("12")),
            ("[1e5,1e-5]", json!(["1e+5", "1e-5"])),
            ("1.5D", json!("1.5")),
            (r#"{"tags":Set["a"],"m":{1:2}}"#, json!({ "tags": ["a"], "m": { "1": 2 } })),
            ("3D", json!("3D")),
        ] {
            assert_eq!(
                stored_json(stored.as_bytes(), Encoding::default()),
                Ok(expected),
                "{stored}"
            );
        }
    }
}
