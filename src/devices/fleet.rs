//! Every change to the stored devices. Each is worked out from the mirror, and written only if no
//! other instance has changed those values meanwhile.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{collections::HashMap, ops::RangeInclusive, sync::Arc};

use tokio::sync::{Mutex, MutexGuard, Notify};

use super::correction::{Corrections, Provenance, change_for};
use super::downtime::{Downtime, Gap, HEARTBEAT};
use super::lifespan::{has_lasting_alarm, is_established};
use super::merge::{Merger, Overflow};
use super::mirror::{Change, Mirror, OFFLINE_MARK, StoredMetric};
use super::profiles::ProfileCache;
use super::record::Record;
use super::status::Survey;
use super::{BufferedDevice, MergeContext, Refusal, UseCorrection};
use crate::base::{Value, message, now_ms};
use crate::rows::{Rules, Style};
use crate::store::{Cause, Error, Result, Store};

/// Small enough that one script holds Redis for a few milliseconds.
const WRITE_STEP: usize = 200;
/// How long a writer may hold the mirror. If it let go after each step, every panel would draw all
/// the devices each time.
const LONGEST_LOCK: Duration = Duration::from_secs(2);
const MOST_CONFLICTS: usize = 20;

/// Which silent devices may be forgotten with nobody's asking.
#[derive(Clone, Copy, PartialEq)]
pub enum Forgettable {
    ShortLived,
    All,
}

/// The stored devices, shared by the intake, the panels and the alarms.
pub struct Fleet {
    pub(super) store: Store,
    mirror: Mutex<Mirror>,
    profiles: parking_lot::Mutex<ProfileCache>,
    downtime: parking_lot::Mutex<Downtime>,
    /// This instance's rules, while another instance has different limits.
    own_rules: parking_lot::Mutex<Option<Arc<Rules>>>,
    /// Notified when a refresh finds devices in format 1.
    pub(super) found_former: Notify,
    is_stopping: AtomicBool,
}

impl Fleet {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            mirror: Default::default(),
            profiles: Default::default(),
            downtime: Default::default(),
            own_rules: Default::default(),
            found_former: Default::default(),
            is_stopping: Default::default(),
        }
    }

    pub(super) async fn refreshed(&self) -> Result<MutexGuard<'_, Mirror>> {
        // Or in an outage each caller would wait for the others' time-outs.
        self.store.session()?;
        let mut mirror = self.mirror.lock().await;
        self.refresh(&mut mirror).await?;
        if mirror.former > 0 {
            self.found_former.notify_one();
        }
        Ok(mirror)
    }

    async fn refresh(&self, mirror: &mut Mirror) -> Result<()> {
        let rules = self.own_rules.lock().clone();
        mirror.refresh(&self.store, rules.as_ref().map(|rules| &rules.catalog)).await
    }

    /// With rules, the levels that other instances have stored are not trusted, and each value is
    /// judged again by these. `None` ends that.
    pub fn judge_again_by(&self, rules: Option<Arc<Rules>>) {
        *self.own_rules.lock() = rules;
    }

    /// Refreshes the mirror, and gives `look` a survey of it.
    pub async fn survey<T>(&self, rules: &Rules, look: impl FnOnce(Survey) -> T) -> Result<T> {
        if self.is_stopping.load(Relaxed) {
            return std::future::pending().await;
        }
        let mirror = self.refreshed().await?;
        let mut profiles = self.profiles.lock();
        profiles.refresh(&mirror, &rules.catalog);
        let now = now_ms();
        let downtime = {
            let mut downtime = self.downtime.lock();
            downtime.check_for_stall(now);
            downtime.clone()
        };
        Ok(look(Survey::of(&mirror, &profiles, rules, downtime, now)))
    }

    pub fn note_broker(&self, is_up: bool) {
        self.downtime.lock().note_broker(is_up, now_ms());
    }

    /// Notes a time in which no reading could be stored.
    pub fn note_gap(&self, gap: Gap) {
        self.downtime.lock().note_gap(gap);
    }

    /// Notes each time in which keywall stood still, so that it counts as no device's silence.
    pub async fn keep_noticing_stalls(&self) {
        loop {
            self.downtime.lock().note_heartbeat(now_ms());
            tokio::time::sleep(HEARTBEAT).await;
        }
    }

    /// Makes every further survey wait for ever, so that a stop has all its time for the last
    /// writes.
    pub fn stop_surveys(&self) {
        self.is_stopping.store(true, Relaxed);
    }

    /// The latest arrival by an MQTT session, or 0.
    pub async fn last_arrival_by(&self, session: u32) -> Result<i64> {
        let mirror = self.refreshed().await?;
        let records = mirror.devices.values().flatten().map(|entry| &entry.record);
        Ok(records
            .filter(|record| record.session == session)
            .map(Record::arrival)
            .max()
            .unwrap_or(0))
    }

    /// Writes what `plan` gives, and asks it again after a conflict.
    async fn change(
        &self,
        mirror: &mut Mirror,
        mut plan: impl FnMut(&Mirror) -> Vec<Change>,
    ) -> Result<()> {
        for _ in 0..MOST_CONFLICTS {
            let changes = plan(mirror);
            if mirror.save(&self.store, changes).await? {
                return Ok(());
            }
            self.refresh(mirror).await?;
        }
        Err(Error::new(Cause::Timeout, message!("other instances keep changing the same devices")))
    }

    /// Merges devices from the end of `buffered` for as long as it may hold the mirror, and removes
    /// them from it.
    pub async fn merge_some(
        &self,
        buffered: &mut Vec<BufferedDevice>,
        max_devices: usize,
        context: &mut MergeContext<'_>,
        note: impl Fn(Overflow),
    ) -> Result<()> {
        let mut mirror = self.refreshed().await?;
        let started = Instant::now();
        while !buffered.is_empty() && started.elapsed() < LONGEST_LOCK {
            let rest = buffered.len()
                - devices_in_one_script(
                    buffered.iter().rev().map(|buffered| buffered.metrics.len()),
                );
            let mut overflow = Overflow::default();
            let plan = |mirror: &Mirror| {
                let mut merger = Merger::new(mirror, &buffered[rest..], max_devices);
                let changes = buffered[rest..]
                    .iter()
                    .flat_map(|buffered| merger.merge(buffered, context))
                    .collect();
                overflow = merger.overflow;
                changes
            };
            self.change(&mut mirror, plan).await?;
            buffered.truncate(rest);
            note(overflow);
        }
        Ok(())
    }

    /// Declares each device offline from its time, with every device named under it.
    pub async fn mark_offline(&self, deaths: &HashMap<String, i64>) -> Result<()> {
        let death_of = |id: &str| {
            let names = id.match_indices('/').map(|(end, _)| &id[..end]).chain([id]);
            names.filter_map(|name| deaths.get(name).copied()).max()
        };
        let is_new = |id: &str, entries: &[StoredMetric]| {
            let known = entries.iter().find(|entry| entry.metric == OFFLINE_MARK);
            death_of(id) > known.map(|entry| entry.record.arrival_us)
        };
        let change = |id: &str, _: &[StoredMetric]| {
            let record = death_of(id).map(|arrival_us| Record { arrival_us, ..Record::default() });
            vec![Change::of(id, OFFLINE_MARK, record)]
        };
        self.change_each(is_new, change).await.map(drop)
    }

    /// Ends each value that arrived before a read of its metric failed. The times are by device and metric.
    pub async fn mark_failed(
        &self,
        failures: &HashMap<String, HashMap<String, i64>>,
    ) -> Result<()> {
        let change = |id: &str, entry: &StoredMetric| {
            let failed_at_us = *failures.get(id)?.get(&entry.metric)?;
            let is_new = failed_at_us > entry.record.arrival_us && !entry.record.has_failed();
            let record = is_new.then(|| Record { failed_at_us, ..entry.record.clone() })?;
            Some(Change::of(id, &entry.metric, Some(record)))
        };
        let changes = |id: &str, entries: &[StoredMetric]| {
            entries.iter().filter_map(|entry| change(id, entry)).collect()
        };
        self.change_each(|id, _| failures.contains_key(id), changes).await.map(drop)
    }

    pub async fn ids(&self) -> Result<Vec<String>> {
        Ok(self.refreshed().await?.devices.keys().cloned().collect())
    }

    /// Returns whether it was known.
    pub async fn remove(&self, device: &str) -> Result<bool> {
        self.migrate().await?;
        Ok(self.change_each(|id, _| id == device, removal).await? > 0)
    }

    /// Returns why it changed nothing, if so.
    pub async fn correct_use(
        &self,
        correction: &UseCorrection<'_>,
        rules: &Rules,
    ) -> Result<Option<Refusal>> {
        self.migrate().await?;
        let refusal = parking_lot::Mutex::new(Some(Refusal::Impossible));
        let changes = |_: &str, entries: &[StoredMetric]| {
            let change = correction.change_for(entries, rules);
            *refusal.lock() = change.as_ref().err().copied();
            Vec::from_iter(change)
        };
        self.change_each(|id, _| id == correction.device, changes).await?;
        Ok(refusal.into_inner())
    }

    /// Takes the level off a metric's value until its next reading, if `is_selected` holds of that value.
    pub async fn dismiss(
        &self,
        device: &str,
        metric: &str,
        limits: &Style,
        is_selected: impl Fn(Value) -> bool,
    ) -> Result<()> {
        let changes = |id: &str, entries: &[StoredMetric]| {
            let found = entries.iter().find(|entry| entry.metric == metric);
            let record = found.map(|entry| &entry.record);
            let record = record.filter(|record| is_selected(record.judged(limits).value));
            let dismissed = record.map(|record| Record {
                is_dismissed: true,
                limit_state: None,
                last_judged: None,
                ..record.clone()
            });
            Vec::from_iter(dismissed.map(|record| Change::of(id, metric, Some(record))))
        };
        self.change_each(|id, _| id == device, changes).await.map(drop)
    }

    /// Returns the devices that lost a value.
    pub async fn correct(&self, corrections: &Corrections) -> Result<HashMap<String, Provenance>> {
        self.migrate().await?;
        let removed = parking_lot::Mutex::new(HashMap::new());
        let changes = |id: &str, entries: &[StoredMetric]| {
            let mut changes = Vec::new();
            for entry in entries {
                let Some(change) = change_for(corrections, id, entry) else { continue };
                if change.record.is_none() {
                    let Record { session, late, .. } = entry.record;
                    removed.lock().insert(id.into(), Provenance { by_mqtt: session != 0, late });
                }
                changes.push(change);
            }
            changes
        };
        self.change_each(|id, _| corrections.contains_key(id), changes).await?;
        Ok(removed.into_inner())
    }

    /// Removes the silent devices last heard within `range`. One with a lasting alarm stays.
    pub async fn forget(
        &self,
        which: Forgettable,
        range: RangeInclusive<i64>,
        rules: &Rules,
    ) -> Result<()> {
        self.migrate().await?;
        let catalog = &rules.catalog;
        let now = now_ms();
        let is_gone = |id: &str, entries: &[StoredMetric]| {
            let mut arrivals = entries.iter().map(|entry| entry.record.arrival());
            if !arrivals.clone().all(|arrival| range.contains(&arrival)) {
                return false;
            }
            let profile = catalog.profile(id);
            let silent_after_ms = profile.silent_after_ms(catalog.silent_after);
            arrivals.all(|arrival| now.saturating_sub(arrival) > silent_after_ms)
                && (which == Forgettable::All || !is_established(entries, &profile))
                && !has_lasting_alarm(entries, &profile)
        };
        self.change_each(is_gone, removal).await.map(drop)
    }

    /// Writes the `changes` of each selected device, a few devices at a time. Returns how many were
    /// selected.
    pub(super) async fn change_each(
        &self,
        is_selected: impl Fn(&str, &[StoredMetric]) -> bool,
        changes: impl Fn(&str, &[StoredMetric]) -> Vec<Change>,
    ) -> Result<usize> {
        let mut mirror = self.refreshed().await?;
        let mut started = Instant::now();
        let selected = mirror.devices.iter().filter(|(id, entries)| is_selected(id, entries));
        let selected: Vec<_> = selected.map(|(id, entries)| (id.clone(), entries.len())).collect();
        let mut rest = &selected[..];
        while !rest.is_empty() {
            if started.elapsed() > LONGEST_LOCK {
                drop(mirror);
                mirror = self.refreshed().await?;
                started = Instant::now();
            }
            let (step, later) =
                rest.split_at(devices_in_one_script(rest.iter().map(|(_, size)| *size)));
            let plan = |mirror: &Mirror| {
                let now = step.iter().map(|(id, _)| (id, mirror.entries(id)));
                let still =
                    now.filter(|(id, entries)| !entries.is_empty() && is_selected(id, entries));
                still.flat_map(|(id, entries)| changes(id, entries)).collect()
            };
            self.change(&mut mirror, plan).await?;
            rest = later;
        }
        Ok(selected.len())
    }
}

/// How many devices, with these numbers of values, one script takes.
fn devices_in_one_script(sizes: impl Iterator<Item = usize>) -> usize {
    let mut total = 0;
    let has_room = |size: &usize| {
        total += size;
        total - size < WRITE_STEP
    };
    sizes.take_while(has_room).count()
}

fn removal(id: &str, entries: &[StoredMetric]) -> Vec<Change> {
    let change = |entry: &StoredMetric| Change::of(id, &entry.metric, None);
    entries.iter().map(change).collect()
}
