//! A Redis together with the notifications of its changes.

use std::sync::Arc;

use tokio_util::task::AbortOnDropHandle;

use super::changes::{Changes, Flags, Mode, Options};
use super::{Endpoint, Store};
use crate::base::Name;
use crate::base::health::Health;

/// A `[connections.NAME]` table, or `--app-redis`.
#[derive(Clone)]
pub struct Remote {
    pub endpoint: Endpoint,
    pub changes: Mode,
    /// Changes with any of its settings or files.
    pub digest: u64,
}

/// One Redis, to read and to listen to.
#[derive(Clone)]
pub struct Connection {
    pub store: Store,
    pub changes: Changes,
    /// 0 for keywall's own.
    pub digest: u64,
    /// A random number that tells it from an earlier connection with the same settings.
    pub id: u64,
    tasks: Option<Arc<AbortOnDropHandle<()>>>,
}

impl Remote {
    pub fn options(&self) -> Options {
        Options { mode: self.changes, flags: Flags::Leave }
    }

    pub fn store(&self, home: &Store, health: Health) -> Store {
        Store::foreign(self.endpoint.clone(), home.keys().clone(), health)
    }
}

impl Connection {
    /// Whoever made the store keeps it connected.
    pub fn over(store: Store, changes: Changes) -> Self {
        Self { store, changes, digest: 0, id: fastrand::u64(..), tasks: None }
    }

    /// Stops connecting and listening, even if a clone is still held.
    pub fn close(&self) {
        self.tasks.iter().for_each(|tasks| tasks.abort());
    }

    /// Keeps it connected, and reports its state under `name` in `wall_health`.
    pub fn open(name: &Name, remote: &Remote, home: &Store, wall_health: &Health) -> Self {
        let health = Health::default();
        let changes = Changes::default();
        let store = remote.store(home, health.clone());
        let name = name.to_string();
        let wall_health = wall_health.clone();
        let hints = changes.clone();
        let mut status = health.subscribe();
        let mut link = store.link();
        let report = async move {
            loop {
                tokio::select! {
                    _ = status.changed() => {
                        let state = status.borrow_and_update().redis.clone();
                        wall_health.update(|status| {
                            if let Some(shown) = status.connections.get_mut(&name) {
                                *shown = state.clone();
                            }
                        });
                    }
                    // A panel that has rows from several servers hears of this one's loss in no other way.
                    _ = link.changed() => if link.borrow_and_update().is_err() { hints.hint_anything() },
                }
            }
        };
        let listen = changes.clone().keep_listening(store.clone(), remote.options());
        let connect = store.clone().keep_connected();
        let tasks = tokio::spawn(async { _ = tokio::join!(connect, listen, report) });
        Self {
            store,
            changes,
            digest: remote.digest,
            id: fastrand::u64(..),
            tasks: Some(Arc::new(AbortOnDropHandle::new(tasks))),
        }
    }
}
