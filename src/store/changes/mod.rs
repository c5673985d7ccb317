//! Tells listeners that a key may have changed. A hint carries no data: the listener re-reads.

mod flags;
mod modes;
mod subscription;
mod supervise;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Mutex, RwLock};
use tokio::sync::{Notify, watch};

use super::{Key, KeyType};
pub use flags::Flags;
pub use modes::{Mode, Options};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interest {
    pub key: Key,
    /// Every key that starts with `key`.
    pub is_prefix: bool,
    /// Only these types' notifications are switched on, since each costs Redis time.
    pub types: &'static [KeyType],
}

impl Interest {
    pub fn key(key: Key, types: &'static [KeyType]) -> Self {
        Self { key, is_prefix: false, types }
    }

    pub fn prefix(key: Key, types: &'static [KeyType]) -> Self {
        Self { key, is_prefix: true, types }
    }

    fn covers(&self, key: &[u8]) -> bool {
        if self.is_prefix { key.starts_with(&self.key.0) } else { key == self.key.0 }
    }
}

/// Called with the key, or with `None` when any key may have changed.
type Callback = Box<dyn Fn(Option<&[u8]>) + Send + Sync>;

#[derive(Clone, Default)]
pub struct Changes(Arc<Shared>);

#[derive(Default)]
struct Shared {
    listeners: RwLock<BTreeMap<u64, (Vec<Interest>, Callback)>>,
    /// The listeners that no subscription covers yet.
    newcomers: Mutex<BTreeSet<u64>>,
    last_id: AtomicU64,
    interests_changed: watch::Sender<()>,
    missed: Notify,
}

/// Stops listening when dropped.
pub struct Listener {
    changes: Changes,
    id: u64,
}

impl Changes {
    /// `callback` runs with `None` once the subscription stands, so no change can fall between
    /// a first read and the first hint.
    pub fn listen(
        &self,
        interests: Vec<Interest>,
        callback: impl Fn(Option<&[u8]>) + Send + Sync + 'static,
    ) -> Listener {
        let id = self.0.last_id.fetch_add(1, Ordering::Relaxed);
        self.0.listeners.write().insert(id, (interests, Box::new(callback)));
        self.0.newcomers.lock().insert(id);
        self.0.interests_changed.send_replace(());
        Listener { changes: self.clone(), id }
    }

    /// `listen`, for a listener that only needs waking.
    pub fn alarm(&self, interests: Vec<Interest>) -> (Arc<Notify>, Listener) {
        let alarm = Arc::new(Notify::new());
        (alarm.clone(), self.listen(interests, move |_| alarm.notify_one()))
    }

    /// Re-reads keep finding changes that were not announced.
    pub fn report_missed(&self) {
        self.0.missed.notify_waiters();
    }

    fn hint(&self, key: Option<&[u8]>) {
        for (interests, callback) in self.0.listeners.read().values() {
            if interests.iter().any(|interest| key.is_none_or(|key| interest.covers(key))) {
                callback(key);
            }
        }
    }

    fn greet(&self, newcomers: &BTreeSet<u64>) {
        let listeners = self.0.listeners.read();
        newcomers
            .iter()
            .filter_map(|id| listeners.get(id))
            .for_each(|(_, callback)| callback(None));
    }

    fn interests(&self) -> Vec<Interest> {
        let listeners = self.0.listeners.read();
        let mut all: Vec<_> = listeners.values().flat_map(|(wanted, _)| wanted.clone()).collect();
        all.sort();
        all.dedup();
        all
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.changes.0.listeners.write().remove(&self.id);
        self.changes.0.newcomers.lock().remove(&self.id);
    }
}
