//! Keeps each device's latest values in Redis. Only the last value of a metric between two
//! flushes is written, so the cost follows the number of devices and not their rate.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};

use super::{Options, rejections::Rejections};
use crate::metrics::METRICS;
use crate::model::Reading;
use crate::rows::Rules;
use crate::store::devices::{MAX_METRICS_PER_DEVICE, Update};
use crate::store::{Result, Store};

/// Small enough that one script holds Redis for a few milliseconds.
const UPDATES_PER_SCRIPT: usize = 100;
/// Flushing takes at most about one part in this many of Redis's time.
const REST_FACTOR: u32 = 30;
const SHORTEST_REST: Duration = Duration::from_millis(200);
const LONGEST_REST: Duration = Duration::from_secs(5);
/// Past this, posts are refused. At twice this, a metric that is not already waiting is dropped.
const MAX_WAITING_BYTES: usize = 32 << 20;

#[derive(Default)]
struct Waiting {
    by_device: HashMap<String, Vec<Reading>>,
    bytes: usize,
}

pub struct DeviceTracker {
    store: Store,
    max_devices: usize,
    rules: watch::Receiver<Arc<Rules>>,
    rejections: Arc<Rejections>,
    waiting: Mutex<Waiting>,
    heard: Notify,
}

/// Puts back what it has not saved, also when a stop cuts it short.
struct Flush<'a> {
    tracker: &'a DeviceTracker,
    updates: Vec<Update>,
    saved: usize,
}

impl Drop for Flush<'_> {
    fn drop(&mut self) {
        if self.saved < self.updates.len() {
            self.tracker.put_back(self.updates.split_off(self.saved));
        }
    }
}

impl DeviceTracker {
    pub fn new(
        store: Store,
        options: &Options,
        rules: watch::Receiver<Arc<Rules>>,
        rejections: Arc<Rejections>,
    ) -> Self {
        Self {
            store,
            max_devices: options.max_devices,
            rules,
            rejections,
            waiting: Mutex::default(),
            heard: Notify::new(),
        }
    }

    pub fn is_full(&self) -> bool {
        self.waiting.lock().bytes > MAX_WAITING_BYTES
    }

    /// How many values wait, and of how many devices.
    pub fn waiting(&self) -> (usize, usize) {
        let by_device = &self.waiting.lock().by_device;
        (by_device.values().map(Vec::len).sum(), by_device.len())
    }

    pub fn hear(&self, readings: Vec<Reading>, arrival: i64) {
        let Waiting { by_device, bytes } = &mut *self.waiting.lock();
        let (mut untracked, mut overflows) = (0, false);
        for mut reading in readings {
            reading.ts = Some(arrival);
            // Twice the limit, so that strangers cannot crowd out the devices that Redis knows.
            let has_room = by_device.len() < 2 * self.max_devices;
            let mut metrics = by_device.get_mut(&reading.device);
            let is_same = |known: &&mut Reading| known.metric == reading.metric;
            if let Some(known) = metrics.as_mut().and_then(|all| all.iter_mut().find(is_same)) {
                *bytes = *bytes + reading.weight() - known.weight();
                *known = reading;
            } else if *bytes > 2 * MAX_WAITING_BYTES {
                overflows = true;
            } else if let Some(metrics) = metrics {
                if metrics.len() < MAX_METRICS_PER_DEVICE {
                    *bytes += reading.weight();
                    metrics.push(reading);
                }
            } else if has_room {
                *bytes += reading.weight();
                by_device.insert(reading.device.clone(), vec![reading]);
            } else {
                untracked += 1;
            }
        }
        self.note_dropped(untracked);
        if overflows {
            self.rejections.note(None, "too many devices' values are waiting for Redis");
        }
        self.heard.notify_one();
    }

    fn take_waiting(&self) -> impl Iterator<Item = Reading> + use<> {
        std::mem::take(&mut *self.waiting.lock()).by_device.into_values().flatten()
    }

    pub async fn keep_flushing(&self) {
        loop {
            self.heard.notified().await;
            let started = Instant::now();
            let rest = match self.flush().await {
                Ok(()) => (started.elapsed() * REST_FACTOR).clamp(SHORTEST_REST, LONGEST_REST),
                Err(error) => {
                    if !error.is_outage() {
                        self.rejections
                            .note(None, &format!("device states are not saved: {error}"));
                    }
                    Duration::from_secs(1)
                }
            };
            sleep(rest).await;
        }
    }

    pub async fn flush(&self) -> Result<()> {
        // In an outage they stay where they are, and the next reading or retry rings again.
        self.store.session().inspect_err(|_| self.heard.notify_one())?;
        let rules = self.rules.borrow().clone();
        let readings = self.take_waiting();
        let judge = |reading| Update { is_alarm: rules.catalog.is_alarming(&reading), reading };
        let mut flush = Flush { tracker: self, updates: readings.map(judge).collect(), saved: 0 };
        for chunk in flush.updates.chunks(UPDATES_PER_SCRIPT) {
            self.note_dropped(self.store.devices().update(chunk, self.max_devices).await?);
            flush.saved += chunk.len();
        }
        Ok(())
    }

    /// What was heard in the meantime is newer, and wins.
    fn put_back(&self, unsaved: Vec<Update>) {
        let newer = self.take_waiting();
        for reading in unsaved.into_iter().map(|update| update.reading).chain(newer) {
            let arrival = reading.ts.unwrap_or_default();
            self.hear(vec![reading], arrival);
        }
    }

    /// Thresholds can change, at a save or a restart, while a device says nothing.
    pub async fn keep_judging(&self) {
        let mut rules = self.rules.clone();
        loop {
            let current = rules.borrow_and_update().clone();
            match self.judge_stored(&current).await {
                Err(error) if error.is_outage() => sleep(LONGEST_REST).await,
                _ if rules.changed().await.is_err() => std::future::pending().await,
                _ => {}
            }
        }
    }

    async fn judge_stored(&self, rules: &Rules) -> Result<()> {
        let devices = self.store.devices().quietest(self.max_devices).await?;
        for chunk in devices.chunks(UPDATES_PER_SCRIPT) {
            let names: Vec<_> = chunk.iter().map(|(name, _)| name).collect();
            let misjudged: Vec<_> =
                (self.store.devices().states(&names).await?.into_iter().flatten())
                    .filter(|state| state.is_alarm != rules.catalog.is_alarming(&state.latest))
                    .map(|state| Update { reading: state.latest, is_alarm: !state.is_alarm })
                    .collect();
            for updates in misjudged.chunks(UPDATES_PER_SCRIPT) {
                self.store.devices().flag(updates).await?;
            }
        }
        Ok(())
    }

    fn note_dropped(&self, count: u64) {
        if count > 0 {
            METRICS.devices_untracked.inc_by(count);
            let cause =
                format!("new devices get no tile: limits.devices allows {}", self.max_devices);
            self.rejections.note(None, &cause);
        }
    }
}
