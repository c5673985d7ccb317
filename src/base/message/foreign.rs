//! The errors of the system and of libraries, as messages.
//!
//! They hand over text alone. The common ones have their Chinese in `foreign.zh.toml`, and the
//! rest stay in English.

use std::{borrow::Cow, cell::RefCell, fmt::Display, io};

use super::{Content, Message, ToMessage, catalogue};
use crate::base::message;

thread_local! {
    /// The last message that was displayed, while `noting_displayed` runs.
    static DISPLAYED: RefCell<Option<Option<Message>>> = const { RefCell::new(None) };
}

pub(super) fn note_displayed(message: &Message) {
    DISPLAYED
        .with_borrow_mut(|slot| slot.iter_mut().for_each(|last| *last = Some(message.clone())));
}

/// serde takes an error of ours only as a `Display`, so the value has to be caught on its way in.
fn noting_displayed<T>(work: impl FnOnce() -> T) -> (T, Option<Message>) {
    let outer = DISPLAYED.replace(Some(None));
    let result = work();
    (result, DISPLAYED.replace(outer).flatten())
}

impl Message {
    /// A library's words: translated if the catalogue has exactly these.
    pub fn foreign(text: &str) -> Self {
        let template = text.replace('{', "{{").replace('}', "}}");
        match catalogue::chinese(&template) {
            Some(_) => Self(Content::Template { english: Cow::Owned(template), values: vec![] }),
            None => Self::verbatim(text),
        }
    }

    /// For `serde::de::Error::custom`: the message itself if it is one, or else its text.
    pub fn from_display(error: impl Display) -> Self {
        let (text, displayed) = noting_displayed(|| error.to_string());
        displayed.filter(|ours| ours.english() == text).unwrap_or_else(|| of_serde(&text))
    }

    /// For an error in one line of many, whose number the caller tells.
    pub fn from_json_line(error: &serde_json::Error) -> Self {
        message!("{fault} at column {column}", json_fault(error, None), error.column())
    }

    /// Runs a parse of JSON, and keeps as a value any message that one of our types refuses with.
    pub fn from_json_parse<T>(parse: impl FnOnce() -> serde_json::Result<T>) -> Result<T, Self> {
        let (result, displayed) = noting_displayed(parse);
        result.map_err(|error| of_json(&error, displayed))
    }
}

/// serde's own complaints, which have names and values in them.
fn of_serde(text: &str) -> Message {
    if let Some(name) = text.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`'))
    {
        return message!("missing field `{name}`", name);
    }
    let mismatch = text.strip_prefix("invalid type: ").and_then(|r| r.rsplit_once(", expected "));
    match mismatch {
        Some((found, wanted)) => {
            message!("invalid type: {found}, expected {wanted}", found, Message::foreign(wanted))
        }
        None => Message::foreign(text),
    }
}

/// Without its place.
fn json_fault(error: &serde_json::Error, displayed: Option<Message>) -> Message {
    let text = error.to_string();
    let place = format!(" at line {} column {}", error.line(), error.column());
    let fault = text.strip_suffix(&place).unwrap_or(&text);
    displayed.filter(|ours| ours.english() == fault).unwrap_or_else(|| of_serde(fault))
}

fn of_json(error: &serde_json::Error, displayed: Option<Message>) -> Message {
    let fault = json_fault(error, displayed);
    match error.line() {
        0 => fault,
        line => message!("{fault} at line {line} column {column}", fault, line, error.column()),
    }
}

impl ToMessage for serde_json::Error {
    fn to_message(&self) -> Message {
        of_json(self, None)
    }
}

impl ToMessage for io::Error {
    fn to_message(&self) -> Message {
        if let Some(ours) = self.get_ref().and_then(|inner| inner.downcast_ref::<Message>()) {
            return ours.clone();
        }
        let text = self.to_string();
        if let Some(code) = self.raw_os_error()
            && let Some(fault) = text.strip_suffix(&format!(" (os error {code})"))
        {
            return message!("{fault} (os error {code})", Message::foreign(fault), code);
        }
        match text.strip_prefix("failed to lookup address information: ") {
            Some(why) => message!("failed to lookup address information: {why}", why),
            None => Message::foreign(&text),
        }
    }
}

impl From<io::Error> for Message {
    fn from(error: io::Error) -> Self {
        error.to_message()
    }
}

impl From<serde_json::Error> for Message {
    fn from(error: serde_json::Error) -> Self {
        error.to_message()
    }
}

/// Lets these errors of libraries become messages, in the libraries' own words.
macro_rules! foreign_errors {
    ($($error:ty),+) => {$(
        impl ToMessage for $error {
            fn to_message(&self) -> Message {
                Message::foreign(&self.to_string())
            }
        }

        impl From<$error> for Message {
            fn from(error: $error) -> Self {
                error.to_message()
            }
        }
    )+};
}

foreign_errors!(
    std::num::ParseIntError,
    prost::DecodeError,
    url::ParseError,
    tokio_rustls::rustls::pki_types::pem::Error,
    rumqttc::Error,
    rustix::io::Errno,
    tokio_rustls::rustls::Error
);
