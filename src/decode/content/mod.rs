//! What stored or sent bytes hold: text, or a Java object's data.

mod binary;
mod compressed;
pub mod hyperloglog;
mod java;

use std::borrow::Cow;

use serde_json::Value as Json;

use crate::base::java::{STREAM_MAGIC, string_in};
use crate::base::{Encoding, Message, message};
pub use binary::UNKNOWN_BINARY;
pub use compressed::{MAX_UNPACKED_BYTES, UnpackFault, unpacked};

/// What bytes turned out to hold.
pub enum Content<'a> {
    Text(Cow<'a, str>),
    Data(Json),
}

/// The error completes a sentence about the bytes: "the payload is …".
pub fn read(bytes: &[u8], encoding: Encoding) -> Result<Content<'_>, Message> {
    let Some(stream) = bytes.strip_prefix(STREAM_MAGIC) else {
        return binary::text(bytes, encoding).map(Content::Text);
    };
    match string_in(bytes) {
        Some(text) => Ok(Content::Text(text)),
        None => java::read(stream).map(Content::Data).map_err(|fault| {
            message!(
                "a Java-serialized value that {fault}; the program can write JSON instead, \
                 with GenericJackson2JsonRedisSerializer",
                fault
            )
        }),
    }
}
