//! Values that other programs keep in Redis, through any of Spring's serializers.

use serde_json::Value as Json;

use super::{MAX_PAYLOAD_BYTES, syntax, values};
use crate::model::Value;
use crate::model::java::{self, Unreadable};

/// Text that is not JSON comes back as a string.
pub fn stored_json(bytes: &[u8]) -> Result<Json, Unreadable> {
    let text = java::text(bytes)?;
    let parsed = (text.len() <= MAX_PAYLOAD_BYTES).then(|| syntax::parse_lenient(&text).ok());
    Ok(match parsed.flatten() {
        Some(json) if !json.is_null() => values::untyped(&json).clone(),
        _ => text.trim().into(),
    })
}

pub fn stored_number(bytes: &[u8]) -> Option<Value> {
    values::number(&stored_json(bytes).ok()?)
}
