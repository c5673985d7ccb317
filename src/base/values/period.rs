//! Lengths of time, as settings and requests write them.

use std::{fmt::Display, str::FromStr, time::Duration};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::base::{Message, message};

const LONGEST: Duration = Duration::from_secs(3650 * 24 * 3600);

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
