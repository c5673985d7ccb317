//! Each queue's counts, and its depth over the last minutes.

use askama::Template;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::trend::{Trend, next_step_in, trends};
use super::{Common, Context, Duties, Kind, Snapshot, Watch};
use crate::alarms::{Mark, Marks, Outcome};
use crate::history::{Measure, SeriesId};
use crate::model::{Job, Period, now_ms};
use crate::rows::{Level, Side, Verdict};
use crate::sources::queues::{Depths, QueueKeys, QueueState, Selection, Unreadable};
use crate::sources::{QueueRead, QueueReads};
use crate::store::{Cause, Keys, Result, Store};

#[derive(Deserialize, Template, JsonSchema)]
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
    #[serde(flatten)]
    unreadable: Unreadable,
}

#[derive(Serialize)]
struct Row {
    name: String,
    #[serde(flatten)]
    depths: Depths,
    /// Why it has no counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// When the next job to be claimed became ready.
    oldest_at: Option<i64>,
    warning: bool,
    paused: bool,
    /// No queue has this name, or none yet.
    unknown: bool,
    history: Trend,
}

#[derive(Clone, Default)]
pub struct Counted {
    state: QueueState,
    oldest_at: Option<i64>,
}

impl Kind for Queues {
    type Memory = QueueReads<Counted>;

    fn duties(&self) -> Duties {
        Duties { records: true, has_limits: true }
    }

    fn html(&self, _: &Keys, _: &Common) -> askama::Result<String> {
        self.render()
    }

    fn watches(&self, keys: &Keys, common: &Common) -> Vec<Watch> {
        self.queues.watches(keys, common)
    }

    async fn load(&self, known: &mut Self::Memory, context: Context<'_>) -> Result<Snapshot> {
        let Context { connections, common, recording, announced, reread_every, .. } = context;
        let now = now_ms();
        let queues = self.queues.queues(connections, common).await?;
        let reads = known.refresh(&queues, (), (connections, announced), reread_every).await?;
        let (mut rows, mut unreadable) = (Vec::new(), Unreadable::default());
        for (queue, read) in queues.iter().zip(reads) {
            rows.push(self.row(queue, unreadable.sift(read)?));
        }
        let depths = queues.iter().zip(&rows).map(|(queue, row)| depth(queue, row)).collect();
        let trends = trends(recording, depths, (self.window, now)).await;
        rows.iter_mut().zip(trends).for_each(|(row, trend)| row.history = trend);
        let counts: Vec<_> = rows.iter().map(|row| row.depths).collect();
        let marks =
            Some(Marks { by_subject: rows.iter().map(outcome).collect(), ..Marks::default() });
        let snapshot =
            Snapshot { marks, ..Snapshot::new(Data { items: &rows, unreadable }, counts) };
        Ok(snapshot.expiring_in(next_step_in(self.window, now).min(known.check_in(reread_every))))
    }
}

impl Queues {
    fn row(&self, queue: &QueueKeys, read: std::result::Result<Counted, String>) -> Row {
        let Counted { state, oldest_at } = read.clone().unwrap_or_default();
        let QueueState { depths, is_paused } = state;
        Row {
            name: queue.name.clone(),
            warning: depths.ready > Some(self.warn_above),
            paused: is_paused,
            unknown: queue.is_unknown,
            history: Trend::default(),
            error: read.err(),
            depths,
            oldest_at,
        }
    }
}

fn outcome(row: &Row) -> (u64, Outcome) {
    let verdict = Verdict { level: Some(Level::Warning), alarm: Some(Side::High) };
    let outcome = match row.depths.ready {
        Some(ready) if row.warning => Outcome::Marked(Mark {
            label: row.name.clone(),
            value: ready.into(),
            text: ready.to_string(),
            verdict,
        }),
        Some(_) => Outcome::Calm,
        None if row.unknown => Outcome::Calm,
        None => Outcome::Missing,
    };
    (Marks::subject(&row.name), outcome)
}

/// Its series goes by its keys, so that it outlasts a new `name`.
fn depth(queue: &QueueKeys, row: &Row) -> Measure {
    let keys = Vec::from_iter(queue.ready.iter().map(|(key, _)| key.to_string()));
    let id = SeriesId::of(&json!(["ready", queue.connection, keys]));
    let owner = if queue.is_ours { "queue" } else { "watch" };
    Measure {
        former_list: Some(format!("{owner}:{}", queue.name)),
        ..Measure::plain(id, queue.name.clone(), row.depths.ready.map(|ready| ready as f64))
    }
}

impl QueueRead for Counted {
    type Question = ();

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
