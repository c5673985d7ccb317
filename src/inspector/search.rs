//! Finds a job by its id, in whichever state it is.
//!
//! Jobs move while they are looked for. So the states are searched in the order in which a job
//! passes through them, and once more if it may have gone back to an earlier one.

use super::own::{self, SEARCHED_JOBS};
use super::{ListedJob, Stage};
use crate::model::{Name, Pointer};
use crate::store::collections::Entry;
use crate::store::{KeyType, Result, Store};

/// As many as the largest page of a listing.
const READY_STEP: u64 = 100;

/// A search of one queue for one id.
pub(super) struct Search<'a> {
    pub store: &'a Store,
    pub queue: &'a Name,
    pub type_at: Option<&'a Pointer>,
    pub id: &'a str,
}

/// An id can come again once it is forgotten, so several jobs may have it.
#[derive(Default)]
pub(super) struct Matches {
    pub jobs: Vec<(Stage, ListedJob)>,
    /// Some state had more jobs than are searched.
    pub is_partial: bool,
}

impl Search<'_> {
    pub async fn run(&self) -> Result<Matches> {
        let first = self.look_once().await?;
        if first.jobs.is_empty() { self.look_once().await } else { Ok(first) }
    }

    async fn look_once(&self) -> Result<Matches> {
        let mut matches = Matches::default();
        self.among_delayed(&mut matches).await?;
        self.among_ready(&mut matches).await?;
        self.among_active(&mut matches).await?;
        self.among_dead(&mut matches).await?;
        Ok(matches)
    }

    fn if_meant(&self, item: &[u8]) -> Option<ListedJob> {
        (own::id_of(item) == self.id).then(|| own::listed(item, self.type_at))
    }

    async fn among_delayed(&self, matches: &mut Matches) -> Result<()> {
        let queue = self.store.queue(self.queue);
        let mut items = queue.delayed_with_id(self.id).await?;
        if own::is_raw_id(self.id) {
            let key = self.store.keys().queue(self.queue, "delayed");
            matches.is_partial |= self.store.length(&key, KeyType::Zset).await? > SEARCHED_JOBS;
            let mut walk = self.store.walk(&key, KeyType::Zset, 0, SEARCHED_JOBS).await?;
            while let Some(entries) = walk.step().await? {
                let unindexed = entries.iter().flat_map(Entry::parts).filter(|item| {
                    own::id_of(item) == self.id && !items.iter().any(|known| known == item)
                });
                items.extend(Vec::from_iter(unindexed.map(<[u8]>::to_vec)));
            }
        }
        for item in items {
            if let Some(due) = queue.time_in("delayed", &item).await? {
                let job = ListedJob { at: Some(due), ..own::listed(&item, self.type_at) };
                matches.jobs.push((Stage::Delayed, job));
            }
        }
        Ok(())
    }

    /// From the back, since each claim moves all the others to the front, and so past no reader.
    async fn among_ready(&self, matches: &mut Matches) -> Result<()> {
        let key = self.store.keys().queue(self.queue, "ready");
        let length = self.store.length(&key, KeyType::List).await?;
        for step in (0..length.min(SEARCHED_JOBS).div_ceil(READY_STEP)).rev() {
            let first = (step * READY_STEP) as i64;
            let (_, items) = self.store.list_run(&key, first, READY_STEP).await?;
            if let Some(job) = items.iter().find_map(|item| self.if_meant(item)) {
                matches.jobs.push((Stage::Ready, job));
                return Ok(());
            }
        }
        matches.is_partial |= length > SEARCHED_JOBS;
        Ok(())
    }

    async fn among_active(&self, matches: &mut Matches) -> Result<()> {
        let key = self.store.keys().queue(self.queue, "active");
        let mut walk = self.store.walk(&key, KeyType::Hash, 0, SEARCHED_JOBS).await?;
        while let Some(entries) = walk.step().await? {
            for entry in entries {
                let Entry::Field(token, item) = entry else { continue };
                if let Some(job) = self.if_meant(&item) {
                    let at = self.store.queue(self.queue).time_in("leases", &token).await?;
                    matches.jobs.push((Stage::Active, ListedJob { at, ..job }));
                    return Ok(());
                }
            }
        }
        matches.is_partial |= self.store.length(&key, KeyType::Hash).await? > SEARCHED_JOBS;
        Ok(())
    }

    async fn among_dead(&self, matches: &mut Matches) -> Result<()> {
        let queue = self.store.queue(self.queue);
        if let Some(grave) = queue.grave(self.id).await? {
            matches.jobs.extend(own::dead(queue, &grave).await?.map(|job| (Stage::Dead, job)));
        }
        Ok(())
    }
}
