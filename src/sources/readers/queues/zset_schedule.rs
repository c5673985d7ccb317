//! What is read of one zset of delayed jobs: counts, and the first few.

use crate::base::{Job, Pointer, clip};
use crate::queues::watched::{Label, QueueKeys};
use crate::store::{Cause, Key, Result, Store};

/// With more jobs than this in the window, bars replace the markers.
pub const MAX_MARKERS: u64 = 24;
pub const BARS: i64 = 60;
const MAX_LABEL_BYTES: usize = 80;
const MAX_ID_BYTES: usize = 1024;

/// The time axis. Its bars keep to fixed times, so they slide with it instead of flickering.
#[derive(Clone, Copy)]
pub struct Axis {
    pub now: i64,
    pub end: i64,
    pub start: i64,
    pub step_ms: i64,
}

/// One zset's jobs on an axis.
#[derive(Clone)]
pub struct ZsetSchedule {
    pub key: Key,
    pub counts: DueCounts,
    /// Soonest first.
    pub next: Vec<DueJob>,
    pub bars: Vec<u64>,
    /// The start of the axis that the bars are for.
    bars_start: i64,
}

/// How many jobs are due before now, by the window's end, and ever.
#[derive(Clone, Copy, PartialEq)]
pub struct DueCounts {
    pub overdue: u64,
    pub by_end: u64,
    pub total: u64,
}

/// A delayed job. Its member is not kept, since that holds the payload.
#[derive(Clone)]
pub struct DueJob {
    pub due: i64,
    pub kind: JobKind,
}

/// A job's type, or the hash and the field that hold it.
#[derive(Clone)]
pub enum JobKind {
    Known(Option<String>),
    InHash(Key, &'static str),
}

impl Axis {
    pub fn new(now: i64, window_ms: i64) -> Self {
        let step_ms = (window_ms / BARS).max(1);
        Self { now, end: now + window_ms, start: now - now % step_ms, step_ms }
    }
}

impl ZsetSchedule {
    /// `last` is the last read, if no change has been announced since.
    pub async fn read(
        store: &Store,
        queue: &QueueKeys,
        key: &Key,
        axis: Axis,
        last: Option<Self>,
    ) -> Result<Self> {
        let score = |at| queue.unit.to_score(at);
        let below =
            store.counts_below(key, &[score(axis.now), score(axis.end), f64::INFINITY]).await?;
        let counts = DueCounts { overdue: below[0], by_end: below[1], total: below[2] };
        let members = store.ranked(key, counts.overdue, MAX_MARKERS).await?;
        let job = |(member, score): &(Vec<u8>, f64)| DueJob {
            due: queue.unit.to_ms(*score),
            kind: JobKind::of(member, &queue.label),
        };
        let next: Vec<_> = members.iter().map(job).collect();
        let edges = Vec::from_iter(
            (0..=BARS + 1).map(|bar| (axis.start + bar * axis.step_ms).max(axis.now)),
        );
        // An edge costs a command, unless the jobs that were read reach past it.
        let is_known = |edge: &i64| {
            (next.len() as u64) < MAX_MARKERS || next.last().is_some_and(|job| job.due >= *edge)
        };
        let (known, unknown) = edges.split_at(edges.partition_point(is_known));
        let last = last.filter(|last| last.counts == counts && last.bars_start == axis.start);
        let bars = match last.filter(|_| !unknown.is_empty()) {
            Some(last) => last.bars,
            None => {
                let rank = |edge: &i64| next.partition_point(|job| job.due < *edge) as u64;
                let mut below: Vec<_> =
                    known.iter().map(|edge| counts.overdue + rank(edge)).collect();
                if !unknown.is_empty() {
                    let scores = Vec::from_iter(unknown.iter().copied().map(score));
                    below.extend(store.counts_below(key, &scores).await?);
                }
                below.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).collect()
            }
        };
        Ok(Self { key: key.clone(), counts, next, bars, bars_start: axis.start })
    }

    pub fn has_expired(&self, axis: Axis) -> bool {
        self.bars_start != axis.start || self.next.first().is_some_and(|job| job.due < axis.now)
    }
}

impl JobKind {
    fn of(member: &[u8], label: &Label) -> Self {
        let text = match label {
            Label::OurType(type_at) => match Job::parse(member) {
                Some(job) => job.kind,
                None => type_at.as_ref().and_then(|at| at.text_in(member)),
            },
            Label::Inside(pointers) => pointers
                .iter()
                .find_map(|pointer| Pointer::try_from((*pointer).to_owned()).ok()?.text_in(member)),
            Label::Beside(prefix, field) if member.len() <= MAX_ID_BYTES => {
                return Self::InHash(Key([prefix.as_bytes(), member].concat()), field);
            }
            Label::Beside(..) | Label::None => None,
        };
        Self::Known(text.as_deref().map(label_of))
    }

    pub async fn text(&self, store: &Store) -> Result<Option<String>> {
        let (key, field) = match self {
            Self::Known(text) => return Ok(text.clone()),
            Self::InHash(key, field) => (key, field),
        };
        let stored = match store.hash_field(key, field).await {
            // The job is still due, whatever became of its name.
            Err(error) if matches!(error.cause, Cause::WrongType | Cause::Limit) => None,
            stored => stored?,
        };
        // RQ describes a job as a call, and its arguments are the payload.
        let before_arguments = |text: String| text.split('(').next().map(label_of);
        Ok(stored.and_then(|bytes| String::from_utf8(bytes).ok()).and_then(before_arguments))
    }
}

fn label_of(text: &str) -> String {
    clip(text, MAX_LABEL_BYTES).to_owned()
}
