//! What a counter gives: use with its time, and what it left out.

use prost::{Enumeration, Message};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A reading from longer before midnight does not stand for the value at midnight.
const NEAR_MIDNIGHT_MS: i64 = 3_600_000;

/// A smaller whole amount may be a meter's, and rounding its share would be too coarse.
const LEAST_WHOLE_SHARE: f64 = 100.0;

/// Use that a reading has shown. A negative amount may take back an earlier one with the same times.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub amount: f64,
    /// It was used between `since` and `at`, in epoch ms.
    pub since: i64,
    pub at: i64,
    /// For how long before `at` there was no reading at all.
    pub unread_ms: i64,
}

/// Why a change of the reading was not counted. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Enumeration, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SkipReason {
    /// It leapt, as when a meter is replaced by a higher one.
    Jump = 0,
    /// It fell, and not to a new start.
    Fall = 1,
    /// It left its count, and came back.
    Glitch = 2,
    /// Its unit changed.
    Unit = 3,
    /// A row joined the sum.
    Joined = 4,
    /// An amount is older than those that are remembered, so it may have been added before.
    Late = 5,
}

/// A change of the reading that was not counted.
#[derive(Clone, Copy, PartialEq, Message, Serialize, Deserialize)]
#[serde(default)]
pub struct Skip {
    #[prost(enumeration = "SkipReason", tag = "1")]
    reason: i32,
    #[prost(int64, tag = "2")]
    pub at: i64,
    #[prost(double, tag = "3")]
    pub from: f64,
    #[prost(double, tag = "4")]
    pub to: f64,
}

/// The sum of what was added today to the use of earlier times. A chart of a device's total needs
/// it to put a change in the right hour.
#[derive(Clone, Copy, PartialEq, Message, Serialize, Deserialize)]
#[serde(default)]
pub struct Revisions {
    /// To earlier hours of today. It is part of today's total.
    #[prost(double, tag = "1")]
    pub today: f64,
    /// To yesterday, or to the day before for an amount that came late.
    #[prost(double, tag = "2")]
    pub yesterday: f64,
    /// The time that the last one is about. `None` for the day as a whole.
    #[prost(int64, optional, tag = "3")]
    pub about: Option<i64>,
    /// When the last one was made.
    #[prost(int64, tag = "4")]
    pub made_at: i64,
}

impl Revisions {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn add(&mut self, today: f64, yesterday: f64, about: Option<i64>, made_at: i64) {
        self.today += today;
        self.yesterday += yesterday;
        if made_at >= self.made_at {
            self.about = about;
            self.made_at = made_at;
        }
    }

    /// Adds another's, times `factor`.
    pub fn join(&mut self, other: &Self, factor: f64) {
        self.add(other.today * factor, other.yesterday * factor, other.about, other.made_at);
    }
}

impl Skip {
    pub fn new(reason: SkipReason, at: i64, from: f64, to: f64) -> Self {
        Self { reason: reason.into(), at, from, to }
    }
}

impl Usage {
    pub fn instant(amount: f64, at: i64) -> Self {
        Self { amount, since: at, at, unread_ms: 0 }
    }

    pub(super) fn at_its_end(self) -> Self {
        Self::instant(self.amount, self.at)
    }

    /// The part of it that came after this midnight. A long gap is shared between its days by time.
    pub fn after(&self, midnight: i64) -> f64 {
        if self.at < midnight {
            return 0.0;
        }
        if midnight.saturating_sub(self.since) <= NEAR_MIDNIGHT_MS {
            return self.amount;
        }
        let share = (self.at - midnight) as f64 / (self.at - self.since) as f64;
        // A count of things stays whole.
        let steps = if self.amount.fract() == 0.0 && self.amount.abs() >= LEAST_WHOLE_SHARE {
            1.0
        } else {
            1000.0
        };
        (self.amount * share * steps).round() / steps
    }
}

/// The product, without binary noise.
pub fn times(number: f64, factor: f64) -> f64 {
    if factor == 1.0 { number } else { to_digits_of(number * factor, 0.0) }
}

/// 100000.3 − 100000.1 is 0.2 only to the digits that a reading has.
pub fn to_digits_of(amount: f64, reading: f64) -> f64 {
    if amount.fract() == 0.0 {
        return amount + 0.0;
    }
    let decimals = 12.0 - reading.abs().max(amount.abs()).log10().floor();
    let unit = 10_f64.powi(decimals.clamp(0.0, 22.0) as i32);
    (amount * unit).round() / unit + 0.0
}
