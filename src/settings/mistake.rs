//! A mistake in the settings: where it is, what is wrong, and what to tell the person.

use std::fmt;

use schemars::JsonSchema;
use serde::{Serialize, de};

use super::sections::is_general_setting;
use super::tree::{Location, Node, Origin};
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

/// A mistake in the console's document, as the API reports it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Fault {
    /// Empty for one that lies in the file, or in what that names.
    pub path: Vec<String>,
    pub message: Message,
    message_zh: String,
}

impl Mistake {
    /// Places a mistake that has no location yet in `node`, at the setting that it is about.
    pub fn or_within(self, node: &Node) -> Self {
        let location = self.location.unwrap_or_else(|| match &self.problem {
            Problem::Missing(name) => node.location.child(name),
            Problem::Other(message) => location_named_by(message, node),
            _ => node.location.clone(),
        });
        Self { location: Some(location), problem: self.problem }
    }

    /// For a mistake in the settings file that is called `file_name`.
    pub fn in_file(&self, file_name: &str) -> Message {
        // A general setting that is added at the end of a file lands under the last table.
        let rule = message!("a general setting must stand above the first [table]");
        let advice = match &self.problem {
            Problem::Unknown { what: Named::Setting, name, .. } if is_general_setting(name) => {
                message!("`{name}` is under a [table] here, and {rule}", name, rule)
            }
            Problem::NotATable => message!("{}; {}", self.problem, rule),
            problem => problem.to_message(),
        };
        let line = self.line().unwrap_or(1);
        message!("{name}, line {line}: {message}", file_name, line, advice)
    }

    pub fn path(&self) -> Vec<String> {
        let steps = self.location.iter().flat_map(|location| &location.path);
        steps.map(|step| step.to_string()).collect()
    }

    fn line(&self) -> Option<usize> {
        match self.location.as_ref()?.origin {
            Origin::File { line } => Some(line),
            Origin::Console => None,
        }
    }
}

fn location_named_by(message: &Message, table: &Node) -> Location {
    let message = message.english();
    let leads = |node: &Node| {
        node.as_text().is_some_and(|text| message.starts_with(&format!("{text} is ")))
    };
    let mut settings = table.entries().map(|(_, node)| node);
    let by_value = settings.find(|node| leads(node) || node.children().any(leads));
    let mut quoted = message.split('`').skip(1).step_by(2);
    if message.starts_with("missing field") {
        return table.location.child(quoted.next().unwrap_or_default());
    }
    by_value.or_else(|| quoted.find_map(|name| table.get(name))).unwrap_or(table).location.clone()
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
    fn invalid_type(_: de::Unexpected, expected: &dyn de::Expected) -> Self {
        let wanted = Message::from_display(expected);
        match wanted.english().as_str() {
            name if name == "a map" || name.starts_with("struct ") => Problem::NotATable.into(),
            "a sequence" => Problem::NotAList.into(),
            "i64" => message!("expected a whole number, with no quotes").into(),
            "f64" => message!("expected a number, with no quotes").into(),
            name @ ("u8" | "u32" | "u64" | "usize") => {
                Message::foreign(&format!("expected {name}")).into()
            }
            _ => message!("expected {wanted}", wanted).into(),
        }
    }

    fn invalid_value(found: de::Unexpected, expected: &dyn de::Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn invalid_length(length: usize, expected: &dyn de::Expected) -> Self {
        match expected.to_string().strip_prefix("an array of length ") {
            Some(wanted) => message!("expected a list of {length} items", wanted).into(),
            None => Self::invalid_type(de::Unexpected::Unsigned(length as u64), expected),
        }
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

impl Fault {
    pub(super) fn new(path: Vec<String>, message: Message) -> Self {
        Self { path, message_zh: message.chinese(), message }
    }
}

impl From<Mistake> for Fault {
    fn from(mistake: Mistake) -> Self {
        let message = mistake.problem.to_message();
        match mistake.line() {
            Some(line) => {
                Self::new(Vec::new(), message!("the settings file, line {line}: {}", line, message))
            }
            None => Self::new(mistake.path(), message),
        }
    }
}

impl ToMessage for Fault {
    fn to_message(&self) -> Message {
        match &self.path[..] {
            [] => self.message.clone(),
            path => message!("{}: {}", path.join("."), self.message),
        }
    }
}
