//! The days of a time zone, which summer time makes 23 to 25 hours long.

use std::ops::Range;

use jiff::{Timestamp, tz::TimeZone};

pub const MINUTE_MS: i64 = 60_000;
pub const HOUR_MS: i64 = 60 * MINUTE_MS;
/// A day without a change of the clocks.
pub const DAY_MS: i64 = 24 * HOUR_MS;

/// Remembers the last day that it found.
pub struct Days {
    zone: TimeZone,
    last: Range<i64>,
}

impl Days {
    pub fn new(zone: TimeZone) -> Self {
        Self { zone, last: 0..0 }
    }

    /// From midnight to midnight, in epoch ms.
    pub fn around(&mut self, ms: i64) -> Range<i64> {
        if !self.last.contains(&ms) {
            self.last = self.find(ms).unwrap_or(ms..ms.saturating_add(1));
        }
        self.last.clone()
    }

    fn find(&self, ms: i64) -> Option<Range<i64>> {
        let date = self.zone.to_datetime(Timestamp::from_millisecond(ms).ok()?).date();
        let start = |date: jiff::civil::Date| {
            Some(self.zone.to_timestamp(date.into()).ok()?.as_millisecond())
        };
        Some(start(date)?..start(date.tomorrow().ok()?)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_runs_from_midnight_to_midnight() {
        let ms = |text: &str| text.parse::<Timestamp>().unwrap().as_millisecond();
        for (zone, time, start, hours) in [
            ("Asia/Shanghai", "2026-03-01T16:00Z", "2026-03-01T16:00Z", 24),
            ("Europe/Berlin", "2026-03-29T21:59Z", "2026-03-28T23:00Z", 23),
            ("Europe/Berlin", "2026-10-25T22:30Z", "2026-10-24T22:00Z", 25),
            ("America/Santiago", "2026-09-06T12:00Z", "2026-09-06T04:00Z", 23),
        ] {
            let day = Days::new(TimeZone::get(zone).unwrap()).around(ms(time));
            assert_eq!(day, ms(start)..ms(start) + hours * 3_600_000, "{zone} {time}");
        }
    }
}
