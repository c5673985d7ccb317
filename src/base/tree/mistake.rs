//! A mistake in the settings: where it is, what is wrong, and what to tell the person.

use std::fmt;

use serde::de;

use super::{Location, Node, Origin};
use crate::base::{Message, ToMessage, message, plain_name};

/// How alike two names must be, from 0 to 1, for one to be offered in place of the other.
const MIN_SIMILARITY: f64 = 0.85;

/// Something wrong with a node of the settings.
#[derive(Debug)]
pub struct Mistake {
    /// `None` only on its way out of serde, which makes errors without knowing the node.
    pub location: Option<Location>,
    pub problem: Problem,
}

/// What is wrong.
#[derive(Debug)]
pub enum Problem {
    Unknown {
        what: Named,
        name: String,
        known: Vec<String>,
    },
    /// The table lacks this setting.
    Missing(&'static str),
    NotATable,
    /// An entry of this section is not a table, or the section itself is not.
    NotNamedTables(&'static str),
    NotAList,
    NullInList,
    /// The setting would do nothing, for this reason.
    NoEffect(Message),
    Other(Message),
}

/// What an unknown name should have named.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Named {
    Setting,
    Value,
    Kind,
    Panel,
    Screen,
    Connection,
}

impl Mistake {
    /// Places a mistake that has no location yet in `node`, at the setting that it is about.
    pub fn or_within(self, node: &Node) -> Self {
        let setting = match &self.problem {
            Problem::Missing(name) => Some(*name),
            Problem::Other(message) => message.setting(),
            _ => None,
        };
        let location = self.location.unwrap_or_else(|| match setting {
            Some(name) => {
                node.get(name).map_or(node.location.child(name), |at| at.location.clone())
            }
            None => node.location.clone(),
        });
        Self { location: Some(location), problem: self.problem }
    }

    pub fn path(&self) -> Vec<String> {
        let steps = self.location.iter().flat_map(|location| &location.path);
        steps.map(|step| step.to_string()).collect()
    }

    /// `None` for a mistake in the console's document.
    pub fn line(&self) -> Option<usize> {
        match self.location.as_ref()?.origin {
            Origin::File { line } => Some(line),
            Origin::Console => None,
        }
    }
}

impl Problem {
    pub fn unknown(what: Named, name: &str, known: &[&str]) -> Self {
        let known = known.iter().map(|name| name.to_string()).collect();
        Self::Unknown { what, name: name.to_owned(), known }
    }
}

impl ToMessage for Problem {
    fn to_message(&self) -> Message {
        match self {
            Self::Unknown { what, name, known } => {
                message!("unknown {what} `{name}`{advice}", what, name, suggest(name, known))
            }
            Self::Missing(name) => message!("missing field `{name}`", name),
            Self::NotATable => message!("expected a {{ table }}"),
            Self::NotNamedTables(section) => {
                message!("write each of these as a table, [{name}.NAME]", section)
            }
            Self::NotAList => message!("expected a list in [brackets]"),
            Self::NullInList => message!("this list has an empty item: fill it in, or remove it"),
            Self::NoEffect(message) | Self::Other(message) => message.clone(),
        }
    }
}

impl ToMessage for Named {
    fn to_message(&self) -> Message {
        match self {
            Self::Setting => message!("setting"),
            Self::Value => message!("value"),
            Self::Kind => message!("kind"),
            Self::Panel => message!("panel"),
            Self::Screen => message!("screen"),
            Self::Connection => message!("connection"),
        }
    }
}

/// Offers the nearest of the `known` names or, if none is near, all of them.
fn suggest(written: &str, known: &[String]) -> Message {
    let mut known = Vec::from_iter(known.iter().map(String::as_str));
    known.sort_unstable();
    known.dedup();
    let written = plain_name(written);
    let similarity = |known: &str| strsim::jaro_winkler(&written, &plain_name(known));
    // Similarity alone misses a typing error in a short name.
    let is_near = |known: &&&str| {
        similarity(known) >= MIN_SIMILARITY
            || strsim::damerau_levenshtein(&written, &plain_name(known)) <= (known.len() / 4).max(1)
    };
    match known.iter().filter(is_near).max_by(|a, b| similarity(a).total_cmp(&similarity(b))) {
        Some(nearest) => message!("; did you mean `{nearest}`?", nearest),
        None if known.is_empty() => Message::verbatim(""),
        None => message!("; the valid ones are `{}`", known.join("`, `")),
    }
}

impl From<Message> for Problem {
    fn from(message: Message) -> Self {
        Self::Other(message)
    }
}

impl From<Problem> for Mistake {
    fn from(problem: Problem) -> Self {
        Self { location: None, problem }
    }
}

impl From<Message> for Mistake {
    fn from(message: Message) -> Self {
        Problem::Other(message).into()
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problem.to_message().fmt(f)
    }
}

impl std::error::Error for Mistake {}

impl de::Error for Mistake {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Message::from_display(message).into()
    }

    /// Leaves out the value that was found. It may be a secret, and mistakes show on every display.
    fn invalid_type(found: de::Unexpected, expected: &dyn de::Expected) -> Self {
        let wanted = Message::from_display(expected);
        match wanted.english().as_str() {
            name if name == "a map" || name.starts_with("struct ") => Problem::NotATable.into(),
            "a sequence" => Problem::NotAList.into(),
            "i64" if matches!(found, de::Unexpected::Float(_)) => {
                message!("expected a whole number, with no decimal point").into()
            }
            "i64" => message!("expected a whole number, with no quotes").into(),
            "f64" => message!("expected a number, with no quotes").into(),
            name @ ("u8" | "u32" | "u64" | "usize") => {
                Message::foreign(&format!("expected {name}")).into()
            }
            name => match name.strip_prefix("an array of length ") {
                Some(length) => message!("expected a list of {length} items", length).into(),
                None => message!("expected {wanted}", wanted).into(),
            },
        }
    }

    fn invalid_value(found: de::Unexpected, expected: &dyn de::Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn invalid_length(length: usize, expected: &dyn de::Expected) -> Self {
        Self::invalid_type(de::Unexpected::Unsigned(length as u64), expected)
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Problem::unknown(Named::Value, name, known).into()
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Problem::unknown(Named::Setting, name, known).into()
    }

    fn missing_field(name: &'static str) -> Self {
        Problem::Missing(name).into()
    }

    fn duplicate_field(name: &'static str) -> Self {
        message!("`{name}` is set twice", name).into()
    }
}
