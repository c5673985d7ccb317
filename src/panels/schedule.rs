//! What the timeline knows of one queue's delayed jobs: counts, and the first few.

use crate::base::{Job, Pointer, clip};
use crate::queues::watched::{Label, QueueKeys, QueueRead};
use crate::store::{Cause, Key, KeyType, Result, Store};

/// With more jobs than this in the window, bars replace the markers.
pub const MAX_MARKERS: u64 = 24;
pub const BARS: i64 = 60;
const MAX_LABEL_BYTES: usize = 80;
const MAX_ID_BYTES: usize = 1024;

/// The bars keep to fixed times, so they slide with the axis instead of flickering.
#[derive(Clone, Copy)]
pub struct Axis {
    pub now: i64,
    pub end: i64,
    pub start: i64,
    pub step_ms: i64,
}

/// What is known of one queue.
#[derive(Clone, Default)]
pub struct Schedules {
    /// One for each of its zsets that is not empty.
    pub each: Vec<Schedule>,
    pub is_paused: bool,
}

#[derive(Clone)]
pub struct Schedule {
    key: Key,
    /// How many are due before now, by the window's end, and ever.
    pub counts: [u64; 3],
    /// Soonest first.
    pub next: Vec<(i64, JobKind)>,
    /// With the start of the axis that they are for.
    pub bars: (i64, Vec<u64>),
}

/// No member is kept, since it holds the payload.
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

impl QueueRead for Schedules {
    type Question = Axis;

    async fn read(
        store: &Store,
        queue: &QueueKeys,
        axis: Axis,
        last: Option<Self>,
    ) -> Result<Self> {
        let mut last = last.unwrap_or_default().each;
        let mut schedules = Vec::new();
        for (key, _) in &queue.delayed {
            if store.length(key, KeyType::Zset).await? > 0 {
                let last = last.extract_if(.., |last| last.key == *key).next();
                schedules.push(Schedule::read(store, queue, key, axis, last).await?);
            }
        }
        Ok(Self { each: schedules, is_paused: queue.is_paused(store).await? })
    }

    fn has_lapsed(&self, axis: Axis) -> bool {
        self.each.iter().any(|Schedule { next, bars, .. }| {
            bars.0 != axis.start || next.first().is_some_and(|(due, _)| *due < axis.now)
        })
    }
}

impl Schedule {
    async fn read(
        store: &Store,
        queue: &QueueKeys,
        key: &Key,
        axis: Axis,
        last: Option<Self>,
    ) -> Result<Self> {
        let score = |at| queue.unit.to_score(at);
        let below =
            store.counts_below(key, &[score(axis.now), score(axis.end), f64::INFINITY]).await?;
        let counts = [below[0], below[1], below[2]];
        let members = store.ranked(key, counts[0], MAX_MARKERS).await?;
        let job = |(member, score): &(Vec<u8>, f64)| {
            (queue.unit.to_ms(*score), JobKind::of(member, &queue.label))
        };
        let next: Vec<_> = members.iter().map(job).collect();
        let edges = Vec::from_iter(
            (0..=BARS + 1).map(|bar| (axis.start + bar * axis.step_ms).max(axis.now)),
        );
        // An edge costs a command, unless the jobs that were read reach past it.
        let is_known = |edge: &i64| {
            (next.len() as u64) < MAX_MARKERS || next.last().is_some_and(|(due, _)| due >= edge)
        };
        let (known, unknown) = edges.split_at(edges.partition_point(is_known));
        let last = last.filter(|last| last.counts == counts && last.bars.0 == axis.start);
        let bars = match last.filter(|_| !unknown.is_empty()) {
            Some(last) => last.bars.1,
            None => {
                let rank = |edge: &i64| next.partition_point(|(due, _)| due < edge) as u64;
                let mut below = Vec::from_iter(known.iter().map(|edge| counts[0] + rank(edge)));
                if !unknown.is_empty() {
                    let scores = Vec::from_iter(unknown.iter().copied().map(score));
                    below.extend(store.counts_below(key, &scores).await?);
                }
                below.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).collect()
            }
        };
        Ok(Self { key: key.clone(), counts, next, bars: (axis.start, bars) })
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
