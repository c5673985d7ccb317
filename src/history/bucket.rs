//! What is kept of a stretch of time.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The summary of a series over one step of a tier, such as one hour.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredBucket", into = "StoredBucket")]
pub struct Bucket {
    pub start: i64,
    /// How many of its seconds were sampled.
    pub seconds: u32,
    /// How many of its seconds `increase` accounts for, which may include some that were not.
    pub counted: u32,
    pub first: f64,
    pub min: f64,
    pub max: f64,
    /// The sum of one sample for each second.
    pub sum: f64,
    /// The use in it, as the counter gives it.
    pub increase: f64,
}

/// A bucket as Redis holds it: a JSON array of its fields in their order, with the start in
/// seconds.
#[derive(Serialize, Deserialize)]
struct StoredBucket(i64, u32, u32, f64, f64, f64, f64, f64);

impl Bucket {
    /// An empty bucket whose first value is known.
    pub fn opened(start: i64, value: f64) -> Self {
        Self {
            start,
            seconds: 0,
            counted: 0,
            first: value,
            min: value,
            max: value,
            sum: 0.0,
            increase: 0.0,
        }
    }

    pub fn mean(&self) -> f64 {
        if self.min == self.max || self.seconds == 0 {
            return self.first;
        }
        tidy(self.sum / f64::from(self.seconds), 10).max(self.min).min(self.max)
    }

    pub fn scaled(&self, scale: f64) -> Self {
        let times = |number: f64| if scale == 1.0 { number } else { tidy(number * scale, 13) };
        let ends = [self.min, self.max].map(times);
        Self {
            first: times(self.first),
            min: ends[0].min(ends[1]),
            max: ends[0].max(ends[1]),
            sum: self.sum * scale,
            increase: tidy(self.increase * scale, 13),
            ..*self
        }
    }

    fn absorb(&mut self, later: &Self) {
        self.seconds = self.seconds.saturating_add(later.seconds);
        self.counted = self.counted.saturating_add(later.counted);
        self.min = self.min.min(later.min);
        self.max = self.max.max(later.max);
        self.sum += later.sum;
        self.increase = tidy(self.increase + later.increase, 13);
    }
}

/// Moves each bucket to a new start, and joins those that get the same.
pub fn merged_by(buckets: &[Bucket], new_start: impl Fn(i64) -> i64) -> Vec<Bucket> {
    let mut merged = BTreeMap::<_, Bucket>::new();
    for bucket in buckets {
        let start = new_start(bucket.start);
        merged
            .entry(start)
            .and_modify(|all| all.absorb(bucket))
            .or_insert(Bucket { start, ..*bucket });
    }
    merged.into_values().collect()
}

/// To this many significant digits, which rids a sum of its binary noise.
pub fn tidy(number: f64, digits: usize) -> f64 {
    if number.fract() == 0.0 {
        return number + 0.0;
    }
    format!("{number:.*e}", digits - 1).parse().unwrap_or(number)
}

impl From<Bucket> for StoredBucket {
    fn from(bucket: Bucket) -> Self {
        let Bucket { start, seconds, counted, first, min, max, sum, increase } = bucket;
        Self(start / 1000, seconds, counted, first, min, max, tidy(sum, 13), tidy(increase, 13))
    }
}

impl From<StoredBucket> for Bucket {
    fn from(stored: StoredBucket) -> Self {
        let StoredBucket(start, seconds, counted, first, min, max, sum, increase) = stored;
        Self { start: start.saturating_mul(1000), seconds, counted, first, min, max, sum, increase }
    }
}
