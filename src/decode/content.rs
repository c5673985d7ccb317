//! What stored or sent bytes hold: text, or a Java object's data.

use std::borrow::Cow;

use serde_json::Value as Json;

use crate::model::Encoding;
use crate::model::java::{self, Unreadable};

pub enum Content<'a> {
    Text(Cow<'a, str>),
    Data(Json),
}

/// The error completes a sentence about the bytes: "the payload is …".
pub fn read(bytes: &[u8], encoding: Encoding) -> Result<Content<'_>, String> {
    match java::text(bytes) {
        Err(Unreadable::JavaObject) => Err(java::OBJECT_ADVICE.into()),
        Ok(text) if bytes.starts_with(java::STRING_MAGIC) => Ok(Content::Text(text)),
        _ => encoding.text(bytes).map(Content::Text),
    }
}
