//! The fixed resolutions at which every series is kept.

use jiff::tz::TimeZone;

use crate::base::calendar::{offset_ms, start_of_day};
use crate::store::history::TIERS;

/// Each tier's step in seconds, and how many buckets it keeps.
const SIZES: [(i64, usize); TIERS.len()] =
    [(1, 720), (10, 720), (60, 720), (300, 2400), (3600, 2400), (86_400, 3650)];

const FIVE_MINUTE_STEPS_DRAWN: i64 = 720;

/// One resolution, from a second to a day, by its place in `SIZES`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tier(pub(super) usize);

/// When each tier's bucket begins, for one moment.
pub(super) type Starts = [i64; TIERS.len()];

/// How many of each tier's latest buckets are needed.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Reach(pub(super) [usize; TIERS.len()]);

impl Tier {
    pub const SECOND: Self = Self(0);
    pub const FIVE_MINUTES: Self = Self(3);
    pub const HOUR: Self = Self(4);
    pub const DAY: Self = Self(5);

    /// The finest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        (0..TIERS.len()).map(Self)
    }

    /// The tier to draw a span from. Only shifts need the older steps of five minutes.
    pub fn finest_reaching(span_ms: i64) -> Self {
        let drawn_ms = |tier: Self| match tier {
            Self::FIVE_MINUTES => tier.step_ms() * FIVE_MINUTE_STEPS_DRAWN,
            _ => tier.span_ms(),
        };
        Self::all().find(|tier| drawn_ms(*tier) >= span_ms).unwrap_or(Self::DAY)
    }

    pub fn coarsest_within(step_ms: i64) -> Self {
        Self::all().rfind(|tier| tier.step_ms() <= step_ms).unwrap_or(Self(0))
    }

    pub fn name(self) -> &'static str {
        TIERS[self.0]
    }

    pub fn step_ms(self) -> i64 {
        SIZES[self.0].0 * 1000
    }

    pub fn length(self) -> usize {
        SIZES[self.0].1
    }

    pub fn span_ms(self) -> i64 {
        self.step_ms() * self.length() as i64
    }

    /// The most closed buckets that can lie in a span.
    pub fn buckets_in(self, span_ms: i64) -> usize {
        ((span_ms / self.step_ms()) as usize + 2).min(self.length())
    }

    /// When the bucket that holds `at` begins. Hours and days are those of the wall's zone.
    pub fn start(self, at: i64, zone: &TimeZone) -> i64 {
        match self {
            Self::DAY => start_of_day(at, zone),
            _ => self.start_by_offset(at, offset_ms(at, zone)),
        }
    }

    /// Each tier's `start`, for the price of two. A load asks for it with each sample of an hour.
    pub(super) fn starts(at: i64, zone: &TimeZone) -> Starts {
        let offset_ms = offset_ms(at, zone);
        std::array::from_fn(|tier| match Self(tier) {
            Self::DAY => start_of_day(at, zone),
            tier => tier.start_by_offset(at, offset_ms),
        })
    }

    fn start_by_offset(self, at: i64, offset_ms: i64) -> i64 {
        at - (at + offset_ms).rem_euclid(self.step_ms())
    }

    /// When the next bucket begins. A day may be an hour shorter or longer than its step.
    pub fn end(self, at: i64, zone: &TimeZone) -> i64 {
        self.start(self.start(at, zone) + self.step_ms() * 5 / 4, zone)
    }
}

impl Reach {
    pub fn of(tier: Tier, span_ms: i64) -> Self {
        let mut reach = Self::default();
        reach.0[tier.0] = tier.buckets_in(span_ms);
        reach
    }

    pub fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|tier| self.0[tier].max(other.0[tier])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hours_and_days_begin_on_the_walls_clock() {
        let ms = |text: &str| {
            format!("2026-{text}Z").parse::<jiff::Timestamp>().unwrap().as_millisecond()
        };
        for (zone, at, hour, day) in [
            ("Asia/Shanghai", "03-01T16:00", "03-01T16:00", "03-01T16:00"),
            ("Asia/Kolkata", "03-01T18:29", "03-01T17:30", "02-28T18:30"),
            ("Asia/Kathmandu", "03-01T18:20", "03-01T18:15", "03-01T18:15"),
            // 02:30 comes twice, in a day of 25 hours.
            ("Europe/Berlin", "10-25T00:30", "10-25T00:00", "10-24T22:00"),
            ("Europe/Berlin", "10-25T01:30", "10-25T01:00", "10-24T22:00"),
            ("Europe/Berlin", "10-25T22:59", "10-25T22:00", "10-24T22:00"),
            // This day has no 00:00.
            ("America/Santiago", "09-06T04:10", "09-06T04:00", "09-06T04:00"),
        ] {
            let starts = [Tier::HOUR, Tier::DAY]
                .map(|tier| tier.start(ms(at), &TimeZone::get(zone).unwrap()));
            assert_eq!(starts, [ms(hour), ms(day)], "{zone} {at}");
        }
    }
}
