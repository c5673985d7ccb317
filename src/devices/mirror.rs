//! A copy in memory of the devices' values in Redis, which reads only what has changed.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use indexmap::IndexMap;
use prost::Message;

use super::{former, record::Record, trial::LevelChanges};
use crate::rows::Catalog;
use crate::store::devices::{Version, Write};
use crate::store::{Result, Session, Store};

/// Small enough that one command holds Redis for a millisecond or two.
const READ_STEP: usize = 500;
/// Between the device and the metric in a field. No UTF-8 text has it.
const SEPARATOR: u8 = 0xFF;
/// Under this metric is the time at which a device was last declared offline.
pub const DEATH: &str = "";

pub struct Entry {
    pub metric: String,
    /// 0 for one that only format 1 holds.
    pub version: Version,
    pub record: Record,
    /// The edition of a catalog whose limits are known not to mark it.
    pub calm_under: AtomicU64,
}

/// A value to write or, with no record, to remove.
pub struct Change {
    pub device: String,
    pub metric: String,
    pub record: Option<Record>,
    pub swings: Option<LevelChanges>,
    pub calm_under: u64,
}

impl Change {
    pub fn of(device: &str, metric: &str, record: Option<Record>) -> Self {
        Self { device: device.into(), metric: metric.into(), record, swings: None, calm_under: 0 }
    }
}

#[derive(Default)]
pub struct Mirror {
    /// In order of arrival, so that a survey reads memory in order.
    pub devices: IndexMap<String, Vec<Entry>>,
    /// Changes whenever a device comes or goes.
    pub edition: u64,
    /// How many entries have a version.
    pub stored: usize,
    /// How many devices format 1 held when it was last read.
    pub former: usize,
    /// Fields that are listed and cannot be read.
    hollow: HashMap<Vec<u8>, Version>,
    /// Every change up to this one is in the copy.
    read_up_to: Version,
    /// Another connection may be to a server that has less.
    session: Weak<Session>,
}

impl Mirror {
    /// It may be cancelled at any point, and goes on from there. With `own_limits`, each new value
    /// is judged by those, following the one before.
    pub async fn refresh(&mut self, store: &Store, own_limits: Option<&Catalog>) -> Result<()> {
        let session = Arc::downgrade(&store.session()?);
        let mut is_new = !self.session.ptr_eq(&session);
        if is_new {
            *self = Self { session: session.clone(), ..Self::default() };
        }
        loop {
            let changed = store.devices().changed_after(self.read_up_to, READ_STEP).await?;
            self.read(store, &changed.fields, own_limits).await?;
            if changed.fields.len() == READ_STEP {
                continue;
            }
            // Another instance's removal shows only in the count.
            if changed.total != self.stored + self.hollow.len() && !is_new {
                (*self, is_new) = (Self { session: session.clone(), ..Self::default() }, true);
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
        let is_news = |(field, version): &&(Vec<u8>, Version)| {
            names(field).is_none_or(|(device, metric)| self.version(device, metric) != *version)
        };
        let news: Vec<_> = changed.iter().filter(is_news).collect();
        let fields: Vec<_> = news.iter().map(|(field, _)| &field[..]).collect();
        for ((field, version), bytes) in
            news.into_iter().zip(store.devices().records(&fields).await?)
        {
            let mut record = bytes.and_then(|bytes| Record::decode(&bytes[..]).ok());
            let is_hollow = record.is_none() || names(field).is_none();
            if let Some((device, metric)) = names(field) {
                if let Some((record, catalog)) = record.as_mut().zip(own_limits)
                    && let Some(limits) = catalog.profile(device).limits(metric)
                    && let Some(earlier) = self.entry(device, metric)
                {
                    record.case = Some(earlier.record.case(&limits));
                    record.case = Some(record.case(&limits)).filter(|case| !case.is_normal());
                }
                self.set(device, metric, record.map(|record| (*version, record)), 0);
            }
            if is_hollow {
                self.hollow.insert(field.clone(), *version);
            }
        }
        self.read_up_to = changed.last().map_or(self.read_up_to, |(_, version)| *version);
        Ok(())
    }

    async fn read_former(&mut self, store: &Store) -> Result<()> {
        let mut cursor = 0;
        loop {
            let (next, records) = store.devices().former_records(cursor).await?;
            for (device, stored) in records {
                let device = String::from_utf8_lossy(&device);
                for (metric, record) in former::metrics(&stored) {
                    if self.version(&device, &metric) == 0 {
                        self.set(&device, &metric, Some((0, record)), 0);
                    }
                }
            }
            match next {
                0 => return Ok(()),
                next => cursor = next,
            }
        }
    }

    /// Returns false, and changes nothing, if another instance has changed one of them first.
    pub async fn save(&mut self, store: &Store, changes: Vec<Change>) -> Result<bool> {
        let write = |Change { device, metric, record, swings, .. }: &Change| Write {
            field: field(device, metric),
            base: self.version(device, metric),
            record: record.as_ref().map(Record::encode_to_vec).unwrap_or_default(),
            swings: swings
                .as_ref()
                .and_then(|swings| serde_json::to_vec(swings).ok())
                .unwrap_or_default(),
        };
        let writes: Vec<_> = changes.iter().map(write).collect();
        if writes.is_empty() {
            return Ok(true);
        }
        let Some(saved) =
            store.devices().save(&writes, self.read_up_to, self.stored + self.hollow.len()).await?
        else {
            return Ok(false);
        };
        let is_up_to_date = saved.highest_before <= self.read_up_to;
        let mut versions = saved.first..;
        for Change { device, metric, record, calm_under, .. } in changes {
            let versioned = record.and_then(|record| Some((versions.next()?, record)));
            if let Some((version, _)) = versioned.as_ref().filter(|_| is_up_to_date) {
                self.read_up_to = *version;
            }
            self.set(&device, &metric, versioned, calm_under);
        }
        Ok(true)
    }

    pub fn entries(&self, device: &str) -> &[Entry] {
        self.devices.get(device).map_or(&[], Vec::as_slice)
    }

    pub fn entry(&self, device: &str, metric: &str) -> Option<&Entry> {
        self.entries(device).iter().find(|entry| entry.metric == metric)
    }

    fn version(&self, device: &str, metric: &str) -> Version {
        let hollow = || self.hollow.get(&field(device, metric)).copied();
        let known = self.entry(device, metric).map(|entry| entry.version);
        known.filter(|version| *version > 0).or_else(hollow).unwrap_or(0)
    }

    fn set(
        &mut self,
        device: &str,
        metric: &str,
        versioned: Option<(Version, Record)>,
        calm_under: u64,
    ) {
        if !self.hollow.is_empty() {
            self.hollow.remove(&field(device, metric));
        }
        let entries = match self.devices.get_mut(device) {
            Some(entries) => entries,
            None => {
                self.edition = fastrand::u64(1..);
                self.devices.entry(device.to_owned()).or_insert(Vec::with_capacity(1))
            }
        };
        let earlier = entries
            .iter()
            .position(|entry| entry.metric == metric)
            .map(|place| entries.remove(place));
        self.stored -= usize::from(earlier.as_ref().is_some_and(|earlier| earlier.version > 0));
        if let Some((version, record)) = versioned {
            let place = entries.partition_point(|entry| entry.record.rank <= record.rank);
            let metric = earlier.map_or_else(|| metric.to_owned(), |earlier| earlier.metric);
            entries.insert(place, Entry { metric, version, record, calm_under: calm_under.into() });
            self.stored += usize::from(version > 0);
        }
        if entries.is_empty() {
            self.edition = fastrand::u64(1..);
            self.devices.swap_remove(device);
        }
    }
}

fn field(device: &str, metric: &str) -> Vec<u8> {
    [device.as_bytes(), metric.as_bytes()].join(&SEPARATOR)
}

fn names(field: &[u8]) -> Option<(&str, &str)> {
    let at = field.iter().position(|byte| *byte == SEPARATOR)?;
    str::from_utf8(&field[..at]).ok().zip(str::from_utf8(&field[at + 1..]).ok())
}
