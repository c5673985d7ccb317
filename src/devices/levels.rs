//! Judges a metric's readings one by one as they are saved, and notes each change of level. So a
//! value that is replaced before anyone looks still raises its alarm.

use serde::{Deserialize, Serialize};

use super::record::{Judged, Record};
use super::sample::DeviceSample;
use crate::base::Value;
use crate::rows::{LimitState, Style, Verdict, cell};

/// The changes of level in one save of one metric, oldest first. They are stored as JSON until they
/// have become alarms.
#[derive(Serialize, Deserialize)]
pub struct LevelChanges {
    pub device: String,
    pub metric: String,
    pub unit: Option<String>,
    #[serde(rename = "swings")]
    pub changes: Vec<LevelChange>,
}

/// A reading that raised, changed or ended its metric's level.
#[derive(Serialize, Deserialize)]
pub struct LevelChange {
    pub at: i64,
    pub value: Value,
    #[serde(flatten)]
    pub verdict: Verdict,
}

/// Follows one metric's level through the readings of one save.
pub struct LevelTracker<'a> {
    pub limit_state: LimitState,
    pub changes: Vec<LevelChange>,
    limits: &'a Style,
    /// After this long with no reading, a metric keeps only a level that outlasts silence.
    silent_after_ms: i64,
    /// The value that `limit_state` comes from, and its time.
    last: Option<Judged>,
    /// Only values that the limits cannot judge have come since `last`, so its level still holds.
    keeps_last_level: bool,
    cause: AlarmCause,
}

/// What an alarm is about. Each change of it is a `LevelChange`.
#[derive(Default, PartialEq)]
struct AlarmCause {
    verdict: Verdict,
    /// The value, if it is a state with a level.
    state: Option<Value>,
}

impl AlarmCause {
    fn of(verdict: Verdict, value: &Value) -> Self {
        Self { verdict, state: verdict.is_of_state().then(|| value.clone()) }
    }
}

impl<'a> LevelTracker<'a> {
    pub fn of(known: Option<&Record>, limits: &'a Style, silent_after_ms: i64) -> Self {
        let limit_state = known.map(|record| record.state_under(limits)).unwrap_or_default();
        let last = known.map(|record| record.judged(limits));
        let cause = last
            .as_ref()
            .map(|last| AlarmCause::of(limit_state.verdict_at(limits, last.at), &last.value));
        let cause = cause.unwrap_or_default();
        Self {
            limit_state,
            changes: Vec::new(),
            limits,
            silent_after_ms,
            last,
            keeps_last_level: false,
            cause,
        }
    }

    /// The time to judge a sample at. A late one goes by its own time only if it is too old to be
    /// current, since a device's slow clock would otherwise pass for time spent past a limit.
    pub fn time_of(&self, sample: &DeviceSample) -> i64 {
        let arrival = sample.arrival();
        if sample.late && arrival.saturating_sub(sample.stamp) >= self.silent_after_ms {
            sample.stamp
        } else {
            arrival
        }
    }

    /// Takes the next reading. A value that the limits cannot judge, such as `ERR`, affects an
    /// alarm as silence does.
    pub fn judge(&mut self, value: &Value, at: i64) {
        if let Some(earlier) = self.last.take() {
            self.pass_time(&earlier.value, earlier.at, at);
            self.keeps_last_level = !self.limits.can_judge(&cell(value))
                && self.limit_state.verdict_in_silence(self.limits, at, i64::MAX).level.is_some();
            if self.keeps_last_level {
                self.last = Some(earlier);
                return;
            }
        }
        self.limit_state = self.limit_state.after(self.limits, &cell(value), at);
        self.note_change(value, at, at);
        self.last = Some(Judged { value: value.clone(), at });
    }

    /// The earlier reading whose level holds, if the limits could judge none since.
    pub fn held(&self) -> Option<&Judged> {
        self.last.as_ref().filter(|_| self.keeps_last_level)
    }

    /// Works out what became of the value that came at `before`, up to `now`.
    fn pass_time(&mut self, value: &Value, before: i64, now: i64) {
        let stopped_at = before.saturating_add(self.silent_after_ms);
        let lasting = self.limit_state.verdict_in_silence(self.limits, stopped_at, now);
        if now < stopped_at || lasting.level.is_some() {
            // It may have held for its `for` since it came.
            self.note_change(value, self.limit_state.verdict_since(self.limits, now), now);
            return;
        }
        self.cause = AlarmCause::default();
        if self.limit_state.verdict_at(self.limits, stopped_at).level.is_none() {
            self.limit_state = LimitState::default();
        }
    }

    /// Whether `value` has a higher level than the present one, or another cause of the same level.
    pub fn is_more_severe(&self, value: &Value) -> bool {
        let found = AlarmCause::of(self.limits.verdict(&cell(value), Verdict::default()), value);
        found.verdict.level.is_some()
            && found.verdict.level >= self.cause.verdict.level
            && found != self.cause
    }

    /// Whether `value` has the present level for another cause.
    pub fn is_other_alarm(&self, value: &Value) -> bool {
        let level = self.limits.verdict(&cell(value), Verdict::default()).level;
        self.is_more_severe(value) && level == self.cause.verdict.level
    }

    /// Whether `value` would end the present level, or lower it.
    pub fn is_less_severe(&self, value: &Value) -> bool {
        let cell = cell(value);
        let current = self.cause.verdict;
        self.limits.can_judge(&cell) && self.limits.verdict(&cell, current).level < current.level
    }

    fn note_change(&mut self, value: &Value, at: i64, now: i64) {
        let verdict = self.limit_state.verdict_at(self.limits, now);
        let found = AlarmCause::of(verdict, value);
        if found != self.cause {
            self.cause = found;
            self.changes.push(LevelChange { at, value: value.clone(), verdict });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::LimitTracker;

    #[test]
    fn a_metric_and_a_panels_row_get_the_same_verdicts() {
        let mut random = fastrand::Rng::with_seed(24);
        let settings = [
            "warn_above = 6",
            "critical_above = 8",
            "warn_below = 3",
            "critical_below = 1",
            "margin = 1",
            "for = '2s'",
            "states.5.level = 'critical'",
        ];
        for _ in 0..300 {
            let chosen = Vec::from_iter(settings.into_iter().filter(|_| random.bool())).join("\n");
            let limits = toml::from_str(&chosen).unwrap();
            let mut levels = LevelTracker::of(None, &limits, 100_000);
            let mut tracker = LimitTracker::default();
            let mut now = 0;
            for _ in 0..40 {
                now += random.i64(0..3000);
                let value = Value::Number(random.i64(0..10).into());
                levels.judge(&value, now);
                let of_row = tracker.judge(1, &limits, &cell(&value), now);
                tracker.end_drawing(now, true);
                let of_metric =
                    levels.changes.last().map(|change| change.verdict).unwrap_or_default();
                assert_eq!(of_metric, of_row, "{chosen}");
            }
        }
    }

    /// Readings are `value@second`, and a metric stops after 100 s.
    #[test]
    fn every_change_of_level_is_noted_once() {
        for (settings, readings, swings) in [
            ("", "20@0 90@0 20@0", "Warning 90@0, calm 20@0"),
            ("", "40@0 41@1 100@2 42@3", "Warning 40@0, Critical 100@2, Warning 42@3"),
            ("margin = 5", "31@0 29@1 31@2 25@3", "Warning 31@0, calm 25@3"),
            ("for = '10s'", "90@0 20@9 90@10 20@19", ""),
            ("for = '10s'", "90@0 91@4 20@30", "Warning 91@10, calm 20@30"),
            ("for = '10s'", "90@0 20@500", ""),
            ("for = '200s'", "90@0 91@500", ""),
            ("", "90@0 91@500", "Warning 90@0, Warning 91@500"),
            ("", "100@0 101@500 20@999", "Critical 100@0, calm 20@999"),
            ("", "100@0 ERR@1 ERR@500 101@501 20@502", "Critical 100@0, calm 20@502"),
            ("", "40@0 ERR@1", "Warning 40@0, calm ERR@1"),
            ("for = '10s'", "100@0 ERR@1 ERR@20 100@21", ""),
            ("warn_below = 0", "31@0 -1@1", "Warning 31@0, Warning -1@1"),
            (
                "states = { 1.level = 'critical', 2.level = 'critical' }",
                "1@0 1@1 2@2 2@500 0@999",
                "Critical 1@0, Critical 2@2, calm 0@999",
            ),
            ("states.1.level = 'warning'\nfor = '200s'", "1@0 0@500", "Warning 1@200, calm 0@500"),
        ] {
            let limits =
                toml::from_str(&format!("warn_above = 30\ncritical_above = 99\n{settings}"))
                    .unwrap();
            let mut levels = LevelTracker::of(None, &limits, 100_000);
            for reading in readings.split(' ') {
                let (value, second) = reading.split_once('@').unwrap();
                levels.judge(
                    &value.parse().map_or_else(|_| Value::Text(value.into()), Value::Number),
                    second.parse::<i64>().unwrap() * 1000,
                );
            }
            let describe = |LevelChange { at, value, verdict }: &LevelChange| {
                let level = verdict.level.map_or("calm".into(), |level| format!("{level:?}"));
                format!("{level} {}@{}", cell(value).as_str().unwrap(), at / 1000)
            };
            assert_eq!(
                Vec::from_iter(levels.changes.iter().map(describe)).join(", "),
                swings,
                "{settings} {readings}"
            );
        }
    }
}
