//! Every queue's counts as rows.

use futures_util::future::BoxFuture;
use serde_json::json;

use super::Selection;
use super::cache::{QueueCache, QueueRead};
use crate::queues::watched::{Depths, QueueKeys};
use crate::sources::{Contents, Reader, Request, WallSettings, Watch};
use crate::store::{Keys, Result, Store};

/// `from = "queues"`: a row for each queue.
#[derive(Default)]
pub struct RowReader {
    cache: QueueCache<QueueState>,
}

/// A queue's counts, and whether it hands out jobs.
#[derive(Clone, Copy, Default)]
pub struct QueueState {
    pub depths: Depths,
    pub is_paused: bool,
}

impl Reader for RowReader {
    fn watches(&self, keys: &Keys, settings: &WallSettings) -> Vec<Watch> {
        Selection::default().watches(keys, settings)
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(async move {
            let queues = Selection::default().queues(request.store, request.settings).await?;
            let states = self.cache.refresh(&queues, (), request).await?;
            let mut rows = Vec::new();
            for (queue, state) in queues.iter().zip(states) {
                let QueueState { depths, is_paused } = state?;
                rows.push(json!({
                    "name": queue.name,
                    "ready": depths.ready,
                    "delayed": depths.delayed,
                    "active": depths.active,
                    "dead": depths.dead,
                    "@paused": is_paused,
                    "@value": depths.ready,
                }));
            }
            Ok(request.answer_with(rows))
        })
    }

    fn is_incremental(&self) -> bool {
        true
    }
}

impl QueueRead for QueueState {
    type Parameters = ();

    async fn read(store: &Store, queue: &QueueKeys, (): (), _: Option<Self>) -> Result<Self> {
        let (depths, is_paused) = tokio::try_join!(queue.depths(store), queue.is_paused(store))?;
        Ok(Self { depths, is_paused })
    }
}
