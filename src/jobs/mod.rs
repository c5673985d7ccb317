//! keywall's queues: enqueueing and claiming here, and the background roles beside.

mod discovery;
mod promoter;
mod recovery;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::metrics::{METRICS, Tally};
use crate::model::{Job, Name, Period, Pointer, Within, now_ms};
use crate::store::queues::NewJob;
use crate::store::{Result, Store};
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

pub struct Jobs {
    store: Store,
    options: BTreeMap<Name, QueueOptions>,
    max_queues: usize,
    tended: Mutex<HashMap<Name, Tended>>,
    /// Queues that another program may have made with a plain write.
    heard_of: Mutex<HashSet<Name>>,
    roster_changed: Notify,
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

pub struct Claim {
    pub count: usize,
    pub lease_ms: u64,
    pub wait: Duration,
}

/// 96 random bits, for ids and tokens that no two instances will share.
pub fn random_id() -> String {
    let mut bits = [0; 16];
    getrandom::fill(&mut bits[4..]).expect("the system gives random bytes");
    format!("{:024x}", u128::from_be_bytes(bits))
}

/// Sorts after this instance's earlier ones, since a zset orders jobs due together by their id.
pub fn job_id() -> String {
    static LAST_MICROS: Mutex<i64> = Mutex::new(0);
    let mut last = LAST_MICROS.lock();
    *last = (*last + 1).max(now_ms() * 1000);
    format!("{:014x}{}", *last, &random_id()[..12])
}

impl Jobs {
    pub fn new(store: Store, options: BTreeMap<Name, QueueOptions>, max_queues: usize) -> Self {
        let (tended, heard_of, roster_changed) = Default::default();
        Self { store, options, max_queues, tended, heard_of, roster_changed }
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

    /// Says that the queue has new ready or delayed jobs, sooner than a notification may.
    pub fn ring(&self, name: &Name) {
        if let Some(queue) = self.tended.lock().get(name) {
            queue.bells.delayed.notify_one();
        }
    }

    async fn register(&self, name: &Name) -> Result<()> {
        self.store.register(self.store.keys().queue_names(), name, self.max_queues, "queues").await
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

    /// Jobs with their tokens; none if the wait ends, or `stop` comes, first.
    pub async fn claim(
        &self,
        name: &Name,
        claim: Claim,
        stop: &CancellationToken,
    ) -> Result<Vec<(Job, String)>> {
        let deadline = Instant::now() + claim.wait;
        let bells = self.open(name).await?;
        loop {
            let mut rung = std::pin::pin!(bells.ready.notified());
            rung.as_mut().enable();
            let jobs = self.claim_now(name, &claim).await?;
            if !jobs.is_empty() {
                // One ring wakes one claim, which passes it on while jobs may remain.
                bells.ready.notify_one();
                bells.leases.notify_one();
                return Ok(jobs);
            }
            let _waiting = Tally::of(&METRICS.claims_waiting);
            let was_rung =
                matches!(stop.run_until_cancelled(timeout_at(deadline, rung)).await, Some(Ok(())));
            if !was_rung {
                return Ok(jobs);
            }
        }
    }

    async fn claim_now(&self, name: &Name, claim: &Claim) -> Result<Vec<(Job, String)>> {
        let (queue, options, prefix) =
            (self.store.queue(name), self.options(name), random_id() + "-");
        let items = queue.claim(claim.count, claim.lease_ms, &prefix).await?;
        let (mut jobs, mut adopted) = (Vec::with_capacity(items.len()), Vec::new());
        for (item, number) in items.iter().zip(1..) {
            let token = format!("{prefix}{number}");
            let mut job = Job::parse(item)
                .unwrap_or_else(|| Job::from_raw(item, random_id(), options.type_at.as_ref()));
            if job.max_attempts == 0 {
                job.max_attempts = options.max_attempts.0 as u32;
            }
            job.ready_at = job.ready_at.max(0);
            let head = job.head();
            if !item.starts_with(head.as_bytes()) {
                adopted.push((token.clone(), head + &job.tail()));
            }
            jobs.push((job, token));
        }
        if !adopted.is_empty() {
            queue.adopt(&adopted).await?;
        }
        METRICS.jobs_claimed.inc_by(jobs.len() as u64);
        Ok(jobs)
    }
}
