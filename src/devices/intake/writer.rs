//! The one writer of the readings list. Whatever arrives during a write shares the next.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{collections::VecDeque, time::Duration};

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot, watch};
use tokio::time::timeout;

use super::rejections::Rejections;
use super::tracker::DeviceTracker;
use super::unacknowledged::{Origin, Unacknowledged};
use crate::base::budget::Share;
use crate::base::metrics::METRICS;
use crate::base::{Reading, fingerprint, message};
use crate::store::{Cause, Error, Key, Push, ReadingsList, Result, Store};

/// The most posts that may wait for the writer.
const MAX_POSTS: usize = 4096;
const RETRY: Duration = Duration::from_millis(250);
/// In a steady stream, the next write replaces the note of unacknowledged messages before this.
const NOTE_REMOVAL_DELAY: Duration = Duration::from_millis(200);

/// A stored reading with its rising number, by which Redis recognises a retry.
type Item = (u64, String);

/// Adds readings to the capped list in Redis, in batches.
pub struct Writer {
    store: Store,
    pub list: ReadingsList,
    key: Key,
    /// Where the note of unacknowledged messages is kept, if an MQTT session outlasts this run.
    note_key: OnceLock<Key>,
    may_have_note: AtomicBool,
    queue: Mutex<WriteQueue>,
    has_work: Notify,
    progress: watch::Sender<Progress>,
}

/// The readings of MQTT messages that arrived together.
#[derive(Default)]
pub struct Messages {
    pub readings: Vec<Reading>,
    pub origins: Vec<Origin>,
    pub arrival: i64,
    pub is_late: bool,
}

/// How far the writer has come with the readings from MQTT.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    /// Redis holds every kept reading up to this number.
    pub written: u64,
    pub is_failing: bool,
}

/// The readings that wait for the next write.
#[derive(Default)]
struct WriteQueue {
    last_number: u64,
    /// Readings from MQTT, which are tried until Redis takes them. Only the newest stay, as many as
    /// the list holds.
    kept: VecDeque<Item>,
    /// How many readings those stand for.
    kept_count: u64,
    posts: Vec<Post>,
    unacknowledged: Unacknowledged,
}

/// The readings of an HTTP post. They get one try, since their sender is told how it went.
struct Post {
    items: Vec<Item>,
    readings: Vec<Reading>,
    arrival: i64,
    reply: oneshot::Sender<Result<()>>,
    _share: Share,
}

/// What goes to Redis in one write.
struct Write {
    items: Vec<Item>,
    kept_count: u64,
    /// The fingerprints of the unacknowledged messages.
    note: Vec<u8>,
    posts: Vec<Post>,
}

impl Writer {
    pub fn new(store: Store, list: ReadingsList) -> Self {
        let key = store.writer_key(&list, &format!("{:016x}", fastrand::u64(..)));
        Self {
            store,
            list,
            key,
            note_key: Default::default(),
            may_have_note: Default::default(),
            queue: Default::default(),
            has_work: Default::default(),
            progress: Default::default(),
        }
    }

    /// For an MQTT session whose unacknowledged messages will come again in the next run.
    pub fn keep_notes_for(&self, client_id: &str) {
        let session = format!("mqtt-{}", fingerprint(client_id.as_bytes()));
        self.note_key.get_or_init(|| self.store.writer_key(&self.list, &session));
    }

    /// Takes note that all but the last `unacknowledged` messages have been acknowledged.
    pub fn note_acknowledgements(&self, unacknowledged: usize) {
        self.queue.lock().unacknowledged.keep_last(unacknowledged);
    }

    /// Removes the note of unacknowledged messages once there are none. If it stayed, the next run
    /// would skip new messages that are just like those.
    pub async fn remove_spent_note(&self) -> Result<()> {
        let is_spent =
            self.may_have_note.load(Relaxed) && self.queue.lock().unacknowledged.is_empty();
        if let Some(key) = self.note_key.get().filter(|_| is_spent) {
            self.store.remove_writers_note(key).await?;
            self.may_have_note.store(false, Relaxed);
        }
        Ok(())
    }

    async fn read_earlier_note(&self) -> Result<()> {
        let is_needed = self.queue.lock().unacknowledged.needs_earlier_note();
        if let Some(key) = self.note_key.get().filter(|_| is_needed) {
            let note = self.store.writers_note(key).await?;
            self.may_have_note.fetch_or(!note.is_empty(), Relaxed);
            self.queue.lock().unacknowledged.set_earlier_note(&note);
        }
        Ok(())
    }

    /// Returns once Redis holds the readings.
    pub async fn post(&self, readings: Vec<Reading>, arrival: i64, share: Share) -> Result<()> {
        self.store.session()?;
        let (reply, outcome) = oneshot::channel();
        {
            let mut queue = self.queue.lock();
            if queue.posts.len() >= MAX_POSTS {
                return Err(Error::new(
                    Cause::Timeout,
                    message!("too many readings are waiting for Redis"),
                ));
            }
            let items = queue.number(&readings, arrival, self.list.length);
            queue.posts.push(Post { items, readings, arrival, reply, _share: share });
        }
        self.has_work.notify_one();
        outcome.await.unwrap_or_else(|_| {
            Err(Error::new(Cause::Unreachable, message!("keywall is stopping")))
        })
    }

    /// Keeps the readings until Redis takes them. Returns the number of the last, if there is one.
    pub fn keep(&self, messages: &Messages) -> Option<u64> {
        let Messages { readings, origins, arrival, is_late } = messages;
        let mut queue = self.queue.lock();
        let first = queue.last_number + 1;
        for Origin { fingerprint, readings } in origins {
            let numbers = first + readings.start as u64..first + readings.end as u64;
            queue.unacknowledged.add(*fingerprint, numbers, *is_late);
        }
        if readings.is_empty() {
            return None;
        }
        let items = queue.number(readings, *arrival, self.list.length);
        queue.kept.extend(items);
        let surplus = queue.kept.len().saturating_sub(self.list.length);
        queue.kept.drain(..surplus);
        queue.kept_count += readings.len() as u64;
        self.has_work.notify_one();
        Some(queue.last_number)
    }

    /// How many kept readings Redis does not hold yet.
    pub fn waiting(&self) -> u64 {
        self.queue.lock().kept_count
    }

    pub fn progress(&self) -> watch::Receiver<Progress> {
        self.progress.subscribe()
    }

    pub async fn run(&self, devices: &DeviceTracker, rejections: &Rejections) {
        loop {
            match self.flush(devices).await {
                Ok(()) => self.wait_for_work().await,
                Err(error) => {
                    let any_kept = !self.queue.lock().kept.is_empty();
                    if any_kept && !error.is_outage() && !error.refuses_writes() {
                        rejections.note(None, &message!("readings are waiting: {error}", error));
                    }
                    _ = timeout(RETRY, self.has_work.notified()).await;
                }
            }
        }
    }

    /// Returns when there is something to write.
    async fn wait_for_work(&self) {
        let mut delay = NOTE_REMOVAL_DELAY;
        while self.may_have_note.load(Relaxed) {
            if timeout(delay, self.has_work.notified()).await.is_ok() {
                return;
            }
            let _ = self.remove_spent_note().await;
            delay = delay.saturating_mul(2);
        }
        self.has_work.notified().await;
    }

    pub async fn flush(&self, devices: &DeviceTracker) -> Result<()> {
        let Write { mut items, kept_count, note, mut posts } = self.queue.lock().next_write();
        items.extend(posts.iter_mut().flat_map(|post| post.items.drain(..)));
        items.sort_unstable_by_key(|(number, _)| *number);
        let Some(&(last, _)) = items.last() else { return Ok(()) };
        let outcome = self.push(items, kept_count > 0, note).await;
        if outcome.is_ok() {
            let mut queue = self.queue.lock();
            queue.kept.retain(|(number, _)| *number > last);
            queue.kept_count -= kept_count;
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
                devices.add_readings(readings, arrival, false);
            }
            let _ = reply.send(outcome.clone());
        }
        outcome
    }

    async fn push(&self, mut items: Vec<Item>, may_recur: bool, note: Vec<u8>) -> Result<()> {
        self.read_earlier_note().await?;
        let stored_earlier = self.queue.lock().unacknowledged.stored_earlier(items[0].0);
        items.retain(|(number, _)| !stored_earlier.iter().any(|numbers| numbers.contains(number)));
        if items.is_empty() {
            return Ok(());
        }
        let note_key = self.note_key.get().filter(|_| may_recur && !note.is_empty());
        self.may_have_note.fetch_or(note_key.is_some(), Relaxed);
        let push = Push {
            items: &items[items.len().saturating_sub(self.list.length)..],
            writer: &self.key,
            may_recur,
            note: note_key.map(|key| (key, note)),
        };
        self.store.push_capped(&self.list, push).await
    }
}

impl WriteQueue {
    /// Takes the posts, and copies the kept readings, which stay until Redis holds them.
    fn next_write(&mut self) -> Write {
        Write {
            items: Vec::from(self.kept.clone()),
            kept_count: self.kept_count,
            note: self.unacknowledged.note(),
            posts: std::mem::take(&mut self.posts),
        }
    }

    /// Numbers and serializes the readings that the list's trim would keep, oldest first. The rest
    /// need never be sent.
    fn number(&mut self, readings: &[Reading], arrival: i64, length: usize) -> Vec<Item> {
        let trimmed = readings.len().saturating_sub(length);
        self.last_number += trimmed as u64;
        let stored = |reading: &Reading| {
            let ts = reading.credible_ts(arrival).or((!reading.late).then_some(arrival));
            let text = serde_json::to_string(&Reading { ts, ..reading.clone() });
            self.last_number += 1;
            (self.last_number, text.expect("a reading has only string keys"))
        };
        readings[trimmed..].iter().map(stored).collect()
    }
}
