//! Takes alarms to people. Each transition's message waits in one queue, and is copied from there
//! to a queue for each receiver, so that none can hold up another.

mod courier;
mod folding;
mod formats;
mod receiver;
mod refusal;
mod schedule;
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
use courier::Courier;
pub use formats::Format;
pub use receiver::Receiver;
pub use wording::{Digest, Wording};

const RELAY_EVERY: Duration = Duration::from_secs(2);
const RELAY_LEASE: Duration = Duration::from_secs(5);
const JOBS_A_RELAY: usize = 50;

/// What a saved settings file changes at once.
pub struct Settings {
    pub receivers: Vec<Receiver>,
    pub wording: Arc<Wording>,
}

pub struct Notifier {
    store: Store,
    jobs: Arc<Jobs>,
    alarms: Arc<Alarms>,
    settings: watch::Receiver<Arc<Settings>>,
    stop: CancellationToken,
}

#[derive(Serialize, Deserialize)]
struct Payload<T> {
    events: Vec<T>,
    /// The receivers of the instance that raised them. Without it, they are for this instance's.
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<Vec<Addressee>>,
}

/// A claimed job.
struct Delivery {
    id: String,
    token: String,
    queued_at: i64,
    events: Vec<Event>,
    to: Option<Vec<Addressee>>,
}

struct Running {
    receiver: Receiver,
    bell: Arc<Notify>,
    task: AbortOnDropHandle<()>,
}

impl Delivery {
    fn lease(&self) -> Lease<'_> {
        Lease { id: &self.id, token: &self.token }
    }
}

/// `None` with no events.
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
        let mut couriers = BTreeMap::new();
        let mut logged = None;
        let mut scope = self.alarms.scope.subscribe();
        while !self.stop.is_cancelled() {
            let receivers = in_scope(&settings.borrow_and_update(), &scope.borrow_and_update());
            self.follow(&receivers, &mut couriers);
            let outcome = if couriers.is_empty() { Ok(false) } else { self.relay(&couriers).await };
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
                    () = self.alarms.sent.notified() => {}
                    Ok(()) = settings.changed() => {}
                    Ok(()) = scope.changed() => {}
                    () = self.stop.cancelled() => {}
                    () = sleep(RELAY_EVERY) => {}
                }
            }
        }
        for Running { task, .. } in couriers.into_values() {
            let _ = timeout(Duration::from_secs(3), task).await;
        }
    }

    /// Leaves alone the couriers whose receivers have not changed.
    fn follow(self: &Arc<Self>, receivers: &[Receiver], couriers: &mut BTreeMap<u64, Running>) {
        couriers.retain(|digest, Running { receiver, .. }| {
            let stays = receivers.iter().any(|receiver| receiver.digest() == *digest);
            if !stays {
                let label = [("receiver", receiver.name.to_string())];
                METRICS.notify_up.remove(&label);
                METRICS.notify_waiting.remove(&label);
            }
            stays
        });
        for receiver in receivers {
            couriers.entry(receiver.digest()).or_insert_with(|| {
                let bell = Arc::<Notify>::default();
                let courier = Courier::new(self.clone(), receiver.clone(), bell.clone());
                Running {
                    receiver: receiver.clone(),
                    bell,
                    task: AbortOnDropHandle::new(tokio::spawn(courier.run())),
                }
            });
        }
    }

    /// Returns whether there was anything. A copy has its original's id, so a repeat adds nothing.
    async fn relay(&self, couriers: &BTreeMap<u64, Running>) -> Result<bool> {
        let messages = self.claim(&outbox(), JOBS_A_RELAY, RELAY_LEASE).await?;
        let mut outcome = Ok(());
        let own = Vec::from_iter(couriers.values().map(|courier| courier.receiver.addressee()));
        let mut copies = BTreeMap::<&Name, Vec<NewJob>>::new();
        for Delivery { id, events, to, .. } in &messages {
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
            if let Some(courier) = couriers.values().find(|courier| courier.receiver.name == *name)
            {
                courier.bell.notify_one();
            }
        }
        outcome?;
        self.finish(&outbox(), &messages, RELAY_LEASE).await;
        Ok(!messages.is_empty())
    }

    /// In the order that they were made.
    async fn claim(&self, queue: &Name, count: usize, lease: Duration) -> Result<Vec<Delivery>> {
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
                messages.push(Delivery { id: job.id, token, queued_at: job.ready_at, events, to });
            } else {
                let lease = Lease { id: &job.id, token: &token };
                let reason = message!("it holds no alarms").to_stored();
                self.store.queue(queue).fail(lease, &reason, Retry::Never).await?;
            }
        }
        messages.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(messages)
    }

    /// Goes on trying for as long as the lease may hold, since they would otherwise be sent again.
    async fn finish(&self, queue: &Name, messages: &[Delivery], lease: Duration) {
        let leases = Vec::from_iter(messages.iter().map(Delivery::lease));
        let deadline = Instant::now() + lease;
        while !leases.is_empty()
            && self.store.queue(queue).ack(&leases).await.is_err()
            && Instant::now() < deadline
        {
            sleep(Duration::from_millis(250)).await;
        }
    }
}
