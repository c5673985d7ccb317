//! The stretch of time that a chart or a request looks at.

use std::str::FromStr;

use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Tier;
use crate::base::calendar::start_of_day;
use crate::base::{Message, Period, message, parse_text};

/// A stretch of time up to now: the present day, or a period of fixed length.
#[derive(Clone, Copy, PartialEq)]
pub enum Window {
    /// From midnight to midnight.
    Today,
    Last(Period),
}

impl Window {
    pub fn start(self, now: i64, zone: &TimeZone) -> i64 {
        match self {
            Self::Today => start_of_day(now, zone),
            Self::Last(period) => now - period.millis(),
        }
    }

    pub fn end(self, now: i64, zone: &TimeZone) -> i64 {
        match self {
            Self::Today => Tier::DAY.end(now, zone),
            Self::Last(_) => now,
        }
    }

    /// A day on which summer time ends has 25 hours.
    pub fn longest_ms(self) -> i64 {
        match self {
            Self::Today => 25 * 3_600_000,
            Self::Last(period) => period.millis(),
        }
    }
}

impl FromStr for Window {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        match text.trim().to_lowercase().as_str() {
            "today" => Ok(Self::Today),
            _ => text
                .parse()
                .map(Self::Last)
                .map_err(|cause| message!("{cause}, or \"today\"", cause)),
        }
    }
}

impl<'de> Deserialize<'de> for Window {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        parse_text(input)
    }
}

/// Pages get `"today"`, or milliseconds.
impl Serialize for Window {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Today => output.serialize_str("today"),
            Self::Last(period) => period.serialize(output),
        }
    }
}

crate::base::schema::schemas! {
    Window: { "type": "string", "format": "period", "examples": ["1h", "24h", "7d", "today"] },
}
