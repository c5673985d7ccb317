//! Recognises a clock that is right but for its zone.

use crate::base::{HOUR_MS, Message, ToMessage, message};

/// How far a clock may drift, and a message may travel.
const SLACK_MS: i64 = 120_000;
/// From UTC−12 to UTC+14.
const MOST_HOURS: i64 = 26;

/// By how many hours a time is ahead of its arrival.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HoursOff(pub i8);

impl HoursOff {
    pub fn between(time: i64, arrival: i64) -> Option<Self> {
        let lead = time.checked_sub(arrival)?;
        let hours = lead.saturating_add(HOUR_MS / 2).div_euclid(HOUR_MS);
        let is_whole = || (lead - hours * HOUR_MS).abs() <= SLACK_MS;
        ((1..=MOST_HOURS).contains(&hours.abs()) && is_whole()).then_some(Self(hours as i8))
    }

    /// The zone that the sender's clock is in, if its times were read at `utc_offset` seconds.
    pub fn zone(self, utc_offset: i32) -> String {
        let minutes = utc_offset / 60 + i32::from(self.0) * 60;
        let sign = if minutes < 0 { '-' } else { '+' };
        format!("{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60)
    }
}

impl ToMessage for HoursOff {
    fn to_message(&self) -> Message {
        let hours = self.0.abs();
        let side = if self.0 < 0 { message!("behind") } else { message!("ahead") };
        if hours == 1 {
            message!("1 hour {side}", side)
        } else {
            message!("{hours} hours {side}", hours, side)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_hours_suggest_a_zone() {
        for (lead_secs, expected) in [
            (0, ""),
            (-100, ""),
            (-1800, ""),
            (-3603, "1 hour behind, +07:00"),
            (-7 * 3600 + 90, "7 hours behind, +01:00"),
            (-7 * 3600 - 200, ""),
            (-13 * 3600, "13 hours behind, -05:00"),
            (2 * 3600 - 1, "2 hours ahead, +10:00"),
            (-48 * 3600, ""),
        ] {
            let off = HoursOff::between(lead_secs * 1000, 0);
            let text = off.map(|off| format!("{}, {}", off.to_message(), off.zone(8 * 3600)));
            assert_eq!(text.unwrap_or_default(), expected, "{lead_secs}");
        }
    }
}
