//! Failed reads that wait to be saved. Each ends the value that came before it.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::base::MetricId;
use crate::devices::Fleet;
use crate::store::Result;

/// Every `null` and every text that is left out counts as a failed read, so a device may have many.
const MAX_WAITING_BYTES: usize = 16 << 20;
/// What an entry costs beside its names.
const ENTRY_BYTES: usize = 48;

/// The arrival in microseconds of the latest failed read, by device and metric.
type Times = HashMap<String, HashMap<String, i64>>;

/// The failed reads that Redis does not know of yet.
#[derive(Default)]
pub struct Failures(Mutex<Unsaved>);

/// The failed reads, and about how much memory they take.
#[derive(Default)]
struct Unsaved {
    times: Times,
    bytes: usize,
}

impl Failures {
    /// Returns whether there was room.
    pub fn add(&self, MetricId { device, metric }: MetricId, arrival_us: i64) -> bool {
        let mut unsaved = self.0.lock();
        if unsaved.bytes >= MAX_WAITING_BYTES {
            return false;
        }
        let bytes = weight(&device, &metric);
        let earlier = unsaved.times.entry(device).or_default().insert(metric, arrival_us);
        if earlier.is_none() {
            unsaved.bytes += bytes;
        }
        true
    }

    /// A copy of what waits. Take it before the buffered values, and save it after them.
    pub fn waiting(&self) -> Times {
        self.0.lock().times.clone()
    }

    pub async fn save(&self, taken: Times, fleet: &Fleet) -> Result<()> {
        if taken.is_empty() {
            return Ok(());
        }
        fleet.mark_failed(&taken).await?;
        let mut unsaved = self.0.lock();
        unsaved.times.retain(|device, metrics| taken.get(device) != Some(metrics));
        let weights = unsaved
            .times
            .iter()
            .flat_map(|(device, metrics)| metrics.keys().map(move |metric| weight(device, metric)));
        unsaved.bytes = weights.sum();
        Ok(())
    }
}

fn weight(device: &str, metric: &str) -> usize {
    device.len() + metric.len() + ENTRY_BYTES
}
