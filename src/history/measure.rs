//! A value that a panel charts, and the series that it belongs to.

use std::sync::Arc;

use super::head::SeriesSample;
use super::row_changes::RowNumbers;
use super::{Parts, ReadOrder, tidy};
use crate::rows::counter::{CounterKind, Revisions};

/// Sums of larger numbers could overflow.
const LARGEST: f64 = 1e100;

/// Names a series in Redis: a hash of the settings that its value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SeriesId(pub(super) u64);

/// A value that a panel has drawn, and how to record it.
#[derive(Clone)]
pub struct Measure {
    pub id: SeriesId,
    pub label: String,
    /// After `scale`. The series is stored without that.
    pub value: Option<f64>,
    pub scale: f64,
    pub parts: Parts,
    /// The read of its source that it was drawn from, if it is of one source.
    pub read: Option<ReadOrder>,
    /// When it began from 0, if it is a dated key's.
    pub counts_from: Option<i64>,
    /// The rows of a sum, if they have names.
    pub rows: Option<RowNumbers>,
    /// It starts from 0 at each midnight.
    pub is_daily: bool,
    pub counter: Option<CounterKind>,
    /// Its use may be negative.
    pub is_signed: bool,
    /// The revisions of a daily value, before `scale`.
    pub revisions: Revisions,
    pub meters: Option<Arc<Meters>>,
    /// The series whose hours and days it starts with.
    pub predecessor: Option<SeriesId>,
    /// The list in which 0.1.0 kept its samples.
    pub former_list: Option<String>,
    /// Nothing draws its course, so it needs no step shorter than five minutes.
    pub feeds_only_a_period: bool,
    /// Its source is old, so it is not sampled.
    pub is_stale: bool,
    /// When its period ends, and the value is no longer true though its source is not written.
    pub ends_at: Option<i64>,
    /// One of its devices stopped at this time, and may yet report what it has used since. If the
    /// series has no later sample, it waits for that, so that the use is known to be the pause's.
    pub awaited_since: Option<i64>,
    /// If its series has no past, it has just begun from zero.
    pub is_new_count: bool,
}

/// The devices whose use today a value is made of.
pub struct Meters {
    pub metric: String,
    pub devices: Vec<Meter>,
    /// How much the value rises when one of them uses 1.
    pub weight: f64,
}

/// One of those devices.
pub struct Meter {
    pub device: String,
    /// What 1 in its own unit is in the panel's.
    pub unit_size: f64,
}

impl SeriesId {
    /// FNV-1a, since it names keys for years, and the standard library's hash may change.
    pub fn of(origin: &serde_json::Value) -> Self {
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Self(origin.to_string().bytes().fold(0xcbf2_9ce4_8422_2325, mix))
    }

    /// The same value has another increase under another `counter`.
    pub fn counted_as(self, kind: CounterKind) -> Self {
        self.varied(serde_json::json!(kind))
    }

    /// Names another series of the same source.
    pub fn varied(self, variation: serde_json::Value) -> Self {
        Self::of(&serde_json::json!([self.0, variation]))
    }

    /// Names a series that is made of both.
    pub fn joined(self, other: Self) -> Self {
        self.varied(other.0.into())
    }
}

impl Measure {
    pub fn plain(id: SeriesId, label: String, value: Option<f64>) -> Self {
        Self {
            id,
            label,
            value,
            scale: 1.0,
            parts: Parts::default(),
            read: None,
            counts_from: None,
            rows: None,
            is_daily: false,
            counter: None,
            is_signed: false,
            revisions: Revisions::default(),
            meters: None,
            predecessor: None,
            former_list: None,
            feeds_only_a_period: false,
            is_stale: false,
            ends_at: None,
            awaited_since: None,
            is_new_count: false,
        }
    }

    pub(super) fn sample(&self, at: i64, scaled: f64) -> Option<SeriesSample> {
        let value = tidy(scaled / self.scale, 15);
        let Self { parts, revisions, is_signed, .. } = *self;
        let sample = SeriesSample {
            at,
            value,
            parts,
            revisions,
            is_signed,
            scale: Some(self.scale),
            counts_from: self.counts_from,
            ..SeriesSample::default()
        };
        (value.abs() < LARGEST).then_some(sample)
    }
}
