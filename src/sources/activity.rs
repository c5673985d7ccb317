//! When a panel's keys last changed. It outlives the panel's feed, so a save does not reset it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::base::{MAX_CLOCK_LEAD_MS, now_ms};
use crate::store::changes::{Hint, Write};
use crate::store::{Key, Store};

/// One write is heard of several times, and must not cost a message for each.
const ONE_CHANGE: Duration = Duration::from_millis(250);
/// By then every panel has drawn the first rows of a new period.
const TIME_TO_DRAW: Duration = Duration::from_secs(2);

/// What is known of the writes to one panel's keys.
pub struct Activity {
    watched_since: Moment,
    changed_at: Mutex<Option<Moment>>,
    /// The latest write that may only have renewed an expiry.
    doubtful: Mutex<Option<DoubtfulWrite>>,
    /// When the source last gave other rows only because its period had turned.
    turned_at: Mutex<Option<Instant>>,
    /// Its panel is marked as old, and must hear even of a write that changes nothing.
    is_old: AtomicBool,
}

/// When a source was last written, in epoch ms.
pub struct LastChange {
    /// `None` if no write has been seen.
    pub at: Option<i64>,
    /// Nothing is known of writes before this.
    pub watched_since: i64,
}

/// A write that counts as a change if its key has no expiry.
struct DoubtfulWrite {
    store: Store,
    key: Key,
    at: Moment,
}

/// A time on the wall clock and on the monotonic one.
#[derive(Clone, Copy)]
struct Moment {
    epoch_ms: i64,
    instant: Instant,
}

impl Default for Activity {
    fn default() -> Self {
        Self {
            watched_since: Moment::now(),
            changed_at: Mutex::default(),
            doubtful: Mutex::default(),
            turned_at: Mutex::default(),
            is_old: AtomicBool::new(false),
        }
    }
}

impl Activity {
    /// For rows that differ from the last. A new period's do so with no write, which shows no life.
    pub fn note_change(&self) {
        if self.turned_at.lock().is_none_or(|at| at.elapsed() > TIME_TO_DRAW) {
            self.note_write();
        }
    }

    pub(super) fn note_turn(&self) {
        *self.turned_at.lock() = Some(Instant::now());
    }

    fn note_write(&self) {
        // A sure change settles any doubt about an earlier write.
        *self.doubtful.lock() = None;
        self.note_change_at(Moment::now());
    }

    fn note_change_at(&self, moment: Moment) {
        let mut changed_at = self.changed_at.lock();
        if changed_at.is_none_or(|last| moment.instant.duration_since(last.instant) >= ONE_CHANGE) {
            *changed_at = Some(moment);
        }
    }

    /// `store` is the server that gave the hint.
    pub fn note_hint(&self, hint: Hint, store: &Store) {
        match (hint.write, hint.key) {
            (Write::Value, _) => self.note_write(),
            (Write::ValueOrExpiry, Some(key)) => {
                let key = Key(key.to_vec());
                *self.doubtful.lock() =
                    Some(DoubtfulWrite { store: store.clone(), key, at: Moment::now() });
            }
            _ => {}
        }
    }

    /// Asks Redis about the last doubtful write, so only a panel that needs the time pays for that.
    pub async fn last_change(&self) -> LastChange {
        let doubtful = self.doubtful.lock().take();
        if let Some(write) = doubtful
            && write.store.is_permanent(&write.key).await == Ok(true)
        {
            self.note_change_at(write.at);
        }
        LastChange {
            at: self.changed_at.lock().map(Moment::epoch_ms),
            watched_since: self.watched_since.epoch_ms(),
        }
    }

    /// The same times, for another panel on the same keys.
    pub fn copy(&self) -> Self {
        Self {
            watched_since: self.watched_since,
            changed_at: Mutex::new(*self.changed_at.lock()),
            ..Self::default()
        }
    }

    pub fn set_old(&self, is_old: bool) {
        self.is_old.store(is_old, Relaxed);
    }

    pub fn is_old(&self) -> bool {
        self.is_old.load(Relaxed)
    }
}

impl Moment {
    fn now() -> Self {
        Self { epoch_ms: now_ms(), instant: Instant::now() }
    }

    /// The same number every time, unless the clock has been set since.
    fn epoch_ms(self) -> i64 {
        let by_the_clock_now = now_ms() - self.instant.elapsed().as_millis() as i64;
        if (by_the_clock_now - self.epoch_ms).abs() > MAX_CLOCK_LEAD_MS {
            by_the_clock_now
        } else {
            self.epoch_ms
        }
    }
}
