//! The character set of other programs' text.

use std::borrow::Cow;

use serde::Deserialize;

/// UTF-8 unless the user names another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Encoding(&'static encoding_rs::Encoding);

impl Encoding {
    /// The error completes a sentence about the bytes: "the payload is …".
    pub fn text(self, bytes: &[u8]) -> Result<Cow<'_, str>, String> {
        self.0.decode_without_bom_handling_and_without_replacement(bytes).ok_or_else(|| {
            match self == Self::default() {
                true => "not UTF-8 text: set `encoding`, as in encoding = \"GBK\"".into(),
                false => format!("not {} text: check `encoding`", self.0.name()),
            }
        })
    }
}

impl Default for Encoding {
    fn default() -> Self {
        Self(encoding_rs::UTF_8)
    }
}

impl TryFrom<String> for Encoding {
    type Error = String;

    fn try_from(label: String) -> Result<Self, String> {
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).map(Self).ok_or_else(
            || format!("{label:?} is not an encoding such as \"GBK\", \"Big5\" or \"latin1\""),
        )
    }
}
