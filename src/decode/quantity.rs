//! Numbers in text, as people and firmware write them: signed, padded, or with a unit.

use super::values::{is_digits, is_plain_decimal};
use super::written::Written;
use crate::base::Value;

/// With more digits, a plus sign starts a telephone number.
const MAX_SIGNED_DIGITS: usize = 9;
/// More would not survive a trip through a float.
const MAX_PADDED_DIGITS: usize = 15;

/// What a sensor sends past the end of its range, such as `>100ppm`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound<'a> {
    /// The end of the range, with any unit.
    pub end: &'a str,
    /// Whether the value is above that end, and not below it.
    pub is_above: bool,
}

impl<'a> Bound<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let above = text.strip_prefix(['>', '≥', '＞']);
        let rest = above.or(text.strip_prefix(['<', '≤', '＜']))?;
        let end = rest.trim_start_matches(['=', ' ']);
        let is_number = number(end).is_some() || with_unit(end).is_some();
        is_number.then_some(Self { end, is_above: above.is_some() })
    }
}

/// A whole number with leading zeros is a serial number, and `52E3` a piece of hex.
pub fn number(text: &str) -> Option<Value> {
    if is_plain_decimal(text) {
        return text.parse().ok().map(Value::Number);
    }
    let is_signed = text.starts_with(['+', '-']) && text.len() <= 1 + MAX_SIGNED_DIGITS;
    (is_signed || text.contains('.')).then(|| padded(text))?
}

/// Such as `007`, for where the user has said that it is a value.
pub fn padded_whole(text: &str) -> Option<Value> {
    (is_digits(text) && text.len() <= MAX_PADDED_DIGITS).then(|| padded(text))?
}

fn padded(text: &str) -> Option<Value> {
    let (sign, digits) = match text.strip_prefix(['-', '−']) {
        Some(digits) => ("-", digits),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let digits = digits.trim_start_matches('0');
    let zero = if digits.starts_with(|c: char| c.is_ascii_digit()) { "" } else { "0" };
    format!("{sign}{zero}{digits}").parse().ok().map(Value::Number)
}

/// A number with a unit, a multiplier or full-width digits. The unit may be empty.
pub fn with_unit(text: &str) -> Option<(Value, &str)> {
    let written = Written::of(text)?;
    let is_decorated = !written.unit.is_empty() || written.multiplier.is_some();
    // `1,234` may have a decimal comma, and `120,130,140` may be a list.
    let has_clear_commas = written.commas == 0
        || written.digits.contains('.')
        || written.multiplier.is_some()
        || (written.commas > 1 && is_decorated);
    has_clear_commas.then(|| value_of(written))?
}

/// The same, for a sender that is known to write a decimal point, and so `1,234` too.
pub fn with_thousands(text: &str) -> Option<(Value, &str)> {
    value_of(Written::of(text)?)
}

fn value_of(Written { digits, multiplier, unit, .. }: Written<'_>) -> Option<(Value, &str)> {
    let value = match multiplier {
        Some(factor) => Value::sum(padded(&digits)?.as_f64()? * factor, 0.0),
        None if unit.is_empty() => number(&digits),
        None => padded(&digits),
    };
    Some((value?, unit))
}

/// Such as `21,5`, `1,234.5` or `21,5°C`.
pub fn has_one_comma(text: &str) -> bool {
    text.split_once(',').is_some_and(|(whole, rest)| {
        let is_number = |text: &str| padded(text).is_some() || with_unit(text).is_some();
        let whole = whole.trim_start_matches(['+', '-']);
        let is_grouped = |digits: &str| digits.split('.').skip(1).all(|group| group.len() == 3);
        is_digits(&whole.replace('.', ""))
            && is_grouped(whole)
            && rest.starts_with(|c: char| c.is_ascii_digit())
            && is_number(rest)
    })
}

/// For a sender that writes `1.234,5`, and so `1.234` too.
pub fn with_decimal_point(text: &str) -> Option<String> {
    let is_comma_last = text.rfind(',') > text.rfind('.');
    ((has_one_comma(text) && is_comma_last) || has_thousands(text))
        .then(|| text.replace('.', "").replace(',', "."))
}

fn has_thousands(text: &str) -> bool {
    let unsigned = text.trim_start_matches(['+', '-']);
    let digits = unsigned.split(|c: char| !c.is_ascii_digit() && c != '.').next();
    digits.and_then(|digits| digits.split_once('.')).is_some_and(|(first, groups)| {
        (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && groups.split('.').all(|group| group.len() == 3)
            && !text.contains(',')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_a_number_only_where_it_can_be_nothing_else() {
        let read = |text| {
            let (value, unit) = number(text).map(|value| (value, "")).or(with_unit(text))?;
            Some(format!("{}{unit}", serde_json::json!(value)))
        };
        for (text, expected) in [
            ("+21.5", "21.5"),
            ("09.5", "9.5"),
            ("-007", "-7"),
            (".5", "0.5"),
            ("1.5e3", "1500.0"),
            ("21.5°C", "21.5°C"),
            ("05 ℃", "5℃"),
            ("−3.5 C", "-3.5C"),
            ("45%RH", "45%RH"),
            ("12kWh", "12kWh"),
            ("35 µg/m³", "35µg/m³"),
            ("1450转/分", "1450转/分"),
            ("1450r/min", "1450r/min"),
            ("1.2万件", "12000件"),
            ("4.2万", "42000"),
            ("２５.６℃", "25.6℃"),
            ("－２５．６", "-25.6"),
            ("1,234.5kWh", "1234.5kWh"),
            ("1,234,567 kWh", "1234567kWh"),
            ("¥12", "12¥"),
        ] {
            assert_eq!(read(text).as_deref(), Some(expected), "{text}");
        }
        let names = "000731 52E3 3F 4G 5号楼 1.2.3 10.0.0.9 +8613800138000 2026-01-05 12:30 . - + °C \
            31°14′N 21,5 1.0beta 1,234 1,234kWh 120,130,140 ００７ 5万多";
        for text in names.split_whitespace() {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn one_comma_may_be_a_decimal_one() {
        for (text, expected) in [
            ("21,5", Some("21.5")),
            ("-1.234,5 kWh", Some("-1234.5 kWh")),
            ("121.47,31.23", None),
            ("1.234", Some("1234")),
            ("1.234.567 kWh", Some("1234567 kWh")),
            ("0.234", None),
            ("1,234.5", None),
            ("21.5", None),
            ("1,2,3", None),
            ("a,5", None),
        ] {
            assert_eq!(with_decimal_point(text).as_deref(), expected, "{text}");
        }
    }
}
