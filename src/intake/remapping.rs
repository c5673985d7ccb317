//! When the mappings change, takes back the values that the old ones misread, and reads their
//! messages again. A value that both read alike is left alone, with its use today. So is one that
//! the new mappings fail to read, since a slip in a mapping must lose nothing.

use std::collections::{HashMap, HashSet};
use std::{sync::Arc, time::Duration};

use serde::Deserialize;
use tokio::{sync::watch, task::block_in_place, time::sleep};
use tracing::info;

use super::devices::DeviceTracker;
use super::originals::{Original, Originals};
use crate::decode::{Decoded, Decoder};
use crate::devices::{Correction, Corrections, Remedy};
use crate::model::{Reading, Value};
use crate::rows::Rules;
use crate::store::{ReadingsList, Result, Store};

/// For messages that the old mappings have decoded to reach the writer.
const SETTLE: Duration = Duration::from_millis(300);
const RETRY: Duration = Duration::from_secs(1);

/// What a change of the mappings touches.
pub struct Remapping<'a> {
    pub store: &'a Store,
    pub list: &'a ReadingsList,
    pub devices: &'a DeviceTracker,
    pub originals: &'a Originals,
}

/// A message that the new mappings read differently.
struct Misread {
    original: Arc<Original>,
    before: Vec<Reading>,
    after: Vec<Reading>,
    /// The devices that are to lose a value.
    corrected: HashSet<String>,
}

/// The names in an item of the readings list.
#[derive(Deserialize)]
struct ListedReading {
    device: String,
    metric: String,
}

impl Remapping<'_> {
    pub async fn follow(&self, mut rules: watch::Receiver<Arc<Rules>>) {
        let mut applied = rules.borrow_and_update().clone();
        while rules.changed().await.is_ok() {
            if rules.borrow().decoder.mappings != applied.decoder.mappings {
                sleep(SETTLE).await;
            }
            applied = loop {
                let latest = rules.borrow_and_update().clone();
                match self.correct(&applied.decoder, &latest.decoder).await {
                    Ok(()) => break latest,
                    Err(_) => sleep(RETRY).await,
                }
            };
        }
        std::future::pending().await
    }

    async fn correct(&self, old: &Decoder, new: &Decoder) -> Result<()> {
        if old.mappings == new.mappings {
            return Ok(());
        }
        let (misread, corrections) = block_in_place(|| compare(self.originals.all(), old, new));
        if corrections.is_empty() {
            return Ok(());
        }
        self.devices.flush().await?;
        self.remove_from_list(&corrections).await?;
        let removed = self.devices.fleet.correct(&corrections).await?;
        info!("the mappings changed, so values of {} device(s) were taken back", removed.len());
        for Misread { original, before, mut after, corrected } in misread {
            let Some(came) = corrected.iter().find_map(|device| removed.get(device)) else {
                continue;
            };
            // A device that had been forgotten stays so, also under a new name.
            let none_was_forgotten = corrected.iter().all(|device| removed.contains_key(device));
            let read_before = by_names(&before);
            after.retain(|new| {
                let old = read_before.get(&(&*new.device, &*new.metric));
                (none_was_forgotten || removed.contains_key(&new.device))
                    && old.is_none_or(|old| remedy_for(old, Some(new)) == Some(Remedy::Remove))
            });
            after.iter_mut().for_each(|reading| reading.late = came.late);
            self.devices.hear(after, original.arrival, came.by_mqtt);
        }
        Ok(())
    }

    /// Another program's list may have had readers already, and is left as it is.
    async fn remove_from_list(&self, corrections: &Corrections) -> Result<()> {
        if self.list.key != self.store.keys().readings() {
            return Ok(());
        }
        let is_misread = |item: &Vec<u8>| {
            serde_json::from_slice(item).is_ok_and(|ListedReading { device, metric }| {
                let correction = corrections.get(&device).and_then(|all| all.get(&metric));
                correction.is_some_and(|correction| correction.remedy == Remedy::Remove)
            })
        };
        let mut items = self.store.newest(self.list).await?;
        items.retain(is_misread);
        self.store.remove_items(self.list, &items).await
    }
}

/// `originals` has the oldest first, so that the last message to bring a value decides on it.
fn compare(
    originals: Vec<Arc<Original>>,
    old: &Decoder,
    new: &Decoder,
) -> (Vec<Misread>, Corrections) {
    let mut misread = Vec::new();
    let mut corrections = Corrections::new();
    for original in originals {
        if old.maps_alike(new, &original.topic) {
            continue;
        }
        let read = |decoder: &Decoder| decoder.decode(original.message()).unwrap_or_default();
        let before = read(old).readings;
        let Decoded { readings: after, faults, lacks_mapped_field, .. } = read(new);
        let has_failed = after.is_empty() || !faults.is_empty() || lacks_mapped_field;
        let read_anew = by_names(&after);
        let mut corrected = HashSet::new();
        for (names, reading) in by_names(&before) {
            let of_device = corrections.entry(reading.device.clone()).or_default();
            let anew = read_anew.get(&names).copied();
            match remedy_for(reading, anew).filter(|_| anew.is_some() || !has_failed) {
                Some(remedy) => {
                    if remedy == Remedy::Remove {
                        corrected.insert(reading.device.clone());
                    }
                    let correction = Correction { arrival: original.arrival, remedy };
                    of_device.insert(reading.metric.clone(), correction);
                }
                None => _ = of_device.remove(&reading.metric),
            }
        }
        if !corrected.is_empty() {
            misread.push(Misread { original, before, after, corrected });
        }
    }
    corrections.retain(|_, of_device| !of_device.is_empty());
    (misread, corrections)
}

/// The last reading of each device and metric.
fn by_names(readings: &[Reading]) -> HashMap<(&str, &str), &Reading> {
    readings.iter().map(|reading| ((&*reading.device, &*reading.metric), reading)).collect()
}

/// `new` is what the new mappings give for the same device and metric.
fn remedy_for(old: &Reading, new: Option<&Reading>) -> Option<Remedy> {
    let Some(new) = new else { return Some(Remedy::Remove) };
    let is_same_value = match (&old.value, &new.value) {
        (Value::Number(old), Value::Number(new)) => old.as_f64() == new.as_f64(),
        (old, new) => old == new,
    };
    if !is_same_value {
        return Some(Remedy::Remove);
    }
    (old.unit != new.unit).then(|| Remedy::SetUnit(new.unit.clone()))
}
