//! When a panel's keys last changed. It outlives the panel's feed, so a save does not reset it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::base::{MAX_CLOCK_LEAD_MS, now_ms};
use crate::store::changes::{Hint, Write};
use crate::store::{Key, Store};

/// One write is heard of several times, and must not cost a message for each.
const ONE_CHANGE: Duration = Duration::from_millis(250);

pub struct Activity {
    watched_since: Moment,
    changed_at: Mutex<Option<Moment>>,
    /// The latest write that may only have renewed an expiry.
    doubtful: Mutex<Option<DoubtfulWrite>>,
    /// Its panel is marked as old, and must hear even of a write that changes nothing.
    is_old: AtomicBool,
}

/// A write that counts as a change if its key has no expiry.
struct DoubtfulWrite {
    store: Store,
    key: Key,
    at: Moment,
}

#[derive(Clone, Copy)]
struct Moment(i64, Instant);

impl Default for Activity {
    fn default() -> Self {
        Self {
            watched_since: Moment::now(),
            changed_at: Mutex::default(),
            doubtful: Mutex::default(),
            is_old: AtomicBool::new(false),
        }
    }
}

impl Activity {
    pub fn note_change(&self) {
        self.note_change_at(Moment::now());
    }

    fn note_change_at(&self, moment: Moment) {
        let mut changed_at = self.changed_at.lock();
        if changed_at.is_none_or(|last| moment.1.duration_since(last.1) >= ONE_CHANGE) {
            *changed_at = Some(moment);
        }
    }

    /// `store` is the server that gave the hint.
    pub fn hear(&self, hint: Hint, store: &Store) {
        match (hint.write, hint.key) {
            (Write::Value, _) => self.note_change(),
            (Write::ValueOrExpiry, Some(key)) => {
                let key = Key(key.to_vec());
                *self.doubtful.lock() =
                    Some(DoubtfulWrite { store: store.clone(), key, at: Moment::now() });
            }
            _ => {}
        }
    }

    /// Asks Redis about the last doubtful write. Only a panel that goes by its age pays for that.
    pub async fn settle_doubt(&self) {
        let Some(write) = self.doubtful.lock().take() else { return };
        if write.store.is_permanent(&write.key).await == Ok(true) {
            self.note_change_at(write.at);
        }
    }

    /// For another panel on the same keys.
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

    pub fn changed_at(&self) -> Option<i64> {
        self.changed_at.lock().map(Moment::epoch_ms)
    }

    pub fn watched_since(&self) -> i64 {
        self.watched_since.epoch_ms()
    }
}

impl Moment {
    fn now() -> Self {
        Self(now_ms(), Instant::now())
    }

    /// The same number every time, unless the clock has been set since.
    fn epoch_ms(self) -> i64 {
        let by_the_clock_now = now_ms() - self.1.elapsed().as_millis() as i64;
        if (by_the_clock_now - self.0).abs() > MAX_CLOCK_LEAD_MS {
            by_the_clock_now
        } else {
            self.0
        }
    }
}
