//! The wall's calendar: its days, shifts, weeks, months and years. Times are in epoch ms.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use jiff::civil::{Date, DateTime, Time};
use jiff::{Span, Timestamp, ToSpan, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DAY_MS, HOUR_MS, Shifts};

/// A period of the calendar, counted from the present moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Over {
    #[serde(alias = "day")]
    Today,
    Yesterday,
    Shift,
    Week,
    Month,
    Year,
}

/// The earlier period that a value is held against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Compare {
    Yesterday,
    Previous,
}

/// What is measured of a value over a period.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Show {
    Increase,
    #[serde(alias = "avg", alias = "average")]
    Mean,
    Min,
    Max,
    /// The seconds spent at a state.
    Time,
}

/// The zone and the shifts by which periods begin and end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Calendar {
    pub zone: TimeZone,
    pub shifts: Shifts,
}

/// The stretch of time that a source is asked about, which moves with the clock.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Timeframe {
    pub calendar: Calendar,
    pub over: Option<Over>,
    pub show: Option<Show>,
    /// Set for the earlier period of a comparison.
    pub back: Option<Compare>,
}

impl Over {
    pub const ALL: [Self; 6] =
        [Self::Today, Self::Yesterday, Self::Shift, Self::Week, Self::Month, Self::Year];

    /// As the settings have it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Today => "today",
            Self::Yesterday => "yesterday",
            Self::Shift => "shift",
            Self::Week => "week",
            Self::Month => "month",
            Self::Year => "year",
        }
    }

    /// The most that it can last, with the hour that the end of summer time adds.
    pub fn longest_ms(self) -> i64 {
        let days = match self {
            Self::Today | Self::Yesterday | Self::Shift => 1,
            Self::Week => 7,
            Self::Month => 31,
            Self::Year => 366,
        };
        days * DAY_MS + HOUR_MS
    }
}

impl Show {
    /// Whether the measures of two stretches of time add up to that of both.
    pub fn is_a_total(self) -> bool {
        matches!(self, Self::Increase | Self::Time)
    }
}

impl Calendar {
    /// The whole period, of which a part may be still to come.
    pub fn period(&self, over: Over, now: i64) -> Range<i64> {
        let today = self.clock_at(now).date();
        let (first_day, length) = match over {
            Over::Shift => return self.shift_at(now),
            Over::Today => (today, 1.day()),
            Over::Yesterday => (today.saturating_sub(1.day()), 1.day()),
            Over::Week => {
                (today.saturating_sub(today.weekday().to_monday_zero_offset().days()), 1.week())
            }
            Over::Month => (today.first_of_month(), 1.month()),
            Over::Year => (today.first_of_year(), 1.year()),
        };
        self.start_of(first_day)..self.start_of(first_day.saturating_add(length))
    }

    /// The part of the period that has passed.
    pub fn so_far(&self, over: Over, now: i64) -> Range<i64> {
        let period = self.period(over, now);
        period.start..period.end.min(now)
    }

    /// When `over` will mean another period.
    pub fn next_turn(&self, over: Over, now: i64) -> i64 {
        self.period(if over == Over::Yesterday { Over::Today } else { over }, now).end
    }

    /// The earlier period, up to the point that the present one has reached.
    pub fn earlier(&self, over: Over, compare: Compare, now: i64) -> Range<i64> {
        let step = match (over, compare) {
            (Over::Shift, Compare::Previous) => {
                let start = self.shift_at(now).start;
                let before = self.shift_at(start - 1);
                return before.start..before.end.min(before.start + (now - start));
            }
            (Over::Shift, Compare::Yesterday) => {
                let start = self.shift_at(now).start;
                // Summer time may have moved either start by an hour.
                let starts = self.shift_starts_around(start - DAY_MS).into_iter();
                let wanted = days_later(start, -1, &self.zone);
                let same = starts.min_by_key(|start| start.abs_diff(wanted)).unwrap_or(wanted);
                return same..self.shift_at(same).end.min(same + (now - start));
            }
            (Over::Week, Compare::Previous) => 1.week(),
            (Over::Month, Compare::Previous) => 1.month(),
            (Over::Year, Compare::Previous) => 1.year(),
            _ => 1.day(),
        };
        self.step_back(over, step, now)
    }

    fn step_back(&self, over: Over, step: Span, now: i64) -> Range<i64> {
        let clock = self.clock_at(now);
        let then = clock.saturating_sub(step);
        let point = self.instant_of(then);
        // The earlier month has no such day, so all of it has passed.
        let is_past_its_end = over == Over::Month && then.day() != clock.day();
        if is_past_its_end { self.period(over, point) } else { self.so_far(over, point) }
    }

    /// With no shifts, each day is one.
    fn shift_at(&self, at: i64) -> Range<i64> {
        let starts = self.shift_starts_around(at);
        let start = starts.iter().copied().filter(|start| *start <= at).max();
        let end = starts.iter().copied().filter(|start| *start > at).min();
        start.zip(end).map_or_else(|| self.period(Over::Today, at), |(start, end)| start..end)
    }

    fn shift_starts_around(&self, at: i64) -> Vec<i64> {
        let today = self.clock_at(at).date();
        let days = (-1..=1).map(|offset: i32| today.saturating_add(offset.days()));
        let on = |day: Date| self.shifts.starts().iter().map(move |time| day.to_datetime(*time));
        days.flat_map(on).map(|start| self.instant_of(start)).collect()
    }

    /// What the wall's clock reads.
    pub fn clock_at(&self, at: i64) -> DateTime {
        self.zone.to_datetime(Timestamp::from_millisecond(at).unwrap_or_default())
    }

    pub fn start_of(&self, day: Date) -> i64 {
        self.instant_of(day.to_datetime(Time::midnight()))
    }

    /// A time that comes twice is the first, and one that summer time skips comes an hour later.
    pub fn instant_of(&self, clock: DateTime) -> i64 {
        self.zone.to_timestamp(clock).unwrap_or_default().as_millisecond()
    }
}

impl Default for Calendar {
    fn default() -> Self {
        Self { zone: TimeZone::UTC, shifts: Shifts::default() }
    }
}

impl Hash for Calendar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.zone.iana_name(), offset_ms(0, &self.zone), &self.shifts).hash(state);
    }
}

impl Timeframe {
    /// The whole present period, or the earlier one up to the same point. `None` with no `over`.
    pub fn range(&self, now: i64) -> Option<Range<i64>> {
        let over = self.over?;
        Some(match self.back {
            Some(compare) => self.calendar.earlier(over, compare, now),
            None => self.calendar.period(over, now),
        })
    }
}

pub fn offset_ms(at: i64, zone: &TimeZone) -> i64 {
    Timestamp::from_millisecond(at).map_or(0, |at| i64::from(zone.to_offset(at).seconds()) * 1000)
}

pub fn start_of_day(at: i64, zone: &TimeZone) -> i64 {
    moved(at, zone, jiff::ZonedDateTime::start_of_day)
}

/// The same time on the clock, which is not always a multiple of 24 hours away.
pub fn days_later(at: i64, days: i64, zone: &TimeZone) -> i64 {
    moved(at, zone, |time| time.checked_add(days.days()))
}

/// A time that is off the calendar stays where it is.
fn moved(
    at: i64,
    zone: &TimeZone,
    step: impl Fn(&jiff::ZonedDateTime) -> Result<jiff::ZonedDateTime, jiff::Error>,
) -> i64 {
    Timestamp::from_millisecond(at)
        .and_then(|time| step(&time.to_zoned_datetime(zone.clone())))
        .map_or(at, |time| time.timestamp().as_millisecond())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn berlin(shifts: &[&str]) -> Calendar {
        let shifts = serde_json::from_value(serde_json::json!(shifts)).unwrap();
        Calendar { zone: TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap(), shifts }
    }

    fn at(calendar: &Calendar, clock: &str) -> i64 {
        calendar.instant_of(clock.parse().unwrap())
    }

    fn text(calendar: &Calendar, range: Range<i64>) -> String {
        let clock = |at| calendar.clock_at(at).strftime("%m-%d %H:%M").to_string();
        let hours = (range.end - range.start) as f64 / HOUR_MS as f64;
        format!("{} to {}, {hours} h", clock(range.start), clock(range.end))
    }

    #[test]
    fn periods_follow_the_clock_through_midnight_and_summer_time() {
        let calendar = berlin(&["08:00", "20:00"]);
        for (over, now, expected) in [
            (Over::Shift, "2027-01-04 08:00", "01-04 08:00 to 01-04 20:00, 12 h"),
            (Over::Shift, "2027-01-04 07:59", "01-03 20:00 to 01-04 08:00, 12 h"),
            (Over::Shift, "2027-03-28 01:00", "03-27 20:00 to 03-28 08:00, 11 h"),
            (Over::Shift, "2027-10-30 23:00", "10-30 20:00 to 10-31 08:00, 13 h"),
            (Over::Today, "2027-10-31 12:00", "10-31 00:00 to 11-01 00:00, 25 h"),
            (Over::Yesterday, "2027-01-01 00:00", "12-31 00:00 to 01-01 00:00, 24 h"),
            (Over::Week, "2027-01-03 23:59", "12-28 00:00 to 01-04 00:00, 168 h"),
            (Over::Week, "2027-01-04 00:00", "01-04 00:00 to 01-11 00:00, 168 h"),
            (Over::Month, "2028-02-29 12:00", "02-01 00:00 to 03-01 00:00, 696 h"),
            (Over::Year, "2027-12-31 23:59", "01-01 00:00 to 01-01 00:00, 8760 h"),
        ] {
            assert_eq!(text(&calendar, calendar.period(over, at(&calendar, now))), expected);
        }
    }

    #[test]
    fn an_earlier_period_ends_at_the_same_point() {
        use Compare::{Previous, Yesterday};
        let calendar = berlin(&["06:00", "14:00", "18:00"]);
        for (over, compare, now, expected) in [
            (Over::Today, Yesterday, "2027-01-04 10:30", "01-03 00:00 to 01-03 10:30, 10.5 h"),
            (Over::Today, Previous, "2027-03-29 10:00", "03-28 00:00 to 03-28 10:00, 9 h"),
            (Over::Yesterday, Previous, "2027-01-04 10:30", "01-02 00:00 to 01-03 00:00, 24 h"),
            (Over::Shift, Previous, "2027-01-04 07:00", "01-03 18:00 to 01-03 19:00, 1 h"),
            (Over::Shift, Previous, "2027-01-04 05:00", "01-03 14:00 to 01-03 18:00, 4 h"),
            (Over::Shift, Yesterday, "2027-01-04 05:00", "01-02 18:00 to 01-03 05:00, 11 h"),
            (Over::Week, Previous, "2027-01-05 06:00", "12-28 00:00 to 12-29 06:00, 30 h"),
            (Over::Month, Previous, "2027-01-02 06:00", "12-01 00:00 to 12-02 06:00, 30 h"),
            (Over::Month, Previous, "2027-03-30 06:00", "02-01 00:00 to 03-01 00:00, 672 h"),
            (Over::Year, Previous, "2028-02-29 06:00", "01-01 00:00 to 02-28 06:00, 1398 h"),
            (Over::Year, Previous, "2027-01-02 00:00", "01-01 00:00 to 01-02 00:00, 24 h"),
        ] {
            let earlier = calendar.earlier(over, compare, at(&calendar, now));
            assert_eq!(text(&calendar, earlier), expected, "{over:?} at {now}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(29),
            ..ProptestConfig::default()
        })]

        #[test]
        fn each_period_begins_where_the_one_before_ends(hours in 0..72_i64, autumn: bool) {
            let calendar = berlin(&["02:30", "03:00", "22:00"]);
            let start = if autumn { "2027-10-30 00:10" } else { "2027-03-27 00:10" };
            let now = at(&calendar, start) + hours * HOUR_MS;
            for over in Over::ALL.into_iter().filter(|over| *over != Over::Yesterday) {
                let period = calendar.period(over, now);
                prop_assert!(period.contains(&now));
                prop_assert!(period.end - period.start <= over.longest_ms());
                prop_assert_eq!(calendar.period(over, period.end).start, period.end);
                prop_assert!(calendar.earlier(over, Compare::Previous, now).end <= period.start);
            }
        }
    }
}
