//! The admin's correction of a stored hour or day, and what it does to the other tiers. Pure.

use std::ops::Range;

use jiff::tz::TimeZone;

use super::{Bucket, Tier};
use crate::rows::counter::to_digits_of;
use crate::store::history::TIERS;

/// Each tier's buckets. One that is removed leaves its place empty.
pub type Slots = [Vec<Option<Bucket>>; TIERS.len()];

/// What is to become of one hour or day.
#[derive(Clone, Copy)]
pub struct Correction {
    pub tier: Tier,
    pub start: i64,
    /// `None` blanks it.
    pub values: Option<Values>,
}

/// The right values, before `scale`. Those that are not given stay, as far as they can.
#[derive(Clone, Copy, Default)]
pub struct Values {
    pub increase: Option<f64>,
    pub mean: Option<f64>,
    pub min: Option<f64>,
    pub max: Option<f64>,
}

impl Correction {
    /// Returns false, and changes nothing, if that hour or day is not stored.
    pub fn apply(&self, slots: &mut Slots, zone: &TimeZone, now: i64) -> bool {
        let period = self.start..self.tier.end(self.start, zone);
        let Some(slot) = within(&mut slots[self.tier.0], &period).next() else { return false };
        let Some(old) = *slot else { return false };
        let seconds = ((period.end.min(now) - period.start) / 1000).max(0) as u32;
        let new = self.values.map(|values| values.applied_to(old, seconds));
        *slot = new;
        for finer in &mut slots[..self.tier.0] {
            let finer = within(finer, &period);
            match self.values.zip(new) {
                Some((values, new)) => values.pass_down(&new, finer.flatten().collect()),
                None => finer.for_each(|slot| *slot = None),
            }
        }
        if self.tier == Tier::HOUR {
            self.pass_up(&old, new, slots, zone);
        }
        true
    }

    /// Makes the day follow the correction of one of its hours.
    fn pass_up(&self, old: &Bucket, new: Option<Bucket>, slots: &mut Slots, zone: &TimeZone) {
        let period = Tier::DAY.start(self.start, zone)..Tier::DAY.end(self.start, zone);
        let hours = Vec::from_iter(within(&mut slots[Tier::HOUR.0], &period).flatten().map(|b| *b));
        let Some(slot) = within(&mut slots[Tier::DAY.0], &period).next() else { return };
        let Some((day, first_hour)) = slot.as_mut().zip(hours.first()) else {
            *slot = None;
            return;
        };
        // A day also holds use that is in none of its hours, so it takes only the difference.
        let increase = day.increase - old.increase + new.map_or(0.0, |new| new.increase);
        let is_signed = day.increase < 0.0 || hours.iter().any(|hour| hour.increase < 0.0);
        let increase = if is_signed { increase } else { increase.max(0.0) };
        day.increase = to_digits_of(increase, old.increase);
        day.counted = day.counted.saturating_sub(old.counted) + new.map_or(0, |new| new.counted);
        if self.values.is_none_or(|values| values.has_levels()) {
            day.first = first_hour.first;
            day.min = hours.iter().map(|hour| hour.min).fold(f64::INFINITY, f64::min);
            day.max = hours.iter().map(|hour| hour.max).fold(f64::NEG_INFINITY, f64::max);
            day.sum = hours.iter().map(|hour| hour.sum).sum();
            day.seconds = hours.iter().map(|hour| hour.seconds).sum();
        }
    }
}

impl Values {
    pub fn has_levels(&self) -> bool {
        self.mean.or(self.min).or(self.max).is_some()
    }

    /// `seconds` is how much of the bucket's time has passed.
    fn applied_to(&self, mut bucket: Bucket, seconds: u32) -> Bucket {
        if let Some(increase) = self.increase {
            bucket.increase = increase;
            bucket.counted = seconds;
        }
        if !self.has_levels() {
            return bucket;
        }
        // A range that does not hold the right mean was misread as a whole.
        if let Some(mean) = self.mean.filter(|mean| !(bucket.min..=bucket.max).contains(mean)) {
            bucket.min = mean;
            bucket.max = mean;
        }
        let min = self.min.unwrap_or(bucket.min.min(self.max.unwrap_or(f64::INFINITY)));
        let max = self.max.unwrap_or(bucket.max).max(min);
        self.fit(&mut bucket, min, max);
        bucket.min = min;
        bucket.max = max;
        bucket
    }

    /// Brings a bucket within bounds. Under a new mean, its old course is not known to be true.
    fn fit(&self, bucket: &mut Bucket, min: f64, max: f64) {
        let bounded = |value: f64| self.mean.unwrap_or(value).max(min).min(max);
        bucket.sum = bounded(bucket.mean()) * f64::from(bucket.seconds);
        bucket.first = bounded(bucket.first);
        bucket.min = bounded(bucket.min);
        bucket.max = bounded(bucket.max);
    }

    /// Makes the finer buckets within a corrected one agree with it.
    fn pass_down(&self, corrected: &Bucket, mut finer: Vec<&mut Bucket>) {
        if self.has_levels() {
            finer.iter_mut().for_each(|bucket| self.fit(bucket, corrected.min, corrected.max));
        }
        // Use that is too much is taken from the largest steps. Nobody knows when any more was used.
        let Some(mut left) = self.increase.filter(|increase| *increase >= 0.0) else { return };
        finer.sort_by(|a, b| a.increase.total_cmp(&b.increase));
        for bucket in finer {
            bucket.increase = bucket.increase.min(left);
            left = to_digits_of(left - bucket.increase, corrected.increase);
        }
    }
}

fn within<'a>(
    slots: &'a mut [Option<Bucket>],
    period: &'a Range<i64>,
) -> impl Iterator<Item = &'a mut Option<Bucket>> {
    slots.iter_mut().filter(|slot| slot.is_some_and(|bucket| period.contains(&bucket.start)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::merged_by;

    use crate::base::HOUR_MS;

    /// Of two hours at 10 and 20, with use of 1, 900, 2 and 3 in their halves.
    fn corrected(tier: Tier, values: Option<Values>) -> [String; 3] {
        let half = |(nth, (value, increase)): (usize, (f64, f64))| Bucket {
            seconds: 100,
            sum: value * 100.0,
            increase,
            ..Bucket::opened(nth as i64 * HOUR_MS / 2, value)
        };
        let halves = [(10.0, 1.0), (10.0, 900.0), (20.0, 2.0), (20.0, 3.0)];
        let halves = Vec::from_iter(halves.into_iter().enumerate().map(half));
        let mut slots: Slots = std::array::from_fn(|tier| {
            let buckets = merged_by(&halves, |at| Tier(tier).start(at, &TimeZone::UTC));
            buckets.into_iter().map(Some).collect()
        });
        let missing = Correction { tier: Tier::HOUR, start: 5 * HOUR_MS, values };
        assert!(!missing.apply(&mut slots, &TimeZone::UTC, 9 * HOUR_MS));
        assert!(Correction { tier, start: 0, values }.apply(
            &mut slots,
            &TimeZone::UTC,
            9 * HOUR_MS
        ));
        let text = |bucket: &Bucket| format!("{}+{}", bucket.mean(), bucket.increase);
        [3, 4, 5].map(|tier| Vec::from_iter(slots[tier].iter().flatten().map(text)).join(" "))
    }

    #[test]
    fn the_other_tiers_follow() {
        let increase = |increase| Some(Values { increase: Some(increase), ..Values::default() });
        let mean = Some(Values { mean: Some(2.0), ..Values::default() });
        let max = Some(Values { max: Some(12.0), ..Values::default() });
        for (tier, values, expected) in [
            (Tier::HOUR, increase(5.0), ["10+1 10+4 20+2 20+3", "10+5 20+5", "15+10"]),
            (Tier::DAY, increase(10.0), ["10+1 10+4 20+2 20+3", "10+5 20+5", "15+10"]),
            (Tier::DAY, increase(1000.0), ["10+1 10+900 20+2 20+3", "10+901 20+5", "15+1000"]),
            (Tier::HOUR, mean, ["2+1 2+900 20+2 20+3", "2+901 20+5", "11+906"]),
            (Tier::DAY, max, ["10+1 10+900 12+2 12+3", "10+901 12+5", "12+906"]),
            (Tier::HOUR, None, ["20+2 20+3", "20+5", "20+5"]),
            (Tier::DAY, None, ["", "", ""]),
        ] {
            assert_eq!(corrected(tier, values), expected);
        }
    }
}
