//! keywall's queues: enqueueing here, and claims and the background roles beside.

mod claims;
mod discovery;
pub mod inspector;
mod promoter;
mod recovery;
pub mod watched;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::{Notify, Semaphore};
use tokio_util::task::AbortOnDropHandle;

use crate::base::metrics::METRICS;
use crate::base::{Name, Period, Pointer, Within};
use crate::store::alarms::is_for_alarms;
use crate::store::queues::{Counts, NewJob};
use crate::store::{Result, Store};
pub use claims::{Claim, ClaimError, LeasedJob};
pub use promoter::Promotion;

/// A `[queues.NAME]` table.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QueueOptions {
    pub max_attempts: Within<1, 1000>,
    /// The wait before the first retry, doubled for each later one.
    pub backoff: Period,
    /// How long a caller's id makes a repeat the same job.
    pub remember_ids: Period,
    /// Where a raw job's payload names its type.
    pub type_at: Option<Pointer>,
    /// For `keywall work`: the command for each type.
    pub commands: BTreeMap<String, Vec<String>>,
}

static DEFAULT_OPTIONS: QueueOptions = QueueOptions {
    max_attempts: Within(5),
    backoff: Period::secs(1),
    remember_ids: Period::secs(24 * 3600),
    type_at: None,
    commands: BTreeMap::new(),
};

impl Default for QueueOptions {
    fn default() -> Self {
        DEFAULT_OPTIONS.clone()
    }
}

/// The `type_at` of each queue that has one.
pub fn type_pointers(queues: &BTreeMap<Name, QueueOptions>) -> BTreeMap<Name, Pointer> {
    queues.iter().filter_map(|(name, queue)| Some((name.clone(), queue.type_at.clone()?))).collect()
}

pub struct Jobs {
    store: Store,
    options: BTreeMap<Name, QueueOptions>,
    max_queues: usize,
    tended: Mutex<HashMap<Name, Tended>>,
    /// Queues that another program may have made with a plain write.
    heard_of: Mutex<HashSet<Name>>,
    roster_changed: Notify,
    claim_turns: Semaphore,
}

/// A queue whose background roles run on this instance.
struct Tended {
    bells: Arc<Bells>,
    _roles: AbortOnDropHandle<()>,
}

/// Each rings when that part of a queue may have changed.
#[derive(Default)]
pub struct Bells {
    pub ready: Notify,
    pub delayed: Notify,
    pub leases: Notify,
}

impl Jobs {
    pub fn new(store: Store, options: BTreeMap<Name, QueueOptions>, max_queues: usize) -> Self {
        let (tended, heard_of, roster_changed) = Default::default();
        let claim_turns = Semaphore::new(claims::MOST_AT_ONCE);
        Self { store, options, max_queues, tended, heard_of, roster_changed, claim_turns }
    }

    pub fn options(&self, name: &Name) -> &QueueOptions {
        self.options.get(name).unwrap_or(&DEFAULT_OPTIONS)
    }

    /// Registers the queue if it is new, within the limit on queues.
    async fn open(&self, name: &Name) -> Result<Arc<Bells>> {
        if let Some(tended) = self.tended.lock().get(name) {
            return Ok(tended.bells.clone());
        }
        self.register(name).await?;
        Ok(self.tend(name))
    }

    pub async fn names(&self) -> Result<Vec<Name>> {
        self.store.registered(self.store.keys().queue_names(), self.max_queues).await
    }

    /// Whether keywall has a queue of this name: in the settings, in use, or holding jobs.
    pub async fn has(&self, name: &Name) -> Result<bool> {
        let is_known = self.options.contains_key(name) || self.tended.lock().contains_key(name);
        Ok(is_known
            || self.names().await?.contains(name)
            || self.store.queue(name).has_jobs().await?)
    }

    /// Says that the queue has new ready or delayed jobs, sooner than a notification may.
    pub fn notify_changed(&self, name: &Name) {
        if let Some(queue) = self.tended.lock().get(name) {
            queue.bells.delayed.notify_one();
        }
    }

    /// The alarms' queues are not listed, and so no number of others can keep them out.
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
        self.roster_changed.notify_one();
        if self.store.queue(name).counts().await? != Counts::default() {
            self.register(name).await?;
        }
        Ok(())
    }

    fn tend(&self, name: &Name) -> Arc<Bells> {
        let start = || {
            let bells = Arc::<Bells>::default();
            let promote = promoter::promote_queue(self.store.clone(), name.clone(), bells.clone());
            let recover = recovery::recover_leases(self.store.clone(), name.clone(), bells.clone());
            let roles = tokio::spawn(async { _ = tokio::join!(promote, recover) });
            Tended { bells, _roles: AbortOnDropHandle::new(roles) }
        };
        self.tended.lock().entry(name.clone()).or_insert_with(start).bells.clone()
    }

    /// For each job, whether it was new.
    pub async fn enqueue(&self, name: &Name, jobs: &[NewJob]) -> Result<Vec<bool>> {
        let bells = self.open(name).await?;
        let are_new =
            self.store.queue(name).enqueue(jobs, self.options(name).remember_ids.millis()).await?;
        METRICS.jobs_enqueued.inc_by(are_new.iter().filter(|is_new| **is_new).count() as u64);
        bells.ready.notify_one();
        if jobs.iter().any(|job| !job.due.is_now()) {
            bells.delayed.notify_one();
        }
        Ok(are_new)
    }
}
