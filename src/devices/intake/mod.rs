//! Readings on their way into Redis, from MQTT, from HTTP and from another program's list. The
//! `Writer` adds them to the readings list, and the `DeviceTracker` merges them into their devices.
//!
//! Invariant: intake never talks to screens, and an HTTP post succeeds only once the list in
//! Redis holds it.

mod failures;
mod following;
mod forgetting;
pub mod mqtt;
mod originals;
pub mod recent;
mod rejections;
mod remapping;
mod stalls;
mod tracker;
mod unacknowledged;
mod warnings;
mod writer;

use std::{sync::Arc, time::Duration};

use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::Fleet;
use crate::base::budget::Share;
use crate::base::health::Health;
use crate::base::metrics::METRICS;
use crate::base::{Message, MetricId, Period, Reading, message, offload};
use crate::decode::{Decoded, Incoming, sparkplug};
use crate::rows::Rules;
use crate::store::clock::Clock;
use crate::store::remote::Connection;
use crate::store::{Cause, Error, ReadingsList, Result, Store};
use following::Follower;
use originals::Originals;
use rejections::Rejections;
use remapping::Remapping;
use stalls::Stalls;
use tracker::{BufferSize, DeviceTracker};
use warnings::TopicWarnings;
use writer::{Messages, Writer};

/// How long an MQTT batch waits for Redis. A longer wait would leave the next messages unread, and
/// make their arrival wrong.
const KEEP_TIMEOUT: Duration = Duration::from_millis(500);
/// The time for one round of the last flush. Another follows if this one made progress.
const LAST_FLUSH_TIMEOUT: Duration = Duration::from_millis(1650);
const LAST_FLUSH_ROUNDS: usize = 4;
/// How long a post that has waited through a stall waits for a new connection to Redis.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(2);

/// Where the intake stores readings, and how many devices it keeps.
#[derive(Clone)]
pub struct Options {
    pub list: ReadingsList,
    /// The Redis that holds the list.
    pub list_server: Connection,
    pub fleet: Arc<Fleet>,
    pub clock: Arc<Clock>,
    pub max_devices: usize,
    pub forget_devices_after: Option<Period>,
}

pub use recent::LastMessage;

/// The entry for every incoming message: decodes it, and stores its readings.
pub struct Intake {
    store: Store,
    stalls: Arc<Stalls>,
    rules: watch::Receiver<Arc<Rules>>,
    writer: Arc<Writer>,
    devices: Arc<DeviceTracker>,
    rejections: Arc<Rejections>,
    warnings: TopicWarnings,
    pub recent: recent::Recent,
    originals: Arc<Originals>,
    births: sparkplug::Births,
    large_decodes: Semaphore,
}

impl Intake {
    /// The future is the background work. After `stop`, it ends with a last flush.
    pub fn new(
        store: Store,
        options: Options,
        rules: watch::Receiver<Arc<Rules>>,
        health: Health,
        stop: CancellationToken,
    ) -> (Self, impl Future<Output = ()>) {
        let rejections = Arc::new(Rejections::new(health));
        let devices = Arc::new(DeviceTracker::new(&options, rules.clone(), rejections.clone()));
        let writer = Arc::new(Writer::new(store.clone(), options.list));
        let originals = Arc::new(Originals::default());
        let stalls = Arc::new(Stalls::new());
        let intake = Self {
            store: store.clone(),
            stalls: stalls.clone(),
            rules: rules.clone(),
            writer: writer.clone(),
            devices: devices.clone(),
            rejections: rejections.clone(),
            warnings: TopicWarnings::default(),
            recent: Default::default(),
            originals: originals.clone(),
            births: Default::default(),
            large_decodes: Semaphore::new(1),
        };
        let work = async move {
            let remapping = Remapping {
                store: &store,
                list: &writer.list,
                devices: &devices,
                originals: &originals,
            };
            let follower = Follower {
                store: &store,
                list_server: &options.list_server,
                list: &writer.list,
                devices: &devices,
                rules: &rules,
                rejections: &rejections,
                originals: &originals,
            };
            tokio::select! {
                () = stop.cancelled() => {}
                () = writer.run(&devices, &rejections) => {}
                () = devices.keep_flushing() => {}
                () = follower.follow() => {}
                () = devices.fleet.keep_migrating() => {}
                () = forgetting::keep_forgetting(&devices.fleet, options.forget_devices_after, &rules, &options.clock) => {}
                () = remapping.follow(rules.clone()) => {}
                () = rejections.keep_reporting() => {}
                () = stalls.keep_watching() => {}
            }
            flush_for_the_last_time(&writer, &devices).await;
        };
        (intake, work)
    }

    /// Why nothing can be written, if that is so by the user's choice.
    pub fn refusal(&self) -> Option<Message> {
        let ReadingsList { key, connection, writable, .. } = &self.writer.list;
        (!writable).then(|| match connection {
            Some(_) => message!(
                "{key} is in --app-redis, which keywall only reads; to take readings too, \
                 drop --readings-key and name that list as a readings panel's `key`",
                key
            ),
            None => message!(
                "{key} belongs to another program, so keywall only reads it; \
                 start keywall with --readings-write to add readings to it",
                key
            ),
        })
    }

    /// Whether what is read now may have waited while keywall stood still.
    pub fn is_catching_up(&self) -> bool {
        self.stalls.is_catching_up()
    }

    /// Large messages take turns, since each is many times its size while it is decoded.
    pub async fn turn_to_decode(&self, bytes: usize) -> Option<SemaphorePermit<'_>> {
        if bytes < offload::LARGE_BYTES {
            return None;
        }
        self.large_decodes.acquire().await.ok()
    }

    /// Decodes a message, and counts and logs whatever it rejects.
    pub fn decode(&self, message: Incoming) -> std::result::Result<Decoded, Message> {
        let decoder = &self.rules.borrow().clone().decoder;
        let message = Incoming { births: Some(&self.births), ..message };
        let decoded = offload::at_once(message.payload.len(), || decoder.decode(message));
        self.recent.note(&message, Some(decoded.as_ref()));
        let mut decoded = decoded.inspect_err(|cause| self.reject(message.topic, cause))?;
        match decoded.faults.first() {
            Some(fault) => self.reject(message.topic, fault),
            None if decoded.readings.is_empty() => _ = METRICS.messages_ignored.inc(),
            None => {}
        }
        let arrival = message.arrival.unwrap_or_default();
        if let Some(topic) = message.topic {
            self.warnings.note(topic, &decoded, arrival, decoder);
        }
        self.originals.keep(&message, arrival, &decoded.readings);
        // The list keeps a message's last readings, which must be its newest.
        decoded.readings.sort_by_key(|reading| reading.ts.unwrap_or(arrival));
        Ok(decoded)
    }

    /// A retained message is no new reading, but a Sparkplug birth still explains later ones.
    fn note_retained(&self, message: Incoming) {
        METRICS.messages_ignored.inc();
        self.recent.note(&message, None);
        if message.topic.and_then(sparkplug::Topic::parse).is_some() {
            let decoder = &self.rules.borrow().clone().decoder;
            _ = decoder.decode(Incoming { births: Some(&self.births), ..message });
        }
    }

    pub fn reject(&self, topic: Option<&str>, cause: &Message) {
        METRICS.messages_rejected.inc();
        self.rejections.note(topic, cause);
    }

    /// Returns once Redis holds the readings. `share` is the memory that they take meanwhile.
    pub async fn write(&self, readings: Vec<Reading>, arrival: i64, share: Share) -> Result<()> {
        if self.devices.is_full() {
            return Err(Error::new(
                Cause::Timeout,
                message!("too many readings are waiting for Redis"),
            ));
        }
        // A command that was under way when keywall stalled has timed out, and taken the link with it.
        if self.is_catching_up() {
            let _ = timeout(RECONNECT_TIMEOUT, self.store.link().wait_for(Result::is_ok)).await;
        }
        self.writer.post(readings, arrival, share).await
    }

    /// Ends the values of metrics whose reads have failed.
    pub fn note_failures(&self, failed: impl IntoIterator<Item = MetricId>, arrival: i64) {
        self.devices.add_failures(failed, arrival);
    }

    /// Returns whether it was known. What waits of it is written first, and so cannot bring it back.
    pub async fn remove_device(&self, device: &str) -> Result<bool> {
        self.devices.flush().await?;
        self.devices.fleet.remove(device).await
    }

    /// Stores readings from a sender that cannot be refused. While Redis is away, the newest wait
    /// in memory. Returns the number that the writer's progress reaches once Redis holds them, if
    /// there are any.
    async fn keep(&self, messages: Messages) -> Option<u64> {
        let number = self.writer.keep(&messages)?;
        let mut progress = self.writer.progress();
        let Messages { readings, arrival, is_late: is_backlog, .. } = messages;
        self.devices.add_readings(readings, arrival, true);
        let settled = async {
            let is_settled = progress.wait_for(|now| now.written >= number || now.is_failing);
            let is_written = is_settled.await.is_ok_and(|now| !now.is_failing);
            // A backlog is acknowledged so fast that a crash could cost every device's tile.
            if is_backlog && is_written {
                let _ = self.devices.flush().await;
            }
        };
        let _ = timeout(KEEP_TIMEOUT, settled).await;
        Some(number)
    }
}

async fn flush_for_the_last_time(writer: &Writer, devices: &DeviceTracker) {
    let mut cause = message!("Redis did not answer in time");
    for _ in 0..LAST_FLUSH_ROUNDS {
        let before = devices.waiting();
        let flush = async {
            let written = writer.flush(devices).await;
            written.and(devices.flush().await)?;
            // The note expires by itself, and is not worth an error.
            let _ = writer.remove_spent_note().await;
            Result::Ok(())
        };
        match timeout(LAST_FLUSH_TIMEOUT, flush).await {
            Ok(Ok(())) => return,
            Ok(Err(error)) => cause = error.reason,
            Err(_) => {}
        }
        if devices.waiting() >= before {
            break;
        }
    }
    let readings = writer.waiting();
    let BufferSize { values, devices } = devices.waiting();
    if readings > 0 || values > 0 {
        tracing::error!(
            "keywall stopped before Redis took its last readings: {cause}; {readings} reading(s) \
             for the list and {values} latest value(s) of {devices} device(s) are lost, but for \
             those that the broker sends again"
        );
    }
}
