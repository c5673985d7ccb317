//! Readings on their way into Redis, from MQTT and HTTP alike.

mod devices;
pub mod mqtt;
mod rejections;
mod writer;

use std::sync::Arc;

use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::decode::{Decoded, Message, Rules};
use crate::health::Health;
use crate::metrics::METRICS;
use crate::model::{Period, Reading};
use crate::store::{Cause, Error, ReadingsList, Result, Store};
use devices::DeviceTracker;
use rejections::Rejections;
use writer::{Submission, Writer};

/// The most messages that may wait for the writer.
const MAX_WAITING: usize = 4096;

#[derive(Clone)]
pub struct Options {
    pub list: ReadingsList,
    pub max_devices: usize,
    pub forget_devices_after: Period,
}

pub struct Intake {
    store: Store,
    list: ReadingsList,
    rules: watch::Receiver<Arc<Rules>>,
    submissions: mpsc::Sender<Submission>,
    rejections: Arc<Rejections>,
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
        let (submissions, inbox) = mpsc::channel(MAX_WAITING);
        let rejections = Arc::new(Rejections::new(health));
        let devices =
            DeviceTracker::new(store.clone(), &options, rules.clone(), rejections.clone());
        let writer = Writer { store: store.clone(), list: options.list.clone() };
        let intake =
            Self { store, list: options.list, rules, submissions, rejections: rejections.clone() };
        let work = async move {
            tokio::select! {
                () = stop.cancelled() => {}
                () = writer.run(inbox, &devices) => {}
                () = devices.keep_flushing() => {}
                () = devices.keep_judging() => {}
                () = devices.keep_forgetting() => {}
                () = rejections.keep_reporting() => {}
            }
            let _ = devices.flush().await;
        };
        (intake, work)
    }

    /// Why nothing can be written, if that is so by the user's choice.
    pub fn refusal(&self) -> Option<String> {
        (!self.list.writable).then(|| {
            format!(
                "{} belongs to another program, so keywall only reads it; \
                 start keywall with --readings-write to add readings to it",
                self.list.key
            )
        })
    }

    /// Decodes a message, and counts and logs whatever it rejects.
    pub fn decode(&self, message: Message) -> std::result::Result<Decoded, String> {
        let decoded = self.rules.borrow().decoder.decode(message);
        match &decoded {
            Err(cause) => self.reject(message.topic, cause),
            Ok(Decoded { faults, .. }) if !faults.is_empty() => {
                self.reject(message.topic, &faults[0])
            }
            Ok(Decoded { readings, .. }) if readings.is_empty() => {
                _ = METRICS.messages_ignored.inc()
            }
            Ok(_) => {}
        }
        decoded
    }

    pub fn reject(&self, topic: Option<&str>, cause: &str) {
        METRICS.messages_rejected.inc();
        self.rejections.note(topic, cause);
    }

    /// Returns once Redis holds the readings. On failure they come back, for another try.
    pub async fn write(
        &self,
        readings: Vec<Reading>,
        arrival: i64,
    ) -> std::result::Result<(), (Error, Vec<Reading>)> {
        let slot: Result<_> = self.store.session().and_then(|_| {
            let busy = |_| Error::new(Cause::Timeout, "too many readings are waiting for Redis");
            self.submissions.try_reserve().map_err(busy)
        });
        match slot {
            Ok(slot) => Submission::send(slot, readings, arrival).await,
            Err(error) => Err((error, readings)),
        }
    }
}
