//! A series' head: the time of its last sample, its counter and each tier's open bucket. Pure.

use std::ops::Range;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::handover::LastStored;
use super::pauses::Pauses;
use super::tier::Starts;
use super::{
    Bucket, Parts, Tier, counting::Counting, resumable::Resumable, row_changes::RowChanges,
};
use crate::rows::counter::{
    CounterKind, Revisions, Skip, Usage, is_clock_jump, times, to_digits_of,
};
use crate::store::history::TIERS;

/// Use during a pause up to this long counts where it is seen. After a longer one it would be a
/// false peak, and counts only in the days, and in a bucket that holds the whole pause.
pub const SHORT_PAUSE_MS: i64 = 300_000;
/// How long after midnight a source may still give yesterday's total as `today`.
const MIDNIGHT_GRACE_MS: i64 = 15_000;
/// A series further ahead than this was written by a wrong clock.
pub const MOST_LEAD_MS: i64 = 300_000;
/// Use in a gap is shared among at most this many days.
const MOST_DAYS_SHARING: usize = 400;

/// A series' value at one moment, with what its counter needs to know of it.
#[derive(Clone, Copy, Default)]
pub struct SeriesSample {
    pub at: i64,
    pub value: f64,
    pub parts: Parts,
    /// The revisions of the devices whose use today it is.
    pub revisions: Revisions,
    /// Its use may be negative.
    pub is_signed: bool,
    /// Since the sample before, the source was seen to have no number.
    pub follows_absence: bool,
    pub row_changes: Option<RowChanges>,
    /// The `scale` that it is shown with.
    pub scale: Option<f64>,
    /// When it began from 0, if it is a dated key's.
    pub counts_from: Option<i64>,
    /// Since when this instance has seen the value not fall. It is not stored.
    pub rising_since: Option<i64>,
}

/// The settings by which samples are folded into buckets.
#[derive(Clone)]
pub struct FoldRules {
    pub zone: TimeZone,
    /// The value starts from 0 at each midnight, and at no other time.
    pub is_daily: bool,
    pub counter: Option<CounterKind>,
}

/// What a sample changes besides the open buckets.
pub enum Effect {
    Closed(Tier, Bucket),
    Amended(Amendment),
}

/// Use to add to an hour or a day, which may have been closed.
#[derive(Clone, Copy)]
pub struct Amendment {
    pub tier: Tier,
    pub start: i64,
    amount: f64,
    is_signed: bool,
}

/// All that is needed to go on with a series. The names are the stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Head {
    /// The time of the last sample.
    pub at: i64,
    counter: Option<Counting>,
    pub open: [Option<Bucket>; TIERS.len()],
    /// Changes with each of the admin's corrections, so that other instances read the series again.
    #[serde(default)]
    pub corrections: u32,
    #[serde(default, skip_serializing_if = "Resumable::is_empty")]
    resumable: Resumable,
    /// The time of the first sample. `None` for a series that an earlier release began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub began_at: Option<i64>,
    #[serde(default, skip_serializing_if = "Pauses::is_empty")]
    pub pauses: Pauses,
}

/// The use that one sample shows.
struct Counted {
    /// The start of the time that it accounts for.
    since: i64,
    usages: Vec<Usage>,
}

impl Amendment {
    /// Leaves any bucket but its own as it is.
    pub fn apply(&self, bucket: &mut Bucket) {
        if bucket.start == self.start {
            let increase = to_digits_of(bucket.increase + self.amount, self.amount);
            bucket.increase = if self.is_signed { increase } else { increase.max(0.0) };
        }
    }
}

impl Head {
    /// Whether the sample is from a later second. Each second belongs to whichever instance stores
    /// it first.
    pub fn lacks(&self, sample: &SeriesSample) -> bool {
        sample.at / 1000 > self.at / 1000
    }

    /// For a head as Redis holds it.
    pub fn last_stored(&self) -> Option<LastStored> {
        Some(LastStored { at: self.at, value: self.counter.as_ref()?.counter.level() })
    }

    pub fn skips(&self) -> impl Iterator<Item = Skip> {
        self.counter.iter().flat_map(|counting| counting.counter.skips())
    }

    /// The admin has said what was used in `period`, so nothing more is counted or said of it.
    pub fn settle(&mut self, period: &Range<i64>) {
        self.counter.iter_mut().for_each(|counting| counting.counter.correct(period));
    }

    /// Folds a sample into the open buckets, and reports what else it changes.
    pub fn add(&mut self, sample: SeriesSample, rules: &FoldRules, mut effect: impl FnMut(Effect)) {
        let starts = Tier::starts(sample.at, &rules.zone);
        let midnight = starts[Tier::DAY.0];
        self.follow_scale(sample.scale);
        let is_back_from_later_day =
            self.open[Tier::DAY.0].is_some_and(|day| day.start > sample.at);
        if rules.is_daily && is_back_from_later_day {
            // Today's total is then counted as after a night's pause.
            self.at = midnight - 1;
        }
        let Some(Counted { since, mut usages }) = self.count(&sample, rules, midnight) else {
            return;
        };
        // A bucket stops at zero, so what is taken back must come after what is added.
        usages.sort_by_key(|usage| usage.amount < 0.0);
        let SeriesSample { at, value, .. } = sample;
        let is_new_second = self.lacks(&sample);
        if self.at == 0 || self.began_at > Some(at) {
            self.began_at = Some(at);
        } else if at - self.at > SHORT_PAUSE_MS {
            self.pauses.begin(self.at, at);
        }
        if self.resumable.has_day(midnight) {
            // No other day has come between, whatever the clock said.
            usages.iter_mut().for_each(|usage| usage.since = usage.since.max(midnight));
        }
        for (tier, start) in Tier::all().zip(starts) {
            if let Some(closed) = self.leave(tier, start, at, rules) {
                effect(Effect::Closed(tier, closed));
            }
            let bucket = self.open[tier.0].get_or_insert(Bucket::opened(start, value));
            bucket.min = bucket.min.min(value);
            bucket.max = bucket.max.max(value);
            if is_new_second {
                bucket.seconds += 1;
                bucket.sum += value;
            }
            if since >= bucket.start || at - since <= SHORT_PAUSE_MS {
                bucket.counted += (at / 1000 - since.max(bucket.start) / 1000).max(0) as u32;
            }
        }
        for usage in usages {
            if !rules.is_daily {
                self.resumable.add(usage.amount);
            }
            let starts = if usage.at == at { starts } else { Tier::starts(usage.at, &rules.zone) };
            self.add_usage(usage, starts, sample.is_signed, &rules.zone, &mut effect);
        }
        self.at = at;
    }

    /// Leaves a tier's open bucket, unless `at` lies in it. Returns it if it is to be stored.
    fn leave(&mut self, tier: Tier, start: i64, at: i64, rules: &FoldRules) -> Option<Bucket> {
        let left = self.open[tier.0].take_if(|open| open.start < start || open.start > at)?;
        if let Some(mut resumed) = self.resumable.resume(tier, start) {
            // A daily value brings today's total with it.
            if rules.is_daily && tier == Tier::DAY {
                resumed.increase = 0.0;
            }
            self.open[tier.0] = Some(resumed);
            return None;
        }
        let is_jump = left.start > at || is_clock_jump(self.at, at);
        self.resumable.keep(tier, left, is_jump);
        Some(left)
    }

    /// Restates the present hour and day, once `scale` allows for a meter's new unit.
    fn follow_scale(&mut self, scale: Option<f64>) {
        let Some(counting) = &mut self.counter else { return };
        let factor = counting.counter.follow_scale(scale);
        self.open
            .iter_mut()
            .flatten()
            .for_each(|open| open.increase = times(open.increase, factor));
    }

    /// Gives a sample to the counter. `None` for a daily value that is still yesterday's.
    fn count(
        &mut self,
        sample: &SeriesSample,
        rules: &FoldRules,
        midnight: i64,
    ) -> Option<Counted> {
        let SeriesSample { at, value, .. } = *sample;
        if !rules.is_daily {
            let since = if self.counter.is_some() { self.at } else { at };
            let counting =
                self.counter.get_or_insert_with(|| Counting::starting(sample, rules.counter));
            return Some(Counted {
                since,
                usages: counting.read(sample, rules.counter, since, midnight),
            });
        }
        if self.at < midnight {
            let is_yesterdays = |counting: &Counting| {
                let level = counting.counter.level();
                (value >= level && value > 0.0) || (value <= level && value < 0.0)
            };
            if at - midnight < MIDNIGHT_GRACE_MS && self.counter.as_ref().is_some_and(is_yesterdays)
            {
                return None;
            }
            self.counter = None;
        }
        let counting = self.counter.get_or_insert_default();
        let usages = counting.follow_total(sample, self.at, midnight);
        Some(Counted { since: self.at.max(midnight), usages })
    }

    /// Puts use in the buckets of its time, which begin at `starts`.
    fn add_usage(
        &mut self,
        usage: Usage,
        starts: Starts,
        is_signed: bool,
        zone: &TimeZone,
        effect: &mut impl FnMut(Effect),
    ) {
        let mut midnight = starts[Tier::DAY.0];
        let mut added = usage.after(midnight);
        if usage.unread_ms > SHORT_PAUSE_MS {
            let is_in_hour = usage.at - usage.unread_ms >= starts[Tier::HOUR.0];
            self.pauses.add(usage.at, usage.amount, is_in_hour);
        }
        for (tier, open) in Tier::all().zip(&mut self.open) {
            let start = starts[tier.0];
            let is_known_to_be_in =
                usage.unread_ms <= SHORT_PAUSE_MS || usage.at - usage.unread_ms >= start;
            let Some(open) = open.as_mut().filter(|_| is_known_to_be_in || tier == Tier::DAY)
            else {
                continue;
            };
            let amendment = Amendment { tier, start, amount: added, is_signed };
            match tier {
                Tier::HOUR | Tier::DAY if start == open.start => amendment.apply(open),
                Tier::HOUR | Tier::DAY => effect(Effect::Amended(amendment)),
                // A value that is no counter has outliers all the time. Amending the short steps
                // for each would cost every save a read.
                _ => open.increase += added,
            }
        }
        for _ in 0..MOST_DAYS_SHARING {
            if added == usage.amount {
                break;
            }
            midnight = Tier::DAY.start(midnight - 1, zone);
            let amount = usage.after(midnight) - added;
            added = usage.after(midnight);
            effect(Effect::Amended(Amendment {
                tier: Tier::DAY,
                start: midnight,
                amount,
                is_signed,
            }));
        }
    }

    /// Moves a head back that a wrong clock has put far in the future, where it would stop all
    /// recording. Returns whether it did.
    pub fn rewind(&mut self, now: i64) -> bool {
        let is_ahead = self.at > now + MOST_LEAD_MS;
        if is_ahead {
            self.at = now - MOST_LEAD_MS;
        }
        is_ahead
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;
    use crate::history::local::append;

    /// Of samples such as `23:59:58=7`, in which hour 24 is the next day's first.
    fn buckets(samples: &str, is_daily: bool, tier: Tier) -> Vec<Bucket> {
        let mut head = Head::default();
        let mut all = VecDeque::new();
        let rules = FoldRules { zone: TimeZone::UTC, is_daily, counter: None };
        for (time, value) in samples.split(' ').filter_map(|sample| sample.split_once('=')) {
            let seconds = time.split(':').fold(0, |all, n| all * 60 + n.parse::<i64>().unwrap());
            let sample = SeriesSample {
                at: seconds * 1000,
                value: value.parse().unwrap(),
                ..SeriesSample::default()
            };
            head.rewind(sample.at);
            head.add(sample, &rules, |effect| match effect {
                Effect::Closed(of, bucket) if of == tier => append(&mut all, bucket),
                Effect::Closed(..) => {}
                Effect::Amended(amendment) if amendment.tier == tier => {
                    all.iter_mut().for_each(|bucket| amendment.apply(bucket));
                }
                Effect::Amended(_) => {}
            });
            // As after a restart.
            head = serde_json::from_str(&serde_json::to_string(&head).unwrap()).unwrap();
        }
        append(&mut all, head.open[tier.0].unwrap());
        all.into_iter().filter(|bucket| bucket.start <= head.at).collect()
    }

    #[test]
    fn use_goes_to_the_hour_and_the_day_that_it_is_known_to_be_in() {
        for (case, is_daily, samples, hours, days) in [
            ("baseline", false, "9:00:00=500 9:00:01=502", "2", "2"),
            ("short pause", false, "9:58:00=500 10:01:00=503", "0 3", "3"),
            ("pause within an hour", false, "9:05:00=500 9:55:00=530", "30", "30"),
            ("pause within a day", false, "9:05:00=500 15:00:00=590 15:00:01=591", "0 1", "91"),
            (
                "pause over midnight",
                false,
                "22:00:00=500 26:00:00=590 26:00:01=591",
                "0 1",
                "45 46",
            ),
            (
                "a spike at an hour's end",
                false,
                "9:59:58=7 9:59:59=4294967295 10:00:00=9",
                "0 2",
                "2",
            ),
            ("a false start", false, "23:59:58=0 23:59:59=731 24:00:00=732", "0 1", "0 1"),
            (
                "a leap is borne out after midnight",
                false,
                "23:59:57=1 23:59:58=2 23:59:59=502 24:00:00=1002",
                "501 500",
                "501 500",
            ),
            (
                "a dip across midnight",
                false,
                "23:59:40=500 23:59:41=502 23:59:42=504 23:59:43=506 23:59:44=508 23:59:45=510 \
                 23:59:52=0 23:59:53=5 23:59:54=10 24:00:01=523",
                "20 3",
                "20 3",
            ),
            (
                "midnight",
                true,
                "23:59:58=4 23:59:59=5 24:00:00=5 24:00:01=0 24:00:02=7",
                "1 7",
                "5 7",
            ),
            ("read late", true, "23:59:59=500 24:00:00=501 24:00:01=2", "0 2", "500 2"),
            ("never seen at 0", true, "23:59:59=5 24:00:05=7 24:00:15=7", "0 7", "5 7"),
            ("today after a pause", true, "22:00:00=500 26:00:00=40 26:00:01=41", "0 1", "500 41"),
            (
                "a glitch is taken back",
                true,
                "9:00:00=1 9:00:01=3500 9:00:02=3 9:00:03=4",
                "3",
                "4",
            ),
            ("a device is deleted", true, "9:00:00=100 9:00:01=60 9:00:02=61", "1", "61"),
        ] {
            let used = [Tier::HOUR, Tier::DAY].map(|tier| {
                let buckets = buckets(samples, is_daily, tier);
                Vec::from_iter(buckets.iter().map(|bucket| bucket.increase.to_string())).join(" ")
            });
            assert_eq!(used, [hours, days], "{case}");
        }
    }

    #[test]
    fn each_days_total_survives_a_wrong_clock() {
        let meter = "10:00:00=0 10:00:01=1 10:00:02=2 23:59:59=2 24:00:00=2 26:00:00=3 26:00:01=4";
        let today = "10:00:00=0 10:00:02=2 24:00:20=0 26:00:00=1 26:00:01=2";
        for (case, is_daily, before, samples, days) in [
            ("a year ahead", false, meter, "8786:00:00=5 8786:00:01=6 26:10:00=7", "2 5"),
            (
                "a day ahead, twice",
                false,
                meter,
                "50:00:00=5 26:10:00=6 51:00:00=7 28:00:00=8",
                "2 6",
            ),
            ("ahead through its midnight", false, meter, "47:59:59=5 48:00:00=6 26:10:00=7", "2 5"),
            ("far ahead, and through one", false, meter, "95:59:59=5 96:00:00=6 26:10:00=7", "2 5"),
            ("ahead within the day", false, meter, "34:00:00=5 26:10:00=6", "2 4"),
            ("days behind", false, meter, "-200:00:00=5 -200:00:01=6 26:10:00=7", "2 5"),
            ("today's total, ahead", true, today, "8786:00:00=0 8786:00:01=1 26:10:00=4", "2 4"),
        ] {
            let buckets = buckets(&format!("{before} {samples}"), is_daily, Tier::DAY);
            let used = Vec::from_iter(buckets.iter().map(|bucket| bucket.increase.to_string()));
            assert_eq!(used.join(" "), days, "{case}");
        }
    }

    #[test]
    fn the_mean_weighs_each_second_once_and_the_extremes_miss_nothing() {
        let hour = buckets("9:00:00=2 9:00:00=90 9:00:00=-1 9:00:01=4", false, Tier::HOUR)[0];
        assert_eq!((hour.first, hour.min, hour.max, hour.mean()), (2.0, -1.0, 90.0, 3.0));
    }
}
