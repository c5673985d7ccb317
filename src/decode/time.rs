//! The ways devices and Java libraries write a time, into epoch milliseconds.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde_json::Value as Json;

use super::values::{is_digits, untyped};

/// The years 2000 to 2099. Anything else is an unset clock or an uptime.
const CREDIBLE_MS: std::ops::Range<i64> = 946_684_800_000..4_102_444_800_000;
/// Epoch numbers by size: (below this, shift the point by this many digits to reach ms).
const EPOCH_UNITS: [(f64, i32); 4] = [(1e11, 3), (1e14, 0), (1e17, -3), (f64::INFINITY, -6)];
/// Tried on text that is not ISO 8601, once `/` has become `-`.
/// Day-first and month-first numbers are left out, since they cannot be told apart.
const LOOSE_LOCAL: [&str; 7] = [
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%d %H:%M",
    "%Y.%m.%d %H:%M:%S%.f",
    "%Y年%m月%d日 %H:%M:%S%.f",
    "%Y年%m月%d日 %H时%M分%S秒",
    // Gson's default, before and since Java 9.
    "%b %d, %Y %I:%M:%S %p",
    "%b %d, %Y, %I:%M:%S %p",
];
const LOOSE_ZONED: [&str; 2] = ["%Y-%m-%d %H:%M:%S%.f %z", "%Y-%m-%d %H:%M:%S%.f %:z"];

pub fn parse(json: &Json, zone: &TimeZone) -> Option<i64> {
    match untyped(json) {
        Json::Number(number) => match number.as_i64() {
            Some(ms) if CREDIBLE_MS.contains(&ms) => Some(ms),
            _ => epoch(&number.to_string()),
        },
        Json::String(text) => epoch(text.trim()).or_else(|| calendar(text.trim(), zone)),
        Json::Array(parts) => jackson_array(parts, zone),
        _ => None,
    }
    .and_then(credible)
}

/// Spellings that are times only where the user has said so. Java's `CST` is taken as the wall's zone.
pub fn for_display(json: &Json, zone: &TimeZone) -> Option<i64> {
    let text = super::values::identifier(untyped(json))?;
    let words: Vec<_> = text.split_whitespace().collect();
    let (text, zone) = match words[..] {
        [_, month, day, time, "UTC" | "GMT", year] => {
            ([month, day, time, year].join(" "), &TimeZone::UTC)
        }
        [_, month, day, time, _, year] => ([month, day, time, year].join(" "), zone),
        _ => (words.join(" "), zone),
    };
    let compact = (text.len() == 14).then_some("%Y%m%d%H%M%S");
    let mut formats = compact.into_iter().chain(["%b %d %H:%M:%S %Y", "%Y年%m月%d日 %H:%M"]);
    in_zone(formats.find_map(|format| DateTime::strptime(format, &text).ok())?, zone)
        .and_then(credible)
}

pub fn date(json: &Json, zone: &TimeZone) -> Option<i64> {
    let text = match untyped(json) {
        Json::String(text) => text.trim().replace(['/', '.', '年', '月'], "-").replace('日', ""),
        Json::Array(parts) => parts.iter().map(Json::to_string).collect::<Vec<_>>().join("-"),
        other => other.as_u64()?.to_string(),
    };
    let format = if text.len() == 8 && is_digits(&text) { "%Y%m%d" } else { "%Y-%m-%d" };
    in_zone(jiff::civil::Date::strptime(format, text).ok()?.into(), zone).and_then(credible)
}

pub fn credible(ms: i64) -> Option<i64> {
    CREDIBLE_MS.contains(&ms).then_some(ms)
}

fn epoch(text: &str) -> Option<i64> {
    let size: f64 = text.parse().ok()?;
    let (_, shift) = EPOCH_UNITS.iter().find(|(below, _)| size < *below)?;
    shifted(text, *shift)?.try_into().ok()
}

/// `text` × 10^`shift`, truncated. Done on the digits, since a float turns .13 s into 129 ms.
pub fn shifted(text: &str, shift: i32) -> Option<i128> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = fraction.get(..18).unwrap_or(fraction);
    if !is_digits(whole.strip_prefix('-').unwrap_or(whole)) {
        return None;
    }
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let power = i32::from(exponent.parse::<i16>().ok()?) + shift - fraction.len() as i32;
    let scale = 10i128.checked_pow(power.unsigned_abs())?;
    if power < 0 { Some(digits / scale) } else { digits.checked_mul(scale) }
}

fn calendar(text: &str, zone: &TimeZone) -> Option<i64> {
    // A date alone would be read as midnight, and make a fresh reading look hours old.
    if !text.contains([':', 'T', '时']) {
        return None;
    }
    if let Ok(instant) = text.parse::<Timestamp>() {
        return Some(instant.as_millisecond());
    }
    if let Ok(local) = text.parse() {
        return in_zone(local, zone);
    }
    let loose = text.replace('/', "-").replace('\u{202f}', " ").replacen('T', " ", 1);
    let zoned = LOOSE_ZONED.iter().find_map(|format| Timestamp::strptime(format, &loose).ok());
    zoned.map(Timestamp::as_millisecond).or_else(|| {
        let local = LOOSE_LOCAL.iter().find_map(|format| DateTime::strptime(format, &loose).ok());
        in_zone(local?, zone)
    })
}

fn jackson_array(parts: &[Json], zone: &TimeZone) -> Option<i64> {
    fn part<T: TryFrom<i64>>(parts: &[Json], index: usize) -> Option<T> {
        parts.get(index).map_or(Some(0), Json::as_i64)?.try_into().ok()
    }
    if !(5..=7).contains(&parts.len()) {
        return None;
    }
    let date = jiff::civil::Date::new(part(parts, 0)?, part(parts, 1)?, part(parts, 2)?).ok()?;
    let time =
        jiff::civil::Time::new(part(parts, 3)?, part(parts, 4)?, part(parts, 5)?, part(parts, 6)?);
    in_zone(date.to_datetime(time.ok()?), zone)
}

fn in_zone(local: DateTime, zone: &TimeZone) -> Option<i64> {
    zone.to_timestamp(local).ok().map(Timestamp::as_millisecond)
}
