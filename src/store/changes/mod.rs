//! Tells listeners that a key may have changed. A hint carries no data: the listener re-reads.

pub(super) mod batching;
pub(super) mod deduplicating;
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
use crate::base::java::STRING_MAGIC;
pub use flags::Flags;
pub use modes::{Mode, Options};

/// A key, or a prefix of keys, whose changes a listener wants to hear of.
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
        match self.java_prefix() {
            Some(prefix) => {
                let name = key.strip_prefix(STRING_MAGIC).and_then(|rest| rest.get(2..));
                name.is_some_and(|name| name.starts_with(prefix))
            }
            None if self.is_prefix => key.starts_with(&self.key.0),
            None => key == self.key.0,
        }
    }

    /// A serialized name states its length first, so such a prefix fits whatever that length is.
    fn java_prefix(&self) -> Option<&[u8]> {
        self.key.0.strip_prefix(STRING_MAGIC).filter(|_| self.is_prefix)?.get(2..)
    }

    /// Returns a glob pattern of the keys that a prefix covers.
    fn pattern(&self) -> Vec<u8> {
        match self.java_prefix() {
            Some(prefix) => [STRING_MAGIC, b"??", &Key(prefix.into()).escaped(), b"*"].concat(),
            None => [&self.key.escaped()[..], b"*"].concat(),
        }
    }

    /// Bytes that every covered key starts with.
    fn start(&self) -> &[u8] {
        if self.java_prefix().is_some() { STRING_MAGIC } else { &self.key.0 }
    }
}

/// Word from Redis that a key may have changed.
#[derive(Clone, Copy)]
pub struct Hint<'a> {
    /// `None` when any key may have changed.
    pub key: Option<&'a [u8]>,
    pub write: Write,
}

/// What kind of write a hint reports. A written value shows that the program behind a key is alive,
/// even if the value stays the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Write {
    Value,
    /// Tracking does not say which of the two was written.
    ValueOrExpiry,
    /// Such as trimming the key, or putting off its expiry.
    Other,
}

const ANYTHING: Hint = Hint { key: None, write: Write::Other };

/// What one listener wants to hear of, and how to tell it.
struct Registration {
    interests: Vec<Interest>,
    callback: Box<dyn Fn(Hint) + Send + Sync>,
}

/// Passes one Redis's hints on to the listeners that are interested in them.
#[derive(Clone, Default)]
pub struct Changes(Arc<Shared>);

/// The state behind every clone of a `Changes`.
#[derive(Default)]
struct Shared {
    listeners: RwLock<BTreeMap<u64, Registration>>,
    /// The listeners that no subscription covers yet.
    new_listeners: Mutex<BTreeSet<u64>>,
    last_id: AtomicU64,
    interests_changed: watch::Sender<()>,
    missed: Notify,
}

/// A registered callback, which is removed when this is dropped.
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
        self.listen_for_hints(interests, move |hint| callback(hint.key))
    }

    /// Like `listen`, but the callback also learns what kind of write it was.
    pub fn listen_for_hints(
        &self,
        interests: Vec<Interest>,
        callback: impl Fn(Hint) + Send + Sync + 'static,
    ) -> Listener {
        let id = self.0.last_id.fetch_add(1, Ordering::Relaxed);
        self.0
            .listeners
            .write()
            .insert(id, Registration { interests, callback: Box::new(callback) });
        self.0.new_listeners.lock().insert(id);
        self.0.interests_changed.send_replace(());
        Listener { changes: self.clone(), id }
    }

    /// Like `listen`, for a task that only needs waking.
    pub fn notify_on(&self, interests: Vec<Interest>) -> (Arc<Notify>, Listener) {
        let notify = Arc::new(Notify::new());
        (notify.clone(), self.listen(interests, move |_| notify.notify_one()))
    }

    /// Reports that re-reads keep finding changes that were not announced.
    pub fn report_missed(&self) {
        self.0.missed.notify_waiters();
    }

    /// Tells every listener that any key may have changed.
    pub fn hint_anything(&self) {
        self.pass_on(ANYTHING);
    }

    fn pass_on(&self, hint: Hint) {
        for Registration { interests, callback } in self.0.listeners.read().values() {
            if interests.iter().any(|interest| hint.key.is_none_or(|key| interest.covers(key))) {
                callback(hint);
            }
        }
    }

    fn hint_to(&self, new_listeners: &BTreeSet<u64>) {
        let listeners = self.0.listeners.read();
        for listener in new_listeners.iter().filter_map(|id| listeners.get(id)) {
            (listener.callback)(ANYTHING);
        }
    }

    fn interests(&self) -> Vec<Interest> {
        let listeners = self.0.listeners.read();
        let mut all: Vec<_> =
            listeners.values().flat_map(|listener| listener.interests.clone()).collect();
        all.sort();
        all.dedup();
        all
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.changes.0.listeners.write().remove(&self.id);
        self.changes.0.new_listeners.lock().remove(&self.id);
    }
}
