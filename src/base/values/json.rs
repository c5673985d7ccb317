//! Strict JSON from users, read within the nesting limit.

use serde::Deserialize;

use super::capped::TOO_MANY;

pub const MAX_DEPTH: usize = 64;

#[derive(Debug, PartialEq)]
pub enum Fault {
    /// For a `Capped`, whose user knows what the items are called.
    TooMany,
    Invalid(String),
}

impl Fault {
    pub fn text(self, if_too_many: impl FnOnce() -> String) -> String {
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
        _ if is_too_deep(bytes) => {
            Err(Fault::Invalid(format!("JSON may nest at most {MAX_DEPTH} levels")))
        }
        outcome => outcome,
    }
}

fn parse_at_any_depth<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Fault> {
    let invalid = |error: &serde_json::Error| Fault::Invalid(format!("invalid JSON: {error}"));
    let mut parser = serde_json::Deserializer::from_slice(bytes);
    let value =
        serde_path_to_error::deserialize(&mut parser).map_err(|error| match error.inner() {
            inner if !inner.is_data() => invalid(inner),
            inner if inner.to_string().starts_with(TOO_MANY) => Fault::TooMany,
            _ => Fault::Invalid(error.to_string()),
        })?;
    parser.end().map(|()| value).map_err(|error| invalid(&error))
}

fn is_too_deep(bytes: &[u8]) -> bool {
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
        if level > MAX_DEPTH {
            return true;
        }
    }
    false
}
