//! Sends alarms to people.
//!
//! Each transition's message waits in one queue, the outbox, and is copied from there to a queue
//! for each receiver, so that none can hold up another. A message ends delivered or visibly dead.

mod folding;
mod formats;
mod receiver;
mod refusal;
mod schedule;
mod sender;
mod wording;

use std::collections::BTreeMap;
use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::value::to_raw_value;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::warn;

use super::{Addressee, Alarms, Event, Scope};
use crate::base::budget::Budget;
use crate::base::metrics::METRICS;
use crate::base::{Job, Name, message};
use crate::queues::{Claim, ClaimError, Jobs, LeasedJob};
use crate::store::alarms::{ATTEMPTS, outbox, queue_of};
use crate::store::queues::{Due, Lease, NewJob, Retry};
use crate::store::{Cause, Error, Result, Store};
pub use formats::Format;
pub use receiver::Receiver;
use sender::Sender;
pub use wording::{Digest, Wording};

const RELAY_EVERY: Duration = Duration::from_secs(2);
const RELAY_LEASE: Duration = Duration::from_secs(5);
const JOBS_A_RELAY: usize = 50;

/// The settings that messages depend on. A saved file replaces them at once.
pub struct Settings {
    pub receivers: Vec<Receiver>,
    pub wording: Arc<Wording>,
}

/// Copies messages from the outbox to the receivers' queues, and runs a `Sender` for each.
pub struct Notifier {
    store: Store,
    jobs: Arc<Jobs>,
    alarms: Arc<Alarms>,
    settings: watch::Receiver<Arc<Settings>>,
    stop: CancellationToken,
}

/// The payload of a job in the outbox or in a receiver's queue.
#[derive(Serialize, Deserialize)]
struct Payload<T> {
    events: Vec<T>,
    /// The receivers of the instance that raised them. Without it, they are for this instance's.
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<Vec<Addressee>>,
}

/// A claimed job, with the events that it holds.
struct QueuedMessage {
    id: String,
    token: String,
    queued_at: i64,
    events: Vec<Event>,
    to: Option<Vec<Addressee>>,
}

/// A running sender, and the way to wake it.
struct SenderTask {
    receiver: Receiver,
    wake: Arc<Notify>,
    task: AbortOnDropHandle<()>,
}

impl QueuedMessage {
    fn lease(&self) -> Lease<'_> {
        Lease { id: &self.id, token: &self.token }
    }
}

/// Makes the job for a receiver's queue. Returns `None` if there are no events.
fn job_of(id: String, events: Vec<&Event>) -> Option<Job> {
    let events = Some(events).filter(|events| !events.is_empty())?;
    let payload = to_raw_value(&Payload { events, to: None }).ok()?;
    Some(Job::new(id, Some("alarms".into()), payload, ATTEMPTS))
}

/// The receivers, under the names that they have in the scope.
fn in_scope(settings: &Settings, scope: &Scope) -> Vec<Receiver> {
    let renamed = |receiver: &Receiver| {
        let name = scope.receiver_name(&receiver.name, receiver.digest());
        Some(Receiver { queue: queue_of(&name)?, name, ..receiver.clone() })
    };
    settings.receivers.iter().filter_map(renamed).collect()
}

impl Notifier {
    pub fn new(
        store: Store,
        jobs: Arc<Jobs>,
        alarms: Arc<Alarms>,
        settings: watch::Receiver<Arc<Settings>>,
        stop: CancellationToken,
    ) -> Arc<Self> {
        Arc::new(Self { store, jobs, alarms, settings, stop })
    }

    pub async fn run(self: Arc<Self>) {
        let mut settings = self.settings.clone();
        let mut senders = BTreeMap::new();
        let mut logged = None;
        let mut scope = self.alarms.scope.subscribe();
        while !self.stop.is_cancelled() {
            let receivers = in_scope(&settings.borrow_and_update(), &scope.borrow_and_update());
            self.follow(&receivers, &mut senders);
            let outcome = if senders.is_empty() { Ok(false) } else { self.relay(&senders).await };
            if let Some(error) = outcome
                .as_ref()
                .err()
                .filter(|error| !error.is_outage() && logged != Some(error.cause))
            {
                warn!("alarms are waiting to be sent: {error}");
            }
            logged = outcome.as_ref().err().map(|error| error.cause);
            if outcome != Ok(true) {
                tokio::select! {
                    () = self.alarms.message_queued.notified() => {}
                    Ok(()) = settings.changed() => {}
                    Ok(()) = scope.changed() => {}
                    () = self.stop.cancelled() => {}
                    () = sleep(RELAY_EVERY) => {}
                }
            }
        }
        for SenderTask { task, .. } in senders.into_values() {
            let _ = timeout(Duration::from_secs(3), task).await;
        }
    }

    /// Starts and stops senders to match the receivers. Those whose receivers have not changed go
    /// on.
    fn follow(self: &Arc<Self>, receivers: &[Receiver], senders: &mut BTreeMap<u64, SenderTask>) {
        senders.retain(|digest, SenderTask { receiver, .. }| {
            let stays = receivers.iter().any(|receiver| receiver.digest() == *digest);
            if !stays {
                let label = [("receiver", receiver.name.to_string())];
                METRICS.notify_up.remove(&label);
                METRICS.notify_waiting.remove(&label);
            }
            stays
        });
        for receiver in receivers {
            senders.entry(receiver.digest()).or_insert_with(|| {
                let wake = Arc::<Notify>::default();
                let sender = Sender::new(self.clone(), receiver.clone(), wake.clone());
                SenderTask {
                    receiver: receiver.clone(),
                    wake,
                    task: AbortOnDropHandle::new(tokio::spawn(sender.run())),
                }
            });
        }
    }

    /// Copies a batch from the outbox, and returns whether there was any. A copy has its original's
    /// id, so a repeat adds nothing.
    async fn relay(&self, senders: &BTreeMap<u64, SenderTask>) -> Result<bool> {
        let messages = self.claim(&outbox(), JOBS_A_RELAY, RELAY_LEASE).await?;
        let mut outcome = Ok(());
        let own = Vec::from_iter(senders.values().map(|sender| sender.receiver.addressee()));
        let mut copies = BTreeMap::<&Name, Vec<NewJob>>::new();
        for QueuedMessage { id, events, to, .. } in &messages {
            for Addressee { name, level, .. } in to.as_ref().unwrap_or(&own) {
                let events = events.iter().filter(|event| event.alarm.level >= *level);
                if let Some(job) = job_of(id.clone(), events.collect()) {
                    copies.entry(name).or_default().push(NewJob {
                        job,
                        due: Due::In(0),
                        is_idempotent: true,
                    });
                }
            }
        }
        for (name, copies) in copies {
            let Some(queue) = queue_of(name) else { continue };
            outcome = outcome.and(self.jobs.enqueue(&queue, &copies).await.map(drop));
            if let Some(sender) = senders.values().find(|sender| sender.receiver.name == *name) {
                sender.wake.notify_one();
            }
        }
        outcome?;
        self.finish(&outbox(), &messages, RELAY_LEASE).await;
        Ok(!messages.is_empty())
    }

    /// Claims messages, and returns them in the order in which they were made.
    async fn claim(
        &self,
        queue: &Name,
        count: usize,
        lease: Duration,
    ) -> Result<Vec<QueuedMessage>> {
        let claim = Claim { count, lease_ms: lease.as_millis() as u64, wait: Duration::ZERO };
        let claimed =
            self.jobs.claim(queue, claim, &mut Budget::default().share(), &self.stop).await;
        let claimed = claimed.map_err(|error| match error {
            ClaimError::Store(error) => error,
            ClaimError::Memory(_) => {
                Error::new(Cause::Limit, message!("a job in {queue} is too large", queue))
            }
        })?;
        let mut messages = Vec::new();
        for LeasedJob { job, token } in claimed {
            if let Ok(Payload { events, to }) = serde_json::from_str(job.payload.get()) {
                messages.push(QueuedMessage {
                    id: job.id,
                    token,
                    queued_at: job.ready_at,
                    events,
                    to,
                });
            } else {
                let lease = Lease { id: &job.id, token: &token };
                let reason = message!("it holds no alarms").to_stored();
                self.store.queue(queue).fail(lease, &reason, Retry::Never).await?;
            }
        }
        messages.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(messages)
    }

    /// Acknowledges jobs. It goes on trying for as long as the lease may hold, since they would
    /// otherwise be sent again.
    async fn finish(&self, queue: &Name, messages: &[QueuedMessage], lease: Duration) {
        let leases = Vec::from_iter(messages.iter().map(QueuedMessage::lease));
        let deadline = Instant::now() + lease;
        while !leases.is_empty()
            && self.store.queue(queue).ack(&leases).await.is_err()
            && Instant::now() < deadline
        {
            sleep(Duration::from_millis(250)).await;
        }
    }
}
