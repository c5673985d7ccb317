//! Each queue's counts, and its depth over the last minutes.

use std::time::Duration;

use askama::Template;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::trend::{Trend, next_step_in, trends};
use super::{Common, Context, Duties, Kind, Snapshot, Watch};
use crate::alarms::{Mark, Marks, Outcome};
use crate::base::{Job, Period, now_ms};
use crate::history::{Measure, SeriesId};
use crate::queues::watched::{
    Depths, QueueKeys, QueueRead, QueueReads, QueueState, Selection, Unreadable,
};
use crate::rows::{Level, LimitTracker, Style};
use crate::store::{Cause, Keys, Result, Store};

const DEFAULT_WARN_ABOVE: u64 = 1000;
/// A depth moves with every job, so by default it must fall by a fifth of its limit to be calm.
const MARGINS_A_LIMIT: u64 = 5;
/// How soon to look again while the alarms of before a restart are not yet known.
const RESUME_EVERY: Duration = Duration::from_millis(300);

#[derive(Deserialize, Template, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[template(path = "panels/queues.html")]
pub struct Queues {
    queues: Selection,
    /// A queue with more ready jobs is marked. By default 1,000.
    warn_above: Option<u64>,
    critical_above: Option<u64>,
    r#for: Option<Period>,
    /// By default a fifth of each limit.
    margin: Option<f64>,
    window: Period,
}

impl Default for Queues {
    fn default() -> Self {
        Self {
            queues: Selection::default(),
            warn_above: None,
            critical_above: None,
            r#for: None,
            margin: None,
            window: Period::secs(300),
        }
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
    /// It has a `level`.
    warning: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    level: Option<Level>,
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

/// What the panel keeps from one load to the next.
#[derive(Default)]
pub struct Memory {
    reads: QueueReads<Counted>,
    judges: LimitTracker,
    /// The judges know which alarms were open before a restart.
    has_resumed: bool,
}

impl Kind for Queues {
    type Memory = Memory;

    fn duties(&self) -> Duties {
        Duties { records: true, has_limits: true }
    }

    fn html(&self, _: &Keys, _: &Common) -> askama::Result<String> {
        self.render()
    }

    fn watches(&self, keys: &Keys, common: &Common) -> Vec<Watch> {
        self.queues.watches(keys, common)
    }

    async fn load(&self, memory: &mut Memory, context: Context<'_>) -> Result<Snapshot> {
        let Context { id, connections, common, recording, announced, reread_every, .. } = context;
        let Memory { reads: known, judges, has_resumed } = memory;
        if !*has_resumed && let Some(verdicts) = connections.alarms.verdicts_of(id) {
            judges.resume(verdicts);
            *has_resumed = true;
        }
        let now = now_ms();
        let queues = self.queues.queues(connections, common).await?;
        let reads = known.refresh(&queues, (), (connections, announced), reread_every).await?;
        let mut rows = Vec::new();
        let mut unreadable = Unreadable::default();
        for (queue, read) in queues.iter().zip(reads) {
            rows.push(Row::new(queue, unreadable.sift(read)?));
        }
        let marks = judge(&mut rows, self, judges, now);
        let verdict_due_in = judges.end_drawing(now, true);

        let depths = queues.iter().zip(&rows).map(|(queue, row)| depth(queue, row)).collect();
        let trends = trends(recording, depths, (self.window, now)).await;
        rows.iter_mut().zip(trends).for_each(|(row, trend)| row.history = trend);
        let counts: Vec<_> = rows.iter().map(|row| row.depths).collect();
        let expires_in = next_step_in(self.window, now)
            .min(known.check_in(reread_every))
            .min(verdict_due_in)
            .min(if *has_resumed { Duration::MAX } else { RESUME_EVERY });
        let snapshot = Snapshot::new(Data { items: &rows, unreadable }, counts);
        Ok(Snapshot { marks: has_resumed.then_some(marks), ..snapshot }.expiring_in(expires_in))
    }
}

impl Queues {
    /// Its limits for a queue with so many ready jobs, with their defaults. Each limit has a margin
    /// of its own, and the one that counts is that of the highest limit that the queue is near.
    fn limits(&self, ready: u64) -> Style {
        let default_comes_first = self.critical_above.is_none_or(|at| at > DEFAULT_WARN_ABOVE);
        let warn_above = self.warn_above.or(default_comes_first.then_some(DEFAULT_WARN_ABOVE));
        // No queue is emptier than empty, so a wider margin would hold its alarm for ever.
        let margin_of = |limit: u64| {
            let default = limit.div_ceil(MARGINS_A_LIMIT) as f64;
            self.margin.map_or(default, f64::abs).min(limit as f64)
        };
        let is_near = |limit: &u64| ready as f64 > *limit as f64 - margin_of(*limit);
        Style {
            warn_above: warn_above.map(|limit| limit as f64),
            critical_above: self.critical_above.map(|limit| limit as f64),
            r#for: self.r#for,
            margin: self.critical_above.filter(is_near).or(warn_above).map(margin_of),
            ..Style::default()
        }
    }
}

impl Row {
    fn new(queue: &QueueKeys, read: std::result::Result<Counted, String>) -> Self {
        let Counted { state, oldest_at } = read.clone().unwrap_or_default();
        let QueueState { depths, is_paused } = state;
        Self {
            name: queue.name.clone(),
            warning: false,
            level: None,
            paused: is_paused,
            unknown: queue.is_unknown,
            history: Trend::default(),
            error: read.err(),
            depths,
            oldest_at,
        }
    }
}

/// Gives each row its level, and returns what that means for the alarms.
fn judge(rows: &mut [Row], panel: &Queues, judges: &mut LimitTracker, now: i64) -> Marks {
    let mut marks = Marks::default();
    for row in rows {
        let subject = Marks::subject(&row.name);
        let value = Json::from(row.depths.ready);
        let limits = panel.limits(row.depths.ready.unwrap_or(0));
        let verdict = judges.judge(subject, &limits, &value, now);
        row.level = verdict.level;
        row.warning = verdict.level.is_some();
        let outcome = match row.depths.ready {
            Some(ready) if row.warning => {
                let text = ready.to_string();
                Outcome::Marked(Mark { label: row.name.clone(), value, text, verdict })
            }
            None if !row.unknown => Outcome::Missing,
            _ => Outcome::Calm,
        };
        marks.note(subject, outcome);
    }
    marks
}

/// Its series goes by its keys, so that it outlasts a new `name`.
fn depth(queue: &QueueKeys, row: &Row) -> Measure {
    let keys = Vec::from_iter(queue.ready.iter().map(|(key, _)| key.to_string()));
    let id = SeriesId::of(&json!(["ready", queue.named_connection, keys]));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::Verdict;

    #[test]
    fn each_limit_has_its_own_margin_and_an_empty_queue_is_calm() {
        for (settings, depths, expected) in [
            ("", &[1000, 1001, 801, 800][..], "-ww-"),
            ("warn_above = 2\nmargin = 5", &[3, 1, 0], "ww-"),
            ("warn_above = 0\ncritical_above = 1000", &[1001, 1000, 801, 800, 1, 0], "cccww-"),
            ("warn_above = 100\ncritical_above = 1000", &[1001, 801, 81, 80], "ccw-"),
            ("warn_above = 900\ncritical_above = 1000", &[850, 901, 850, 721, 720], "-www-"),
            ("critical_above = 10\nmargin = 50", &[11, 1, 0], "cc-"),
        ] {
            let panel: Queues = toml::from_str(settings).unwrap();
            let mut verdict = Verdict::default();
            let levels = depths.iter().map(|ready| {
                verdict = panel.limits(*ready).verdict(&Json::from(*ready), verdict);
                match verdict.level {
                    Some(Level::Critical) => 'c',
                    Some(Level::Warning) => 'w',
                    None => '-',
                }
            });
            assert_eq!(String::from_iter(levels), expected, "{settings}");
        }
    }
}
