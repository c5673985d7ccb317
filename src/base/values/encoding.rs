//! The character set of other programs' text.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use serde::Deserialize;

use crate::base::{Message, message};

/// A character set, which is UTF-8 unless the user names another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Encoding(&'static encoding_rs::Encoding);

impl Encoding {
    pub const NOT_UTF8: Message =
        message!("not UTF-8 text: set `encoding`, as in encoding = \"GBK\"");

    /// The error completes a sentence about the bytes: "the payload is …".
    pub fn text(self, bytes: &[u8]) -> Result<Cow<'_, str>, Message> {
        match self.0.decode_without_bom_handling_and_without_replacement(bytes) {
            Some(text) => Ok(text),
            None if self.is_utf8() => Err(Self::NOT_UTF8),
            None => Err(message!("not {} text: check `encoding`", self.0.name())),
        }
    }

    /// `text` in this encoding, if it can be written there and then differs from UTF-8.
    pub fn respelled(self, text: &str) -> Option<Vec<u8>> {
        let (bytes, _, has_gaps) = self.0.encode(text);
        (!has_gaps && bytes != text.as_bytes()).then(|| bytes.into_owned())
    }

    pub fn is_utf8(self) -> bool {
        self == Self::default()
    }
}

/// Digests name stored histories and notes. So UTF-8 adds nothing to one, and any other adds its
/// name, where the library would add an address that differs from run to run.
impl Hash for Encoding {
    fn hash<H: Hasher>(&self, state: &mut H) {
        if !self.is_utf8() {
            self.0.name().hash(state);
        }
    }
}

impl Default for Encoding {
    fn default() -> Self {
        Self(encoding_rs::UTF_8)
    }
}

impl TryFrom<String> for Encoding {
    type Error = Message;

    fn try_from(label: String) -> Result<Self, Message> {
        let found = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        found.map(Self).ok_or_else(|| {
            message!("{label:?} is not an encoding such as \"GBK\", \"Big5\" or \"latin1\"", label)
        })
    }
}
