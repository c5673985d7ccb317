//! A job as it is stored in a queue's list and zset.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

use super::Pointer;
use crate::base::{Message, message};

const MAX_ID_BYTES: usize = 128;

/// A unit of work, with its payload and its attempts so far.
#[derive(Debug, Deserialize)]
pub struct Job {
    keywall: u8,
    pub id: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub payload: Box<RawValue>,
    pub encoding: Option<String>,
    /// Attempts that have ended.
    #[serde(default)]
    pub attempts: u32,
    #[serde(default)]
    pub max_attempts: u32,
    /// When it joined, or will join, the ready list. Zero when unknown.
    #[serde(default)]
    pub ready_at: i64,
    /// The start of the last attempt's error, which `lease.lua` adds.
    pub last_error: Option<String>,
}

impl Job {
    pub fn new(
        id: String,
        kind: Option<String>,
        payload: Box<RawValue>,
        max_attempts: u32,
    ) -> Self {
        Self {
            keywall: 1,
            id,
            kind,
            payload,
            encoding: None,
            attempts: 0,
            max_attempts,
            ready_at: 0,
            last_error: None,
        }
    }

    /// Reads a stored job. Returns `None` for another program's item.
    pub fn parse(item: &[u8]) -> Option<Self> {
        let job: Self = serde_json::from_slice(item).ok()?;
        // A struct can also be read from an array.
        let is_object = item.trim_ascii_start().starts_with(b"{");
        (is_object && job.keywall == 1 && check_id(&job.id).is_ok()).then_some(job)
    }

    /// Wraps another program's item: as JSON if it parses, else as text, else as base64.
    pub fn from_raw(item: &[u8], id: String, type_at: Option<&Pointer>) -> Self {
        let quoted = |text: &str| to_raw_value(text).expect("a string always serializes");
        let (payload, encoding) = match str::from_utf8(item) {
            Ok(text) => (serde_json::from_str(text).unwrap_or_else(|_| quoted(text)), None),
            Err(_) => (quoted(&BASE64_STANDARD.encode(item)), Some("base64".to_owned())),
        };
        let kind = type_at.and_then(|pointer| pointer.text_in(item));
        Self { encoding, ..Self::new(id, kind, payload, 0) }
    }

    /// The fixed start of the stored form, which `job.lua` reads and rewrites without
    /// touching the payload.
    pub fn head(&self) -> String {
        let Self { id, attempts, max_attempts, ready_at, .. } = self;
        format!(
            r#"{{"keywall":1,"id":"{id}","attempts":{attempts},"max_attempts":{max_attempts},"ready_at":{ready_at},"#
        )
    }

    /// The rest of the stored form, after `head`.
    pub fn tail(&self) -> String {
        let json = |text: &Option<String>| serde_json::Value::from(text.as_deref());
        let mut tail = format!(r#""type":{},"payload":{}"#, json(&self.kind), self.payload);
        if self.encoding.is_some() {
            let _ = write!(tail, r#","encoding":{}"#, json(&self.encoding));
        }
        tail + "}"
    }
}

/// Ids need no escaping in JSON, so that Lua can find them by pattern, and fit in a URL's path.
pub fn check_id(id: &str) -> Result<(), Message> {
    let needs_escape = |c: char| c.is_control() || c == '"' || c == '\\';
    if matches!(id, "" | "." | "..") || id.len() > MAX_ID_BYTES || id.contains(needs_escape) {
        return Err(message!(
            "a job id has 1 to {MAX_ID_BYTES} bytes, is not `.` or `..`, \
             and holds no quote, backslash or control character",
            MAX_ID_BYTES
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_object_with_the_mark_a_valid_id_and_a_payload_is_a_job() {
        for (item, is_job) in [
            (r#"{"keywall":1,"id":"a","payload":null}"#, true),
            (r#" {"payload":1,"more":2,"id":"a","keywall":1}"#, true),
            (r#"{"keywall":2,"id":"a","payload":1}"#, false),
            (r#"{"keywall":1,"id":"a\"b","payload":1}"#, false),
            (r#"{"keywall":1,"id":"a","payload":1,"attempts":-1}"#, false),
            (r#"{"keywall":1,"id":"a"}"#, false),
            (r#"{"id":"a","payload":1}"#, false),
            (r#"[1,"a",null,1,null,0,0,0,null]"#, false),
        ] {
            assert_eq!(Job::parse(item.as_bytes()).is_some(), is_job, "{item}");
        }
    }

    #[test]
    fn another_programs_item_becomes_json_text_or_base64() {
        let type_at = Pointer::try_from("/kind".to_owned()).unwrap();
        for (item, payload, kind, encoding) in [
            (&br#"{"kind":"sms"}"#[..], r#"{"kind":"sms"}"#, Some("sms"), None),
            (br#"{"kind":7}"#, r#"{"kind":7}"#, Some("7"), None),
            (br#"{"kind":[]}"#, r#"{"kind":[]}"#, None, None),
            (b"say \"hi\"", r#""say \"hi\"""#, None, None),
            (b"", r#""""#, None, None),
            (b"\xff\x00", r#""/wA=""#, None, Some("base64")),
        ] {
            let raw = Job::from_raw(item, "a".into(), Some(&type_at));
            let job = Job::parse((raw.head() + &raw.tail()).as_bytes()).unwrap();
            assert_eq!(job.payload.get(), payload);
            assert_eq!(job.kind.as_deref(), kind, "{payload}");
            assert_eq!(job.encoding.as_deref(), encoding, "{payload}");
        }
    }

    #[test]
    fn the_stored_form_has_a_fixed_head_and_the_exact_payload() {
        let payload = RawValue::from_string("[1.10, 12345678901234567890123]".into()).unwrap();
        let job = Job::new("a".into(), Some("mail".into()), payload, 5);
        assert_eq!(
            job.head(),
            r#"{"keywall":1,"id":"a","attempts":0,"max_attempts":5,"ready_at":0,"#
        );
        assert_eq!(job.tail(), r#""type":"mail","payload":[1.10, 12345678901234567890123]}"#);
    }

    #[test]
    fn an_id_needs_no_escape_and_fits_a_path() {
        for id in ["a", "...", "order 7/8?", "订单", &"x".repeat(128)] {
            assert!(check_id(id).is_ok(), "{id}");
        }
        for id in ["", ".", "..", "a\"", "a\\", "a\n", &"x".repeat(129), &"单".repeat(43)] {
            assert!(check_id(id).is_err(), "{id}");
        }
    }
}
