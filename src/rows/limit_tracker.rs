//! Applies `for` and `margin` to a panel's rows, by remembering each from one drawing to the next.

use std::{collections::HashMap, time::Duration};

use serde_json::Value as Json;

use super::{LimitState, Style, Verdict};

/// A value that is missing for less than this, as while its key is rebuilt, keeps its state.
pub const BRIEF_ABSENCE_MS: i64 = 3000;

/// The state of each value that is past a limit. A subject is a digest of what a value is about.
#[derive(Default)]
pub struct LimitTracker {
    tracked: HashMap<RowKey, Tracked>,
    /// The oldest state of each subject in the last drawing, since its rows may change places.
    oldest: HashMap<u64, LimitState>,
    /// The last `nth` of each subject in this drawing.
    last_nth: HashMap<u64, u32>,
    next_due: Option<i64>,
}

/// Tells a row from the others, some of which may have the same subject.
#[derive(PartialEq, Eq, Hash)]
struct RowKey {
    subject: u64,
    /// Its place among the rows with that subject, from 0.
    nth: u32,
}

/// What is remembered of one row.
struct Tracked {
    state: LimitState,
    missing_since: Option<i64>,
}

impl LimitTracker {
    /// Goes on from verdicts that were reached before a restart.
    pub fn resume(&mut self, verdicts: impl IntoIterator<Item = (u64, Verdict)>) {
        for (subject, verdict) in verdicts {
            let state = LimitState::settled_at(verdict);
            self.tracked.insert(RowKey { subject, nth: 0 }, Tracked { state, missing_since: None });
            self.oldest.insert(subject, state);
        }
    }

    /// Whether this drawing has had a value of the subject already.
    pub fn has_judged(&self, subject: u64) -> bool {
        self.last_nth.contains_key(&subject)
    }

    /// Takes the subject's next value in this drawing.
    pub fn judge(&mut self, subject: u64, style: &Style, cell: &Json, now: i64) -> Verdict {
        if !style.can_judge(cell) {
            return Verdict::default();
        }
        let nth = *self.last_nth.entry(subject).and_modify(|nth| *nth += 1).or_default();
        let key = RowKey { subject, nth };
        let is_past_a_limit = || style.verdict(cell, Verdict::default()).level.is_some();
        let earlier = match self.tracked.remove(&key) {
            Some(tracked) if !tracked.is_gone(now) => Some(tracked.state),
            _ => self.oldest.get(&subject).copied().filter(|_| is_past_a_limit()),
        };
        let state = earlier.unwrap_or_default().after(style, cell, now);
        self.next_due = self.next_due.into_iter().chain(state.next_due(style, now)).min();
        if !state.is_normal() {
            self.tracked.insert(key, Tracked { state, missing_since: None });
        }
        state.verdict_at(style, now)
    }

    /// Returns the time until a verdict changes by itself. Rows that were not judged count as
    /// missing only if the drawing `is_whole`.
    pub fn end_drawing(&mut self, now: i64, is_whole: bool) -> Duration {
        let last_nth = std::mem::take(&mut self.last_nth);
        if is_whole {
            self.tracked.retain(|key, tracked| {
                let was_judged = last_nth.get(&key.subject).is_some_and(|last| key.nth <= *last);
                if !was_judged {
                    tracked.missing_since.get_or_insert(now);
                }
                was_judged || !tracked.is_gone(now)
            });
        }
        self.oldest.clear();
        for (key, Tracked { state, missing_since }) in &self.tracked {
            if missing_since.is_none() {
                let oldest = self.oldest.entry(key.subject).or_insert(*state);
                *oldest = std::cmp::min_by_key(*oldest, *state, |state| state.warning_since);
            }
        }
        self.next_due.take().map_or(Duration::MAX, |due| Duration::from_millis(due.abs_diff(now)))
    }
}

impl Tracked {
    fn is_gone(&self, now: i64) -> bool {
        self.missing_since.is_some_and(|since| now - since >= BRIEF_ABSENCE_MS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::Level;

    #[test]
    fn a_row_keeps_its_time_when_a_namesake_comes_before_it() {
        let style = toml::from_str("warn_above = 5\nfor = '2s'").unwrap();
        let mut tracker = LimitTracker::default();
        tracker.judge(1, &style, &9.into(), 0);
        tracker.end_drawing(0, true);
        let levels = [1, 9].map(|value| tracker.judge(1, &style, &value.into(), 2000).level);
        assert_eq!(levels, [None, Some(Level::Warning)]);
    }

    #[test]
    fn limits_hold_for_their_time_and_clear_past_their_margin() {
        let both = "warn_above = 10\ncritical_above = 20\nwarn_below = 0\n";
        // One value a second, and a letter for each verdict.
        for (settings, values, verdicts) in [
            (both.to_owned(), "10 11 21 20 0 -1 soon", ".wCw.w."),
            (format!("{both}margin = 2"), "9 11 9 8 21 19 18 -1 1 2", ".ww.CCwww."),
            (format!("{both}for = '2s'"), "11 11 5 11 11 21 21 21 11 5", ".....wwCw."),
            (format!("{both}for = '1s'\nmargin = 2"), "11 11 - 9 - - - - 11", ".w.w....."),
            ("scale = 0.1\nwarn_above = 10".into(), "100 101", ".w"),
            (
                "states = { '火警'.level = 'critical', 2.level = 'warn' }".into(),
                "ok 火警 2.0",
                ".Cw",
            ),
        ] {
            let style = toml::from_str(&settings).unwrap();
            let mut tracker = LimitTracker::default();
            let letter = |(value, second): (&str, i64)| {
                let verdict = tracker.judge(1, &style, &value.into(), second * 1000);
                tracker.end_drawing(second * 1000, true);
                verdict.level.map_or('.', |level| if level == Level::Warning { 'w' } else { 'C' })
            };
            assert_eq!(
                String::from_iter(values.split(' ').zip(0..).map(letter)),
                verdicts,
                "{settings}"
            );
        }
    }
}
