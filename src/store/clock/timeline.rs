//! Decides whether to believe the system's clock, from the times that keywall has run at. Pure.

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::base::{DAY_MS, Days, HOUR_MS};

/// The start of 2020. An earlier time comes from a clock that was not set.
pub const EARLIEST_CREDIBLE_MS: i64 = 1_577_836_800_000;
/// A step of this size, either way, only corrects a drift.
const DRIFT_MS: i64 = 15 * 60_000;
/// A step back of at most this may correct a clock that was set to another zone's time.
const MOST_ZONE_ERROR_MS: i64 = 26 * HOUR_MS;
/// A longer leap is more likely a wrong date than a time in which keywall was off.
const LONGEST_USUAL_PAUSE_MS: i64 = 90 * DAY_MS;
/// How long a leap gives way only to a larger one.
const LEAP_REMEMBERED_MS: i64 = 30 * DAY_MS;

/// What is stored of the timeline.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Mark {
    /// The latest time that keywall may have run at.
    pub at: i64,
    /// The largest of the recent leaps.
    pub leap: Option<Leap>,
}

/// A step forward: keywall was off, or the clock was set.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Leap {
    ms: i64,
    /// The time that it led to.
    to: i64,
}

/// Why the clock may be wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    /// It is earlier than keywall's time, which runs on without it.
    Behind {
        hours: i64,
    },
    /// It has lately gone back to an earlier day, which was taken for a correction.
    SetBack,
    /// It has lately leapt by this many days.
    Ahead {
        days: i64,
    },
    Unset,
}

/// The times that keywall has run at.
pub struct Timeline {
    /// Any time is believed.
    is_trusting: bool,
    zone: TimeZone,
    mark: Mark,
    /// The largest leap of the last day that this run has seen itself.
    fresh_leap: Option<Leap>,
    /// Since when the system's clock has not been believed.
    doubted_since: Option<i64>,
    /// When it last followed the clock back to an earlier day.
    day_resumed_at: Option<i64>,
    /// By how much the system's clock is earlier than keywall's time.
    behind_ms: i64,
}

impl Timeline {
    pub fn starting_at(now: i64, zone: TimeZone, is_trusting: bool) -> Self {
        let mark = Mark { at: now, leap: None };
        Self {
            is_trusting,
            zone,
            mark,
            fresh_leap: None,
            doubted_since: None,
            day_resumed_at: None,
            behind_ms: 0,
        }
    }

    pub fn mark(&self) -> Mark {
        self.mark
    }

    /// Goes on from an earlier run. Returns the time to go by.
    pub fn resume(&mut self, mark: Mark, system: i64) -> i64 {
        self.mark = mark;
        self.fresh_leap = None;
        self.observe(mark.at, system)
    }

    /// `own` is where keywall's time has run on to. Returns the time to go by.
    pub fn observe(&mut self, own: i64, system: i64) -> i64 {
        self.fresh_leap.take_if(|leap| own - leap.to > DAY_MS);
        let step = system - own;
        if step < -DRIFT_MS && !self.believes_step_back(own, system) {
            self.doubted_since.get_or_insert(own);
            self.behind_ms = -step;
            self.mark.at = own;
            return own;
        }
        if step < -DRIFT_MS {
            self.mark.leap = None;
            self.fresh_leap = None;
            self.day_resumed_at = (self.start_of_day(own) > system).then_some(system);
        } else if step > DRIFT_MS && own >= EARLIEST_CREDIBLE_MS {
            let leap = Leap { ms: step, to: system };
            self.mark.leap.take_if(|known| known.ms < step || own - known.to > LEAP_REMEMBERED_MS);
            self.mark.leap.get_or_insert(leap);
            self.fresh_leap = self.fresh_leap.filter(|known| known.ms > step).or(Some(leap));
        }
        self.doubted_since = None;
        self.mark.at = system;
        system
    }

    fn believes_step_back(&self, own: i64, system: i64) -> bool {
        let back = own - system;
        // As when NTP corrects the time that a machine has booted with.
        let shortens_a_leap = self
            .fresh_leap
            .is_some_and(|leap| own - leap.to < HOUR_MS && back <= leap.ms + DRIFT_MS);
        // What is left of the leap is the time that keywall was really off.
        let undoes_a_leap = self.mark.leap.is_some_and(|leap| {
            // An old one that is no longer than a night may be as long by chance.
            let is_telling = leap.ms > MOST_ZONE_ERROR_MS || own - leap.to <= DAY_MS;
            is_telling && (-DRIFT_MS..=HOUR_MS.max(leap.ms / 10)).contains(&(leap.ms - back))
        });
        // Within one day, a step back moves no use from one day's total to another's.
        let has_stood = self.doubted_since.is_some_and(|since| own - since > DAY_MS)
            && back <= MOST_ZONE_ERROR_MS
            && self.start_of_day(own) <= system;
        self.is_trusting || shortens_a_leap || undoes_a_leap || has_stood
    }

    pub fn doubt(&self) -> Option<Doubt> {
        let unusual_leap = self.fresh_leap.filter(|leap| leap.ms > LONGEST_USUAL_PAUSE_MS);
        match self.doubted_since {
            Some(_) => Some(Doubt::Behind { hours: (self.behind_ms + HOUR_MS * 3 / 4) / HOUR_MS }),
            None if self.mark.at < EARLIEST_CREDIBLE_MS => Some(Doubt::Unset),
            None if self.is_trusting => None,
            None if self.day_resumed_at.is_some_and(|at| self.mark.at - at < HOUR_MS) => {
                Some(Doubt::SetBack)
            }
            None => unusual_leap.map(|leap| Doubt::Ahead { days: leap.ms / DAY_MS }),
        }
    }

    /// Whether the time may still prove to be ahead by more than `ms`.
    pub fn may_be_ahead_by(&self, ms: i64) -> bool {
        !self.is_trusting && self.fresh_leap.is_some_and(|leap| leap.ms > ms)
    }

    fn start_of_day(&self, at: i64) -> i64 {
        Days::new(self.zone.clone()).around(at).start
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step is a time in hours from a midnight: `!` restarts keywall at it, `=` sets the clock
    /// to it, and `+` lets that many hours pass. Returns keywall's time at the end, and its doubt.
    fn outcome(steps: &str) -> (f64, Option<Doubt>) {
        const MIDNIGHT: i64 = 20_000 * DAY_MS;
        let start = |now| Timeline::starting_at(now, TimeZone::UTC, false);
        let mut own = MIDNIGHT;
        let mut system = MIDNIGHT;
        let mut timeline = start(own);
        for step in steps.split(' ') {
            let ms = (step[1..].parse::<f64>().unwrap() * HOUR_MS as f64) as i64;
            if step.starts_with('+') {
                system += ms;
                own = timeline.observe(own + ms, system);
                continue;
            }
            system = MIDNIGHT + ms;
            own = match step.starts_with('!') {
                true => {
                    let mark = std::mem::replace(&mut timeline, start(system)).mark();
                    timeline.resume(mark, system)
                }
                false => timeline.observe(own, system),
            };
        }
        ((own - MIDNIGHT) as f64 / HOUR_MS as f64, timeline.doubt())
    }

    #[test]
    fn a_step_back_is_believed_only_as_a_correction() {
        let behind = |hours| Some(Doubt::Behind { hours });
        for (case, steps, time, doubt) in [
            ("off overnight", "+20 !32 +1", 33.0, None),
            ("a drift is corrected", "+20 =19.875", 19.875, None),
            ("a dead battery", "+5 !-8760 +2", 7.0, behind(8765)),
            ("a second start with it", "+5 !-8760 +2 !-8760 +1", 8.0, behind(8767)),
            ("and NTP", "+5 !-8760 +2 =9", 9.0, None),
            ("eight hours behind", "+12 !29 +1 !22", 30.0, behind(8)),
            ("as long as an old night", "+12 !20.5 +99 !111.5", 119.5, behind(8)),
            ("set back while it runs", "+50 =42", 50.0, behind(8)),
            ("hours after a night off", "+17 !29 +2 =23", 31.0, behind(8)),
            ("that stands for a day", "+50 =42 +25", 75.0, behind(8)),
            ("until both are on one day", "+50 =42 +25 +6", 73.0, None),
            ("a year behind never does", "+5 !-8760 +300", 305.0, behind(8765)),
            ("a year ahead", "+5 !8765", 8765.0, Some(Doubt::Ahead { days: 365 })),
            ("which is said for a day", "+5 !8765 +25", 8790.0, None),
            ("and corrected at a restart", "+5 !8765 +2 !8", 8.0, Some(Doubt::SetBack)),
            ("also after nights off", "+5 !8765 +12 !8789 +12 !54 +1", 55.0, None),
            ("NTP after a boot eight hours ahead", "+20 !40 =32", 32.0, None),
            ("eight hours ahead between two restarts", "+20 !28 +1 !21.5 +1", 22.5, None),
        ] {
            assert_eq!(outcome(steps), (time, doubt), "{case}");
        }
    }

    #[test]
    fn a_clock_that_was_never_set_is_named_and_setting_it_is_no_leap() {
        let mut timeline = Timeline::starting_at(5000, TimeZone::UTC, false);
        assert_eq!(timeline.doubt(), Some(Doubt::Unset));
        timeline.observe(6000, 1_800_000_000_000);
        assert_eq!(timeline.doubt(), None);
    }
}
