//! Lists, finds, retries and deletes jobs. The routes, the console and `keywall jobs` all go
//! through this.

mod listing;
mod own;
mod search;
mod watched;

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::join_all;

use super::Jobs;
use super::watched::{Depths, QueueKeys};
use crate::base::{Name, message};
use crate::store::alarms::is_for_alarms;
use crate::store::queues::{Due, Queue};
use crate::store::{Cause, Error, Listing, Result, Store};
pub use listing::{FoundJob, JobSearch, ListedJob, Purged, Retried, Stage, Summary};
use search::Search;

/// What a person can see of the queues, and do to their jobs.
pub struct Inspector {
    pub jobs: Arc<Jobs>,
    /// keywall's own Redis.
    pub home: Store,
    /// The other servers, by their names.
    pub remotes: BTreeMap<Name, Store>,
    pub watched_queues: Vec<QueueKeys>,
}

impl Inspector {
    fn queue<'a>(&'a self, name: &'a Name) -> Queue<'a> {
        self.home.queue(name)
    }

    fn server_of(&self, queue: &QueueKeys) -> &Store {
        queue.connection.as_ref().and_then(|name| self.remotes.get(name)).unwrap_or(&self.home)
    }

    pub fn watched(&self, name: &str) -> Option<&QueueKeys> {
        self.watched_queues.iter().find(|queue| queue.name == name)
    }

    /// keywall's own queues, then the watched ones. One that cannot be read says why.
    pub async fn overview(&self) -> Result<Vec<Summary>> {
        let names = self.jobs.names().await?;
        let own = names.iter().map(|name| async move {
            let queue = self.queue(name);
            Summary::of_own(name, tokio::try_join!(queue.counts(), queue.totals()))
        });
        let theirs = self
            .watched_queues
            .iter()
            .map(|queue| async move { Summary::of_watched(&queue.name, self.depths(queue).await) });
        let (mut own, theirs) = tokio::join!(join_all(own), join_all(theirs));
        own.extend(theirs);
        Ok(own)
    }

    pub async fn depths(&self, queue: &QueueKeys) -> Result<Depths> {
        let server = self.server_of(queue);
        queue.clone().located(server).await?.depths(server).await
    }

    /// Returns a page of jobs, in the order in which they will run. Dead ones come with the latest
    /// first.
    pub async fn own_jobs(
        &self,
        name: &Name,
        stage: Stage,
        first: u64,
        count: u64,
    ) -> Result<Listing<ListedJob>> {
        let type_at = self.jobs.options(name).type_at.as_ref();
        own::page(&self.home, name, type_at, stage, first, count).await
    }

    pub async fn watched_jobs(
        &self,
        queue: &QueueKeys,
        stage: Stage,
        first: u64,
        count: u64,
    ) -> Result<Listing<ListedJob>> {
        let server = self.server_of(queue);
        watched::page(server, &queue.clone().located(server).await?, stage, first, count).await
    }

    /// Looks through all of keywall's own queues, and once more for a job that may just have moved.
    pub async fn search(&self, id: &str) -> Result<JobSearch> {
        let first = self.search_once(id).await?;
        if first.items.is_empty() { self.search_once(id).await } else { Ok(first) }
    }

    async fn search_once(&self, id: &str) -> Result<JobSearch> {
        let store = &self.home;
        let mut found = JobSearch::default();
        for queue in &self.jobs.names().await? {
            let type_at = self.jobs.options(queue).type_at.as_ref();
            let matches = Search { store, queue, type_at, id }.run().await?;
            for (state, job) in matches.jobs {
                found.items.push(FoundJob { queue: queue.to_string(), state, job });
            }
            if matches.is_partial {
                found.partly_searched.push(queue.to_string());
            }
        }
        Ok(found)
    }

    /// Pauses or resumes a queue. Returns false if keywall has no such queue.
    pub async fn set_paused(&self, name: &Name, is_paused: bool) -> Result<bool> {
        if is_for_alarms(name) || !self.jobs.has(name).await? {
            return Ok(false);
        }
        self.queue(name).set_paused(is_paused).await?;
        self.jobs.notify_changed(name);
        Ok(true)
    }

    /// Makes a delayed or a dead job ready. False if there is none with this id.
    pub async fn run_now(&self, name: &Name, stage: Stage, id: &str) -> Result<bool> {
        let queue = self.queue(name);
        let was_found = match stage {
            Stage::Dead => queue.revive(Some(id), 0).await? > 0,
            Stage::Delayed if queue.reschedule(id, Due::In(0)).await? => true,
            Stage::Delayed => match self.find(name, stage, id).await? {
                Some(item) => queue.hasten(&item).await?,
                None => false,
            },
            Stage::Ready | Stage::Active => false,
        };
        self.jobs.notify_changed(name);
        Ok(was_found)
    }

    /// Deletes a job. Returns false if no job in this stage has the id.
    pub async fn delete(&self, name: &Name, stage: Stage, id: &str) -> Result<bool> {
        let queue = self.queue(name);
        match stage {
            Stage::Dead => Ok(queue.purge(Some(id), 0).await? > 0),
            Stage::Delayed if queue.cancel(id).await? => Ok(true),
            Stage::Active => Err(held_by_workers()),
            _ => match self.find(name, stage, id).await? {
                Some(item) if stage == Stage::Ready => queue.withdraw(&item, id).await,
                Some(item) => queue.drop_delayed(&item).await,
                None => Ok(false),
            },
        }
    }

    async fn find(&self, name: &Name, stage: Stage, id: &str) -> Result<Option<Vec<u8>>> {
        own::find(&self.home, name, stage, id).await
    }

    /// Deletes every job in a stage, and returns how many.
    pub async fn purge(&self, name: &Name, stage: Stage) -> Result<u64> {
        let queue = self.queue(name);
        match stage {
            Stage::Dead => all_dead(queue, |died_by| queue.purge(None, died_by)).await,
            Stage::Active => Err(held_by_workers()),
            Stage::Ready | Stage::Delayed => queue.clear(stage.name()).await,
        }
    }

    /// Makes every dead job ready, and returns how many.
    pub async fn retry_dead(&self, name: &Name) -> Result<u64> {
        let queue = self.queue(name);
        let outcome = all_dead(queue, |died_by| queue.revive(None, died_by)).await;
        self.jobs.notify_changed(name);
        outcome
    }

    /// Removes an empty queue. Returns false if it still has jobs.
    pub async fn forget(&self, name: &Name) -> Result<bool> {
        let was_empty = self.queue(name).forget_if_empty().await?;
        if was_empty {
            self.jobs.unregister(name).await?;
        }
        Ok(was_empty)
    }
}

fn held_by_workers() -> Error {
    Error::new(Cause::WrongType, message!("an active job is a worker's until its lease ends"))
}

/// Takes only the jobs that are dead now, so that ones which die again cannot keep it going.
async fn all_dead<F: Future<Output = Result<u64>>>(
    queue: Queue<'_>,
    step: impl Fn(i64) -> F,
) -> Result<u64> {
    let Listing { total: at_first, items: latest } = queue.dead_headers(0, 1).await?;
    let died_by = latest.first().map_or(0, |job| job.died_at);
    let mut total = 0;
    while total < at_first {
        match step(died_by).await? {
            0 => break,
            count => total += count,
        }
    }
    Ok(total)
}
