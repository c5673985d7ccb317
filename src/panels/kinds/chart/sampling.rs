//! Which of a series' buckets a chart draws, and as which points. Pure.

use super::columns::Per;
use crate::base::DAY_MS;
use crate::base::calendar::{Calendar, Show, days_later, offset_ms};
use crate::history::{Bucket, Reach, Tier, Window, merged_by};

/// About one for every fourth pixel of a wide panel.
pub const MOST_POINTS: i64 = 400;
/// The most columns without `per`. More would be too thin to tell apart.
pub const MOST_COLUMNS: i64 = 60;
/// A column that lacks less than this, or than a twentieth of its time, passes for whole.
const UNNOTICED_MS: i64 = 15_000;

/// How a chart's window is divided into points.
pub struct Sampling<'a> {
    pub window: Window,
    pub per: Option<Per>,
    pub most_points: i64,
    pub calendar: &'a Calendar,
    pub now: i64,
}

/// One step of a series.
#[derive(Debug, PartialEq)]
pub struct Point {
    pub at: i64,
    pub value: f64,
    /// It is an hour or a day of which a part was not recorded.
    pub is_partial: bool,
}

impl Sampling<'_> {
    /// With `per`, that one's. Otherwise the finest that still has the window's start.
    pub fn tier(&self, days_back: i64) -> Tier {
        let finest = || Tier::finest_reaching(self.window.reach_ms() + days_back * DAY_MS);
        self.per.map_or_else(finest, Per::tier)
    }

    pub fn reach(&self, days_back: i64) -> Reach {
        let span_ms = self.window.reach_ms() + days_back * Window::TODAY.longest_ms();
        Reach::of(self.tier(days_back), span_ms + self.step_ms(self.tier(days_back)))
    }

    pub fn step_ms(&self, tier: Tier) -> i64 {
        if self.per.is_some() {
            return tier.step_ms();
        }
        let buckets = (self.window.longest_ms() - 1) / tier.step_ms();
        tier.step_ms() * (buckets / self.most_points + 1)
    }

    /// The first bucket's start. A line begins before its window, so that it reaches the edge.
    pub fn start(&self, tier: Tier) -> i64 {
        let start = self.window.range(self.now, self.calendar).start;
        match (self.window, self.per) {
            (Window::Calendar(_), _) => start,
            (_, Some(_)) => {
                tier.end(start, &self.calendar.zone).min(tier.start(self.now, &self.calendar.zone))
            }
            (_, None) => self.step_start(tier.start(start, &self.calendar.zone), tier),
        }
    }

    /// The points of the buckets of `days_back` days earlier, moved to the same time on the clock.
    pub fn points(&self, buckets: &[Bucket], show: Show, tier: Tier, days_back: i64) -> Vec<Point> {
        let from = self.start(tier);
        let to = self.window.range(self.now, self.calendar).end;
        let moved =
            |at| if days_back == 0 { at } else { days_later(at, days_back, &self.calendar.zone) };
        let steps = merged_by(buckets, |start| self.step_start(moved(start), tier));
        let is_in_view = |step: &&Bucket| step.start >= from && (step.start < to || to == self.now);
        let point = |step: &Bucket| {
            let (value, seconds) = match show {
                Show::Mean => (step.mean(), step.seconds),
                Show::Min => (step.min, step.seconds),
                Show::Max => (step.max, step.seconds),
                Show::Increase => (step.increase, step.counted),
                Show::Time => (step.sum, step.seconds),
            };
            let is_partial = self.per.is_some() && {
                let end =
                    tier.end(step.start, &self.calendar.zone).min(self.now + days_back * DAY_MS);
                let lacking = end - step.start - i64::from(seconds) * 1000;
                lacking > UNNOTICED_MS.max((end - step.start) / 20)
            };
            Point { at: step.start, value, is_partial }
        };
        steps.iter().filter(is_in_view).map(point).collect()
    }

    fn step_start(&self, bucket_start: i64, tier: Tier) -> i64 {
        let step_ms = self.step_ms(tier);
        if step_ms == tier.step_ms() {
            return bucket_start;
        }
        let on_clock = bucket_start + offset_ms(bucket_start, &self.calendar.zone);
        on_clock - on_clock.rem_euclid(step_ms) - offset_ms(self.now, &self.calendar.zone)
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    use crate::base::HOUR_MS;

    fn ms(time: &str) -> i64 {
        format!("2026-{time}").parse::<jiff::Timestamp>().unwrap().as_millisecond()
    }

    /// The points of a counter that has risen by 1 in each whole hour of the last 20 days.
    fn use_by(per: Per, window: &str, zone: &str, now: &str, days_back: i64) -> Vec<Point> {
        let zone = &TimeZone::get(zone).unwrap();
        let now = ms(now);
        let tier = per.tier();
        let hour = |n: i64| Bucket {
            counted: 3600,
            increase: 1.0,
            ..Bucket::opened(Tier::HOUR.start(now, zone) - n * HOUR_MS, 0.0)
        };
        let buckets = merged_by(&Vec::from_iter((0..480).map(hour)), |at| tier.start(at, zone));
        let window = window.parse().unwrap();
        Sampling {
            window,
            per: Some(per),
            most_points: MOST_POINTS,
            calendar: &Calendar { zone: zone.clone(), ..Calendar::default() },
            now,
        }
        .points(&buckets, Show::Increase, tier, days_back)
    }

    #[test]
    fn columns_follow_the_walls_calendar() {
        let berlin = "Europe/Berlin";
        let nepal = "Asia/Kathmandu";
        for (per, window, zone, now, days_back, first, count, total) in [
            (Per::Hour, "today", nepal, "03-02T05:50+05:45", 0, "03-02T00:00+05:45", 6, 6),
            (Per::Hour, "today", nepal, "03-02T05:50+05:45", 1, "03-02T00:00+05:45", 24, 24),
            (Per::Hour, "24h", nepal, "03-02T05:50+05:45", 0, "03-01T06:00+05:45", 24, 24),
            (Per::Hour, "today", berlin, "10-25T23:30+01", 0, "10-25T00:00+02", 25, 25),
            // Yesterday's two hours from 02:00 share a column.
            (Per::Hour, "today", berlin, "10-26T12:00+01", 1, "10-26T00:00+01", 24, 25),
            (Per::Hour, "today", berlin, "03-30T12:00+02", 1, "03-30T00:00+02", 23, 23),
            (Per::Day, "7d", berlin, "10-27T11:30+01", 0, "10-21T00:00+02", 7, 157),
        ] {
            let points = use_by(per, window, zone, now, days_back);
            let sum = points.iter().map(|point| point.value).sum::<f64>();
            assert_eq!(
                (points[0].at, points.len(), sum),
                (ms(first), count, total.into()),
                "{now}"
            );
            assert!(points.iter().all(|point| !point.is_partial), "{now}");
        }
    }

    #[test]
    fn no_window_gives_a_line_too_many_points() {
        for window in ["1s", "1m", "12m", "1h", "today", "60h", "30d", "100d", "3650d"] {
            let zone = &TimeZone::get("Europe/Berlin").unwrap();
            let now = ms("10-27T11:30Z");
            let show = Show::Max;
            let most_points = MOST_POINTS;
            let sampling = Sampling {
                window: window.parse().unwrap(),
                per: None,
                most_points,
                calendar: &Calendar { zone: zone.clone(), ..Calendar::default() },
                now,
            };
            let tier = sampling.tier(0);
            let bucket = |n| Bucket::opened(tier.start(now - n * tier.step_ms(), zone), 1.0);
            let buckets = Vec::from_iter((0..tier.length() as i64).map(bucket));
            let count = sampling.points(&buckets, show, tier, 0).len() as i64;
            assert!((2..=MOST_POINTS + 2).contains(&count), "{window}: {count}");
        }
    }
}
