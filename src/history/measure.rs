//! A value that a panel charts, and the series that it belongs to.

use super::head::Sample;
use super::{Parts, tidy};

/// Sums of larger numbers could overflow.
const LARGEST: f64 = 1e100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SeriesId(pub(super) u64);

#[derive(Clone)]
pub struct Measure {
    pub id: SeriesId,
    pub label: String,
    /// After `scale`, which the series is kept without.
    pub value: Option<f64>,
    pub scale: f64,
    pub parts: Parts,
    /// It starts from 0 at each midnight.
    pub is_daily: bool,
    /// The list in which earlier releases kept its samples.
    pub former_list: Option<String>,
}

impl SeriesId {
    /// FNV-1a, since it names keys for years, and the standard library's hash may change.
    pub fn of(origin: &serde_json::Value) -> Self {
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Self(origin.to_string().bytes().fold(0xcbf2_9ce4_8422_2325, mix))
    }
}

impl Measure {
    pub fn plain(id: SeriesId, label: String, value: Option<f64>) -> Self {
        let parts = Parts::default();
        Self { id, label, value, scale: 1.0, parts, is_daily: false, former_list: None }
    }

    pub(super) fn sample(&self, at: i64, scaled: f64) -> Option<Sample> {
        let value = tidy(scaled / self.scale, 15);
        (value.abs() < LARGEST).then_some(Sample { at, value, parts: self.parts })
    }
}
