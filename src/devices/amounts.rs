//! Tells an amount that is new from one that has been added before. Devices send readings again,
//! several instances hear one message, and a save whose answer was lost is made twice.

use prost::Message;

use super::sample::DeviceSample;
use crate::base::digest;

/// A device's usual resend is shorter than this.
const REMEMBERED: usize = 64;
/// Two instances hear the same message from a broker within this time.
const SAME_MESSAGE_MS: i64 = 2000;

/// The latest amounts that were added to a metric's use. The tags are the stored format.
#[derive(Clone, PartialEq, Message)]
pub struct AddedAmounts {
    /// Their own times or else their arrivals, the oldest first.
    #[prost(int64, repeated, tag = "1")]
    stamps: Vec<i64>,
    /// What tells each from the others of its time.
    #[prost(fixed32, repeated, tag = "2")]
    digests: Vec<u32>,
    /// The newest time that is no longer remembered.
    #[prost(int64, tag = "3")]
    forgotten_until: i64,
    /// The MQTT session that brought the last one with no time, and when.
    #[prost(fixed32, tag = "4")]
    session: u32,
    #[prost(int64, tag = "5")]
    arrival: i64,
}

/// Whether an amount has been added before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Novelty {
    New,
    Copy,
    /// It is older than any that is remembered.
    Unknown,
}

impl AddedAmounts {
    /// How many of the first samples this very instance has saved before.
    pub fn saved_before(&self, samples: &[&DeviceSample]) -> usize {
        let is_saved = |sample: &&DeviceSample| !sample.is_timed && self.has(sample);
        samples.iter().rposition(is_saved).map_or(0, |last| last + 1)
    }

    /// Remembers it if it is new. With `is_shared`, each message goes to only one instance.
    pub fn admit(&mut self, sample: &DeviceSample, is_shared: bool) -> Novelty {
        if self.has(sample) {
            return Novelty::Copy;
        }
        if sample.is_timed && sample.stamp <= self.forgotten_until {
            return Novelty::Unknown;
        }
        if !sample.is_timed && sample.session != 0 {
            // Equal amounts cannot be told apart, so only one instance's count while it receives them.
            let is_anothers = ![0, sample.session].contains(&self.session);
            if is_anothers && !is_shared && sample.stamp - self.arrival < SAME_MESSAGE_MS {
                return Novelty::Copy;
            }
            self.session = sample.session;
            self.arrival = sample.stamp;
        }
        let place = self.stamps.partition_point(|stamp| *stamp <= sample.stamp);
        self.stamps.insert(place, sample.stamp);
        self.digests.insert(place.min(self.digests.len()), digest_of(sample));
        if self.stamps.len() > REMEMBERED {
            self.forgotten_until = self.stamps.remove(0);
            self.digests.remove(0);
        }
        Novelty::New
    }

    fn has(&self, sample: &DeviceSample) -> bool {
        let mut known = self.stamps.iter().zip(&self.digests);
        known.any(|(stamp, digest)| *stamp == sample.stamp && *digest == digest_of(sample))
    }
}

fn digest_of(sample: &DeviceSample) -> u32 {
    match sample.is_timed {
        true => digest(sample.value.as_f64().map(f64::to_bits)) as u32,
        false => digest((sample.arrival_us, sample.session)) as u32,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_with_a_time_is_known_by_its_time_and_its_number() {
        let mut added = AddedAmounts::default();
        let mut admit = |value, stamp| {
            added.admit(
                &DeviceSample { stamp, is_timed: true, ..DeviceSample::of(value, 900_000) },
                false,
            )
        };
        let first = [(5.0, 10), (7.0, 10), (5.0, 10), (5.0, 8), (7.0, 10)];
        let expected = [Novelty::New, Novelty::New, Novelty::Copy, Novelty::New, Novelty::Copy];
        assert_eq!(first.map(|(value, stamp)| admit(value, stamp)), expected);
        (100..200).for_each(|stamp| assert_eq!(admit(1.0, stamp), Novelty::New));
        assert_eq!([admit(1.0, 190), admit(1.0, 100)], [Novelty::Copy, Novelty::Unknown]);
    }

    #[test]
    fn one_that_two_instances_hear_is_new_once_unless_they_share_the_messages() {
        for (is_shared, expected) in [(false, 3), (true, 6)] {
            let mut added = AddedAmounts::default();
            let heard = [(0, 1), (500, 1), (3, 2), (504, 2), (60_000, 2), (60_002, 1)];
            let samples =
                heard.map(|(at, session)| DeviceSample { session, ..DeviceSample::of(2.0, at) });
            let new = samples.iter().filter(|one| added.admit(one, is_shared) == Novelty::New);
            assert_eq!(new.count(), expected);
        }
    }
}
