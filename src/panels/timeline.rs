//! Delayed jobs on a time axis. Only counts and the first few members are read, so the cost does
//! not grow with the number of jobs.

use std::time::Duration;

use askama::Template;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::queue_notes::QueueNotes;
use super::schedule::{Axis, BARS, MAX_MARKERS, Schedule, Schedules};
use super::{Common, Context, Kind, Snapshot, Watch};
use crate::base::{Period, now_ms};
use crate::queues::watched::{QueueKeys, QueueReads, Selection, Unreadable};
use crate::sources::Connections;
use crate::store::{Keys, Result};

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
    #[serde(flatten)]
    notes: QueueNotes,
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

impl Kind for Timeline {
    type Memory = QueueReads<Schedules>;

    fn html(&self, _: &Keys, _: &Common) -> askama::Result<String> {
        self.render()
    }

    fn watches(&self, keys: &Keys, common: &Common) -> Vec<Watch> {
        let mut watches = self.queues.watches(keys, common);
        watches.retain(|watch| !matches!(watch.content, super::Content::Length));
        watches
    }

    async fn load(&self, known: &mut Self::Memory, context: Context<'_>) -> Result<Snapshot> {
        let Context { connections, common, announced, reread_every, .. } = context;
        let axis = Axis::new(now_ms(), self.window.millis());
        let queues = self.queues.queues(connections, common).await?;
        let reads = known.refresh(&queues, axis, (connections, announced), reread_every).await?;
        let mut schedules = Vec::new();
        let mut unreadable = Unreadable::default();
        let mut notes = QueueNotes::default();
        for (queue, read) in queues.iter().zip(reads) {
            let Schedules { each, is_paused } = unreadable.sift(read)?.unwrap_or_default();
            schedules.extend(each.into_iter().map(|schedule| (queue, schedule)));
            if is_paused {
                notes.paused_queues.push(queue.name.clone());
            }
            if queue.is_unknown {
                notes.unknown_queues.push(queue.name.clone());
            }
        }
        let sum = |which: usize| schedules.iter().map(|(_, one)| one.counts[which]).sum::<u64>();
        let [overdue, by_end, total] = [0, 1, 2].map(sum);

        let items = next_jobs(&schedules, connections).await?;
        let next_due = items
            .first()
            .map_or(Duration::MAX, |job| Duration::from_millis(job.due.abs_diff(axis.now) + 1));
        let density =
            (by_end.saturating_sub(overdue) > MAX_MARKERS).then(|| density(&schedules, axis));
        let later = total.saturating_sub(by_end);
        let data = Data { items, total, overdue, later, density, unreadable, notes };
        Ok(Snapshot::new(data, total).expiring_in(next_due.min(known.check_in(reread_every))))
    }
}

fn density(schedules: &[(&QueueKeys, Schedule)], Axis { start, step_ms, .. }: Axis) -> Density {
    let bar = |index| schedules.iter().map(|(_, one)| one.bars.1[index as usize]).sum::<u64>();
    Density { start, step_ms, counts: (0..=BARS).map(bar).collect() }
}

async fn next_jobs<'a>(
    schedules: &[(&'a QueueKeys, Schedule)],
    connections: &Connections,
) -> Result<Vec<Marker<'a>>> {
    let mut soonest = Vec::new();
    for (queue, schedule) in schedules {
        soonest.extend(schedule.next.iter().map(|(due, kind)| (*due, *queue, kind)));
    }
    soonest.sort_by_key(|(due, ..)| *due);
    soonest.truncate(MAX_MARKERS as usize);
    let mut markers = Vec::new();
    for (due, queue, kind) in soonest {
        let kind = kind.text(queue.store(connections)).await?;
        markers.push(Marker { queue: &queue.name, kind, due });
    }
    Ok(markers)
}
