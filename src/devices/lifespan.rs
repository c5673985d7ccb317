//! Tells established devices, whose silence matters, from short-lived ids that came and went.

use super::mirror::{OFFLINE_MARK, StoredMetric};
use crate::rows::Profile;

/// An id whose reports span this long is a device, and no test, typo or per-connection id.
pub const ESTABLISHED_AFTER_MS: i64 = 600_000;

/// Whether the settings name it, or it has reported for long enough.
pub fn is_established(entries: &[StoredMetric], profile: &Profile) -> bool {
    let records =
        || entries.iter().filter(|entry| entry.metric != OFFLINE_MARK).map(|entry| &entry.record);
    let first = records().map(|record| record.first_arrival()).min();
    let last = records().map(|record| record.arrival()).max();
    let span = last.zip(first).map_or(0, |(last, first)| last - first);
    profile.is_named() || span >= ESTABLISHED_AFTER_MS
}

/// Whether forgetting it would end an alarm that silence does not end.
pub fn has_lasting_alarm(entries: &[StoredMetric], profile: &Profile) -> bool {
    entries.iter().any(|StoredMetric { metric, record, .. }| {
        profile.limits(metric).is_some_and(|limits| record.state_under(&limits).outlasts_silence())
    })
}
