//! A date and time in text.

use jiff::{Timestamp, civil::DateTime, fmt::rfc2822};

use super::Moment;
use crate::decode::reasons::{DAY_OR_MONTH, NOT_A_TIME, Reason};
use crate::decode::values::is_digits;

const DAYS: [&str; 4] = ["%Y-%m-%d", "%b %d %Y", "%d %b %Y", "%d-%b-%Y"];
const CLOCKS: [&str; 5] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H时%M分%S秒"];
const OFFSETS: [&str; 2] = ["%z", "%:z"];

pub fn date_and_time(text: &str) -> Result<Moment, Reason> {
    // A date alone would be read as midnight, and make a fresh reading look hours old.
    if !text.contains([':', 'T', '时']) {
        return Err(NOT_A_TIME);
    }
    let standard = (text.parse::<Timestamp>().map(Moment::from).ok())
        .or_else(|| text.parse().map(Moment::Local).ok())
        .or_else(|| rfc2822::parse(text).map(|zoned| zoned.timestamp().into()).ok());
    match standard {
        Some(moment) => Ok(moment),
        None => loose(&year_first(text)?).ok_or(NOT_A_TIME),
    }
}

/// Rewrites a leading date of three numbers as `2026-3-25`, if it can mean only one day.
pub fn year_first(text: &str) -> Result<String, Reason> {
    let in_date = |c: char| c.is_ascii_digit() || "-/.年月日".contains(c);
    let (date, rest) = text.split_at(text.find(|c| !in_date(c)).unwrap_or(text.len()));
    let numbers: Vec<_> =
        date.split(['-', '/', '.', '年', '月', '日']).filter(|n| is_digits(n)).collect();
    let is_month = |text: &str| text.parse::<u8>().is_ok_and(|month| month <= 12);
    let (year, month, day) = match numbers[..] {
        [year, month, day] if year.len() == 4 => (year, month, day),
        [first, second, year] if year.len() == 4 => match (is_month(first), is_month(second)) {
            (true, true) if first.parse::<u8>() != second.parse() => return Err(DAY_OR_MONTH),
            (true, _) => (year, first, second),
            _ => (year, second, first),
        },
        _ => return Ok(text.to_owned()),
    };
    Ok(format!("{year}-{month}-{day} {}", rest.strip_prefix('T').unwrap_or(rest)))
}

fn loose(text: &str) -> Option<Moment> {
    let words: Vec<_> = text
        .split(|c: char| c.is_whitespace() || c == ',')
        .filter(|word| !word.is_empty())
        .collect();
    let text = match words[..] {
        // Java's `Date.toString`. Its `CST` is China's or Chicago's, so it counts as no zone.
        [_, month, day, clock, zone, year] if is_digits(year) => {
            let offset = if matches!(zone, "UTC" | "GMT") { "+0000" } else { zone };
            let offset = offset.trim_start_matches(char::is_alphabetic);
            format!("{month} {day} {year} {clock} {offset}")
        }
        [_, month, day, clock, year] if is_digits(year) => format!("{month} {day} {year} {clock}"),
        _ => words.join(" "),
    };
    let text = text.trim_end();
    let mut formats = DAYS.iter().flat_map(|day| CLOCKS.map(|clock| format!("{day} {clock}")));
    formats.find_map(|format| {
        let zoned = |offset| Timestamp::strptime(format!("{format} {offset}"), text).ok();
        let local = DateTime::strptime(&format, text).ok().map(Moment::Local);
        local.or_else(|| OFFSETS.iter().find_map(zoned).map(Moment::from))
    })
}
