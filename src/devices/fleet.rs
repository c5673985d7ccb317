//! Every change to the stored devices. Each is worked out from the mirror, and written only if no
//! other instance has changed those values meanwhile.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{collections::HashMap, ops::RangeInclusive, sync::Arc};

use tokio::sync::{Mutex, MutexGuard, Notify};

use super::correction::{Corrections, Provenance, change_for};
use super::hearing::{Gap, HEARTBEAT, Hearing};
use super::lifespan::{has_lasting_alarm, is_established};
use super::mirror::{Change, DEATH, Entry, Mirror};
use super::record::Record;
use super::roll::Roll;
use super::room::{Refused, Room};
use super::standing::Survey;
use super::{Heard, Refusal, Sieve, UseCorrection};
use crate::base::{Value, message, now_ms};
use crate::rows::{Rules, Style};
use crate::store::{Cause, Error, Result, Store};

/// Small enough that one script holds Redis for a few milliseconds.
const WRITE_STEP: usize = 200;
/// A writer keeps the mirror this long. Between its steps, each panel would draw all the devices.
const WRITERS_TURN: Duration = Duration::from_secs(2);
const MOST_CONFLICTS: usize = 20;

/// Which silent devices may be forgotten with nobody's asking.
#[derive(Clone, Copy, PartialEq)]
pub enum Forgettable {
    ShortLived,
    All,
}

pub struct Fleet {
    store: Store,
    mirror: Mutex<Mirror>,
    roll: parking_lot::Mutex<Roll>,
    hearing: parking_lot::Mutex<Hearing>,
    /// This instance's, while another has different limits.
    own_rules: parking_lot::Mutex<Option<Arc<Rules>>>,
    found_former: Notify,
    is_stopping: AtomicBool,
}

impl Fleet {
    pub fn new(store: Store) -> Self {
        let (mirror, roll, hearing, own_rules, found_former, is_stopping) = Default::default();
        Self { store, mirror, roll, hearing, own_rules, found_former, is_stopping }
    }

    async fn refreshed(&self) -> Result<MutexGuard<'_, Mirror>> {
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

    /// With `Some`, what other instances have stored of how a value stands is not taken over.
    pub fn judge_again_by(&self, rules: Option<Arc<Rules>>) {
        *self.own_rules.lock() = rules;
    }

    /// Shows `look` how every device stands now.
    pub async fn survey<T>(&self, rules: &Rules, look: impl FnOnce(Survey) -> T) -> Result<T> {
        if self.is_stopping.load(Relaxed) {
            return std::future::pending().await;
        }
        let mirror = self.refreshed().await?;
        let mut roll = self.roll.lock();
        roll.keep_up(&mirror, &rules.catalog);
        let now = now_ms();
        let hearing = {
            let mut hearing = self.hearing.lock();
            hearing.check_for_stall(now);
            hearing.clone()
        };
        Ok(look(Survey::of((&mirror, &roll), rules, hearing, now)))
    }

    pub fn note_broker(&self, is_up: bool) {
        self.hearing.lock().note_broker(is_up, now_ms());
    }

    /// Notes a time in which no reading could be stored.
    pub fn note_gap(&self, gap: Gap) {
        self.hearing.lock().note_gap(gap);
    }

    /// While this runs, a time in which keywall stood still is no device's silence.
    pub async fn keep_noticing_stalls(&self) {
        loop {
            self.hearing.lock().note_heartbeat(now_ms());
            tokio::time::sleep(HEARTBEAT).await;
        }
    }

    /// Leaves all the time that remains to the last writes.
    pub fn stop_surveys(&self) {
        self.is_stopping.store(true, Relaxed);
    }

    /// The latest arrival by an MQTT session, or 0.
    pub async fn last_heard_by(&self, session: u32) -> Result<i64> {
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

    /// Merges the last of `heard` for one turn, and takes them off it.
    pub async fn merge_some(
        &self,
        heard: &mut Vec<Heard>,
        max_devices: usize,
        sieve: &mut Sieve<'_>,
        note: impl Fn(Refused),
    ) -> Result<()> {
        let mut mirror = self.refreshed().await?;
        let started = Instant::now();
        while !heard.is_empty() && started.elapsed() < WRITERS_TURN {
            let rest = heard.len() - one_step(heard.iter().rev().map(|heard| heard.series.len()));
            let mut refused = Refused::default();
            let plan = |mirror: &Mirror| {
                let mut room = Room::left_in(mirror, &heard[rest..], max_devices);
                let changes =
                    heard[rest..].iter().flat_map(|heard| room.merge(heard, sieve)).collect();
                refused = room.refused;
                changes
            };
            self.change(&mut mirror, plan).await?;
            heard.truncate(rest);
            note(refused);
        }
        Ok(())
    }

    /// Declares each device offline from its time, with every device named under it.
    pub async fn bury(&self, deaths: &HashMap<String, i64>) -> Result<()> {
        let death_of = |id: &str| {
            let names = id.match_indices('/').map(|(end, _)| &id[..end]).chain([id]);
            names.filter_map(|name| deaths.get(name).copied()).max()
        };
        let is_news = |id: &str, entries: &[Entry]| {
            let known = entries.iter().find(|entry| entry.metric == DEATH);
            death_of(id) > known.map(|entry| entry.record.arrival_us)
        };
        let change = |id: &str, _: &[Entry]| {
            let record = death_of(id).map(|arrival_us| Record { arrival_us, ..Record::default() });
            vec![Change::of(id, DEATH, record)]
        };
        self.change_each(is_news, change).await.map(drop)
    }

    /// Ends each value that arrived before a read of its metric failed. The times are by device and metric.
    pub async fn mark_failed(
        &self,
        failures: &HashMap<String, HashMap<String, i64>>,
    ) -> Result<()> {
        let change = |id: &str, entry: &Entry| {
            let failed_at_us = *failures.get(id)?.get(&entry.metric)?;
            let is_news = failed_at_us > entry.record.arrival_us && !entry.record.has_failed();
            let record = is_news.then(|| Record { failed_at_us, ..entry.record.clone() })?;
            Some(Change::of(id, &entry.metric, Some(record)))
        };
        let changes = |id: &str, entries: &[Entry]| {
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
        let changes = |_: &str, entries: &[Entry]| {
            let change = correction.change_for(entries, rules);
            *refusal.lock() = change.as_ref().err().copied();
            Vec::from_iter(change)
        };
        self.change_each(|id, _| id == correction.device, changes).await?;
        Ok(refusal.into_inner())
    }

    /// Takes the level off a metric's value until its next reading, if `is_meant` holds of that value.
    pub async fn dismiss(
        &self,
        device: &str,
        metric: &str,
        limits: &Style,
        is_meant: impl Fn(Value) -> bool,
    ) -> Result<()> {
        let changes = |id: &str, entries: &[Entry]| {
            let found = entries.iter().find(|entry| entry.metric == metric);
            let record = found.map(|entry| &entry.record);
            let record = record.filter(|record| is_meant(record.judged(limits).0));
            let dismissed = record.map(|record| Record {
                is_dismissed: true,
                case: None,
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
        let changes = |id: &str, entries: &[Entry]| {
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
        let is_gone = |id: &str, entries: &[Entry]| {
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

    pub async fn wait_for_former(&self) {
        self.found_former.notified().await;
    }

    /// Format 1 stays whole until format 2 has all of it, so this may stop anywhere, or run twice.
    pub async fn migrate(&self) -> Result<()> {
        if self.refreshed().await?.former == 0 {
            return Ok(());
        }
        self.store.devices().announce_format().await?;
        let is_former = |entry: &&Entry| entry.version == 0;
        let copy = |id: &str, entries: &[Entry]| {
            let change = |entry: &Entry| Change::of(id, &entry.metric, Some(entry.record.clone()));
            entries.iter().filter(is_former).map(change).collect()
        };
        let has_former = |_: &str, entries: &[Entry]| entries.iter().any(|entry| is_former(&entry));
        let moved = self.change_each(has_former, copy).await?;
        // A Redis that was emptied or replaced meanwhile may lack what was written.
        let mirror = self.refreshed().await?;
        if !mirror.devices.iter().any(|(id, entries)| has_former(id, entries)) {
            self.store.devices().remove_former().await?;
            tracing::info!("moved {moved} device(s) to format 2");
        }
        Ok(())
    }

    /// Returns how many devices were meant.
    async fn change_each(
        &self,
        is_meant: impl Fn(&str, &[Entry]) -> bool,
        changes: impl Fn(&str, &[Entry]) -> Vec<Change>,
    ) -> Result<usize> {
        let mut mirror = self.refreshed().await?;
        let mut started = Instant::now();
        let meant = mirror.devices.iter().filter(|(id, entries)| is_meant(id, entries));
        let meant: Vec<_> = meant.map(|(id, entries)| (id.clone(), entries.len())).collect();
        let mut rest = &meant[..];
        while !rest.is_empty() {
            if started.elapsed() > WRITERS_TURN {
                drop(mirror);
                (mirror, started) = (self.refreshed().await?, Instant::now());
            }
            let (step, later) = rest.split_at(one_step(rest.iter().map(|(_, size)| *size)));
            let plan = |mirror: &Mirror| {
                let now = step.iter().map(|(id, _)| (id, mirror.entries(id)));
                let still =
                    now.filter(|(id, entries)| !entries.is_empty() && is_meant(id, entries));
                still.flat_map(|(id, entries)| changes(id, entries)).collect()
            };
            self.change(&mut mirror, plan).await?;
            rest = later;
        }
        Ok(meant.len())
    }
}

/// How many devices, with these numbers of values, one script takes.
fn one_step(sizes: impl Iterator<Item = usize>) -> usize {
    let mut total = 0;
    let has_room = |size: &usize| {
        total += size;
        total - size < WRITE_STEP
    };
    sizes.take_while(has_room).count()
}

fn removal(id: &str, entries: &[Entry]) -> Vec<Change> {
    let change = |entry: &Entry| Change::of(id, &entry.metric, None);
    entries.iter().map(change).collect()
}
