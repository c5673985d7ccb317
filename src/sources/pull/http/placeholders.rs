//! Finds `:from`, `:to` and `:last` in a path or a body.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::sources::pull::period::{End, Placeholder, is_in_word};

/// All but what RFC 3986 calls unreserved.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// One that follows a word is a part of it, as in `messages:to`.
pub fn find(text: &str) -> Vec<Placeholder> {
    let colons = text.match_indices(':').map(|(at, _)| at);
    let starts = colons.filter(|at| !ends_in_a_word(&text[..*at]));
    starts.filter_map(|at| Placeholder::at(text, at)).collect()
}

/// An escape, such as `%20`, `\n` or `\u0027`, counts as the sign that it stands for.
fn ends_in_a_word(text: &str) -> bool {
    let escaped = |start: &str, digits: usize| {
        let (before, code) = text.split_at_checked(text.len().checked_sub(digits)?)?;
        let code = u8::from_str_radix(code, 16).ok().filter(|_| before.ends_with(start))?;
        code.is_ascii().then_some(char::from(code))
    };
    let is_white_space = ["\\n", "\\r", "\\t"].iter().any(|escape| text.ends_with(escape));
    let last = escaped("%", 2).or(escaped("\\u", 4)).or(text.chars().next_back());
    !is_white_space && last.is_some_and(is_in_word)
}

/// An end that seems to be meant, and is joined to a word, as in `at:from` or `:toT00`.
pub fn joined_to_a_word(text: &str) -> Option<End> {
    let found = find(text);
    let lower_case = text.to_ascii_lowercase();
    End::ALL.into_iter().find(|end| {
        lower_case.match_indices(end.name()).any(|(at, name)| {
            let (written, rest) = text[at..].split_at(name.len());
            let is_in_capitals = !written.contains(char::is_lowercase);
            let is_another_word = rest.starts_with(char::is_lowercase)
                || (is_in_capitals && rest.starts_with(char::is_uppercase));
            !is_another_word && found.iter().all(|one| one.place.start != at)
        })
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sources::pull::period::fill;

    #[test]
    fn an_end_is_replaced_or_reported_unless_it_is_another_word() {
        for (text, filled, joined) in [
            ("at%20ge%20:from%20and%20at%20lt%20:to", "at%20ge%201%20and%20at%20lt%202", None),
            ("at%3E%3d:from,%27:to%27", "at%3E%3d1,%272%27", None),
            (r#""since\n:from \u0027:to""#, r#""since\n1 \u00272""#, None),
            ("a=:total&b=%3Afrom&c=时 :to", "a=:total&b=%3Afrom&c=时 2", None),
            ("a=:from&b=:last&c=:lastly", "a=1&b=1&c=:lastly", None),
            ("a=:From&b=:TO&c=:LAST&d=:TOTAL", "a=1&b=2&c=1&d=:TOTAL", None),
            ("q=at:FROM,", "q=at:FROM,", Some(End::From)),
            ("e=:ToT00", "e=:ToT00", Some(End::To)),
            ("b=:lastT23", "b=:lastT23", Some(End::Last)),
            ("q=at:from", "q=at:from", Some(End::From)),
            ("q=%61:to", "q=%61:to", Some(End::To)),
            ("q=20:to 时间:to", "q=20:to 时间:to", Some(End::To)),
            ("a=:from&b=:toT00", "a=1&b=:toT00", Some(End::To)),
        ] {
            assert_eq!(fill(text, &find(text), &(1..2), |at| at.to_string()), filled);
            assert_eq!(joined_to_a_word(text), joined, "{text}");
        }
    }
}
