//! What becomes of a stored value once it turns out to have been misread.

use std::collections::HashMap;

use super::mirror::{Change, StoredMetric};
use super::record::Record;

/// Another instance may have heard the same message this much later.
const ARRIVAL_SLACK_MS: i64 = 1000;

/// The corrections to make, by device and then by metric.
pub type Corrections = HashMap<String, HashMap<String, Correction>>;

/// What to do with one metric of one device.
pub struct Correction {
    /// Of the misread message. A value that came later is not its doing.
    pub arrival: i64,
    pub remedy: Remedy,
}

/// How to correct a value. A wrong number has spoilt its sparkline and its use today, so it is
/// removed. A wrong unit has not.
#[derive(PartialEq)]
pub enum Remedy {
    Remove,
    SetUnit(Option<String>),
}

/// How a removed value had arrived, so that its replacement can arrive in the same way.
#[derive(Clone, Copy)]
pub struct Provenance {
    pub by_mqtt: bool,
    pub late: bool,
}

/// The change that the corrections make to one stored metric, if any.
pub(super) fn change_for(
    corrections: &Corrections,
    device: &str,
    entry: &StoredMetric,
) -> Option<Change> {
    let Correction { arrival, remedy } = corrections.get(device)?.get(&entry.metric)?;
    if entry.record.arrival() > arrival + ARRIVAL_SLACK_MS {
        return None;
    }
    let record = match remedy {
        Remedy::Remove => None,
        Remedy::SetUnit(unit) => {
            Some(Record { unit: unit.clone().unwrap_or_default(), ..entry.record.clone() })
        }
    };
    Some(Change::of(device, &entry.metric, record))
}
