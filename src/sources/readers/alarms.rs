//! The alarms, which are read from this instance's memory.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::json;

use crate::alarms::Snapshot;
use crate::sources::{Contents, Reader, Request, WallSettings, Watch};
use crate::store::{Keys, Result};

const ROWS_LAST: Duration = Duration::from_millis(500);
const SNAPSHOT_PACE: Duration = Duration::from_millis(100);

/// `from = "alarms"`: a row for each open alarm.
pub struct RowReader;

/// Gives the `alarms` kind the `Arc<Snapshot>`.
pub struct SnapshotReader;

impl Reader for RowReader {
    fn watches(&self, _: &Keys, _: &WallSettings) -> Vec<Watch> {
        Vec::new()
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(async move {
            let rows = snapshot(request).await?.open.iter().map(|alarm| json!(alarm)).collect();
            Ok(request.answer_with(rows).expiring_in(ROWS_LAST))
        })
    }
}

impl Reader for SnapshotReader {
    fn watches(&self, _: &Keys, _: &WallSettings) -> Vec<Watch> {
        Vec::new()
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        request.connections.alarms.notify_on_change(request.wake);
        Box::pin(async move { Ok(Contents::typed(snapshot(request).await?, ())) })
    }

    fn pace(&self, _: Duration) -> Duration {
        SNAPSHOT_PACE
    }
}

/// While Redis is lost, what is in memory may no longer be true.
async fn snapshot(request: Request<'_>) -> Result<Arc<Snapshot>> {
    request.store.session()?;
    request.connections.alarms.snapshot().await
}
