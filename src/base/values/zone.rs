//! Time zones in settings.

use std::str::FromStr;

use jiff::tz::{Offset, TimeZone};
use serde::{Deserialize, Deserializer};

use crate::base::{Message, message};

/// A zone's name, or an offset as Java programs write it: `GMT+8`, `UTC+08:00`, `+0800`.
#[derive(Clone, Debug, PartialEq)]
pub struct Zone(pub TimeZone);

impl FromStr for Zone {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        let named = || TimeZone::get(&text.trim().replace(' ', "_")).ok();
        let zone = offset(text).map(TimeZone::fixed).or_else(named);
        zone.map(Self).ok_or_else(|| {
            message!("{text:?} is not a time zone, such as Asia/Shanghai or +08:00", text)
        })
    }
}

impl<'de> Deserialize<'de> for Zone {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        crate::base::parse_text(input)
    }
}

fn offset(text: &str) -> Option<Offset> {
    let text = text.trim().to_ascii_uppercase();
    let (sign, digits) =
        text.trim_start_matches("GMT").trim_start_matches("UTC").split_at_checked(1)?;
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() > 2 => digits.split_at_checked(digits.len() - 2)?,
        None => (digits, "0"),
    };
    let (minutes, seconds) = minutes.split_once(':').unwrap_or((minutes, "0"));
    let sixtieths = |text: &str| text.parse::<u8>().ok().filter(|n| *n < 60).map(i32::from);
    let seconds = i32::from(hours.parse::<u8>().ok()?) * 3600
        + sixtieths(minutes)? * 60
        + sixtieths(seconds)?;
    match sign {
        // `08:00` is east of UTC too.
        "+" | "0" => Offset::from_seconds(seconds).ok(),
        "-" => Offset::from_seconds(-seconds).ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zones_are_read_as_people_type_them() {
        let hours = |text: &str| {
            text.parse::<Zone>()
                .map(|zone| zone.0.to_offset(jiff::Timestamp::UNIX_EPOCH).seconds() / 3600)
        };
        for text in
            ["Asia/Shanghai", " asia/shanghai", "GMT+8", "utc+08:00", "+0800", "08:00", "PRC"]
        {
            assert_eq!(hours(text), Ok(8), "{text}");
        }
        assert_eq!(hours("America/New York"), Ok(-5));
        assert_eq!(hours("-05:00"), Ok(-5));
        assert!(hours("Beijing").unwrap_err().english().contains("Asia/Shanghai"));
    }
}
