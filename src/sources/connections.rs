//! keywall's own Redis, and the others that it only reads.

use std::{collections::BTreeMap, sync::Arc};

use tokio_util::task::AbortOnDropHandle;

use crate::alarms::LiveAlarms;
use crate::base::Name;
use crate::base::health::Health;
use crate::devices::Fleet;
use crate::store::changes::{Changes, Flags, Mode, Options};
use crate::store::{Endpoint, Store};

/// The name of the connection that `--app-redis` gives.
pub fn app_name() -> Name {
    "app".parse().expect("a valid name")
}

/// A `[connections.NAME]` table, or `--app-redis`.
#[derive(Clone)]
pub struct Remote {
    pub endpoint: Endpoint,
    pub changes: Mode,
    /// Changes with any of its settings or files.
    pub digest: u64,
}

#[derive(Clone)]
pub struct Connection {
    pub store: Store,
    pub changes: Changes,
    /// 0 for keywall's own.
    pub digest: u64,
    tasks: Option<Arc<AbortOnDropHandle<()>>>,
}

#[derive(Clone)]
pub struct Connections {
    pub home: Connection,
    pub fleet: Arc<Fleet>,
    pub alarms: Arc<LiveAlarms>,
    others: BTreeMap<Name, Connection>,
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
        Self { store, changes, digest: 0, tasks: None }
    }

    fn open(name: &Name, remote: &Remote, home: &Store, wall_health: &Health) -> Self {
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
                        let light = status.borrow_and_update().redis.clone();
                        wall_health.update(|status| status.connections.get_mut(&name).into_iter().for_each(|shown| *shown = light.clone()));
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
            tasks: Some(Arc::new(AbortOnDropHandle::new(tasks))),
        }
    }
}

impl Connections {
    pub fn new(home: Connection) -> Self {
        Self {
            fleet: Arc::new(Fleet::new(home.store.clone())),
            alarms: Arc::default(),
            home,
            others: BTreeMap::new(),
        }
    }

    /// Settings name only connections that they have.
    pub fn of(&self, name: &Option<Name>) -> &Connection {
        name.as_ref().and_then(|name| self.others.get(name)).unwrap_or(&self.home)
    }

    /// For a holder that outlives saves, and must not keep open a connection that one removes.
    pub fn only(&self, name: &Option<Name>) -> Self {
        let mut only = self.clone();
        only.others.retain(|known, _| Some(known) == name.as_ref());
        only
    }

    pub fn add(&mut self, name: Name, connection: Connection) {
        self.others.insert(name, connection);
    }

    /// Keeps the connections whose settings are the same.
    pub fn update(&mut self, remotes: &BTreeMap<Name, Remote>, health: &Health) {
        self.others.retain(|name, open| {
            let stays = remotes.get(name).is_some_and(|remote| remote.digest == open.digest);
            // A reader may linger on it, and its light must not pass for its successor's.
            if let Some(tasks) = open.tasks.as_ref().filter(|_| !stays) {
                tasks.abort();
            }
            stays
        });
        health.update(|status| {
            status.connections.retain(|name, _| self.others.contains_key(&name[..]));
            remotes
                .keys()
                .for_each(|name| _ = status.connections.entry(name.to_string()).or_default());
        });
        for (name, remote) in remotes {
            let open = || Connection::open(name, remote, &self.home.store, health);
            self.others.entry(name.clone()).or_insert_with(open);
        }
    }
}
