//! A workbook's cell as text, with at least the digits that its number format shows.
//!
//! Currency signs, units and separators of thousands are left out, and a date is written year
//! first, so that every panel reads the text as the same number or time.

use calamine::{DataRef, ExcelDateTime, NumberFormat};

use super::trimmed;

/// Excel keeps this many digits of a number.
const DIGITS: usize = 15;
/// From here on, a float no longer holds every whole number.
const LEAST_INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
/// For the zeros that a format may ask for on each side of the point.
const MOST_PLACES: usize = 30;
/// Rounding to what a format shows would change a sum, as when it shows 0.4 as 0.
const DECIMALS_KEPT: usize = 4;
const DAY_SECS: f64 = 86_400.0;
/// The day after 9999-12-31.
const END_OF_DATES: f64 = 2_958_466.0;

pub(super) fn shown(value: &DataRef, format: Option<&NumberFormat>) -> String {
    let code = || Code::of(format.map_or("", code_of));
    match value {
        DataRef::Empty => String::new(),
        DataRef::String(text) | DataRef::DurationIso(text) => trimmed(text).replace("\r\n", "\n"),
        DataRef::SharedString(text) => trimmed(text).replace("\r\n", "\n"),
        DataRef::DateTimeIso(text) => text.trim_end_matches("T00:00:00").replacen('T', " ", 1),
        DataRef::Bool(is_true) => is_true.to_string().to_uppercase(),
        DataRef::Error(error) => error.to_string(),
        DataRef::Int(number) => code().number(*number as f64),
        DataRef::Float(number) => code().number(*number),
        DataRef::DateTime(time) => code().time(time),
    }
}

/// The formats that Chinese Excel has built in are stored as a number alone.
fn code_of(format: &NumberFormat) -> &str {
    match format.format_id.filter(|_| format.format_code == "General") {
        Some(27 | 36 | 50 | 52 | 57) => "yyyy-m",
        Some(28..=31 | 51 | 53 | 54 | 58) => "yyyy-m-d",
        Some(32 | 34 | 55) => "h:mm",
        Some(33 | 35 | 56) => "h:mm:ss",
        _ => &format.format_code,
    }
}

/// The part of a number format that is for positive numbers.
#[derive(Default)]
struct Code {
    /// Its placeholders and signs, in lower case.
    pattern: String,
    /// The text that it shows as it is.
    literals: String,
}

impl Code {
    fn of(format: &str) -> Self {
        let mut code = Self::default();
        // Its first part is then not the one for every positive number.
        if ["[<", "[>", "[="].iter().any(|condition| format.contains(condition)) {
            return code;
        }
        let mut chars = format.chars();
        while let Some(c) = chars.next() {
            match c {
                ';' => break,
                '"' => code.literals.extend(chars.by_ref().take_while(|c| *c != '"')),
                '\\' | '!' => code.literals.extend(chars.next()),
                '_' | '*' => _ = chars.next(),
                // A colour, a condition or a locale; or a duration's first unit, which is known.
                '[' => _ = chars.find(|c| *c == ']'),
                _ => code.pattern.push(c.to_ascii_lowercase()),
            }
        }
        code
    }

    fn number(&self, number: f64) -> String {
        if number.abs() >= LEAST_INEXACT || !number.is_finite() {
            // Its last digits are lost, and zeros in their place would pass for an id.
            return format!("{:E}", without_noise(number)).replace('E', "E+");
        }
        let is_percent = self.pattern.contains('%');
        let number = if is_percent { number * 100.0 } else { number };
        let sign = if is_percent || self.literals.contains('%') { "%" } else { "" };
        // A format that shows thousands or 万 moves the point, and the cell holds the true number.
        let is_scaled = self.literals.contains('.') || self.pattern.trim_end().ends_with(',');
        if is_scaled || !self.pattern.contains(['0', '#']) || self.pattern.contains(['e', '/']) {
            return format!("{}{sign}", without_noise(number));
        }
        let (whole, fraction) = self.pattern.split_once('.').unwrap_or((&self.pattern, ""));
        let places = |part: &str, signs: &[char]| part.matches(signs).count().min(MOST_PLACES);
        let kept = if is_percent { DECIMALS_KEPT - 2 } else { DECIMALS_KEPT };
        let digits = rounded(number.abs(), places(fraction, &['0', '#', '?']).max(kept));
        let (whole_digits, decimals) = digits.split_once('.').unwrap_or((&digits, ""));
        let decimals = format!("{:0<1$}", decimals, places(fraction, &['0']));
        let minus = if number < 0.0 && digits != "0" { "-" } else { "" };
        let point = if decimals.is_empty() { "" } else { "." };
        format!("{minus}{whole_digits:0>0$}{point}{decimals}{sign}", places(whole, &['0']))
    }

    fn time(&self, time: &ExcelDateTime) -> String {
        let days = time.as_f64();
        let pattern = self.pattern.replace("am/pm", "");
        let seconds = (days.abs() * DAY_SECS).round() as u64;
        let clock = |seconds: u64| {
            let minutes = format!("{:02}:{:02}", seconds / 3600, seconds / 60 % 60);
            if pattern.contains('s') { format!("{minutes}:{:02}", seconds % 60) } else { minutes }
        };
        if time.is_duration() {
            return format!("{}{}", if days < 0.0 { "-" } else { "" }, clock(seconds));
        }
        if !(0.0..END_OF_DATES).contains(&days) {
            return without_noise(days).to_string();
        }
        let has_clock = pattern.contains(['h', 's']);
        let (year, month, day, hour, ..) = time.to_ymd_hms_milli();
        // Rounding to the second must not wrap round to the start of the same day.
        let of_day = match seconds % DAY_SECS as u64 {
            0 if hour > 0 => DAY_SECS as u64 - 1,
            seconds => seconds,
        };
        match (pattern.contains('y'), pattern.contains('d')) {
            (false, false) if has_clock => clock(of_day),
            _ if has_clock => format!("{year:04}-{month:02}-{day:02} {}", clock(of_day)),
            (true, false) if pattern.contains('m') => format!("{year:04}-{month:02}"),
            (true, false) => format!("{year:04}"),
            _ => format!("{year:04}-{month:02}-{day:02}"),
        }
    }
}

/// 0.1 + 0.2 is stored as 0.30000000000000004, and shown as 0.3.
fn without_noise(number: f64) -> f64 {
    if number.fract() == 0.0 && number.abs() < LEAST_INEXACT {
        // Adding zero takes the sign off a negative zero.
        return number + 0.0;
    }
    format!("{number:.0$e}", DIGITS - 1).parse().unwrap_or(number)
}

/// Rounds a half up, as Excel does, where the float for 2.675 alone would give 2.67.
fn rounded(number: f64, decimals: usize) -> String {
    if number.fract() == 0.0 {
        return number.to_string();
    }
    let scale = 10_f64.powi(decimals as i32);
    without_noise(without_noise(number * scale).round() / scale).to_string()
}
