//! A date and time in text.

use jiff::civil::{Date, Time};
use jiff::{Timestamp, fmt::rfc2822};

use super::{Moment, zone};
use crate::decode::reasons::{DAY_OR_MONTH, NOT_A_TIME, Reason};
use crate::decode::values::{is_digits, is_one_of};

const DAYS: [&str; 5] = ["%Y-%m-%d", "%b %d %Y", "%d %b %Y", "%d-%b-%Y", "%Y%m%d"];
const CLOCKS: [&str; 3] = ["%H:%M:%S%.f", "%H:%M", "%H时%M分%S秒"];
const HALF_DAY_CLOCKS: [&str; 2] = ["%I:%M:%S %p", "%I:%M %p"];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

pub fn date_and_time(text: &str) -> Result<Moment, Reason> {
    // A date alone would be read as midnight, and make a fresh reading look hours old.
    if !text.contains("20") || !text.contains([':', 'T', '时']) {
        return Err(NOT_A_TIME);
    }
    // Java's `ZonedDateTime` adds its zone's name, which matters only where there is no offset.
    let bracketed = text.strip_suffix(']').and_then(|text| text.split_once('['));
    let (text, zone_name) = bracketed.unwrap_or((text, ""));
    let moment = match standard(text) {
        Some(moment) => moment,
        None => loose(&year_first(text)?).ok_or(NOT_A_TIME)?,
    };
    match moment {
        Moment::Local(local) if !zone_name.is_empty() => {
            let instant = zone::parse(zone_name).and_then(|zone| zone.to_timestamp(local).ok());
            instant.map(Moment::from).ok_or(NOT_A_TIME)
        }
        _ => Ok(moment),
    }
}

fn standard(text: &str) -> Option<Moment> {
    if text.starts_with("20") {
        // A failed parse costs more than a good one, so only the likely form is tried.
        let has_offset = text.get("2026-03-25".len()..)?.contains(['Z', 'z', '+', '-']);
        let instant = || text.parse::<Timestamp>().map(Moment::from);
        return if has_offset { instant() } else { text.parse().map(Moment::Local) }.ok();
    }
    // RFC 2822 defines America's letters, but China writes `CST` too.
    let is_mail = text.get(3..4) == Some(",") && !text.ends_with("CST");
    is_mail.then(|| rfc2822::parse(text).ok())?.map(|zoned| zoned.timestamp().into())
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

/// Sorts the words into a day, a clock and a zone, so that their order does not matter.
fn loose(text: &str) -> Option<Moment> {
    let mut day = Vec::new();
    let mut clock = None;
    let mut half_day = None;
    let mut own_zone = None;
    let words = text.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty());
    for word in words {
        if word.starts_with(|c: char| c.is_ascii_digit()) && word.contains([':', '时']) {
            let (time, offset) = word.split_at(word.find(['+', '-', 'Z']).unwrap_or(word.len()));
            if clock.replace(time).is_some() {
                return None;
            }
            if !offset.is_empty() {
                own_zone = Some(zone::parse(offset)?);
            }
        } else if is_one_of(word, &["am", "pm"]) {
            half_day = Some(word);
        } else if let Some(zone) = clock.and_then(|_| zone::parse(word)) {
            own_zone.get_or_insert(zone);
        } else if !(zone::is_letters(word)
            || word.get(..3).is_some_and(|start| is_one_of(start, &WEEKDAYS)))
        {
            day.push(word);
        }
    }
    let clock = clock?;
    let day = day.join(" ");
    let date = DAYS.iter().find_map(|format| Date::strptime(format, &day).ok())?;
    let time = match half_day.map(|half| format!("{clock} {half}")) {
        Some(clock) => {
            HALF_DAY_CLOCKS.iter().find_map(|format| Time::strptime(format, &clock).ok())
        }
        None => CLOCKS.iter().find_map(|format| Time::strptime(format, clock).ok()),
    };
    let local = date.to_datetime(time?);
    own_zone
        .map_or(Some(Moment::Local(local)), |zone| zone.to_timestamp(local).ok().map(Moment::from))
}
