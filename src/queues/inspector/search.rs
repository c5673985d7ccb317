//! Finds a job by its id, in whichever state it is.
//!
//! Jobs move while they are looked for. So the states are searched in the order in which a job
//! passes through them. One that goes back to an earlier state can still be missed.

use super::own::SEARCHED_JOBS;
use super::{ListedJob, Stage, own};
use crate::base::{Name, Pointer};
use crate::store::collections::Element;
use crate::store::{KeyType, Result, STEP_BYTES, Store};

/// As many as the largest page of a listing.
const LONGEST_READY_STEP: u64 = 100;

/// A search of one queue for one id.
pub(super) struct Search<'a> {
    pub store: &'a Store,
    pub queue: &'a Name,
    pub type_at: Option<&'a Pointer>,
    pub id: &'a str,
}

/// The jobs that a search has found. An id can come again once it is forgotten, so there may be
/// several.
#[derive(Default)]
pub(super) struct Matches {
    pub jobs: Vec<(Stage, ListedJob)>,
    /// Some state had more jobs than are searched, or could not be read.
    pub is_partial: bool,
}

impl Search<'_> {
    /// A state that cannot be read makes the search partial, and does not end it.
    pub async fn run(&self) -> Result<Matches> {
        let mut matches = Matches::default();
        for stage in [Stage::Delayed, Stage::Ready, Stage::Active, Stage::Dead] {
            let searched = match stage {
                Stage::Delayed => self.among_delayed(&mut matches).await,
                Stage::Ready => self.among_ready(&mut matches).await,
                Stage::Active => self.among_active(&mut matches).await,
                Stage::Dead => self.among_dead(&mut matches).await,
            };
            match searched {
                Err(error) if error.is_outage() => return Err(error),
                searched => matches.is_partial |= searched.is_err(),
            }
        }
        Ok(matches)
    }

    fn if_match(&self, item: &[u8]) -> Option<ListedJob> {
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
                let unindexed = entries.iter().flat_map(Element::parts).filter(|item| {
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
        let size = self.store.key_size(&key, KeyType::List).await?;
        let length = size.length;
        let step =
            ((STEP_BYTES / size.mean_item_bytes().max(1)) as u64).clamp(1, LONGEST_READY_STEP);
        for index in (0..length.min(SEARCHED_JOBS).div_ceil(step)).rev() {
            let items = self.store.list_run(&key, (index * step) as i64, step).await?.items;
            if let Some(job) = items.iter().find_map(|item| self.if_match(item)) {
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
                let Element::Field(token, item) = entry else { continue };
                if let Some(job) = self.if_match(&item) {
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
        if let Some(header) = queue.dead_header(self.id).await? {
            matches.jobs.extend(own::dead(queue, &header).await?.map(|job| (Stage::Dead, job)));
        }
        Ok(())
    }
}
