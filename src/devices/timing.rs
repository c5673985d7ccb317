//! Tells whether a device's readings come from one running clock.

use prost::Message;

use super::sample::DeviceSample;

/// A running clock's readings take the same time to arrive, give or take this.
const JITTER_MS: u64 = 2000;
/// Readings that are sent again come faster than they were taken, which shows within this time.
const PACE_SHOWS_AFTER_MS: i64 = 1000;

/// When a reading arrived, and what its device's clock said. The tags are the stored format.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Timing {
    #[prost(int64, tag = "1")]
    pub arrival: i64,
    #[prost(int64, tag = "2")]
    pub stamp: i64,
}

impl Timing {
    pub fn of(sample: &DeviceSample) -> Self {
        Self { arrival: sample.arrival(), stamp: sample.stamp }
    }

    /// Whether both could have come straight from one running clock.
    pub fn keeps_pace_with(self, other: Self) -> bool {
        let lag = |timing: Self| timing.arrival.saturating_sub(timing.stamp);
        lag(self).abs_diff(lag(other)) <= JITTER_MS
    }

    /// Whether the device's clock has run on from `earlier` as keywall's has.
    pub fn runs_on_from(self, earlier: Self) -> bool {
        self.keeps_pace_with(earlier)
            && self.stamp > earlier.stamp
            && self.arrival - earlier.arrival >= PACE_SHOWS_AFTER_MS
    }
}
