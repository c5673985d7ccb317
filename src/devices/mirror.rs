//! A copy in memory of the devices' values in Redis, which reads only what has changed.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use indexmap::IndexMap;
use prost::Message;

use super::{levels::LevelChanges, record::Record};
use crate::rows::Catalog;
use crate::store::devices::{Version, Write};
use crate::store::{Result, Session, Store};

/// Small enough that one command holds Redis for a millisecond or two.
const READ_STEP: usize = 500;
/// Between the device and the metric in a field. No UTF-8 text has it.
const SEPARATOR: u8 = 0xFF;
/// The name of a pseudo-metric, whose arrival is the time at which its device was last declared
/// offline.
pub const OFFLINE_MARK: &str = "";

/// One metric of a device, as the mirror holds it.
pub struct StoredMetric {
    pub metric: String,
    /// 0 for one that only format 1 holds.
    pub version: Version,
    pub record: Record,
    /// The edition of a catalog whose limits are known to give it no level.
    pub normal_under: AtomicU64,
}

/// A value to write or, with no record, to remove.
pub struct Change {
    pub device: String,
    pub metric: String,
    pub record: Option<Record>,
    pub level_changes: Option<LevelChanges>,
    pub normal_under: u64,
}

impl StoredMetric {
    pub fn new(metric: String, version: Version, record: Record, normal_under: u64) -> Self {
        Self { metric, version, record, normal_under: normal_under.into() }
    }
}

impl Change {
    pub fn of(device: &str, metric: &str, record: Option<Record>) -> Self {
        Self {
            device: device.into(),
            metric: metric.into(),
            record,
            level_changes: None,
            normal_under: 0,
        }
    }
}

/// Every device's stored metrics, as of some version.
#[derive(Default)]
pub struct Mirror {
    /// In order of arrival, so that a survey reads memory in order.
    pub devices: IndexMap<String, Vec<StoredMetric>>,
    /// Changes whenever a device comes or goes.
    pub edition: u64,
    /// How many entries have a version.
    pub stored: usize,
    /// How many devices format 1 held when it was last read.
    pub former: usize,
    /// Fields that are listed and cannot be read.
    unreadable: HashMap<Vec<u8>, Version>,
    /// Every change up to this one is in the copy.
    read_up_to: Version,
    /// Another connection may be to a server that has less.
    session: Weak<Session>,
}

impl Mirror {
    /// Reads what has changed. If it is cancelled, the next call goes on from there. With
    /// `own_limits`, each new value is judged again by those.
    pub async fn refresh(&mut self, store: &Store, own_limits: Option<&Catalog>) -> Result<()> {
        let session = Arc::downgrade(&store.session()?);
        let mut is_fresh = !self.session.ptr_eq(&session);
        if is_fresh {
            *self = Self { session: session.clone(), ..Self::default() };
        }
        loop {
            let changed = store.devices().changed_after(self.read_up_to, READ_STEP).await?;
            self.read(store, &changed.fields, own_limits).await?;
            if changed.fields.len() == READ_STEP {
                continue;
            }
            // Another instance's removal shows only in the count.
            if changed.total != self.stored + self.unreadable.len() && !is_fresh {
                *self = Self { session: session.clone(), ..Self::default() };
                is_fresh = true;
                continue;
            }
            if changed.former != self.former {
                self.read_former(store).await?;
                self.former = changed.former;
            }
            return Ok(());
        }
    }

    async fn read(
        &mut self,
        store: &Store,
        changed: &[(Vec<u8>, Version)],
        own_limits: Option<&Catalog>,
    ) -> Result<()> {
        let is_new = |(field, version): &&(Vec<u8>, Version)| {
            names(field).is_none_or(|(device, metric)| self.version(device, metric) != *version)
        };
        let unknown: Vec<_> = changed.iter().filter(is_new).collect();
        let fields: Vec<_> = unknown.iter().map(|(field, _)| &field[..]).collect();
        for ((field, version), bytes) in
            unknown.into_iter().zip(store.devices().records(&fields).await?)
        {
            let record = bytes.and_then(|bytes| Record::decode(&bytes[..]).ok());
            let is_unreadable = record.is_none() || names(field).is_none();
            match (names(field), record) {
                (Some((device, metric)), Some(mut record)) => {
                    if let Some(catalog) = own_limits
                        && let Some(limits) = catalog.profile(device).limits(metric)
                        && let Some(earlier) = self.entry(device, metric)
                    {
                        record.follow_own_limits(&earlier.record, &limits);
                    }
                    self.insert(device, StoredMetric::new(metric.to_owned(), *version, record, 0));
                }
                (Some((device, metric)), None) => self.remove(device, metric),
                (None, _) => {}
            }
            if is_unreadable {
                self.unreadable.insert(field.clone(), *version);
            }
        }
        self.read_up_to = changed.last().map_or(self.read_up_to, |(_, version)| *version);
        Ok(())
    }

    /// Returns false, and changes nothing, if another instance has changed one of them first.
    pub async fn save(&mut self, store: &Store, changes: Vec<Change>) -> Result<bool> {
        let write = |Change { device, metric, record, level_changes, .. }: &Change| Write {
            field: field(device, metric),
            base: self.version(device, metric),
            record: record.as_ref().map(Record::encode_to_vec).unwrap_or_default(),
            level_changes: level_changes
                .as_ref()
                .and_then(|changes| serde_json::to_vec(changes).ok())
                .unwrap_or_default(),
        };
        let writes: Vec<_> = changes.iter().map(write).collect();
        if writes.is_empty() {
            return Ok(true);
        }
        let Some(saved) = store
            .devices()
            .save(&writes, self.read_up_to, self.stored + self.unreadable.len())
            .await?
        else {
            return Ok(false);
        };
        let is_up_to_date = saved.highest_before <= self.read_up_to;
        let mut version = saved.first;
        for Change { device, metric, record, normal_under, .. } in changes {
            let Some(record) = record else {
                self.remove(&device, &metric);
                continue;
            };
            if is_up_to_date {
                self.read_up_to = version;
            }
            self.insert(&device, StoredMetric::new(metric, version, record, normal_under));
            version += 1;
        }
        Ok(true)
    }

    pub fn entries(&self, device: &str) -> &[StoredMetric] {
        self.devices.get(device).map_or(&[], Vec::as_slice)
    }

    pub fn entry(&self, device: &str, metric: &str) -> Option<&StoredMetric> {
        self.entries(device).iter().find(|entry| entry.metric == metric)
    }

    /// The stored version of a metric, or 0 if format 2 has none.
    pub fn version(&self, device: &str, metric: &str) -> Version {
        let unreadable = || self.unreadable.get(&field(device, metric)).copied();
        let known = self.entry(device, metric).map(|entry| entry.version);
        known.filter(|version| *version > 0).or_else(unreadable).unwrap_or(0)
    }

    /// Puts a metric among its device's, in place of any with its name.
    pub fn insert(&mut self, device: &str, new: StoredMetric) {
        self.forget_unreadable(device, &new.metric);
        let entries = match self.devices.get_mut(device) {
            Some(entries) => entries,
            None => {
                self.edition = fastrand::u64(1..);
                self.devices.entry(device.to_owned()).or_insert(Vec::with_capacity(1))
            }
        };
        if let Some(place) = entries.iter().position(|entry| entry.metric == new.metric) {
            self.stored -= usize::from(entries.remove(place).version > 0);
        }
        self.stored += usize::from(new.version > 0);
        let place = entries.partition_point(|entry| entry.record.rank <= new.record.rank);
        entries.insert(place, new);
    }

    /// Removes a metric, and its device with the last one.
    fn remove(&mut self, device: &str, metric: &str) {
        self.forget_unreadable(device, metric);
        let Some(entries) = self.devices.get_mut(device) else { return };
        if let Some(place) = entries.iter().position(|entry| entry.metric == metric) {
            self.stored -= usize::from(entries.remove(place).version > 0);
        }
        if entries.is_empty() {
            self.edition = fastrand::u64(1..);
            self.devices.swap_remove(device);
        }
    }

    fn forget_unreadable(&mut self, device: &str, metric: &str) {
        if !self.unreadable.is_empty() {
            self.unreadable.remove(&field(device, metric));
        }
    }
}

/// The name of a metric's field in Redis.
fn field(device: &str, metric: &str) -> Vec<u8> {
    [device.as_bytes(), metric.as_bytes()].join(&SEPARATOR)
}

/// The device and the metric in a field's name.
fn names(field: &[u8]) -> Option<(&str, &str)> {
    let at = field.iter().position(|byte| *byte == SEPARATOR)?;
    str::from_utf8(&field[..at]).ok().zip(str::from_utf8(&field[at + 1..]).ok())
}
