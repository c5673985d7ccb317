//! A message as it is kept in Redis or a file, so that it can be told later in either language.

use serde::{Deserialize, Serialize};

use super::{Content, Message};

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
                let english = parts.next().map(|template| template.english()).unwrap_or_default();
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
        serde_json::from_str::<Stored>(text).map_or_else(|_| Self::verbatim(text), Self::from)
    }
}
