//! JSON Pointers in settings.

use serde::Deserialize;
use serde_json::Value as Json;

use crate::base::{Message, message};

/// A place in a JSON document, such as `/data/0/name`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Pointer(String);

impl Pointer {
    pub fn find<'a>(&self, json: &'a Json) -> Option<&'a Json> {
        json.pointer(&self.0)
    }

    /// The string or number at this place in a JSON document.
    pub fn text_in(&self, document: &[u8]) -> Option<String> {
        match self.find(&serde_json::from_slice(document).ok()?)? {
            Json::String(text) => Some(text.clone()),
            other => other.as_number().map(ToString::to_string),
        }
    }
}

impl TryFrom<String> for Pointer {
    type Error = Message;

    fn try_from(text: String) -> Result<Self, Message> {
        if text.is_empty() || text.starts_with('/') {
            Ok(Self(text))
        } else {
            Err(message!(
                "{text:?} is not a JSON Pointer: write \"/{}\"",
                text,
                text.replace('.', "/")
            ))
        }
    }
}
