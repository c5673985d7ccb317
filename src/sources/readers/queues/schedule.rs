//! The delayed jobs of several queues on one time axis. Only counts and the first few members are
//! read, so the cost does not grow with the number of jobs.

use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Serialize;

use super::Selection;
use super::cache::{QueueCache, QueueRead};
use super::zset_schedule::{Axis, BARS, DueCounts, MAX_MARKERS, ZsetSchedule};
use crate::base::{Period, now_ms};
use crate::queues::watched::QueueKeys;
use crate::sources::reader::USUAL_PACE;
use crate::sources::{Connections, Contents, Expected, Reader, Request};
use crate::sources::{Unreadable, WallSettings, Watch};
use crate::store::{KeyType, Keys, Result, Store};

/// Gives the `timeline` kind the `Schedule`.
pub struct ScheduleReader {
    selection: Selection,
    window: Period,
    cache: QueueCache<QueueSchedule>,
}

/// What the source gives.
#[derive(Clone, Default, Serialize)]
pub struct Schedule {
    /// The next jobs, soonest first.
    items: Vec<NextJob>,
    total: u64,
    overdue: u64,
    /// How many are due after the window.
    later: u64,
    /// Only where the window holds too many jobs to mark each.
    density: Option<Density>,
    #[serde(flatten)]
    unreadable: Unreadable,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    paused_queues: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unknown_queues: Vec<String>,
}

/// A job that is due soon.
#[derive(Clone, Serialize)]
struct NextJob {
    queue: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    due: i64,
}

/// How many jobs are due in each step of the axis.
#[derive(Clone, Serialize)]
struct Density {
    start: i64,
    step_ms: i64,
    counts: Vec<u64>,
}

/// What is read of one queue.
#[derive(Clone, Default)]
struct QueueSchedule {
    /// One for each of its zsets that is not empty.
    zsets: Vec<ZsetSchedule>,
    is_paused: bool,
}

impl ScheduleReader {
    pub fn new(selection: Selection, window: Period) -> Self {
        Self { selection, window, cache: QueueCache::default() }
    }

    async fn read_schedule(&mut self, request: Request<'_>) -> Result<Contents> {
        let axis = Axis::new(now_ms(), self.window.millis());
        let queues = self.selection.queues(request.store, request.settings).await?;
        let reads = self.cache.refresh(&queues, axis, request).await?;
        let mut schedule = Schedule::default();
        let mut zsets = Vec::new();
        for (queue, read) in queues.iter().zip(reads) {
            let read = read.inspect_err(|error| schedule.unreadable.note(&error.reason));
            let read = read.unwrap_or_default();
            zsets.extend(read.zsets.into_iter().map(|zset| (queue, zset)));
            if read.is_paused {
                schedule.paused_queues.push(queue.name.clone());
            }
            if queue.is_unknown {
                schedule.unknown_queues.push(queue.name.clone());
            }
        }
        let sum = |count: fn(&DueCounts) -> u64| -> u64 {
            zsets.iter().map(|(_, zset)| count(&zset.counts)).sum()
        };
        let total = sum(|counts| counts.total);
        let by_end = sum(|counts| counts.by_end);
        schedule.total = total;
        schedule.overdue = sum(|counts| counts.overdue);
        schedule.later = total.saturating_sub(by_end);
        if by_end.saturating_sub(schedule.overdue) > MAX_MARKERS {
            let bar = |index| zsets.iter().map(|(_, zset)| zset.bars[index as usize]).sum::<u64>();
            let counts = (0..=BARS).map(bar).collect();
            schedule.density = Some(Density { start: axis.start, step_ms: axis.step_ms, counts });
        }
        schedule.items = next_jobs(&zsets, request.connections).await?;
        let next_due = schedule.items.first().map(|job| job.due.abs_diff(axis.now) + 1);
        let expires_in = next_due.map(Duration::from_millis);
        Ok(Contents { expires_in, ..Contents::typed(schedule, total) })
    }
}

impl Reader for ScheduleReader {
    fn watches(&self, keys: &Keys, settings: &WallSettings) -> Vec<Watch> {
        let mut watches = self.selection.watches(keys, settings);
        watches.retain(|watch| !matches!(watch.expected, Expected::Length));
        watches
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(self.read_schedule(request))
    }

    fn pace(&self, _: Duration) -> Duration {
        USUAL_PACE
    }

    fn is_incremental(&self) -> bool {
        true
    }
}

impl QueueRead for QueueSchedule {
    type Parameters = Axis;

    async fn read(
        store: &Store,
        queue: &QueueKeys,
        axis: Axis,
        last: Option<Self>,
    ) -> Result<Self> {
        let mut last = last.unwrap_or_default().zsets;
        let mut zsets = Vec::new();
        for (key, _) in &queue.delayed {
            if store.length(key, KeyType::Zset).await? > 0 {
                let last = last.extract_if(.., |last| last.key == *key).next();
                zsets.push(ZsetSchedule::read(store, queue, key, axis, last).await?);
            }
        }
        Ok(Self { zsets, is_paused: queue.is_paused(store).await? })
    }

    fn has_expired(&self, axis: Axis) -> bool {
        self.zsets.iter().any(|zset| zset.has_expired(axis))
    }
}

async fn next_jobs(
    zsets: &[(&QueueKeys, ZsetSchedule)],
    connections: &Connections,
) -> Result<Vec<NextJob>> {
    let mut soonest = Vec::new();
    for (queue, zset) in zsets {
        soonest.extend(zset.next.iter().map(|job| (*queue, job)));
    }
    soonest.sort_by_key(|(_, job)| job.due);
    soonest.truncate(MAX_MARKERS as usize);
    let mut jobs = Vec::new();
    for (queue, job) in soonest {
        let kind = job.kind.text(&connections.of(&queue.connection).store).await?;
        jobs.push(NextJob { queue: queue.name.clone(), kind, due: job.due });
    }
    Ok(jobs)
}
