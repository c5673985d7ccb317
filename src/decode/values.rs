//! What counts as a number, a text or an identifier.

use std::borrow::Cow;

use serde_json::Value as Json;

use super::quantity;
use crate::base::Value;

/// Jackson's `["java.math.BigDecimal", 1.5]` means `1.5`.
pub fn untyped(mut json: &Json) -> &Json {
    while let Some([Json::String(class), inner]) = json.as_array().map(Vec::as_slice)
        && is_class_name(class)
        && (!is_scalar(inner) || is_unmistakable_class(class))
    {
        json = inner;
    }
    json
}

fn is_class_name(text: &str) -> bool {
    let is_identifier = |part: &str| {
        part.starts_with(|c: char| c.is_alphabetic() || "_$".contains(c))
            && part.chars().all(|c| c.is_alphanumeric() || "_$".contains(c))
    };
    text.contains('.') && text.split('.').all(is_identifier)
}

/// Before a bare value, `alice.wong` is more likely the first of two cells.
fn is_unmistakable_class(text: &str) -> bool {
    let parts: Vec<_> = text.split('.').collect();
    parts.len() > 2
        && parts[0].starts_with(char::is_lowercase)
        && parts[parts.len() - 1].starts_with(char::is_uppercase)
}

pub fn is_scalar(json: &Json) -> bool {
    !json.is_object() && !json.is_array()
}

pub fn number(json: &Json) -> Option<Value> {
    let switch = |on: bool| Some(Value::Number(u8::from(on).into()));
    match untyped(json) {
        Json::Number(number) => Some(Value::Number(number.clone())),
        Json::Bool(on) => switch(*on),
        Json::String(text) if is_one_of(text.trim(), &["true", "on"]) => switch(true),
        Json::String(text) if is_one_of(text.trim(), &["false", "off"]) => switch(false),
        Json::String(text) => quantity::number(text.trim()),
        _ => None,
    }
}

/// What senders write where they have no value.
pub fn is_absent(text: &str) -> bool {
    is_one_of(text.trim().trim_start_matches(['+', '-']), &["", "nan"])
}

pub fn is_one_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Leading zeros and exponents mark serial numbers and hex dumps, not measurements.
pub fn is_plain_decimal(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    is_digits(whole) && is_digits(fraction) && (whole == "0" || !whole.starts_with('0'))
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn text(json: &Json) -> Option<&str> {
    json.as_str().filter(|text| !text.is_empty())
}

/// A string or an integer, as exact text.
pub fn identifier(json: &Json) -> Option<Cow<'_, str>> {
    match json {
        Json::Number(number) if !number.is_f64() => Some(number.to_string().into()),
        _ => text(json).map(Cow::Borrowed),
    }
}
