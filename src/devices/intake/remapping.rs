//! When the mappings change, takes back the values that the old ones misread, and reads their
//! messages again. A value that both read alike is left alone, with its use today. So is one that
//! the new mappings fail to read, since a slip in a mapping must lose nothing.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::{sync::Arc, time::Duration};

use serde::Deserialize;
use tokio::{sync::watch, task::block_in_place, time::sleep};
use tracing::info;

use super::originals::{Original, Originals, Unread};
use super::tracker::DeviceTracker;
use crate::base::{Message, Reading, Value};
use crate::decode::{Decoded, Decoder, Incoming};
use crate::devices::{Correction, Corrections, Remedy};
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

/// What the new mappings make of the kept messages.
#[derive(Default)]
struct Comparison {
    compared: Vec<Compared>,
    corrections: Corrections,
}

/// A message whose mappings have changed.
struct Compared {
    original: Arc<Original>,
    /// The values that stand from it.
    before: Vec<Reading>,
    after: Vec<Reading>,
    /// The devices that are to lose a value.
    corrected: HashSet<String>,
    unread: Option<Unread>,
}

/// What one set of mappings makes of a message.
struct Outcome {
    readings: Vec<Reading>,
    /// The mapped fields that it lacks, and its broken parts.
    failures: BTreeSet<Message>,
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
        let Comparison { compared, corrections } =
            block_in_place(|| compare(self.originals.all(), old, new));
        let mut removed = HashMap::new();
        if !corrections.is_empty() {
            self.devices.flush().await?;
            self.remove_from_list(&corrections).await?;
            removed = self.devices.fleet.correct(&corrections).await?;
            info!("the mappings changed, so values of {} device(s) were taken back", removed.len());
        }
        for Compared { original, before, mut after, corrected, unread } in compared {
            *original.unread.lock() = unread;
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
            self.devices.add_readings(after, original.arrival, came.by_mqtt);
        }
        Ok(())
    }

    /// Another program's list may have had readers already, and is left as it is.
    async fn remove_from_list(&self, corrections: &Corrections) -> Result<()> {
        if !self.list.is_own(self.store.keys()) {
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
fn compare(originals: Vec<Arc<Original>>, old: &Decoder, new: &Decoder) -> Comparison {
    let mut comparison = Comparison::default();
    for original in originals {
        if !old.maps_alike(new, &original.message()) {
            comparison.add(original, old, new);
        }
    }
    comparison.corrections.retain(|_, of_device| !of_device.is_empty());
    comparison
}

impl Comparison {
    fn add(&mut self, original: Arc<Original>, old: &Decoder, new: &Decoder) {
        let Outcome { readings: mut before, failures: mut known_failures } = read(&original, old);
        if let Some(unread) = original.unread.lock().clone() {
            before.extend(unread.readings);
            known_failures = unread.known_failures;
        }
        let Outcome { readings: after, failures } = read(&original, new);
        let has_failed = after.is_empty() || !failures.is_subset(&known_failures);
        let read_anew = by_names(&after);
        let mut corrected = HashSet::new();
        let mut unread = Vec::new();
        for (names, reading) in by_names(&before) {
            let of_device = self.corrections.entry(reading.device.clone()).or_default();
            of_device.remove(&reading.metric);
            let anew = read_anew.get(&names).copied();
            if anew.is_none() && has_failed {
                unread.push(reading.clone());
            } else if let Some(remedy) = remedy_for(reading, anew) {
                if remedy == Remedy::Remove {
                    corrected.insert(reading.device.clone());
                }
                let correction = Correction { arrival: original.arrival, remedy };
                of_device.insert(reading.metric.clone(), correction);
            }
        }
        let unread = (!unread.is_empty()).then_some(Unread { readings: unread, known_failures });
        self.compared.push(Compared { original, before, after, corrected, unread });
    }
}

fn read(original: &Original, decoder: &Decoder) -> Outcome {
    let Decoded { readings, faults, lacked_fields, .. } =
        decoder.decode(Incoming { explains: true, ..original.message() }).unwrap_or_default();
    Outcome { readings, failures: lacked_fields.into_iter().chain(faults).collect() }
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
