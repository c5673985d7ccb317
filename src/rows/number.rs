//! Numbers as programs and people write them, and their digits.

use serde_json::{Number, Value as Json};

use super::Quantity;
use crate::decode::{untyped, without_commas};

/// No text this short has more digits than a float holds.
const MAX_NOISELESS_BYTES: usize = 14;
/// So many zeros or nines in a row, with only a trace after them, are a float's noise.
const NOISE_RUNS: [&str; 2] = ["00000", "99999"];
/// The share of a number that such a trace may be.
const MAX_NOISE: f64 = 1e-11;
/// What `INCRBYFLOAT` leaves of adding an amount and taking it away again.
const MAX_RESIDUE: f64 = 1e-13;

/// The number in a cell. It may have a multiplier or a unit, and a switch counts as 1 or 0.
pub fn number_in(cell: &Json) -> Option<f64> {
    Quantity::of(cell).map(|quantity| quantity.number)
}

/// The number in a cell that has neither a multiplier nor a unit.
pub fn bare_number_in(cell: &Json) -> Option<f64> {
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

pub(super) fn parse(text: &str) -> Option<f64> {
    // With neither a point nor a sign, "12e3" is a piece of an id.
    if text.contains(['e', 'E']) && !text.contains(['.', '+', '-']) {
        return None;
    }
    let number: f64 =
        if text.contains(',') { without_commas(text)?.parse().ok()? } else { text.parse().ok()? };
    number.is_finite().then(|| without_noise(text, number).unwrap_or(number))
}

/// The number that was meant, if `text` has digits that only binary arithmetic put there.
fn without_noise(text: &str, number: f64) -> Option<f64> {
    if text.len() <= MAX_NOISELESS_BYTES || text.contains(['e', 'E']) {
        return None;
    }
    let (_, fraction) = text.split_once('.')?;
    if fraction.ends_with('0') {
        return None;
    }
    if number.abs() < MAX_RESIDUE {
        return Some(0.0);
    }
    let runs = (0..fraction.len()).filter(|at| {
        NOISE_RUNS.iter().any(|run| fraction.as_bytes()[*at..].starts_with(run.as_bytes()))
    });
    let mut short = runs.filter_map(|decimals| format!("{number:.decimals$}").parse::<f64>().ok());
    // A 32-bit float that its program printed as a 64-bit one, such as 21.299999237060547.
    let narrow = number as f32;
    let is_widened = f64::from(narrow) == number && fraction.len() > f32::DIGITS as usize;
    short
        .find(|short| (short - number).abs() <= number.abs() * MAX_NOISE)
        .or_else(|| narrow.to_string().parse().ok().filter(|_| is_widened))
}

/// How many digits follow the point.
pub fn decimals_in(cell: &Json) -> usize {
    let written = match Quantity::of(cell) {
        Some(quantity) if quantity.is_multiplied => plain(quantity.number),
        _ => as_written(cell).unwrap_or_default(),
    };
    let fraction = written.split_once('.').map_or("", |(_, fraction)| fraction);
    fraction.bytes().take_while(u8::is_ascii_digit).count()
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
    if parse(&text).is_none() {
        return Some(text);
    }
    if text.parse().is_ok_and(|exact| without_noise(&text, exact).is_some()) {
        return Some(plain(number));
    }
    let (sign, digits) = text.split_at_checked(usize::from(text.starts_with(['+', '-'])))?;
    if digits.contains(['e', 'E']) {
        return Some(plain(number));
    }
    let sign = if number == 0.0 { "" } else { sign };
    let leading_zero = if digits.starts_with('.') { "0" } else { "" };
    Some(format!("{sign}{leading_zero}{}", digits.trim_end_matches('.')))
}

/// A number's text, to 15 digits, so that 0.1 + 0.2 reads 0.3.
pub fn plain(number: f64) -> String {
    let tidy: f64 = format!("{number:.14e}").parse().unwrap_or(number) + 0.0;
    match tidy.abs() {
        size if size >= 1e21 || (size < 1e-9 && size > 0.0) => format!("{tidy:e}"),
        // A whole number is exact up to 16 digits.
        _ if number.fract() == 0.0 => (number + 0.0).to_string(),
        _ => tidy.to_string(),
    }
}

/// A number's text, with these decimals. A half goes away from zero, as it does on paper.
pub fn rounded(number: f64, decimals: usize) -> String {
    let shifted: f64 =
        plain(number * 10_f64.powi(decimals as i32)).parse().unwrap_or(f64::INFINITY);
    if !shifted.is_finite() || shifted.abs() >= 1e15 {
        return if number.abs() >= 1e21 { plain(number) } else { format!("{number:.decimals$}") };
    }
    format!("{:.decimals$}", shifted.round() / 10_f64.powi(decimals as i32) + 0.0)
}

/// The cell's `number` as JSON. A whole number stays whole, to its last digit.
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
            (json!("12 kW"), 12.0, "12 kW"),
            (json!("1220.09999999999999998"), 1220.1, "1220.1"),
            (json!("-0.30000000000000004"), -0.3, "-0.3"),
            (json!("99.9999999999986"), 100.0, "100"),
            (json!("1234567890.10000000009313226"), 1_234_567_890.1, "1234567890.1"),
            (json!("0.00000000000000001"), 0.0, "0"),
            (json!("21.299999237060547"), 21.3, "21.3"),
            (json!("1700000000.123456"), 1_700_000_000.123_456, "1700000000.123456"),
            (json!("0.0000012345678912"), 0.000_001_234_567_891_2, "0.0000012345678912"),
            (json!("19.900000000000000"), 19.9, "19.900000000000000"),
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
            "3F",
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
