//! Finds `:from` and `:to` in a path or a body.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::sources::pull::period::{Placeholder, is_in_word};

/// All but what RFC 3986 calls unreserved.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// One that follows a word is a part of it, as in `messages:to`.
pub fn find(text: &str) -> Vec<Placeholder> {
    let colons = text.match_indices(':').map(|(at, _)| at);
    let starts = colons.filter(|at| !text[..*at].ends_with(is_in_word));
    starts.filter_map(|at| Placeholder::at(text, at)).collect()
}

/// Whether one is a parameter's whole value, and so cannot be meant as text.
pub fn has_one_as_a_value(text: &str) -> bool {
    find(text).iter().any(|Placeholder { place, .. }| {
        let before = text[..place.start].chars().next_back();
        let after = text[place.end..].chars().next();
        matches!((before, after), (Some('='), None | Some('&')) | (Some('"'), Some('"')))
    })
}

pub fn url_encoded(text: &str) -> String {
    utf8_percent_encode(text, ENCODED).to_string()
}

/// For the inside of a JSON string.
pub fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
