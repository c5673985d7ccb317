//! Strict JSON from users, read within the nesting limit.

use serde::Deserialize;
use serde_path_to_error::Segment;

use super::capped::TOO_MANY;
use crate::base::{Message, message};

pub const MAX_DEPTH: usize = 64;

/// Why a user's JSON was refused.
#[derive(Debug, PartialEq)]
pub enum Fault {
    /// For a `Capped`, whose user knows what the items are called.
    TooMany,
    Invalid(Message),
}

impl Fault {
    pub fn text(self, if_too_many: impl FnOnce() -> Message) -> Message {
        match self {
            Self::TooMany => if_too_many(),
            Self::Invalid(cause) => cause,
        }
    }
}

/// Payloads are kept as raw text, whose depth the parser does not limit. That is checked last,
/// since it takes the whole body, and too many items show early.
pub fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Fault> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    match parse_at_any_depth(bytes) {
        Err(Fault::TooMany) => Err(Fault::TooMany),
        _ if is_deeper_than(MAX_DEPTH, bytes) => {
            Err(Fault::Invalid(message!("JSON may nest at most {MAX_DEPTH} levels", MAX_DEPTH)))
        }
        outcome => outcome,
    }
}

fn parse_at_any_depth<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Fault> {
    let invalid = |error: Message| Fault::Invalid(message!("invalid JSON: {error}", error));
    let mut parser = serde_json::Deserializer::from_slice(bytes);
    let mut track = serde_path_to_error::Track::new();
    let mut is_of_syntax = false;
    let parsed = Message::from_json_parse(|| {
        T::deserialize(serde_path_to_error::Deserializer::new(&mut parser, &mut track))
            .inspect_err(|error| is_of_syntax = !error.is_data())
    });
    let value = parsed.map_err(|error| match track.path() {
        _ if is_of_syntax => invalid(error),
        _ if error.includes(&TOO_MANY) => Fault::TooMany,
        path if path.iter().all(|step| matches!(step, Segment::Unknown)) => Fault::Invalid(error),
        path => Fault::Invalid(message!("{}: {}", path.to_string(), error)),
    })?;
    parser.end().map(|()| value).map_err(|error| invalid(error.into()))
}

pub fn is_deeper_than(most_levels: usize, bytes: &[u8]) -> bool {
    let mut level = 0_usize;
    let mut in_string = false;
    let mut rest = bytes.iter();
    while let Some(byte) = rest.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = rest.next(),
            b'[' | b'{' if !in_string => level += 1,
            b']' | b'}' if !in_string => level = level.saturating_sub(1),
            _ => {}
        }
        if level > most_levels {
            return true;
        }
    }
    false
}
