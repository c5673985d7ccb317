//! Tells which stored times are surely old, for callers that delete data by its age.

use std::ops::RangeInclusive;
use std::time::Instant;

use super::Clock;
use super::timeline::EARLIEST_CREDIBLE_MS;
use crate::base::now_ms;

/// A larger difference between keywall's time and its uptime means that the time was set.
const STEP_MS: u64 = 60_000;

/// Checks ages against both the stored timeline and this run's uptime.
pub struct AgeCheck<'a> {
    clock: &'a Clock,
    started: Instant,
    steps: Steps,
}

/// Notices each step of keywall's time, also the small or credible ones that the timeline follows.
struct Steps {
    /// What the time says of the moment when the uptime was 0.
    origin: i64,
    /// The uptime at the last step.
    stepped_at: Option<i64>,
}

impl<'a> AgeCheck<'a> {
    pub fn new(clock: &'a Clock) -> Self {
        Self { clock, started: Instant::now(), steps: Steps::new(now_ms()) }
    }

    /// The times that are surely more than `age_ms` ago. `None` while the clock leaves that open.
    pub fn surely_older_than(&mut self, age_ms: i64) -> Option<RangeInclusive<i64>> {
        let uptime = self.started.elapsed().as_millis() as i64;
        let times = self.steps.surely_older(now_ms(), uptime, age_ms);
        times.filter(|_| !self.clock.may_be_ahead_by(age_ms))
    }
}

impl Steps {
    fn new(now: i64) -> Self {
        Self { origin: now, stepped_at: None }
    }

    fn surely_older(&mut self, now: i64, uptime: i64, age_ms: i64) -> Option<RangeInclusive<i64>> {
        let origin = now - uptime;
        if origin.abs_diff(self.origin) > STEP_MS {
            self.stepped_at = Some(uptime);
        }
        self.origin = origin;
        if self.stepped_at.is_some_and(|stepped_at| uptime - stepped_at < age_ms) {
            return None;
        }
        // A time from a clock that was not set may be recent, until this run has lasted that long.
        let earliest = if uptime < age_ms { EARLIEST_CREDIBLE_MS } else { i64::MIN };
        Some(earliest..=now - age_ms)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_time_that_really_passed_makes_data_old() {
        const TODAY: i64 = 1_800_000_000_000;
        const WEEK: i64 = 7 * 24 * 3600 * 1000;
        let mut steps = Steps::new(5000);
        for (now, uptime, seen_at, is_old) in [
            (6000, 1000, TODAY - 2 * WEEK, false),
            (TODAY, 2000, 5500, false),
            (TODAY + WEEK / 2, 2000 + WEEK / 2, 5500, false),
            (TODAY + WEEK, 2000 + WEEK, 5500, true),
            (TODAY + WEEK, 2000 + WEEK, TODAY + 1, false),
            (TODAY + 900 * WEEK, 3000 + WEEK, TODAY + 1, false),
        ] {
            let range = steps.surely_older(now, uptime, WEEK);
            let covers = range.is_some_and(|range| range.contains(&seen_at));
            assert_eq!(covers, is_old, "seen at {seen_at}, at {now}");
        }
        let after_restart = Steps::new(TODAY).surely_older(TODAY, 0, WEEK);
        assert_eq!(after_restart, Some(EARLIEST_CREDIBLE_MS..=TODAY - WEEK));
    }
}
