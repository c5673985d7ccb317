//! A series as this instance holds it: what panels draw, and what Redis has yet to get. Pure.

use std::collections::VecDeque;

use super::handover::LastStored;
use super::head::{Effect, FoldRules, Head, SeriesSample};
use super::row_changes::{EXPIRY_SLACK_MS, Moment, RowNumbers, RowTracker};
use super::{Bucket, Reach, ReadOrder, Tier};
use crate::store::history::TIERS;

/// Ten minutes of a steady value.
const MOST_UNSAVED: usize = 600;
/// So many closed buckets of each tier stay in memory though no panel draws them. They cover the
/// time that only the journal holds, and are stored if Redis loses that.
const KEPT_FOR_A_LOST_JOURNAL: [usize; TIERS.len()] = [0, 0, 0, 18, 3, 2];

/// The latest closed buckets of each tier, oldest first.
pub type Tails = [VecDeque<Bucket>; TIERS.len()];

/// A series in this instance's memory.
pub struct LocalSeries {
    pub rules: FoldRules,
    /// The head after every sample, saved or not.
    pub head: Head,
    tails: Tails,
    pub reach: Reach,
    pub unsaved: VecDeque<SeriesSample>,
    /// The newest sample, whichever panel gave it.
    pub latest: Option<SeriesSample>,
    /// Where Redis stood when `head` was last taken from there.
    last_stored: Option<LastStored>,
    /// The newest read of its source that any panel has drawn.
    newest_read: Option<ReadOrder>,
    /// Since `latest`, a panel has drawn the source with no number.
    was_absent: bool,
    rows: RowTracker,
}

impl LocalSeries {
    pub fn new(rules: FoldRules) -> Self {
        Self {
            rules,
            head: Default::default(),
            tails: Default::default(),
            reach: Default::default(),
            unsaved: Default::default(),
            latest: None,
            last_stored: None,
            newest_read: None,
            was_absent: false,
            rows: RowTracker::default(),
        }
    }

    /// Whether some panel has given it the outcome of a later read than this.
    pub fn has_newer_than(&self, read: Option<ReadOrder>) -> bool {
        read.is_some() && read < self.newest_read
    }

    /// Notes the read that a panel has drawn. Returns `false` if another has drawn a later one.
    pub fn admit_read(&mut self, read: Option<ReadOrder>) -> bool {
        self.newest_read = self.newest_read.max(read);
        !self.has_newer_than(read)
    }

    /// Whether the last that any panel drew of the source had no number.
    pub fn is_absent(&self) -> bool {
        self.was_absent
    }

    /// A panel has drawn the source with no number.
    pub fn note_absence(&mut self, at: i64) {
        self.was_absent = true;
        self.rows.keep_only(&RowNumbers::default(), self.moment(at));
    }

    /// For a sum that has just been drawn from these rows.
    pub fn add_sum(&mut self, sample: SeriesSample, rows: &RowNumbers) {
        if self.latest.is_some_and(|last| last.counts_from != sample.counts_from) {
            // A new date's rows do not go on from the last one's.
            self.rows = RowTracker::default();
        }
        let now = self.moment(sample.at);
        let row_changes = self.rows.follow(rows, sample.value, self.rules.counter, now);
        self.add(SeriesSample { row_changes, ..sample });
    }

    fn moment(&self, at: i64) -> Moment {
        let midnight = Tier::DAY.start(at + EXPIRY_SLACK_MS, &self.rules.zone);
        Moment { at, is_near_midnight: midnight > at - EXPIRY_SLACK_MS }
    }

    /// Takes a sample, unless it repeats the last one within the same second.
    pub fn add(&mut self, mut sample: SeriesSample) {
        sample.follows_absence = std::mem::take(&mut self.was_absent);
        sample.rising_since = self.rising_since(&sample);
        let is_repeat = |last: SeriesSample| {
            last.at / 1000 == sample.at / 1000
                && last.value == sample.value
                && last.parts == sample.parts
                && last.revisions == sample.revisions
                && last.counts_from == sample.counts_from
                && !sample.follows_absence
                && sample.row_changes.is_none()
        };
        if self.latest.replace(SeriesSample { row_changes: None, ..sample }).is_some_and(is_repeat)
        {
            return;
        }
        if self.head.rewind(sample.at) {
            self.unsaved.clear();
        }
        if sample.at >= self.head.at {
            self.fold(sample);
            self.unsaved.drain(..self.unsaved.len().saturating_sub(MOST_UNSAVED - 1));
            self.unsaved.push_back(sample);
        }
    }

    fn rising_since(&self, sample: &SeriesSample) -> Option<i64> {
        let before =
            self.latest.filter(|last| last.value <= sample.value && !sample.follows_absence);
        let since = before.and_then(|last| last.rising_since).unwrap_or(sample.at);
        // A daily value's fall is taken back from its use, and the next rise makes up for that.
        (!self.rules.is_daily).then_some(since)
    }

    fn fold(&mut self, sample: SeriesSample) {
        let sample = self.last_stored.map_or(sample, |stored| stored.catch_up(sample));
        self.head.add(sample, &self.rules, |effect| apply(effect, &mut self.tails, self.reach));
    }

    /// Takes what Redis has as the truth, and goes on from there with its own later samples.
    pub fn rebase(&mut self, head: Head, tails: Tails) {
        // Of the head's own second, which no save takes, a panel must still show the latest value.
        // Any earlier one may be in the head already, and would look like a fall.
        let stored = self.unsaved.partition_point(|sample| !head.lacks(sample));
        let latest = self.unsaved.drain(..stored).next_back();
        if let Some(latest) = latest.filter(|latest| latest.at > head.at) {
            self.unsaved.push_front(SeriesSample { follows_absence: false, ..latest });
        }
        self.last_stored = head.last_stored();
        self.head = head;
        self.tails = tails;
        self.unsaved.clone().into_iter().for_each(|sample| self.fold(sample));
    }

    /// Puts samples from elsewhere before its own. Only for a series of which nothing is stored.
    pub fn adopt(&mut self, samples: impl Iterator<Item = SeriesSample>) {
        let mut all = Vec::from_iter(self.unsaved.drain(..).chain(samples));
        all.sort_by_key(|sample| sample.at);
        self.unsaved = all.split_off(all.len().saturating_sub(MOST_UNSAVED)).into();
        self.rebase(Head::default(), Tails::default());
    }

    /// Those that begin at `from` or later, oldest first. The last may still be open.
    pub fn buckets(&self, tier: Tier, from: i64) -> Vec<Bucket> {
        let mut all = self.tails[tier.0].clone();
        self.head.open[tier.0].into_iter().for_each(|open| append(&mut all, open));
        // Later ones were recorded while the clock was ahead.
        all.into_iter().filter(|bucket| (from..=self.head.at).contains(&bucket.start)).collect()
    }
}

/// Makes the tails follow what a sample has changed, and keeps them within `reach`.
pub fn apply(effect: Effect, tails: &mut Tails, reach: Reach) {
    match effect {
        Effect::Closed(tier, bucket) => {
            let tail = &mut tails[tier.0];
            append(tail, bucket);
            let kept = reach.0[tier.0].max(KEPT_FOR_A_LOST_JOURNAL[tier.0]);
            tail.drain(..tail.len().saturating_sub(kept));
        }
        Effect::Amended(amendment) => {
            tails[amendment.tier.0].iter_mut().for_each(|bucket| amendment.apply(bucket));
        }
    }
}

/// Keeps the buckets in the order of their times. A write that was repeated, or a clock that was
/// set back, gives a second bucket for one time, which replaces the first.
pub fn append(tail: &mut VecDeque<Bucket>, bucket: Bucket) {
    match tail.binary_search_by_key(&bucket.start, |known| known.start) {
        Ok(place) => tail[place] = bucket,
        Err(place) => tail.insert(place, bucket),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::digest;
    use crate::rows::counter::CounterKind;

    /// Each step is rows such as `a=5+b=7`, or `-` for none. The one after `|` comes at midnight.
    fn used_by_day(steps: &str, counter: Option<CounterKind>) -> (Vec<f64>, usize) {
        use crate::base::DAY_MS;
        let zone = jiff::tz::TimeZone::UTC;
        let mut local = LocalSeries::new(FoldRules { zone, is_daily: false, counter });
        local.reach = Reach::of(Tier::DAY, 9 * DAY_MS);
        let count_before = steps.split('|').next().unwrap().split(' ').count() as i64;
        let first = if steps.contains('|') { DAY_MS - count_before * 1000 } else { DAY_MS / 2 };
        for (step, at) in steps.split([' ', '|']).zip((first..).step_by(1000)) {
            let rows = step.split('+').filter_map(|row| row.split_once('='));
            let rows = rows.map(|(name, number)| (digest(name), number.parse().unwrap()));
            let rows = RowNumbers::new(rows.collect());
            let mut sample =
                SeriesSample { at, value: rows.values().sum(), ..SeriesSample::default() };
            rows.values().for_each(|number| sample.parts.add(*number));
            match step.parse() {
                Ok(value) => local.add(SeriesSample { value, ..sample }),
                Err(_) if rows.is_empty() => local.note_absence(at),
                Err(_) => local.add_sum(sample, &rows),
            }
        }
        let days = local.buckets(Tier::DAY, 0);
        (days.iter().map(|day| day.increase).collect(), local.head.skips().count())
    }

    #[test]
    fn a_sum_counts_what_each_of_its_rows_uses() {
        let resets = Some(CounterKind::Resets);
        for (case, counter, steps, used, skips) in [
            ("one is cleared", resets, "a=1000+b=600 a=1010+b=605 a=2+b=610", &[22.0][..], 0),
            ("the other hides that", resets, "a=5+b=600 a=1+b=610", &[11.0], 0),
            ("a new row", resets, "a=5 a=6+b=7", &[8.0], 0),
            ("a row blinks", resets, "a=5+b=9 a=6 a=6+b=10", &[2.0], 0),
            ("one is replaced", None, "a=9000+b=500 a=9010+b=3 a=9020+b=4", &[21.0], 1),
            ("one glitches", None, "a=500+b=90 a=0+b=91 a=502+b=92", &[4.0], 0),
            ("one dips", None, "a=500+b=90 a=200+b=91 a=502+b=92", &[4.0], 1),
            ("one leaves and returns", None, "a=500+b=90 b=91 a=520+b=92", &[22.0], 0),
            ("a meter joins", None, "a=1 a=2 a=3+b=4500 a=4+b=4501", &[4.0], 1),
            ("fractions", None, "a=0.1+b=0.7 a=0.3 a=0.6+b=0.8", &[0.6], 0),
            ("all expire", None, "a=200+b=10 a=300+b=60|- a=5 a=5+b=105", &[150.0, 110.0], 0),
            (
                "all are written anew",
                None,
                "a=310+b=410 a=315+b=415|- a=320+b=420",
                &[10.0, 10.0],
                0,
            ),
            ("all ones", resets, "a=102+b=5 a=65535+b=6 a=65535+b=7 a=103+b=7", &[3.0], 1),
            (
                "two leap",
                None,
                "a=1+b=1+c=1 a=2+b=1+c=1 a=3+b=1+c=1 a=4+b=1+c=1 a=5+b=1+c=1 a=5+b=4500+c=1 \
                 a=6+b=4500+c=1 a=7+b=4500+c=1 a=8+b=4500+c=1 a=8+b=4500+c=7000 a=9+b=4500+c=7000 \
                 a=10+b=4500+c=7000 a=11+b=4500+c=7000",
                &[10.0],
                2,
            ),
            ("a key passes yesterday", None, "150 300|- 450 600", &[150.0, 600.0], 0),
            ("a meter is written anew", None, "730 731|- 732", &[1.0, 1.0], 0),
        ] {
            assert_eq!(used_by_day(steps, counter), (used.to_vec(), skips), "{case}");
        }
    }

    #[test]
    fn a_dated_keys_count_starts_from_zero_at_each_turn() {
        use crate::base::HOUR_MS;
        // Each step is its second after 11:00, the hour of its key, and its rows.
        for (case, steps, hours) in [
            ("passes the last", "3597/11/0 3598/11/3 3601/12/4 3602/12/9", [3.0, 9.0]),
            ("equals the last", "3597/11/0 3598/11/3 3600/11/3 3600/12/3", [3.0, 3.0]),
            ("filled ahead", "3596/11/1 3597/11/2 3598/11/3 3600/12/7000", [2.0, 7000.0]),
            ("missing is 0", "3596/11/1 3597/11/2 3600/12/0 3601/12/7000", [1.0, 7000.0]),
            ("stopped across it", "10/11/1 11/11/3 5000/12/50 5001/12/51", [2.0, 51.0]),
            ("an instance lags", "3598/11/8 3600/12/4 3601/11/8 3602/12/5", [0.0, 5.0]),
            ("another zone", "3599/10/8 4500/10/8 4501/11/8 4502/11/9", [0.0, 1.0]),
            ("rows", "3597/11/1+1 3598/11/2+3 3601/12/4 3602/12/5+6 3603/12/5+7", [3.0, 12.0]),
        ] {
            for counter in [None, Some(CounterKind::Resets), Some(CounterKind::Net)] {
                let zone = jiff::tz::TimeZone::UTC;
                let mut local = LocalSeries::new(FoldRules { zone, is_daily: false, counter });
                for step in steps.split(' ').map(|step| Vec::from_iter(step.split('/'))) {
                    let numbers = step[2].split('+').map(|number| number.parse().unwrap());
                    let rows = RowNumbers::new((0..).zip(numbers).collect());
                    let mut sample = SeriesSample {
                        at: 11 * HOUR_MS + step[0].parse::<i64>().unwrap() * 1000,
                        value: rows.values().sum(),
                        counts_from: Some(step[1].parse::<i64>().unwrap() * HOUR_MS),
                        ..SeriesSample::default()
                    };
                    rows.values().for_each(|number| sample.parts.add(*number));
                    local.add_sum(sample, &rows);
                }
                let used = local.buckets(Tier::HOUR, 0).into_iter().map(|hour| hour.increase);
                assert_eq!(Vec::from_iter(used), hours, "{case}, {counter:?}");
            }
        }
    }

    #[test]
    fn a_restart_within_the_stored_second_shows_the_new_value() {
        let rules = FoldRules { zone: jiff::tz::TimeZone::UTC, is_daily: false, counter: None };
        let [mut stopped, mut started] = [rules.clone(), rules].map(LocalSeries::new);
        stopped.add(SeriesSample { at: 5100, value: 30.0, ..SeriesSample::default() });
        started.add(SeriesSample { at: 5900, value: 45.0, ..SeriesSample::default() });
        started.rebase(stopped.head, Tails::default());
        let day = started.buckets(Tier::DAY, 0)[0];
        assert_eq!((day.seconds, day.increase), (1, 15.0));
    }

    #[test]
    fn a_local_series_is_bounded_and_survives_a_wrong_clock() {
        let mut local = LocalSeries::new(FoldRules {
            zone: jiff::tz::TimeZone::UTC,
            is_daily: false,
            counter: None,
        });
        local.reach = Reach::of(Tier(0), 10_000);
        let starts = |local: &LocalSeries| {
            Vec::from_iter(local.buckets(Tier(0), 0).iter().map(|bucket| bucket.start / 1000))
        };
        (1..=2000).for_each(|second| {
            local.add(SeriesSample { at: second * 1000, ..SeriesSample::default() })
        });
        assert_eq!((local.unsaved.len(), starts(&local).len()), (MOST_UNSAVED, 13));
        for second in [900_000, 900_001, 2001, 1999, 2002] {
            local.add(SeriesSample { at: second * 1000, ..SeriesSample::default() });
        }
        assert!(starts(&local).ends_with(&[1999, 2000, 2001, 2002]), "{:?}", starts(&local));
    }
}
