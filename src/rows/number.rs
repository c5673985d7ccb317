//! Numbers as programs and people write them, and their digits.

use serde_json::{Number, Value as Json};

use crate::decode::untyped;

/// A switch counts as 1 or 0.
pub fn number_in(cell: &Json) -> Option<f64> {
    match untyped(cell) {
        Json::Number(number) => number.as_f64(),
        Json::Bool(on) => Some(u8::from(*on).into()),
        Json::String(text) => match text.trim() {
            word if ["true", "on"].iter().any(|on| word.eq_ignore_ascii_case(on)) => Some(1.0),
            word if ["false", "off"].iter().any(|off| word.eq_ignore_ascii_case(off)) => Some(0.0),
            digits => parse(digits),
        },
        _ => None,
    }
}

fn parse(text: &str) -> Option<f64> {
    // With neither a point nor a sign, "12e3" is a piece of an id.
    if text.contains(['e', 'E']) && !text.contains(['.', '+', '-']) {
        return None;
    }
    let number: f64 = if text.contains(',') {
        // "1,5" may be a decimal comma, so only whole groups of three are taken.
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let mut groups = whole.trim_start_matches(['+', '-']).split(',');
        let leads_well =
            groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && first != "0");
        (leads_well && !fraction.contains(',') && groups.all(|group| group.len() == 3))
            .then(|| text.replace(',', ""))?
            .parse()
            .ok()?
    } else {
        text.parse().ok()?
    };
    number.is_finite().then_some(number)
}

/// How many digits follow the point.
pub fn decimals_in(cell: &Json) -> usize {
    let written = as_written(cell).unwrap_or_default();
    written.split_once('.').map_or(0, |(_, fraction)| fraction.len())
}

/// The cell's own digits, tidied only where they would look wrong. `None` unless it is a number.
pub fn as_written(cell: &Json) -> Option<String> {
    let number = number_in(cell)?;
    let text = match untyped(cell) {
        // Only an average is kept as a float, and nobody wrote its digits.
        Json::Number(float) if float.is_f64() => {
            let decimals = (3.0 - number.abs().max(1e-9).log10().floor()).clamp(2.0, 12.0);
            return Some(plain(rounded(number, decimals as usize).parse().ok()?));
        }
        Json::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    Some(match text.split_at_checked(usize::from(text.starts_with(['+', '-'])))? {
        _ if parse(&text).is_none() => text,
        (_, digits) if digits.contains(['e', 'E']) => plain(number),
        (sign, digits) => {
            let (sign, zero) = (if number == 0.0 { "" } else { sign }, digits.starts_with('.'));
            format!("{sign}{}{}", if zero { "0" } else { "" }, digits.trim_end_matches('.'))
        }
    })
}

/// To 15 digits, so that 0.1 + 0.2 reads 0.3.
pub fn plain(number: f64) -> String {
    let tidy: f64 = format!("{number:.14e}").parse().unwrap_or(number) + 0.0;
    match tidy.abs() {
        size if size >= 1e21 || (size < 1e-9 && size > 0.0) => format!("{tidy:e}"),
        // A whole number is exact up to 16 digits.
        _ if number.fract() == 0.0 => (number + 0.0).to_string(),
        _ => tidy.to_string(),
    }
}

/// A half goes away from zero, as it does on paper.
pub fn rounded(number: f64, decimals: usize) -> String {
    let shifted: f64 =
        plain(number * 10_f64.powi(decimals as i32)).parse().unwrap_or(f64::INFINITY);
    if !shifted.is_finite() || shifted.abs() >= 1e15 {
        return if number.abs() >= 1e21 { plain(number) } else { format!("{number:.decimals$}") };
    }
    format!("{:.decimals$}", shifted.round() / 10_f64.powi(decimals as i32) + 0.0)
}

/// A whole number stays whole, to its last digit.
pub fn to_json(cell: &Json, number: f64) -> Json {
    let exact = || match untyped(cell) {
        Json::String(text) => text.trim().parse::<Number>().ok(),
        other => other.as_number().cloned(),
    };
    match exact().filter(|exact| number != 0.0 && exact.as_f64() == Some(number)) {
        Some(exact) => exact.into(),
        None if number.fract() == 0.0 && number.abs() < 9e15 => (number as i64).into(),
        None => plain(number).parse::<f64>().map_or(Json::Null, Json::from),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_number_is_read_however_it_is_written_and_keeps_its_digits() {
        for (cell, number, text) in [
            (json!("19.90"), 19.9, "19.90"),
            (json!(" .5 "), 0.5, "0.5"),
            (json!("+21.5"), 21.5, "+21.5"),
            (json!("-0.0"), 0.0, "0.0"),
            (json!("5."), 5.0, "5"),
            (json!("1,234,567.5"), 1_234_567.5, "1,234,567.5"),
            (json!("1.0E7"), 1e7, "10000000"),
            (json!("1e-5"), 1e-5, "0.00001"),
            (json!("ON"), 1.0, "ON"),
            (json!(false), 0.0, "false"),
            (json!(["java.lang.Long", 7]), 7.0, "7"),
            (json!(4.0 / 3.0), 4.0 / 3.0, "1.333"),
            (json!(1234.5678), 1234.5678, "1234.57"),
        ] {
            assert_eq!((number_in(&cell), as_written(&cell)), (Some(number), Some(text.into())));
        }
        for text in [
            "",
            "1,5",
            "1.234,56",
            "0,123",
            "12e3",
            "NaN",
            "inf",
            "-Infinity",
            "1e999",
            "12 kW",
            "1.2.3",
        ] {
            assert_eq!(number_in(&json!(text)), None, "{text}");
        }
    }

    #[test]
    fn rounding_is_as_on_paper() {
        for (number, decimals, text) in [
            (2500.25, 1, "2500.3"),
            (1.005, 2, "1.01"),
            (-0.04, 1, "0.0"),
            (-2.5, 0, "-3"),
            (7.0, 2, "7.00"),
            (1e18, 1, "1000000000000000000.0"),
            (1e300, 2, "1e300"),
            (1e-30, 2, "0.00"),
        ] {
            assert_eq!(rounded(number, decimals), text);
        }
    }
}
