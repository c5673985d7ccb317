//! Forgets long-silent devices, but never because a clock was wrong.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::base::{Period, now_ms};
use crate::devices::{Fleet, Forgettable};
use crate::rows::Rules;
use crate::store::clock;
use crate::store::clock::EARLIEST_CREDIBLE_MS;

/// A larger difference between the clock and the time that passed means that the clock was set.
const STEP_MS: u64 = 60_000;
const SHORT_LIVED_KEPT_FOR: Period = Period::secs(7 * 24 * 3600);

/// Only a user who sets `after` has established devices forgotten.
pub async fn keep_forgetting(
    fleet: &Fleet,
    after: Option<Period>,
    rules: &watch::Receiver<Arc<Rules>>,
    servers_clock: &clock::Clock,
) {
    let which = if after.is_some() { Forgettable::All } else { Forgettable::ShortLived };
    let after = after.unwrap_or(SHORT_LIVED_KEPT_FOR);
    let started = Instant::now();
    let mut clock = Clock::new(now_ms());
    loop {
        let uptime = started.elapsed().as_millis() as i64;
        let rules = rules.borrow().clone();
        if let Some((from, to)) = clock.forgettable(now_ms(), uptime, after.millis())
            && !servers_clock.may_be_ahead_by(after.millis())
        {
            let _ = fleet.forget(which, from..=to, &rules).await;
        }
        let rest = (after.0 / 4).clamp(Duration::from_millis(200), Duration::from_secs(60));
        tokio::time::sleep(rest).await;
    }
}

struct Clock {
    /// What the clock says of the moment when keywall started.
    origin: i64,
    /// The uptime at its last step.
    stepped_at: Option<i64>,
}

impl Clock {
    fn new(now: i64) -> Self {
        Self { origin: now, stepped_at: None }
    }

    /// The arrival times that are surely more than `after` ago.
    fn forgettable(&mut self, now: i64, uptime: i64, after: i64) -> Option<(i64, i64)> {
        if std::mem::replace(&mut self.origin, now - uptime).abs_diff(now - uptime) > STEP_MS {
            self.stepped_at = Some(uptime);
        }
        match self.stepped_at {
            Some(stepped_at) if uptime - stepped_at < after => None,
            _ if uptime < after => Some((EARLIEST_CREDIBLE_MS, now - after)),
            _ => Some((i64::MIN, now - after)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_time_that_really_passed_forgets_a_device() {
        const TODAY: i64 = 1_800_000_000_000;
        const WEEK: i64 = 7 * 24 * 3600 * 1000;
        let mut clock = Clock::new(5000);
        for (now, uptime, seen_at, is_forgotten) in [
            (6000, 1000, TODAY - 2 * WEEK, false),
            (TODAY, 2000, 5500, false),
            (TODAY + WEEK / 2, 2000 + WEEK / 2, 5500, false),
            (TODAY + WEEK, 2000 + WEEK, 5500, true),
            (TODAY + WEEK, 2000 + WEEK, TODAY + 1, false),
            (TODAY + 900 * WEEK, 3000 + WEEK, TODAY + 1, false),
        ] {
            let range = clock.forgettable(now, uptime, WEEK);
            let covers = range.is_some_and(|(from, to)| (from..=to).contains(&seen_at));
            assert_eq!(covers, is_forgotten, "seen at {seen_at}, at {now}");
        }
        let after_restart = Clock::new(TODAY).forgettable(TODAY, 0, WEEK);
        assert_eq!(after_restart, Some((EARLIEST_CREDIBLE_MS, TODAY - WEEK)));
    }
}
