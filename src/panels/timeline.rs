//! Delayed jobs on a time axis. Only counts and the first few members are read, so the cost does
//! not grow with the number of jobs.

use std::time::Duration;

use askama::Template;
use futures_util::future::{join_all, try_join_all};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Common, Context, Kind, Snapshot, Watch};
use crate::model::{Job, Period, Pointer, clip, now_ms};
use crate::sources::queues::{Label, QueueKeys, Selection, Unreadable};
use crate::store::{Cause, Key, KeyType, Keys, Result, Store};

/// With more jobs than this in the window, bars replace the markers.
const MAX_MARKERS: u64 = 24;
const BARS: i64 = 60;
const MAX_LABEL_BYTES: usize = 80;

#[derive(Deserialize, Template, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[template(path = "panels/timeline.html")]
pub struct Timeline {
    queues: Selection,
    window: Period,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { queues: Selection::default(), window: Period::secs(3600) }
    }
}

#[derive(Serialize)]
struct Data<'a> {
    /// The next jobs, soonest first.
    items: Vec<Marker<'a>>,
    total: u64,
    overdue: u64,
    /// Due after the window.
    later: u64,
    density: Option<Density>,
    #[serde(flatten)]
    unreadable: Unreadable,
}

#[derive(Serialize)]
struct Marker<'a> {
    queue: &'a str,
    #[serde(rename = "type")]
    kind: Option<String>,
    due: i64,
}

#[derive(Serialize)]
struct Density {
    start: i64,
    step_ms: i64,
    counts: Vec<u64>,
}

/// One zset of delayed jobs, and how many are due before now, by the window's end, and ever.
struct Schedule<'a> {
    store: &'a Store,
    queue: &'a QueueKeys,
    key: &'a Key,
    overdue: u64,
    by_end: u64,
    total: u64,
}

impl Kind for Timeline {
    type Memory = ();

    fn html(&self, _: &Keys, _: &Common) -> askama::Result<String> {
        self.render()
    }

    fn watches(&self, keys: &Keys, common: &Common) -> Vec<Watch> {
        let mut watches = self.queues.watches(keys, common);
        watches.retain(|watch| !matches!(watch.content, super::Content::Length));
        watches
    }

    async fn load(&self, (): &mut (), context: Context<'_>) -> Result<Snapshot> {
        let Context { connections, common, .. } = context;
        let now = now_ms();
        let queues = self.queues.queues(connections, common).await?;
        let window = (now, now + self.window.millis());
        let reads =
            queues.iter().map(|queue| {
                try_join_all(queue.delayed.iter().map(move |(key, _)| {
                    Schedule::read(queue.store(connections), queue, key, window)
                }))
            });
        let (mut schedules, mut unreadable) = (Vec::new(), Unreadable::default());
        for read in join_all(reads).await {
            schedules.extend(unreadable.sift(read)?.unwrap_or_default().into_iter().flatten());
        }
        let sum = |count: fn(&Schedule) -> u64| schedules.iter().map(count).sum::<u64>();
        let (overdue, by_end, total) = (sum(|s| s.overdue), sum(|s| s.by_end), sum(|s| s.total));

        let items = next_jobs(&schedules).await?;
        let next_due = items
            .first()
            .map_or(Duration::MAX, |job| Duration::from_millis(job.due.abs_diff(now) + 1));
        let density = match by_end.saturating_sub(overdue) {
            ..=MAX_MARKERS => None,
            _ => Some(self.density(&schedules, now).await?),
        };
        let later = total.saturating_sub(by_end);
        let data = Data { items, total, overdue, later, density, unreadable };
        Ok(Snapshot::new(data, total).expiring_in(next_due))
    }
}

impl Timeline {
    /// The bars keep to fixed times, so they slide with the axis instead of flickering.
    async fn density(&self, schedules: &[Schedule<'_>], now: i64) -> Result<Density> {
        let step_ms = (self.window.millis() / BARS).max(1);
        let start = now - now % step_ms;
        let mut counts = vec![0; BARS as usize + 1];
        for Schedule { store, queue, key, .. } in schedules {
            let edge = |bar: i64| queue.unit.to_score((start + bar * step_ms).max(now));
            let edges: Vec<f64> = (0..=BARS + 1).map(edge).collect();
            let below = store.counts_below(key, &edges).await?;
            for (count, pair) in counts.iter_mut().zip(below.windows(2)) {
                *count += pair[1].saturating_sub(pair[0]);
            }
        }
        Ok(Density { start, step_ms, counts })
    }
}

impl<'a> Schedule<'a> {
    /// `None` for an empty zset.
    async fn read(
        store: &'a Store,
        queue: &'a QueueKeys,
        key: &'a Key,
        (now, end): (i64, i64),
    ) -> Result<Option<Self>> {
        if store.length(key, KeyType::Zset).await? == 0 {
            return Ok(None);
        }
        let bounds = [queue.unit.to_score(now), queue.unit.to_score(end), f64::INFINITY];
        let counts = store.counts_below(key, &bounds).await?;
        Ok(Some(Self {
            store,
            queue,
            key,
            overdue: counts[0],
            by_end: counts[1],
            total: counts[2],
        }))
    }
}

async fn next_jobs<'a>(schedules: &[Schedule<'a>]) -> Result<Vec<Marker<'a>>> {
    let mut soonest = Vec::new();
    for Schedule { store, queue, key, overdue, .. } in schedules {
        let members = store.ranked(key, *overdue, MAX_MARKERS).await?;
        soonest.extend(
            members
                .into_iter()
                .map(|(member, score)| (queue.unit.to_ms(score), *queue, *store, member)),
        );
        soonest.sort_by_key(|(due, ..)| *due);
        soonest.truncate(MAX_MARKERS as usize);
    }
    let mut markers = Vec::new();
    for (due, queue, store, member) in soonest {
        markers.push(Marker {
            queue: &queue.name,
            kind: kind_of(store, &queue.label, &member).await?,
            due,
        });
    }
    Ok(markers)
}

async fn kind_of(store: &Store, label: &Label, member: &[u8]) -> Result<Option<String>> {
    let text = match label {
        Label::None => None,
        Label::OurType(type_at) => match Job::parse(member) {
            Some(job) => job.kind,
            None => type_at.as_ref().and_then(|at| at.text_in(member)),
        },
        Label::Inside(pointers) => pointers
            .iter()
            .find_map(|pointer| Pointer::try_from((*pointer).to_owned()).ok()?.text_in(member)),
        Label::Beside(prefix, field) => {
            let key = Key([prefix.as_bytes(), member].concat());
            let stored = match store.hash_field(&key, field).await {
                // The job is still due, whatever became of its name.
                Err(error) if matches!(error.cause, Cause::WrongType | Cause::Limit) => None,
                stored => stored?,
            };
            // RQ describes a job as a call, and its arguments are the payload.
            let before_arguments = |text: String| text.split('(').next().map(str::to_owned);
            stored.and_then(|bytes| String::from_utf8(bytes).ok()).and_then(before_arguments)
        }
    };
    Ok(text.map(|text| clip(&text, MAX_LABEL_BYTES).to_owned()))
}
