//! Each queue's counts, and how long its next job has waited.

use std::time::Duration;

use futures_util::future::BoxFuture;

use super::Selection;
use super::cache::{QueueCache, QueueRead};
use super::rows::QueueState;
use crate::base::{Job, Message};
use crate::queues::watched::QueueKeys;
use crate::sources::reader::USUAL_PACE;
use crate::sources::{Contents, Reader, Request, Unreadable, WallSettings, Watch};
use crate::store::{Cause, Keys, Result, Store};

/// Gives the `queues` kind the `QueueCounts`.
pub struct CountReader {
    selection: Selection,
    cache: QueueCache<Counts>,
}

/// What the source gives.
#[derive(Default)]
pub struct QueueCounts {
    pub queues: Vec<CountedQueue>,
    pub unreadable: Unreadable,
}

/// One queue, with what was read of it.
pub struct CountedQueue {
    pub keys: QueueKeys,
    pub counts: Counts,
    /// Why it has no counts.
    pub error: Option<Message>,
}

/// What is read of one queue.
#[derive(Clone, Default)]
pub struct Counts {
    pub state: QueueState,
    /// When the next job to be claimed became ready.
    pub oldest_at: Option<i64>,
}

impl CountReader {
    pub fn new(selection: Selection) -> Self {
        Self { selection, cache: QueueCache::default() }
    }
}

impl Reader for CountReader {
    fn watches(&self, keys: &Keys, settings: &WallSettings) -> Vec<Watch> {
        self.selection.watches(keys, settings)
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(async move {
            let queues = self.selection.queues(request.store, request.settings).await?;
            let reads = self.cache.refresh(&queues, (), request).await?;
            let mut all = QueueCounts::default();
            for (keys, read) in queues.into_iter().zip(reads) {
                let error = read.as_ref().err().map(|error| error.reason.clone());
                error.iter().for_each(|reason| all.unreadable.note(reason));
                all.queues.push(CountedQueue { keys, counts: read.unwrap_or_default(), error });
            }
            let depths = Vec::from_iter(all.queues.iter().map(|queue| queue.counts.state.depths));
            Ok(Contents::typed(all, depths))
        })
    }

    fn pace(&self, _: Duration) -> Duration {
        USUAL_PACE
    }

    fn is_incremental(&self) -> bool {
        true
    }
}

impl QueueRead for Counts {
    type Parameters = ();

    async fn read(store: &Store, queue: &QueueKeys, (): (), _: Option<Self>) -> Result<Self> {
        let state = QueueState::read(store, queue, (), None).await?;
        if !queue.is_ours || state.depths.ready == Some(0) {
            return Ok(Self { state, oldest_at: None });
        }
        let head = match store.list_item(&queue.ready[0].0, 0).await {
            // Only a raw job can be that large, and it has no time.
            Err(error) if error.cause == Cause::Limit => None,
            head => head?,
        };
        let ready_at = head.and_then(|item| Job::parse(&item)).map(|job| job.ready_at);
        Ok(Self { state, oldest_at: ready_at.filter(|at| *at > 0) })
    }
}
