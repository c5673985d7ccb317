//! A message as it is kept in Redis or a file, so that it can be told later in either language.

use serde::{Deserialize, Serialize};

use super::template::{self, Piece};
use super::{Content, Message};

/// How many times longer than its stored form a message may be. A worker can store any text as a
/// job's error, and nested templates that repeat or quote a value grow without bound.
const MAX_GROWTH: usize = 16;

/// Verbatim text is a string. Anything else is an array: the template, then its values.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Verbatim(String),
    Template(Vec<Stored>),
}

impl From<&Message> for Stored {
    fn from(message: &Message) -> Self {
        match &message.0 {
            Content::Verbatim(text) => Self::Verbatim(text.clone()),
            Content::About { message, .. } => Self::from(&**message),
            Content::Template { english, values } => {
                let template = Self::Verbatim(english.to_string());
                Self::Template(
                    [template].into_iter().chain(values.iter().map(Self::from)).collect(),
                )
            }
        }
    }
}

impl From<Stored> for Message {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Verbatim(text) => Self::verbatim(text),
            Stored::Template(parts) => {
                let mut parts = parts.into_iter().map(Self::from);
                let english = match parts.next() {
                    Some(Self(Content::Verbatim(english))) => english,
                    _ => String::new(),
                };
                Self(Content::Template { english: english.into(), values: parts.collect() })
            }
        }
    }
}

impl Message {
    pub fn to_stored(&self) -> String {
        serde_json::to_string(&Stored::from(self)).expect("strings and arrays are JSON")
    }

    /// Text that is not in the stored form is taken as it is.
    pub fn from_stored(text: &str) -> Self {
        let message = serde_json::from_str::<Stored>(text).ok().map(Self::from);
        let bounded =
            message.filter(|message| message.estimated_bytes() <= MAX_GROWTH * text.len());
        bounded.unwrap_or_else(|| Self::verbatim(text))
    }

    /// About how long its text could be, without rendering it.
    fn estimated_bytes(&self) -> usize {
        match &self.0 {
            Content::Verbatim(text) => text.len(),
            Content::About { message, .. } => message.estimated_bytes(),
            Content::Template { english, values } => {
                let blanks = template::distinct_blanks(english);
                let uses =
                    template::pieces(english).filter(|piece| matches!(piece, Piece::Blank(_)));
                let repeats = 1 + uses.count() - blanks.len();
                let escaping = if blanks.iter().any(|blank| blank.is_quoted) { 2 } else { 1 };
                let values =
                    values.iter().map(Self::estimated_bytes).fold(0, usize::saturating_add);
                values.saturating_mul(repeats * escaping).saturating_add(english.len())
            }
        }
    }
}
