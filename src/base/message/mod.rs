//! What keywall says to people, as values.
//!
//! A message is an English template with the values of its blanks, and those may be messages too.
//! It stays a value until it leaves for a log, a page or a terminal, and is rendered there in the
//! language that is needed.

mod catalogue;
mod conversion;
#[cfg(test)]
mod coverage;
mod foreign;
pub mod macros;
mod render;
mod stored;
mod template;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, fmt};

use serde::{Serialize, Serializer};

use super::{Language, message};
pub use conversion::{Context, ToMessage};
use render::render;
pub use template::count_blanks;

/// Something to tell a person, in any language. It is also the error of whatever can only report
/// its failure. `Display` and `Serialize` give the English.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Message(Content);

/// What a message is made of.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Content {
    /// A name, a number or someone else's text, which is never translated.
    Verbatim(String),
    /// keywall's own words. The English template is also their key in the catalogue.
    Template { english: Cow<'static, str>, values: Vec<Message> },
    /// A message about one setting of a table.
    About { setting: &'static str, message: Box<Message> },
}

impl Message {
    /// For `message!`.
    pub const fn fixed(english: &'static str) -> Self {
        Self::filled(english, Vec::new())
    }

    /// For `message!`.
    pub const fn filled(english: &'static str, values: Vec<Self>) -> Self {
        Self(Content::Template { english: Cow::Borrowed(english), values })
    }

    /// Text that is the same in every language.
    pub fn verbatim(text: impl ToString) -> Self {
        Self(Content::Verbatim(text.to_string()))
    }

    /// Several remarks as one, with semicolons between. `None` if there are none.
    pub fn join(remarks: impl IntoIterator<Item = Self>) -> Option<Self> {
        Self::join_with(Vec::from_iter(remarks), &|first, second| message!("{}; {}", first, second))
    }

    /// Joins by halves, so that a long list does not nest deeply.
    pub fn join_with(mut parts: Vec<Self>, join: &impl Fn(Self, Self) -> Self) -> Option<Self> {
        if parts.len() < 2 {
            return parts.pop();
        }
        let second = parts.split_off(parts.len() / 2);
        Some(join(Self::join_with(parts, join)?, Self::join_with(second, join)?))
    }

    /// This, then why.
    pub fn because(self, cause: impl ToMessage) -> Self {
        message!("{}: {}", self, cause)
    }

    /// Names the setting to mend, for a mistake that was found in a table as a whole. The mistake
    /// is then shown at that setting's line in the file, or at its field in the console.
    pub fn about(self, setting: &'static str) -> Self {
        Self(Content::About { setting, message: Box::new(self) })
    }

    pub fn setting(&self) -> Option<&'static str> {
        if let Content::About { setting, .. } = self.0 { Some(setting) } else { None }
    }

    pub fn english(&self) -> String {
        self.in_language(Language::English)
    }

    pub fn chinese(&self) -> String {
        self.in_language(Language::Chinese)
    }

    pub fn in_language(&self, language: Language) -> String {
        match &self.0 {
            Content::Verbatim(text) => text.clone(),
            Content::Template { english, values } => render(english, values, language),
            Content::About { message, .. } => message.in_language(language),
        }
    }

    /// Changes each piece of text in it that is not keywall's own, such as to hide a secret.
    pub fn map_verbatim(&self, change: &impl Fn(&str) -> String) -> Self {
        self.replace(&|part| match &part.0 {
            Content::Verbatim(text) => Some(Self::verbatim(change(text))),
            _ => None,
        })
    }

    /// Replaces each message within this one, itself included, for which `other` gives one.
    pub fn replace(&self, other: &impl Fn(&Self) -> Option<Self>) -> Self {
        other(self).unwrap_or_else(|| match &self.0 {
            Content::Verbatim(_) => self.clone(),
            Content::About { setting, message } => message.replace(other).about(setting),
            Content::Template { english, values } => Self(Content::Template {
                english: english.clone(),
                values: values.iter().map(|value| value.replace(other)).collect(),
            }),
        })
    }

    /// Whether it is `part`, or has that within it.
    pub fn includes(&self, part: &Self) -> bool {
        self == part
            || match &self.0 {
                Content::Verbatim(_) => false,
                Content::Template { values, .. } => values.iter().any(|value| value.includes(part)),
                Content::About { message, .. } => message.includes(part),
            }
    }

    fn is_verbatim(&self) -> bool {
        matches!(self.0, Content::Verbatim(_))
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        foreign::note_displayed(self);
        f.pad(&self.english())
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.english().fmt(f)
    }
}

impl std::error::Error for Message {}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.english())
    }
}

impl schemars::JsonSchema for Message {
    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}

/// For a flattened field: writes `reason` and `reason_zh`.
pub fn reason<S: Serializer>(reason: &Message, to: S) -> Result<S::Ok, S::Error> {
    to.collect_map([("reason", reason.english()), ("reason_zh", reason.chinese())])
}

/// For a flattened field: writes `unreadable_reason` and `unreadable_reason_zh`, or nothing.
pub fn unreadable_reason<S: Serializer>(
    reason: &Option<Message>,
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_map(reason.iter().flat_map(|reason| {
        [("unreadable_reason", reason.english()), ("unreadable_reason_zh", reason.chinese())]
    }))
}
