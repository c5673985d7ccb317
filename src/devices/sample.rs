//! One reading of one metric, on its way to the stored record.

use crate::base::Value;

/// A reading without its device and metric, and with how it arrived.
#[derive(Clone)]
pub struct DeviceSample {
    pub value: Value,
    /// Its own time, or else its arrival.
    pub stamp: i64,
    /// Whether it has a time of its own.
    pub is_timed: bool,
    /// No two of an instance's are the same, so a write that is tried again counts nothing twice.
    pub arrival_us: i64,
    /// It waited somewhere, so its arrival says nothing of its age.
    pub late: bool,
    /// The MQTT session that it came by, or 0.
    pub session: u32,
    /// For a late one with no time of its own: when its session was last up to date, or 0 if that
    /// was before the start.
    pub sent_after: Option<i64>,
    /// How many samples just before it were dropped to save memory, and the sum of their numbers.
    pub dropped: u32,
    pub dropped_sum: f64,
}

/// When and how a reading reached keywall.
#[derive(Clone, Copy)]
pub struct Arrival {
    /// Epoch ms.
    pub at: i64,
    /// The MQTT session that brought it, or 0.
    pub session: u32,
}

impl DeviceSample {
    /// Its arrival in epoch ms.
    pub fn arrival(&self) -> i64 {
        self.arrival_us / 1000
    }

    /// Sorts by time, and then by arrival.
    pub fn order(&self) -> (i64, i64) {
        (self.stamp, self.arrival_us)
    }

    /// A number that has just arrived over HTTP, with no time.
    #[cfg(test)]
    pub fn of(number: f64, arrival: i64) -> Self {
        Self {
            value: Value::sum(number, 0.0).unwrap(),
            stamp: arrival,
            is_timed: false,
            arrival_us: arrival * 1000,
            late: false,
            session: 0,
            sent_after: None,
            dropped: 0,
            dropped_sum: 0.0,
        }
    }
}
