//! The ways devices and Java libraries write a time, into epoch milliseconds.

mod offset;
mod parts;
mod spelled;
mod zone;

use jiff::{Timestamp, civil::DateTime, fmt::strtime, tz::TimeZone};
use serde_json::Value as Json;

use super::reasons::{NOT_A_TIME, Reason};
use super::values::{identifier, is_digits, untyped};
pub use offset::HoursOff;
pub use zone::names_another_zone;

/// The years 2000 to 2099. Anything else is an unset clock or an uptime.
const CREDIBLE_MS: std::ops::Range<i64> = 946_684_800_000..4_102_444_800_000;
/// Epoch numbers by size: (below this, shift the point by this many digits to reach ms).
const EPOCH_UNITS: [(f64, i32); 4] = [(1e11, 3), (1e14, 0), (1e17, -3), (f64::INFINITY, -6)];
const MAX_TEXT_BYTES: usize = 80;

/// A time as its sender wrote it, with or without a zone.
#[derive(Clone, Copy)]
pub enum Moment {
    Instant(i64),
    /// Its sender gave no zone.
    Local(DateTime),
}

impl Moment {
    pub fn in_zone(self, zone: &TimeZone) -> Option<i64> {
        credible(match self {
            Self::Instant(ms) => ms,
            Self::Local(local) => zone.to_timestamp(local).ok()?.as_millisecond(),
        })
    }
}

impl From<Timestamp> for Moment {
    fn from(instant: Timestamp) -> Self {
        Self::Instant(instant.as_millisecond())
    }
}

/// Spellings that can be nothing but a time.
pub fn parse(json: &Json) -> Result<Moment, Reason> {
    match untyped(json) {
        Json::Number(number) => match number.as_i64() {
            Some(ms) if CREDIBLE_MS.contains(&ms) => Some(Moment::Instant(ms)),
            _ if number.as_f64().is_some_and(|size| size < 1e8) => None,
            _ => epoch(&number.to_string()),
        },
        Json::String(text) if text.len() <= MAX_TEXT_BYTES => {
            return epoch(text.trim()).map_or_else(|| spelled::date_and_time(text.trim()), Ok);
        }
        Json::Array(parts) => parts::in_array(parts),
        Json::Object(object) => parts::in_object(object),
        _ => None,
    }
    .ok_or(NOT_A_TIME)
}

/// For a field that is known to hold a time, where `20260301080000` is no serial number.
pub fn stated(json: &Json) -> Result<Moment, Reason> {
    parse(json).or_else(|reason| {
        identifier(untyped(json)).and_then(|text| compact(&text)).map(Moment::Local).ok_or(reason)
    })
}

/// Digits alone, down to minutes, seconds or milliseconds.
fn compact(text: &str) -> Option<DateTime> {
    let whole = match text.len() {
        _ if !is_digits(text) => return None,
        12 => format!("{text}00.0"),
        14 => format!("{text}.0"),
        17 => format!("{}.{}", &text[..14], &text[14..]),
        _ => return None,
    };
    DateTime::strptime("%Y%m%d%H%M%S%.f", whole).ok()
}

pub fn in_format(json: &Json, format: &str) -> Option<Moment> {
    let parsed = strtime::parse(format, identifier(untyped(json))?.trim()).ok()?;
    parsed.to_timestamp().map(Moment::from).or(parsed.to_datetime().map(Moment::Local)).ok()
}

/// Whether what `format` writes can be read back as a date and a time.
pub fn is_format(format: &str) -> bool {
    let sample = strtime::format(format, &Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC));
    sample.is_ok_and(|text| in_format(&text.into(), format).is_some())
}

/// The start of a day.
pub fn date(json: &Json) -> Option<Moment> {
    let text = match untyped(json) {
        Json::String(text) => spelled::year_first(text.trim()).ok()?,
        Json::Array(parts) => parts.iter().map(Json::to_string).collect::<Vec<_>>().join("-"),
        other => other.as_u64()?.to_string(),
    };
    let format = if text.len() == 8 && is_digits(&text) { "%Y%m%d" } else { "%Y-%m-%d" };
    Some(Moment::Local(jiff::civil::Date::strptime(format, text.trim()).ok()?.into()))
}

pub fn credible(ms: i64) -> Option<i64> {
    CREDIBLE_MS.contains(&ms).then_some(ms)
}

fn epoch(text: &str) -> Option<Moment> {
    let size: f64 = text.parse().ok()?;
    let (_, shift) = EPOCH_UNITS.iter().find(|(below, _)| size < *below)?;
    credible(shifted(text, *shift)?.try_into().ok()?).map(Moment::Instant)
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
