//! The buckets that a series has just left. If the clock was wrong and comes back to one, that goes
//! on, with all use since. Pure.

use serde::{Deserialize, Serialize};

use super::{Bucket, Tier};
use crate::rows::counter::to_digits_of;

/// The names are the stored format.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Resumable {
    /// The last one that the time jumped out of, until the next ends in its time.
    #[serde(skip_serializing_if = "Option::is_none")]
    hour: Option<Bucket>,
    /// The last one that the time jumped out of, until two more have ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    day: Option<Bucket>,
    /// The last day, if it ended in its time. A clock that is ahead passes its own midnight too.
    #[serde(skip_serializing_if = "Option::is_none")]
    yesterday: Option<Bucket>,
}

impl Resumable {
    pub fn is_empty(&self) -> bool {
        self.hour.is_none() && self.day.is_none() && self.yesterday.is_none()
    }

    pub fn has_day(&self, start: i64) -> bool {
        self.day.iter().chain(&self.yesterday).any(|day| day.start == start)
    }

    pub fn keep(&mut self, tier: Tier, left: Bucket, is_jump: bool) {
        match tier {
            Tier::HOUR => self.hour = is_jump.then_some(left),
            Tier::DAY if is_jump => (self.day, self.yesterday) = (Some(left), None),
            Tier::DAY if self.yesterday.replace(left).is_some() => self.day = None,
            _ => {}
        }
    }

    /// The bucket that begins at `start`, if it is here.
    pub fn resume(&mut self, tier: Tier, start: i64) -> Option<Bucket> {
        match tier {
            Tier::HOUR => self.hour.take_if(|hour| hour.start == start),
            Tier::DAY if self.has_day(start) => self
                .day
                .take()
                .into_iter()
                .chain(self.yesterday.take())
                .find(|day| day.start == start),
            _ => None,
        }
    }

    pub fn add(&mut self, amount: f64) {
        for bucket in [&mut self.hour, &mut self.day, &mut self.yesterday].into_iter().flatten() {
            bucket.increase = to_digits_of(bucket.increase + amount, amount);
        }
    }
}
