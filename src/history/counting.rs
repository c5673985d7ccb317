//! Turns a series' samples into use. A sample is a counter's reading, a sum of such readings, or
//! what devices have counted today.

use serde::{Deserialize, Serialize};

use super::head::{SHORT_PAUSE_MS, SeriesSample};
use super::migration::date_counter_of_0_2_0;
use super::row_changes::{EXPIRY_SLACK_MS, REWRITTEN_COUNT, RowChanges, was_rewritten};
use crate::rows::counter::{
    Counter, CounterKind, CounterReading, CounterRules, Revisions, Skip, SkipReason, Usage,
    to_digits_of,
};

/// Samples come each second, so a longer time between two was a pause.
const LONGEST_SAMPLE_MS: i64 = 5000;

/// How many numbers a sum is made of, and how many are 0. When that changes, the sum jumps though
/// nothing was used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Parts {
    pub(super) numbers: u32,
    pub(super) zeros: u32,
}

/// A series' counter, with what it must remember of a sum's parts. The names are the stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counting {
    #[serde(flatten)]
    pub counter: Counter,
    parts: Parts,
    /// What the parts of a sum that are now 0 read before, and will again if that was a glitch.
    hidden: f64,
    /// The revisions of today's total that are in the buckets already.
    #[serde(skip_serializing_if = "Revisions::is_empty")]
    revisions: Revisions,
    /// When the dated key that it follows began from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    counts_from: Option<i64>,
    /// That key has turned, and the new one has shown no count yet.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    awaits_new_key: bool,
}

impl Parts {
    pub fn add(&mut self, number: f64) {
        self.numbers += 1;
        self.zeros += u32::from(number == 0.0);
    }

    pub fn count(self) -> u32 {
        self.numbers
    }
}

impl Counting {
    /// The first amount counts, and any other first reading is the baseline.
    pub fn starting(first: &SeriesSample, kind: Option<CounterKind>) -> Self {
        let baseline = if kind == Some(CounterKind::Amounts) { 0.0 } else { first.value };
        let counter = Counter::starting(baseline, first.at);
        Self { counter, parts: first.parts, counts_from: first.counts_from, ..Self::default() }
    }

    /// The use that a counter, or a sum of counters, shows since it was last sampled at `before`.
    pub fn read(
        &mut self,
        sample: &SeriesSample,
        kind: Option<CounterKind>,
        before: i64,
        midnight: i64,
    ) -> Vec<Usage> {
        let SeriesSample { at, value, parts, follows_absence, scale, .. } = *sample;
        date_counter_of_0_2_0(&mut self.counter, before);
        if let Some(usages) = self.follow_turn(sample, before) {
            return usages;
        }
        let level = self.counter.level();
        let mut rules = CounterRules {
            kind,
            max_rise: None,
            is_sum: parts.numbers > 1,
            scale,
            states_unit: false,
        };
        let mut usages = Vec::new();
        if kind == Some(CounterKind::Amounts) {
            // A key is sampled again and again, so only a change shows that it holds a new amount.
            if value == level && !follows_absence {
                rules.kind = None;
            }
        } else if let Some(row_changes) = sample.row_changes.filter(|one| one.before == level) {
            self.follow_rows(sample, row_changes, rules, &mut usages);
        } else {
            if follows_absence {
                rules.kind = self.return_from_absence(sample, kind, before, midnight);
            }
            self.note_lost_rows(sample, before);
            self.guess_at_rows(sample, rules, before < midnight);
        }
        self.parts = parts;
        self.counter.read(CounterReading::new(value, at), rules, |usage| usages.push(usage));
        usages
    }

    /// The use in a sample around the turn of a dated key. `None` for any other sample.
    fn follow_turn(&mut self, sample: &SeriesSample, before: i64) -> Option<Vec<Usage>> {
        let SeriesSample { at, value, parts, .. } = *sample;
        let start = sample.counts_from?;
        let known = *self.counts_from.get_or_insert(start);
        if start == known && !self.awaits_new_key {
            return None;
        }
        if start < known && (0..SHORT_PAUSE_MS).contains(&(at - known)) {
            // Another instance has yet to turn.
            return Some(Vec::new());
        }
        // A clock that is set back, or another time zone, gives a key that was counted before.
        let is_new_key = start == known || (start > known && before - start < SHORT_PAUSE_MS);
        self.counts_from = Some(start);
        self.awaits_new_key = is_new_key && value == 0.0;
        self.parts = parts;
        self.hidden = 0.0;
        self.counter.start_again(at);
        self.counter.move_to(value);
        // All that a new key holds is use, however unlike the steps so far it is.
        let amount = if sample.is_signed { value } else { value.max(0.0) };
        let since = before.max(start).min(at);
        let usage = Usage { amount, since, at, unread_ms: at - since };
        Some(Vec::from_iter((is_new_key && amount != 0.0).then_some(usage)))
    }

    /// The source was watched while it was gone. Returns how its first reading is to be counted.
    fn return_from_absence(
        &mut self,
        sample: &SeriesSample,
        kind: Option<CounterKind>,
        before: i64,
        midnight: i64,
    ) -> Option<CounterKind> {
        let SeriesSample { at, value, .. } = *sample;
        let level = self.counter.level();
        let has_expired = before.abs_diff(midnight) < EXPIRY_SLACK_MS as u64
            && kind != Some(CounterKind::Net)
            && !was_rewritten(level, value, at - before);
        if value < level {
            // What it holds now is new, and no part of it is yesterday's.
            self.counter.read(CounterReading::new(level, at), CounterRules::default(), |_| {});
            let is_from_yesterday = before < midnight + EXPIRY_SLACK_MS;
            if kind.is_none() && is_from_yesterday && value < level * REWRITTEN_COUNT.start {
                return Some(CounterKind::Resets);
            }
        }
        if has_expired {
            self.counter.start_again(before.max(midnight));
        }
        kind
    }

    /// Moves the counter so that it sees only the fall of some rows, or else only their rise.
    fn follow_rows(
        &mut self,
        sample: &SeriesSample,
        changes: RowChanges,
        rules: CounterRules,
        usages: &mut Vec<Usage>,
    ) {
        let SeriesSample { at, value, parts, .. } = *sample;
        let RowChanges { mut rise, fall, joined, has_other_rows, has_misreading, before } = changes;
        if joined > 0.0 && self.admit_joined(value - joined, sample) {
            rise += joined;
        }
        if has_misreading {
            self.counter.note(Skip::new(SkipReason::Glitch, at, before, value));
        }
        if has_other_rows {
            self.hidden = 0.0;
        }
        let before_fall = to_digits_of(value + fall, value).max(value);
        self.counter.move_to(before_fall - rise);
        if fall > 0.0 {
            let risen = CounterReading::new(before_fall, at);
            self.counter.read(risen, rules, |usage| usages.push(usage));
            if rules.kind.is_none()
                && rules.is_sum
                && !has_other_rows
                && parts.zeros > self.parts.zeros
            {
                self.change_zeros(sample, None);
            }
        }
    }

    /// A row that left or went to zero during a pause hides what the others used in it.
    fn note_lost_rows(&mut self, sample: &SeriesSample, before: i64) {
        let SeriesSample { at, value, parts, .. } = *sample;
        let has_lost = parts.numbers < self.parts.numbers
            || (parts.numbers > 1 && parts.zeros > self.parts.zeros);
        if has_lost && at - before > LONGEST_SAMPLE_MS {
            self.counter.note(Skip::new(SkipReason::Fall, at, self.counter.level(), value));
        }
    }

    /// For a sum whose rows are not known, as after a restart or where they have no names.
    fn guess_at_rows(&mut self, sample: &SeriesSample, rules: CounterRules, is_new_day: bool) {
        let SeriesSample { at, value, parts, .. } = *sample;
        let level = self.counter.level();
        if parts.numbers != self.parts.numbers {
            return self.change_rows(sample);
        }
        if !rules.is_sum || rules.kind == Some(CounterKind::Net) {
            return;
        }
        if parts.zeros != self.parts.zeros {
            self.change_zeros(sample, rules.kind);
        } else if rules.kind == Some(CounterKind::Resets) && value < level && !is_new_day {
            // Only some rows may have been cleared, and nobody knows how far those have come.
            self.counter.note(Skip::new(SkipReason::Fall, at, level, value));
            self.counter.move_to(value);
        }
    }

    /// Whether the sum's rise from `before` is use, though new rows made it. A row that joins with
    /// no more than a usual step has just begun to count, as has any of a dated key. Any other is
    /// noted as a skip.
    fn admit_joined(&mut self, before: f64, sample: &SeriesSample) -> bool {
        let is_use = sample.counts_from.is_some() || self.counter.is_usual(sample.value - before);
        if !is_use {
            self.counter.note(Skip::new(SkipReason::Joined, sample.at, before, sample.value));
        }
        is_use
    }

    fn change_rows(&mut self, sample: &SeriesSample) {
        let level = self.counter.level();
        let has_joined = sample.parts.numbers > self.parts.numbers && sample.value > level;
        self.hidden = 0.0;
        if !(has_joined && self.admit_joined(level, sample)) {
            self.counter.move_to(sample.value);
        }
    }

    fn change_zeros(&mut self, sample: &SeriesSample, kind: Option<CounterKind>) {
        let SeriesSample { value, parts, .. } = *sample;
        let level = self.counter.level();
        if parts.zeros > self.parts.zeros {
            if kind.is_none() {
                self.hidden += (level - value).max(0.0);
            }
            return self.counter.move_to(value.min(level));
        }
        // A part that was reset starts small. One that glitched is back with all that it had.
        let is_back = value - level >= self.hidden / f64::from(self.parts.zeros) / 2.0;
        let before = if is_back { level + self.hidden } else { level };
        if parts.zeros == 0 {
            self.hidden = 0.0;
        } else if is_back {
            self.hidden = (before - value).max(0.0);
        }
        self.counter.move_to(before.min(value));
    }

    /// The use that a total since `midnight` shows. Its devices' counters have judged it already.
    pub fn follow_total(
        &mut self,
        sample: &SeriesSample,
        before: i64,
        midnight: i64,
    ) -> Vec<Usage> {
        let SeriesSample { at, value, parts, revisions, .. } = *sample;
        // A device that is gone takes its revisions with it, and they stay true.
        let applied = if parts.numbers < self.parts.numbers { revisions } else { self.revisions };
        let level = self.counter.level();
        let of_today = revisions.today - applied.today;
        let rise = to_digits_of(value - level - of_today, value.abs().max(level.abs()));
        self.counter = Counter::starting(value, at);
        self.parts = parts;
        self.revisions = revisions;
        // Use in a pause that began before the hour counts only in the day.
        let in_day =
            |amount, at: i64| Usage { unread_ms: DAY_ONLY_MS, ..Usage::instant(amount, at) };
        let of_yesterday = revisions.yesterday - applied.yesterday;
        let mut usages = vec![
            Usage { unread_ms: at - before.max(midnight), ..Usage::instant(rise, at) },
            match revisions.about.filter(|about| *about >= midnight) {
                Some(about) => Usage::instant(of_today, about.min(at)),
                None => in_day(of_today, at),
            },
            match revisions.about.filter(|about| *about < midnight) {
                Some(about) => Usage::instant(of_yesterday, about),
                None => in_day(of_yesterday, midnight - 1),
            },
        ];
        usages.retain(|usage| usage.amount != 0.0);
        usages
    }
}

/// A pause this long begins before any hour that it ends in, so its use counts only in the day.
const DAY_ONLY_MS: i64 = 86_400_000;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_counts_the_use_of_its_parts() {
        for (case, readings, increases) in [
            ("a sum", "500+90 501+92", "3"),
            ("a part glitches", "500+90 0+90 0+91 502+91", "0 1 2"),
            ("a part is reset", "500+90 0+90 3+90 4+91", "0 3 2"),
            ("a part is replaced", "500+90 120+90 121+91", "0 2"),
            ("a part spikes", "500+90 501+90 4294967295+90 502+91", "1 0 2"),
            ("all glitch, and return in turn", "500+400 0+0 501+0 501+402", "0 0 3"),
            ("a small part is replaced", "90000+50 90000+3 90030+3", "0 30"),
            ("a part starts from 0", "500+0 500+4", "4"),
            ("a part leaves and returns", "500+90 90 91 520+91 521+91", "0 1 0 1"),
            ("a new part", "5 6 7 8 9 9+1", "1 1 1 1 1"),
        ] {
            let number = |text: &str| text.parse::<f64>().unwrap();
            let mut samples = readings.split(' ').zip(1..).map(|(reading, second)| {
                let mut parts = Parts::default();
                let value = reading.split('+').map(number).inspect(|part| parts.add(*part)).sum();
                SeriesSample { at: second * 1000, value, parts, ..SeriesSample::default() }
            });
            let mut counting = Counting::starting(&samples.next().unwrap(), None);
            let counted = samples.map(|sample| {
                let usages = counting.read(&sample, None, sample.at - 1000, 0);
                usages.iter().map(|usage| usage.amount).sum::<f64>()
            });
            assert_eq!(
                Vec::from_iter(counted),
                Vec::from_iter(increases.split(' ').map(number)),
                "{case}"
            );
        }
    }

    #[test]
    fn a_row_that_is_lost_during_a_pause_is_reported() {
        let sample = |at, numbers: &[f64]| {
            let mut sample =
                SeriesSample { at, value: numbers.iter().sum(), ..SeriesSample::default() };
            numbers.iter().for_each(|number| sample.parts.add(*number));
            sample
        };
        for (after, skips) in [(&[140.0][..], 1), (&[0.0, 140.0], 1), (&[520.0, 140.0], 0)] {
            let mut counting = Counting::starting(&sample(1000, &[500.0, 90.0]), None);
            counting.read(&sample(600_000, after), None, 1000, 0);
            assert_eq!(counting.counter.skips().count(), skips, "{after:?}");
        }
    }

    #[test]
    fn what_release_0_2_0_stored_goes_on_from_its_level() {
        let stored =
            r#"{"level":500.0,"fell_to":0.0,"parts":{"numbers":0,"zeros":0},"hidden":0.0}"#;
        let mut counting: Counting = serde_json::from_str(stored).unwrap();
        let sample = SeriesSample { at: 9000, value: 502.0, ..SeriesSample::default() };
        let usage = counting.read(&sample, None, 8000, 0)[0];
        assert_eq!((usage.amount, usage.since), (2.0, 8000));
    }
}
