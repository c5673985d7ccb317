//! A job as it is stored in a queue's list and zset.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

use super::Pointer;
use crate::base::{Message, message};

const MAX_ID_BYTES: usize = 128;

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
    /// The start of it, which `lease.lua` adds.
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

    /// `None` for a raw job.
    pub fn parse(item: &[u8]) -> Option<Self> {
        let job: Self = serde_json::from_slice(item).ok()?;
        (job.keywall == 1 && item.trim_ascii_start().starts_with(b"{") && check_id(&job.id).is_ok())
            .then_some(job)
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
