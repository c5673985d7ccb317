//! Which pulls are needed now. Each runs for as long as something holds it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::fault::{Fault, pending};
use super::links::{Attempt, link_state};
use super::puller::{Destination, Puller};
use super::{Pull, PulledList, Timing};
use crate::base::health::Health;
use crate::base::{Name, digest, message};
use crate::sources::lists::Lists;
use crate::sources::{Freshness, WallSettings};
use crate::store::lists::RefreshRecord;
use crate::store::{Cause, Error};

/// The pulls of one instance.
#[derive(Clone)]
pub struct Pulls {
    shared: Arc<Shared>,
    /// What only an editor's preview asks for says nothing about a connection.
    is_for_draft: bool,
}

/// What the holds and the pullers have in common.
pub(super) struct Shared {
    pub lists: Lists,
    health: Health,
    state: Mutex<State>,
    /// The holds on lists that are pulled though no panel reads them.
    standing: Mutex<Vec<Hold>>,
}

/// The settings in force, and the jobs.
#[derive(Default)]
struct State {
    /// The digest of each connection that is not a Redis.
    upstreams: BTreeMap<Name, u64>,
    lists: BTreeMap<Name, PulledList>,
    /// By their ids. Each has a puller, which removes it.
    jobs: HashMap<u64, Job>,
}

/// One fetch into one destination.
pub(super) struct Job {
    pull: Arc<Pull>,
    destination: Destination,
    holders: HashMap<u64, Holder>,
    /// Wakes its puller.
    changed: Arc<Notify>,
    /// A save has given its list other settings.
    pub is_retired: bool,
    /// Its rows are not known to be current, so it does not wait out a period.
    pub is_starting: bool,
    /// When the rows that were first found in Redis were stored. `None` until it has looked.
    inherited: Option<Option<i64>>,
    attempt: Option<Attempt>,
    /// Why Redis would not give it a turn.
    refusal: Option<Error>,
}

/// What a job knows of one hold.
struct Holder {
    timing: Timing,
    is_for_draft: bool,
    wake: Arc<Notify>,
}

/// Keeps a pull running until it is dropped.
pub struct Hold {
    shared: Arc<Shared>,
    job: u64,
    id: u64,
}

impl Pulls {
    pub fn new(lists: Lists, health: Health) -> Self {
        let shared = Shared { lists, health, state: Mutex::default(), standing: Mutex::default() };
        Self { shared: Arc::new(shared), is_for_draft: false }
    }

    pub fn for_draft(&self) -> Self {
        Self { shared: self.shared.clone(), is_for_draft: true }
    }

    /// Applies a wall's settings.
    pub fn update(&self, settings: &WallSettings, lists: &BTreeMap<Name, PulledList>) {
        let mut state = self.shared.state.lock();
        let upstreams = settings.upstreams.values();
        let upstreams = upstreams.map(|upstream| (upstream.name.clone(), upstream.digest));
        state.upstreams = upstreams.collect();
        state.lists = lists.clone();
        for job in state.jobs.values_mut() {
            if let Destination::List(name) = &job.destination {
                job.is_retired = lists.get(name).is_none_or(|list| list.pull != job.pull);
                job.changed.notify_one();
                job.wake_holders();
            }
        }
        self.shared.report_links(&state);
        drop(state);
        let needed = lists.iter().filter(|(_, list)| list.is_always_needed);
        let holds = needed.filter_map(|(name, _)| self.hold_list(name, &Arc::default())).collect();
        *self.shared.standing.lock() = holds;
    }

    /// Holds a panel's own pull. `wake` is notified when `Hold::freshness` may differ, though
    /// nothing in Redis has changed.
    pub fn hold(&self, pull: &Arc<Pull>, wake: &Arc<Notify>) -> Hold {
        self.hold_for(pull.fetch.id(), pull, Destination::Panels, wake)
    }

    /// `None` for a list that the settings do not fill.
    pub fn hold_list(&self, name: &Name, wake: &Arc<Notify>) -> Option<Hold> {
        let pull = self.shared.state.lock().lists.get(name)?.pull.clone();
        Some(self.hold_for(digest((name, &pull)), &pull, Destination::List(name.clone()), wake))
    }

    fn hold_for(
        &self,
        job_id: u64,
        pull: &Arc<Pull>,
        destination: Destination,
        wake: &Arc<Notify>,
    ) -> Hold {
        let mut state = self.shared.state.lock();
        let job = state.jobs.entry(job_id).or_insert_with(|| {
            let changed = Arc::new(Notify::new());
            let puller = Puller::new(self.shared.clone(), job_id, pull, &destination, &changed);
            tokio::spawn(puller.run());
            Job {
                pull: pull.clone(),
                destination,
                holders: HashMap::new(),
                changed,
                is_retired: false,
                is_starting: true,
                inherited: None,
                attempt: None,
                refusal: None,
            }
        });
        let id = fastrand::u64(..);
        let holder =
            Holder { timing: pull.timing, is_for_draft: self.is_for_draft, wake: wake.clone() };
        job.change_holders(|holders| _ = holders.insert(id, holder));
        self.shared.report_links(&state);
        Hold { shared: self.shared.clone(), job: job_id, id }
    }
}

impl Shared {
    /// `None` once the job has ended.
    pub fn with_job<T>(&self, id: u64, work: impl FnOnce(&mut Job) -> T) -> Option<T> {
        self.state.lock().jobs.get_mut(&id).map(work)
    }

    /// What a job's holders need. If that is nothing, the job ends.
    pub fn timing_or_end(&self, id: u64) -> Option<Timing> {
        let mut state = self.state.lock();
        let timing = state.jobs.get(&id).filter(|job| !job.is_retired).and_then(Job::timing);
        if timing.is_none() {
            state.jobs.remove(&id);
            self.report_links(&state);
        }
        timing
    }

    /// Takes in what Redis holds of a job's runs, which may be another instance's.
    pub fn observe(&self, id: u64, record: &RefreshRecord) {
        let mut state = self.state.lock();
        let Some(job) = state.jobs.get_mut(&id) else { return };
        job.inherited.get_or_insert(record.replaced_at);
        let fault = record.fault.as_deref().map(Fault::of_code);
        let attempt = record.tried_at.map(|at| Attempt { at, fault });
        let earlier = std::mem::replace(&mut job.attempt, attempt);
        // Redis has lost the rows, and the period may be long.
        if earlier.is_some() && attempt.is_none() {
            job.is_starting = true;
            job.changed.notify_one();
        }
        if earlier != attempt {
            self.report_links(&state);
        }
    }

    fn report_links(&self, state: &State) {
        self.health.update(|status| {
            for (name, digest) in &state.upstreams {
                let counts = |job: &&Job| {
                    job.pull.fetch.upstream().is_some_and(|upstream| upstream.digest == *digest)
                        && job.holders.values().any(|holder| !holder.is_for_draft)
                };
                let attempts = state.jobs.values().filter(counts).filter_map(|job| job.attempt);
                status.connections.insert(name.to_string(), link_state(&Vec::from_iter(attempts)));
            }
        });
    }
}

impl Job {
    /// Panels that share a query get the shortest period and the longest time-out among them.
    fn timing(&self) -> Option<Timing> {
        self.holders.values().map(|holder| holder.timing).reduce(|one, other| Timing {
            every: one.every.min(other.every),
            timeout: one.timeout.max(other.timeout),
        })
    }

    fn change_holders(&mut self, change: impl FnOnce(&mut HashMap<u64, Holder>)) {
        let before = self.timing();
        change(&mut self.holders);
        if self.timing() != before {
            self.changed.notify_one();
        }
    }

    fn wake_holders(&self) {
        self.holders.values().for_each(|holder| holder.wake.notify_one());
    }

    pub fn set_refusal(&mut self, refusal: Option<Error>) {
        if std::mem::replace(&mut self.refusal, refusal) != self.refusal {
            self.wake_holders();
        }
    }
}

impl Hold {
    /// Has the puller look at the clock, which may have been set past the end of its period.
    pub fn wake_puller(&self) {
        self.shared.with_job(self.job, |job| job.changed.notify_one());
    }

    /// How far the rows that `record` describes can be trusted.
    pub fn freshness(&self, record: &RefreshRecord, now: i64) -> Freshness {
        self.shared.observe(self.job, record);
        let own = freshness_of(record, now);
        let doubt = self.shared.with_job(self.job, |job| {
            // A command keeps to its period across a restart, so nothing would confirm its rows.
            let is_unconfirmed = job.pull.fetch.upstream().is_some()
                && record.fault.is_none()
                && (record.replaced_at.is_none() || job.inherited == Some(record.replaced_at));
            // An instance that may not write can still show what another has pulled.
            let refusal = job.refusal.clone().filter(|_| is_unconfirmed || own.is_stale());
            refusal.or_else(|| is_unconfirmed.then(pending))
        });
        doubt
            .flatten()
            .map_or(own, |error| Freshness::Stale { known_at: record.replaced_at, error })
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.shared.with_job(self.job, |job| {
            job.change_holders(|holders| _ = holders.remove(&self.id));
        });
    }
}

/// `Hold::freshness`, going by the record alone.
pub fn freshness_of(record: &RefreshRecord, now: i64) -> Freshness {
    let known_at = record.replaced_at;
    if let Some(code) = &record.fault {
        return Freshness::Stale { known_at, error: Fault::of_code(code).error() };
    }
    if record.deadline.is_some_and(|deadline| now >= deadline) {
        let reason = message!("its rows were not refreshed when they should have been");
        return Freshness::stale(known_at, Cause::Refresh, reason);
    }
    known_at.filter(|_| record.slowed_to.is_some()).map_or(Freshness::Current, Freshness::AsOf)
}
