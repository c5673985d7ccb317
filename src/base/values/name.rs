//! Names that users choose and that end up in keys, URLs and pages.

use std::{borrow::Borrow, fmt, ops::Deref, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::base::{Message, message};

const MAX_NAME_BYTES: usize = 128;

/// The name of a queue, list, panel, screen or display.
/// It holds no braces or wildcards, so it cannot change a key's hash tag or widen a pattern.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl TryFrom<String> for Name {
    type Error = Message;

    fn try_from(text: String) -> Result<Self, Message> {
        if text.len() > MAX_NAME_BYTES {
            Err(message!("a name may have at most {MAX_NAME_BYTES} bytes", MAX_NAME_BYTES))
        } else if !text.chars().all(is_allowed) || !text.chars().any(char::is_alphanumeric) {
            Err(message!("{text:?} is not a valid name: use letters, digits and - _ . :", text))
        } else {
            Ok(Self(text))
        }
    }
}

impl Name {
    /// The nearest valid name, for text that must not be refused over a space.
    pub fn lenient(text: &str) -> Option<Self> {
        let dashed = clip(text.trim(), MAX_NAME_BYTES).replace(|c| !is_allowed(c), "-");
        dashed.try_into().ok()
    }
}

fn is_allowed(c: char) -> bool {
    c.is_alphanumeric() || "-_.:".contains(c)
}

impl FromStr for Name {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        text.to_owned().try_into()
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// At most `max_bytes` of `text`, cut between characters.
pub fn clip(text: &str, max_bytes: usize) -> &str {
    let end = (0..=max_bytes.min(text.len())).rev().find(|end| text.is_char_boundary(*end));
    &text[..end.unwrap_or(0)]
}

/// A sort key that puts `room-9-a` before `room-10-a`.
pub fn natural_order(name: &str) -> (Vec<u8>, String) {
    let lower = name.to_lowercase();
    let mut key = Vec::new();
    for run in lower.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            let digits = &run[run.iter().take_while(|digit| **digit == b'0').count()..];
            key.extend([b'0', digits.len().min(255) as u8].iter().chain(digits));
        } else {
            key.extend(run);
        }
    }
    (key, name.to_owned())
}

/// A setting's name, without what people spell in their own ways.
pub fn plain_name(name: &str) -> String {
    name.to_lowercase().replace(['-', '_', ' '], "")
}
