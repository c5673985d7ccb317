//! Each queue's counts, and its depth over the last minutes.

use std::collections::HashMap;

use askama::Template;
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};

use super::queue_keys::{QueueKeys, Selection};
use super::series::{Series, next_sample_in};
use super::{Common, Context, Kind, Snapshot, Watch};
use crate::model::{Job, Period, now_ms};
use crate::store::{Cause, Key, KeyType, Keys, Result, Store};

#[derive(Deserialize, Template)]
#[serde(default, deny_unknown_fields)]
#[template(path = "panels/queues.html")]
pub struct Queues {
    queues: Selection,
    /// A queue with more ready jobs is marked.
    warn_above: u64,
    window: Period,
}

impl Default for Queues {
    fn default() -> Self {
        Self { queues: Selection::default(), warn_above: 1000, window: Period::secs(300) }
    }
}

#[derive(Serialize)]
struct Data<'a> {
    items: &'a [Row],
}

/// A count is absent where the framework keeps no such thing in Redis.
#[derive(Serialize)]
struct Row {
    name: String,
    ready: Option<u64>,
    delayed: Option<u64>,
    active: Option<u64>,
    dead: Option<u64>,
    /// When the next job to be claimed became ready.
    oldest_at: Option<i64>,
    warning: bool,
    history: Series,
    #[serde(skip)]
    series_name: String,
}

impl Kind for Queues {
    type Memory = HashMap<String, Series>;

    fn html(&self, _: &Keys, _: &Common) -> askama::Result<String> {
        self.render()
    }

    fn watches(&self, keys: &Keys, common: &Common) -> Vec<Watch> {
        self.queues.watches(keys, common)
    }

    async fn load(&self, histories: &mut Self::Memory, context: Context<'_>) -> Result<Snapshot> {
        let Context { store, common, .. } = context;
        let now = now_ms();
        let queues = self.queues.queues(store, common).await?;
        let mut rows = try_join_all(queues.into_iter().map(|queue| self.row(store, queue))).await?;
        for row in &mut rows {
            row.history = histories.remove(&row.series_name).unwrap_or_default();
            if let Some(depth) = row.ready {
                row.history
                    .record(store, &row.series_name, self.window, (now, depth as f64))
                    .await?;
            }
        }
        let counts: Vec<_> =
            rows.iter().map(|row| [row.ready, row.delayed, row.active, row.dead]).collect();
        let snapshot = Snapshot::new(Data { items: &rows }, counts);
        *histories = rows.into_iter().map(|row| (row.series_name, row.history)).collect();
        Ok(snapshot.expiring_in(next_sample_in(self.window, now)))
    }
}

impl Queues {
    async fn row(&self, store: &Store, queue: QueueKeys) -> Result<Row> {
        let (ready, delayed, active, dead) = tokio::try_join!(
            count(store, &queue.ready),
            count(store, &queue.delayed),
            count(store, &queue.active),
            count(store, &queue.dead),
        )?;
        let mut oldest_at = None;
        if queue.is_ours && ready > Some(0) {
            let head = match store.list_item(&queue.ready[0].0, 0).await {
                // Only a raw job can be that large, and it has no time.
                Err(error) if error.cause == Cause::Limit => None,
                head => head?,
            };
            oldest_at = head
                .and_then(|item| Job::parse(&item))
                .map(|job| job.ready_at)
                .filter(|at| *at > 0);
        }
        Ok(Row {
            series_name: format!(
                "{}:{}",
                if queue.is_ours { "queue" } else { "watch" },
                queue.name
            ),
            name: queue.name,
            warning: ready > Some(self.warn_above),
            history: Series::default(),
            ready,
            delayed,
            active,
            dead,
            oldest_at,
        })
    }
}

async fn count(store: &Store, keys: &[(Key, KeyType)]) -> Result<Option<u64>> {
    let lengths = try_join_all(keys.iter().map(|(key, kind)| store.length(key, *kind))).await?;
    Ok(lengths.into_iter().reduce(|sum, length| sum + length))
}
