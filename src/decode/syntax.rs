//! A payload's bytes into JSON documents: JSON's near misses, JSON Lines and other text.

use std::borrow::Cow;

use serde_json::Value as Json;

use super::content::{self, Content};
use super::dialect::Dialect;
use super::{Decoded, line_protocol};
use crate::base::{Message, ToMessage, message};

const MAX_DEPTH: usize = 64;
/// Up to this many digits survive a trip through a float.
const EXACT_DIGITS: usize = 15;

/// One document, or one for each good line. A bare value is a JSON string.
pub fn documents(
    payload: &[u8],
    dialect: Dialect,
    decoded: &mut Decoded,
) -> Result<Vec<Json>, Message> {
    let text = match content::read(payload, dialect.encoding) {
        Ok(Content::Text(text)) => text,
        Ok(Content::Data(document)) => return Ok(vec![document]),
        Err(fault) => return Err(message!("the payload is {fault}", fault)),
    };
    // C firmware often sends a string's terminator with it.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\0');
    let trimmed = text.trim();
    if let Some(split) = dialect.split.filter(|_| !trimmed.starts_with(['{', '['])) {
        return Ok(split.documents(text, decoded));
    }
    if !["{", "[", "\"", "Set[", "TreeSet["].iter().any(|start| trimmed.starts_with(start)) {
        return Ok(line_protocol::documents(text, decoded).unwrap_or_else(|| vec![trimmed.into()]));
    }
    match parse_lenient(trimmed) {
        Ok(document) => Ok(vec![document]),
        Err(_) if is_json_lines(text) => Ok(good_lines(text, decoded)),
        Err(cause) => Err(cause),
    }
}

/// Either of the first two lines will do, so that a broken first line costs only itself.
fn is_json_lines(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let Some(first) = lines.next() else { return false };
    let Some(second) = lines.next() else { return false };
    let is_whole = |line| parse_lenient(line).is_ok_and(|json| json.is_object() || json.is_array());
    is_whole(first) || (first.starts_with('{') && second.starts_with('{') && is_whole(second))
}

fn good_lines(text: &str, decoded: &mut Decoded) -> Vec<Json> {
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    lines
        .filter_map(|(line, number)| {
            let report =
                |cause: Message| decoded.fault(message!("line {number}: {cause}", number, cause));
            parse_nested(line, Message::from_json_line).map_err(report).ok()
        })
        .collect()
}

/// JSON as devices and Java libraries write it, including JSON encoded twice.
pub fn parse_lenient(text: &str) -> Result<Json, Message> {
    parse_nested(text, ToMessage::to_message)
}

fn parse_nested(text: &str, describe: Describe) -> Result<Json, Message> {
    let parse = |text: &str| parse_repaired(text, describe, repair_word);
    match parse(text)? {
        Json::String(inner) if inner.trim_start().starts_with(['{', '[']) => parse(&inner),
        document => Ok(document),
    }
}

/// A number with a fraction comes as text, so that 19.90 keeps its digits.
pub fn parse_keeping_digits(text: &str) -> Result<Json, Message> {
    parse_repaired(text, ToMessage::to_message, |word| {
        let repaired = repair_word(word);
        match repaired.as_deref().unwrap_or(word) {
            number if number.contains(['.', 'e', 'E']) && number.parse::<f64>().is_ok() => {
                // As text, "1e5" would pass for a piece of an id.
                let is_plain = number.contains(['.', '+', '-']);
                let number =
                    if is_plain { number.into() } else { number.replace(['e', 'E'], "e+") };
                Some(format!("\"{number}\"").into())
            }
            _ => repaired,
        }
    })
}

/// Puts a syntax error into words, with its place.
type Describe = fn(&serde_json::Error) -> Message;
/// Gives a bare word's replacement, if it needs one.
type Repair = fn(&str) -> Option<Cow<'_, str>>;

fn parse_repaired(text: &str, describe: Describe, repair_word: Repair) -> Result<Json, Message> {
    serde_json::from_str(&repair(text, repair_word)?)
        .map_err(|error| message!("invalid JSON: {error}", describe(&error)))
}

/// Rewrites the bare words outside strings that a JSON parser would refuse or round.
fn repair(text: &str, repair_word: Repair) -> Result<Cow<'_, str>, Message> {
    let bytes = text.as_bytes();
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let mut repaired = String::new();
    let mut copied = 0;
    let mut at = 0;
    let mut depth = 0usize;
    while let Some(byte) = bytes.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'"' => {
                while bytes.get(at).is_some_and(|byte| *byte != b'"') {
                    at += if bytes[at] == b'\\' { 2 } else { 1 };
                }
                at += 1;
            }
            b'{' | b'[' if depth == MAX_DEPTH => {
                return Err(message!("the JSON is nested over {MAX_DEPTH} levels deep", MAX_DEPTH));
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ if in_word(byte) => {
                at += bytes[at..].iter().take_while(|byte| in_word(byte)).count();
                let word = match (&text[start..at], bytes.get(at)) {
                    // Fastjson's sets, and its maps whose keys are numbers.
                    ("Set" | "TreeSet", Some(b'[')) => Some("".into()),
                    (key, Some(b':')) if key.parse::<i64>().is_ok() => {
                        Some(format!("\"{key}\"").into())
                    }
                    (word, _) => repair_word(word),
                };
                if let Some(word) = word {
                    repaired.extend([&text[copied..start], &word]);
                    copied = at;
                }
            }
            _ => {}
        }
    }
    Ok(if copied == 0 { text.into() } else { (repaired + &text[copied..]).into() })
}

fn repair_word(word: &str) -> Option<Cow<'_, str>> {
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word);
    if ["nan", "inf", "infinity"].iter().any(|name| unsigned.eq_ignore_ascii_case(name)) {
        return Some("null".into());
    }
    // `printf("%+05.1f")` writes what JSON forbids. Quoted, it meets the rules for numbers in text.
    let is_padded =
        matches!(unsigned.as_bytes(), [b'0', b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]);
    if (is_padded || word.starts_with('+')) && word.parse::<f64>().is_ok() {
        return Some(format!("\"{word}\"").into());
    }
    if !unsigned.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let number = word.strip_suffix(['L', 'D', 'F', 'S', 'B']).unwrap_or(word);
    // Quoted, a long id or time keeps every digit, and still counts as a number.
    if number.len() > EXACT_DIGITS + 1 && super::values::is_plain_decimal(number) {
        return Some(format!("\"{number}\"").into());
    }
    if number.contains(['e', 'E']) && number.parse().is_ok_and(f64::is_infinite) {
        return Some("null".into());
    }
    (number.len() < word.len()).then_some(number.into())
}
