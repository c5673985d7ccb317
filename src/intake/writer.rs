//! The one writer of the readings list. Whatever arrives during a write shares the next.

use std::{collections::VecDeque, time::Duration};

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot, watch};
use tokio::time::timeout;

use super::{devices::DeviceTracker, rejections::Rejections};
use crate::budget::Share;
use crate::metrics::METRICS;
use crate::model::Reading;
use crate::store::{Cause, Error, Key, ReadingsList, Result, Store};

/// The most posts that may wait for the writer.
const MAX_POSTS: usize = 4096;
const RETRY: Duration = Duration::from_millis(250);

/// A stored reading with its rising number, by which Redis recognises a retry.
type Item = (u64, String);

pub struct Writer {
    store: Store,
    pub list: ReadingsList,
    key: Key,
    line: Mutex<Line>,
    joined: Notify,
    progress: watch::Sender<Progress>,
}

#[derive(Clone, Copy, Default)]
pub struct Progress {
    /// Redis holds every kept reading up to this number.
    pub written: u64,
    pub is_failing: bool,
}

#[derive(Default)]
struct Line {
    last_number: u64,
    /// Tried until Redis takes them. Only as many as the list would keep: the newest.
    kept: VecDeque<Item>,
    /// How many readings those stand for.
    kept_count: u64,
    posts: Vec<Post>,
}

/// Readings that get one try, since their sender hears how it went.
struct Post {
    items: Vec<Item>,
    readings: Vec<Reading>,
    arrival: i64,
    reply: oneshot::Sender<Result<()>>,
    _share: Share,
}

impl Writer {
    pub fn new(store: Store, list: ReadingsList) -> Self {
        let key = store.writer_key(&list, &format!("{:016x}", fastrand::u64(..)));
        let (line, joined, progress) = Default::default();
        Self { store, list, key, line, joined, progress }
    }

    /// Returns once Redis holds the readings.
    pub async fn post(&self, readings: Vec<Reading>, arrival: i64, share: Share) -> Result<()> {
        self.store.session()?;
        let (reply, outcome) = oneshot::channel();
        {
            let mut line = self.line.lock();
            if line.posts.len() >= MAX_POSTS {
                return Err(Error::new(Cause::Timeout, "too many readings are waiting for Redis"));
            }
            let items = line.number(&readings, arrival, self.list.length);
            line.posts.push(Post { items, readings, arrival, reply, _share: share });
        }
        self.joined.notify_one();
        outcome.await.unwrap_or_else(|_| Err(Error::new(Cause::Unreachable, "keywall is stopping")))
    }

    /// Keeps the readings until Redis takes them. Returns the number of the last.
    pub fn keep(&self, readings: &[Reading], arrival: i64) -> u64 {
        let mut line = self.line.lock();
        let items = line.number(readings, arrival, self.list.length);
        line.kept.extend(items);
        let surplus = line.kept.len().saturating_sub(self.list.length);
        line.kept.drain(..surplus);
        line.kept_count += readings.len() as u64;
        self.joined.notify_one();
        line.last_number
    }

    /// How many kept readings Redis does not hold yet.
    pub fn waiting(&self) -> u64 {
        self.line.lock().kept_count
    }

    pub fn progress(&self) -> watch::Receiver<Progress> {
        self.progress.subscribe()
    }

    pub async fn run(&self, devices: &DeviceTracker, rejections: &Rejections) {
        loop {
            match self.flush(devices).await {
                Ok(()) => self.joined.notified().await,
                Err(error) => {
                    let any_kept = !self.line.lock().kept.is_empty();
                    if any_kept && !error.is_outage() && !error.refuses_writes() {
                        rejections.note(None, &format!("readings are waiting: {error}"));
                    }
                    _ = timeout(RETRY, self.joined.notified()).await;
                }
            }
        }
    }

    pub async fn flush(&self, devices: &DeviceTracker) -> Result<()> {
        let (mut items, kept_count, mut posts) = {
            let mut line = self.line.lock();
            (Vec::from(line.kept.clone()), line.kept_count, std::mem::take(&mut line.posts))
        };
        items.extend(posts.iter_mut().flat_map(|post| post.items.drain(..)));
        items.sort_unstable_by_key(|(number, _)| *number);
        let Some(&(last, _)) = items.last() else { return Ok(()) };
        let survivors = &items[items.len().saturating_sub(self.list.length)..];
        let outcome =
            self.store.push_capped(&self.list, &self.key, survivors, kept_count > 0).await;
        if outcome.is_ok() {
            let mut line = self.line.lock();
            line.kept.retain(|(number, _)| *number > last);
            line.kept_count -= kept_count;
            METRICS.readings_accepted.inc_by(kept_count);
        }
        self.progress.send_modify(|progress| match outcome {
            Ok(()) => *progress = Progress { written: last, is_failing: false },
            // Only kept readings are tried again, and so would ever end the failure.
            Err(_) => progress.is_failing = kept_count > 0,
        });
        for Post { readings, arrival, reply, .. } in posts {
            if outcome.is_ok() {
                METRICS.readings_accepted.inc_by(readings.len() as u64);
                devices.hear(readings, arrival, false);
            }
            let _ = reply.send(outcome.clone());
        }
        outcome
    }
}

impl Line {
    /// The items that the trim would keep, oldest first. The rest need never be sent.
    fn number(&mut self, readings: &[Reading], arrival: i64, length: usize) -> Vec<Item> {
        let stored = |reading: &Reading| {
            let ts = reading.credible_ts(arrival).or((!reading.late).then_some(arrival));
            let text = serde_json::to_string(&Reading { ts, ..reading.clone() });
            self.last_number += 1;
            (self.last_number, text.expect("a reading has only string keys"))
        };
        readings[readings.len().saturating_sub(length)..].iter().map(stored).collect()
    }
}
