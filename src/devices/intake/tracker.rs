//! Takes readings to their devices' records, a few times a second. So the cost follows the number
//! of devices, and not their rate.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};

use super::Options;
use super::failures::Failures;
use super::rejections::Rejections;
use crate::base::metrics::METRICS;
use crate::base::{MetricId, Reading, message};
use crate::devices::{
    Arrival, BufferedDevice, Fleet, MAX_METRICS_PER_DEVICE, METRICS_PER_DEVICE, MergeContext,
    Overflow, ReadingBuffer,
};
use crate::rows::Rules;
use crate::store::Result;

/// The rest after a flush is this many times as long as the flush, within the bounds below.
const REST_FACTOR: u32 = 20;
const SHORTEST_REST: Duration = Duration::from_millis(200);
const LONGEST_REST: Duration = Duration::from_millis(800);
/// Past this, posts are refused. At twice this, a metric that is not already waiting is dropped.
const MAX_WAITING_BYTES: usize = 32 << 20;

/// Buffers readings, deaths and failed reads, and flushes them to the fleet.
pub struct DeviceTracker {
    pub fleet: Arc<Fleet>,
    max_devices: usize,
    rules: watch::Receiver<Arc<Rules>>,
    rejections: Arc<Rejections>,
    waiting: Mutex<ReadingBuffer>,
    /// When each device was declared offline.
    deaths: Mutex<HashMap<String, i64>>,
    failures: Failures,
    /// A checksum of the MQTT client id, which outlasts a restart.
    session: AtomicU32,
    /// That session has a `$share` filter.
    is_shared: AtomicBool,
    /// Held during a flush. It keeps the last arrival by that session in an earlier run, once that
    /// is known.
    flushing: tokio::sync::Mutex<Option<i64>>,
    has_work: Notify,
}

/// How many values wait, and of how many devices. It compares by the values first.
#[derive(PartialEq, PartialOrd)]
pub struct BufferSize {
    pub values: usize,
    pub devices: usize,
}

/// The readings of a flush under way. It puts back what it has not saved, also when a stop cuts it
/// short.
struct Flush<'a> {
    tracker: &'a DeviceTracker,
    unsaved: Vec<BufferedDevice>,
}

impl Drop for Flush<'_> {
    fn drop(&mut self) {
        if !self.unsaved.is_empty() {
            let unsaved = std::mem::take(&mut self.unsaved);
            self.tracker
                .waiting
                .lock()
                .put_back(unsaved, &mut MergeContext::of(&self.tracker.rules()));
            self.tracker.has_work.notify_one();
        }
    }
}

impl DeviceTracker {
    pub fn new(
        options: &Options,
        rules: watch::Receiver<Arc<Rules>>,
        rejections: Arc<Rejections>,
    ) -> Self {
        let fleet = options.fleet.clone();
        let max_devices = options.max_devices;
        let failures = Failures::default();
        Self {
            fleet,
            max_devices,
            rules,
            rejections,
            waiting: Default::default(),
            deaths: Default::default(),
            failures,
            session: Default::default(),
            is_shared: AtomicBool::new(false),
            flushing: Default::default(),
            has_work: Default::default(),
        }
    }

    fn rules(&self) -> Arc<Rules> {
        self.rules.borrow().clone()
    }

    pub fn listen_as(&self, client_id: &str, is_shared: bool) {
        self.is_shared.store(is_shared, Relaxed);
        const SUM: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISCSI);
        self.session.store(SUM.checksum(client_id.as_bytes()).max(1), Relaxed);
    }

    pub fn is_full(&self) -> bool {
        self.waiting.lock().bytes > MAX_WAITING_BYTES
    }

    pub fn waiting(&self) -> BufferSize {
        let waiting = self.waiting.lock();
        BufferSize { values: waiting.values(), devices: waiting.devices() }
    }

    pub fn add_readings(&self, readings: Vec<Reading>, arrival: i64, by_mqtt: bool) {
        let session = if by_mqtt { self.session.load(Relaxed) } else { 0 };
        let rules = self.rules();
        let mut context = MergeContext::of(&rules);
        let mut waiting = self.waiting.lock();
        let mut overflow = Overflow::default();
        let mut is_over_memory = false;
        for reading in readings {
            // Twice the limit, so that strangers cannot crowd out the devices that Redis knows.
            if waiting.devices() >= 2 * self.max_devices
                && !waiting.has_device(&reading.device)
                && !rules.catalog.profile(&reading.device).marks(&reading.metric, &reading.value)
            {
                overflow.of_new_devices += 1;
                continue;
            }
            let has_room = waiting.bytes <= 2 * MAX_WAITING_BYTES;
            match waiting.add(reading, Arrival { at: arrival, session }, has_room, &mut context) {
                Err(device) if has_room => overflow.crowded_device = Some(device),
                outcome => is_over_memory |= outcome.is_err(),
            }
        }
        self.report(overflow);
        if is_over_memory {
            self.report_full_buffer();
        }
        self.has_work.notify_one();
    }

    /// Declares a device offline, with every device named under it.
    pub fn add_death(&self, device: String, arrival: i64) {
        let arrival_us = self.waiting.lock().next_arrival_us(arrival);
        let mut deaths = self.deaths.lock();
        if deaths.len() < 2 * self.max_devices {
            deaths.insert(device, arrival_us);
        }
        self.has_work.notify_one();
    }

    /// Declares a device offline as of an earlier time. The values that have arrived since stay
    /// current.
    pub fn add_past_death(&self, device: String, since: i64) {
        let mut deaths = self.deaths.lock();
        if deaths.len() < 2 * self.max_devices {
            deaths.entry(device).or_insert(since * 1000);
        }
        self.has_work.notify_one();
    }

    /// Ends the values of metrics whose reads failed after every reading so far.
    pub fn add_failures(&self, failed: impl IntoIterator<Item = MetricId>, arrival: i64) {
        for id in failed {
            let arrival_us = self.waiting.lock().next_arrival_us(arrival);
            if !self.failures.add(id, arrival_us) {
                self.report_full_buffer();
            }
            self.has_work.notify_one();
        }
    }

    pub async fn keep_flushing(&self) {
        loop {
            self.has_work.notified().await;
            let started = Instant::now();
            let rest = match self.flush().await {
                Ok(()) => (started.elapsed() * REST_FACTOR).clamp(SHORTEST_REST, LONGEST_REST),
                Err(error) => {
                    if !error.is_outage() {
                        self.rejections
                            .note(None, &message!("device states are not saved: {error}", error));
                    }
                    self.has_work.notify_one();
                    Duration::from_secs(1)
                }
            };
            sleep(rest).await;
        }
    }

    /// Returns once Redis holds all that was heard before the call.
    pub async fn flush(&self) -> Result<()> {
        let mut earlier_run = self.flushing.lock().await;
        let deaths = self.deaths.lock().clone();
        let failures = self.failures.waiting();
        if deaths.is_empty() && failures.is_empty() && self.waiting.lock().devices() == 0 {
            return Ok(());
        }
        if earlier_run.is_none() {
            *earlier_run = Some(self.fleet.last_arrival_by(self.session.load(Relaxed)).await?);
        }
        let unsaved = self.waiting.lock().take();
        let rules = self.rules();
        let mut context = MergeContext {
            last_arrival_of_earlier_run: earlier_run.unwrap_or(0),
            is_shared: self.is_shared.load(Relaxed),
            ..MergeContext::of(&rules)
        };
        let mut flush = Flush { tracker: self, unsaved };
        while !flush.unsaved.is_empty() {
            self.fleet
                .merge_some(&mut flush.unsaved, self.max_devices, &mut context, |overflow| {
                    self.report(overflow)
                })
                .await?;
        }
        self.failures.save(failures, &self.fleet).await?;
        if !deaths.is_empty() {
            self.fleet.mark_offline(&deaths).await?;
            self.deaths.lock().retain(|device, at| deaths.get(device) != Some(at));
        }
        Ok(())
    }

    /// Saves readings at once. It is for those that are safe in Redis already, and so need no
    /// buffer.
    pub async fn merge_now(&self, mut buffered: Vec<BufferedDevice>) -> Result<()> {
        let rules = self.rules();
        let mut context = MergeContext::of(&rules);
        while !buffered.is_empty() {
            self.fleet
                .merge_some(&mut buffered, self.max_devices, &mut context, |overflow| {
                    self.report(overflow)
                })
                .await?;
        }
        Ok(())
    }

    fn report_full_buffer(&self) {
        self.rejections.note(None, &message!("too many devices' values are waiting for Redis"));
    }

    pub fn note_crowded(&self, device: String) {
        self.report(Overflow { crowded_device: Some(device), ..Overflow::default() });
    }

    fn report(&self, overflow: Overflow) {
        let Overflow { of_new_devices, displaced, crowded_device } = overflow;
        if displaced > 0 {
            let cause = message!(
                "short-lived ids are forgotten to make room for new devices: limits.devices allows {}",
                self.max_devices
            );
            self.rejections.note(None, &cause);
        }
        if of_new_devices > 0 {
            METRICS.devices_untracked.inc_by(of_new_devices);
            let cause =
                message!("new devices get no tile: limits.devices allows {}", self.max_devices);
            self.rejections.note(None, &cause);
        }
        if let Some(device) = crowded_device {
            let cause = message!(
                "{device} has more metrics than are kept ({MAX_METRICS_PER_DEVICE}, or \
                 {METRICS_PER_DEVICE} for each of limits.devices in all): choose among them with [filter]",
                device,
                MAX_METRICS_PER_DEVICE,
                METRICS_PER_DEVICE
            );
            self.rejections.note(None, &cause);
        }
    }
}
