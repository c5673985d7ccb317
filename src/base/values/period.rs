//! Clock readings, and the durations and counts that settings hold.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Instant;
use std::{fmt::Display, str::FromStr, time::Duration};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::base::{Message, message};

const LONGEST: Duration = Duration::from_secs(3650 * 24 * 3600);

/// What `uptime_us` is added to for keywall's time, once `set_time` has been called.
static TIME_ORIGIN_US: AtomicI64 = AtomicI64::new(i64::MIN);

/// keywall's time. It is the system's, unless `crate::store::clock` does not believe that.
pub fn now_ms() -> i64 {
    now_us().div_euclid(1000)
}

pub fn now_us() -> i64 {
    match TIME_ORIGIN_US.load(Relaxed) {
        i64::MIN => jiff::Timestamp::now().as_microsecond(),
        origin => origin + uptime_us(),
    }
}

pub fn now() -> jiff::Timestamp {
    jiff::Timestamp::from_microsecond(now_us()).unwrap_or_default()
}

/// keywall's time runs on from this one, whatever is done to the system's clock.
pub fn set_time(epoch_us: i64) {
    TIME_ORIGIN_US.store(epoch_us - uptime_us(), Relaxed);
}

fn uptime_us() -> i64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_micros() as i64
}

/// The time left until the clock next reaches a multiple of `step_ms`.
pub fn millis_until(step_ms: i64, now: i64) -> Duration {
    Duration::from_millis((step_ms - now.rem_euclid(step_ms)).unsigned_abs())
}

/// A positive length of time, written with its unit: `500ms`, `30s`, `5m`, `2h`, `7d`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period(pub Duration);

impl Period {
    pub const fn secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub fn millis(self) -> i64 {
        self.0.as_millis() as i64
    }
}

impl FromStr for Period {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        let day_is_24_hours = jiff::SpanRelativeTo::days_are_24_hours();
        text.trim()
            .to_lowercase()
            .parse::<jiff::Span>()
            .and_then(|span| span.to_duration(day_is_24_hours))
            .and_then(Duration::try_from)
            .ok()
            .filter(|length| (Duration::from_millis(1)..=LONGEST).contains(length))
            .map(Self)
            .ok_or_else(|| {
                message!(
                    "{text:?} is not a duration from 1ms to 3650d: \
                     write it with a unit, like \"30s\", \"5m\", \"2h\" or \"7d\"",
                    text
                )
            })
    }
}

/// Pages get it in milliseconds.
impl Serialize for Period {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_i64(self.millis())
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        parse_text(input)
    }
}

/// A period, or `"never"`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OrNever(pub Option<Period>);

impl FromStr for OrNever {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        match text.trim().to_lowercase().as_str() {
            "never" | "off" => Ok(Self(None)),
            _ => text
                .parse()
                .map(Some)
                .map(Self)
                .map_err(|cause| message!("{cause}, or \"never\"", cause)),
        }
    }
}

impl<'de> Deserialize<'de> for OrNever {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        parse_text(input)
    }
}

/// Reads a setting from its text. A bare number counts as its digits.
pub fn parse_text<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    input: D,
) -> Result<T, D::Error> {
    match serde_json::Value::deserialize(input)? {
        serde_json::Value::String(text) => text.parse().map_err(D::Error::custom),
        serde_json::Value::Number(number) => number.to_string().parse().map_err(D::Error::custom),
        _ => Err(D::Error::custom(message!("expected text in \"quotes\""))),
    }
}

/// Milliseconds in a request. Programs compute these, so a fraction is rounded up.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Millis(pub u64);

impl TryFrom<f64> for Millis {
    type Error = Message;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        if number < 0.0 {
            Err(message!("a length of time cannot be negative"))
        } else {
            Ok(Self(number.ceil() as u64))
        }
    }
}

/// A whole number that is refused outside `MIN..=MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Within<const MIN: usize, const MAX: usize>(pub usize);

impl<const MIN: usize, const MAX: usize> TryFrom<i64> for Within<MIN, MAX> {
    type Error = Message;

    fn try_from(number: i64) -> Result<Self, Message> {
        let fitting = usize::try_from(number).ok().filter(|n| (MIN..=MAX).contains(n));
        fitting
            .map(Self)
            .ok_or_else(|| message!("{number} is not from {MIN} to {MAX}", number, MIN, MAX))
    }
}

impl<const MIN: usize, const MAX: usize> FromStr for Within<MIN, MAX> {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        let number: i64 = (text.trim().parse()).map_err(|_| {
            message!("{text:?} is not a whole number from {MIN} to {MAX}", text, MIN, MAX)
        })?;
        number.try_into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_are_read_as_people_type_them() {
        for text in ["90s", "90 S", " 1m 30s", "1.5m", "90 seconds", "90000ms"] {
            assert_eq!(text.parse(), Ok(Period::secs(90)), "{text}");
        }
        assert_eq!("7d".parse(), Ok(Period::secs(7 * 86_400)));
        for text in ["90", "0s", "-5s", "soon"] {
            assert!(
                text.parse::<Period>().unwrap_err().english().contains("with a unit"),
                "{text}"
            );
        }
    }
}
