//! The stretch of time that a chart or a request looks at.

use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::calendar::{Calendar, Over};
use crate::base::{DAY_MS, Message, Period, message, parse_text};

/// A period of the calendar, or a stretch of fixed length up to now.
#[derive(Clone, Copy, PartialEq)]
pub enum Window {
    Calendar(Over),
    Last(Period),
}

impl Window {
    pub const TODAY: Self = Self::Calendar(Over::Today);

    /// A period of the calendar is whole, though a part of it may be still to come.
    pub fn range(self, now: i64, calendar: &Calendar) -> Range<i64> {
        match self {
            Self::Calendar(over) => calendar.period(over, now),
            Self::Last(period) => now - period.millis()..now,
        }
    }

    pub fn longest_ms(self) -> i64 {
        match self {
            Self::Calendar(over) => over.longest_ms(),
            Self::Last(period) => period.millis(),
        }
    }

    /// How long ago it may have begun.
    pub fn reach_ms(self) -> i64 {
        self.longest_ms() + if self == Self::Calendar(Over::Yesterday) { DAY_MS } else { 0 }
    }
}

impl FromStr for Window {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        let is_named = |over: &Over| over.name().eq_ignore_ascii_case(text.trim());
        match Over::ALL.into_iter().find(is_named) {
            Some(over) => Ok(Self::Calendar(over)),
            None => text.parse().map(Self::Last).map_err(|cause| {
                let names = Over::ALL.map(|over| format!("{:?}", over.name())).join(", ");
                message!("{cause}, or one of {names}", cause, names)
            }),
        }
    }
}

impl<'de> Deserialize<'de> for Window {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        parse_text(input)
    }
}

/// Pages get a period's name, or milliseconds.
impl Serialize for Window {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Calendar(over) => over.serialize(output),
            Self::Last(period) => period.serialize(output),
        }
    }
}

crate::base::schema::schemas! {
    Window: {
        "type": "string",
        "format": "period",
        "examples": ["1h", "24h", "7d", "today", "yesterday", "shift", "week", "month", "year"],
    },
}
