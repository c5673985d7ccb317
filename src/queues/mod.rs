//! keywall's own job queues, and a look into other programs'.
//!
//! An accepted job is delivered at least once, and ends done or visibly dead. Each change of its
//! state is one script in `store`, so any number of instances may work on one queue. Queues that
//! are only watched are never written.

mod claims;
mod discovery;
pub mod inspector;
mod options;
mod promoter;
mod recovery;
mod repeat;
pub mod watched;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use tokio::sync::{Notify, Semaphore};
use tokio_util::task::AbortOnDropHandle;

use crate::base::Name;
use crate::base::metrics::METRICS;
use crate::store::alarms::is_for_alarms;
use crate::store::queues::{Counts, NewJob};
use crate::store::{Result, Store};
pub use claims::{Claim, ClaimError, LeasedJob};
use options::DEFAULT_OPTIONS;
pub use options::{QueueOptions, type_pointers};
pub use promoter::Promotion;

/// keywall's queues, as this instance adds to them, hands their jobs out and keeps them moving.
pub struct Jobs {
    store: Store,
    options: BTreeMap<Name, QueueOptions>,
    max_queues: usize,
    running: Mutex<HashMap<Name, RunningQueue>>,
    /// Queues that another program may have made with a plain write.
    discovered: Mutex<HashSet<Name>>,
    names_changed: Notify,
    claim_permits: Semaphore,
}

/// A queue for which this instance promotes delayed jobs and recovers expired leases.
struct RunningQueue {
    signals: Arc<Signals>,
    _tasks: AbortOnDropHandle<()>,
}

/// Each is notified when that part of a queue may have changed.
#[derive(Default)]
pub struct Signals {
    pub ready: Notify,
    pub delayed: Notify,
    pub leases: Notify,
}

impl Jobs {
    pub fn new(store: Store, options: BTreeMap<Name, QueueOptions>, max_queues: usize) -> Self {
        Self {
            store,
            options,
            max_queues,
            running: Mutex::default(),
            discovered: Mutex::default(),
            names_changed: Notify::new(),
            claim_permits: Semaphore::new(claims::MOST_AT_ONCE),
        }
    }

    pub fn options(&self, name: &Name) -> &QueueOptions {
        self.options.get(name).unwrap_or(&DEFAULT_OPTIONS)
    }

    /// Registers the queue if it is new, within the limit on queues.
    async fn open(&self, name: &Name) -> Result<Arc<Signals>> {
        if let Some(running) = self.running.lock().get(name) {
            return Ok(running.signals.clone());
        }
        self.register(name).await?;
        Ok(self.start(name))
    }

    pub async fn names(&self) -> Result<Vec<Name>> {
        self.store.registered(self.store.keys().queue_names(), self.max_queues).await
    }

    /// Whether keywall has a queue of this name: in the settings, in use, or holding jobs.
    pub async fn has(&self, name: &Name) -> Result<bool> {
        let is_known = self.options.contains_key(name) || self.running.lock().contains_key(name);
        Ok(is_known
            || self.names().await?.contains(name)
            || self.store.queue(name).has_jobs().await?)
    }

    /// Says that the queue has new ready or delayed jobs, sooner than a notification may.
    pub fn notify_changed(&self, name: &Name) {
        if let Some(queue) = self.running.lock().get(name) {
            queue.signals.delayed.notify_one();
        }
    }

    /// Adds a queue to the list of names. The alarms' queues are not listed, so that no number of
    /// others can keep them out.
    async fn register(&self, name: &Name) -> Result<()> {
        if is_for_alarms(name) {
            return Ok(());
        }
        self.store.register(self.store.keys().queue_names(), name, self.max_queues, "queues").await
    }

    /// The list of names is in another Cluster slot than the queue, so no script can check the one
    /// and change the other. A job that came meanwhile puts its queue back on the list.
    pub async fn unregister(&self, name: &Name) -> Result<()> {
        self.store.unregister(self.store.keys().queue_names(), name).await?;
        self.names_changed.notify_one();
        if self.store.queue(name).counts().await? != Counts::default() {
            self.register(name).await?;
        }
        Ok(())
    }

    /// Starts a queue's background tasks, unless they run already.
    fn start(&self, name: &Name) -> Arc<Signals> {
        let spawn = || {
            let signals = Arc::<Signals>::default();
            let promote =
                promoter::promote_queue(self.store.clone(), name.clone(), signals.clone());
            let recover =
                recovery::recover_leases(self.store.clone(), name.clone(), signals.clone());
            let tasks = tokio::spawn(async { _ = tokio::join!(promote, recover) });
            RunningQueue { signals, _tasks: AbortOnDropHandle::new(tasks) }
        };
        self.running.lock().entry(name.clone()).or_insert_with(spawn).signals.clone()
    }

    /// Adds jobs, and returns for each whether it was new.
    pub async fn enqueue(&self, name: &Name, jobs: &[NewJob]) -> Result<Vec<bool>> {
        let signals = self.open(name).await?;
        let are_new =
            self.store.queue(name).enqueue(jobs, self.options(name).remember_ids.millis()).await?;
        METRICS.jobs_enqueued.inc_by(are_new.iter().filter(|is_new| **is_new).count() as u64);
        signals.ready.notify_one();
        if jobs.iter().any(|job| !job.due.is_now()) {
            signals.delayed.notify_one();
        }
        Ok(are_new)
    }
}
