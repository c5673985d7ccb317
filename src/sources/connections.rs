//! All that sources read from.

use std::{collections::BTreeMap, sync::Arc};

use super::WallSettings;
use super::pull::Pulls;
use crate::alarms::LiveAlarms;
use crate::base::health::Health;
use crate::base::{Name, digest};
use crate::devices::Fleet;
use crate::store::Store;
use crate::store::remote::Connection;

/// The name of the connection that `--app-redis` gives.
pub fn app_name() -> Name {
    "app".parse().expect("a valid name")
}

/// keywall's own Redis, the others that it only reads, the pulls, and the devices and alarms in memory.
#[derive(Clone)]
pub struct Connections {
    pub home: Connection,
    pub fleet: Arc<Fleet>,
    pub alarms: Arc<LiveAlarms>,
    /// `None` where nothing may be stored, so that a reader asks its source by itself.
    pub pulls: Option<Pulls>,
    others: BTreeMap<Name, Connection>,
}

impl Connections {
    pub fn new(home: Connection) -> Self {
        Self {
            fleet: Arc::new(Fleet::new(home.store.clone())),
            alarms: Arc::default(),
            pulls: None,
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

    /// Changes when a connection is opened anew, even with the settings of one that was closed.
    pub(super) fn identity(&self) -> u64 {
        digest(Vec::from_iter(self.others.values().map(|other| other.id)))
    }

    /// The stores of the other servers, by their names.
    pub fn remote_stores(&self) -> BTreeMap<Name, Store> {
        self.others.iter().map(|(name, other)| (name.clone(), other.store.clone())).collect()
    }

    pub fn add(&mut self, name: Name, connection: Connection) {
        self.others.insert(name, connection);
    }

    /// Keeps the connections whose settings are the same.
    pub fn update(&mut self, settings: &WallSettings, health: &Health) {
        let remotes = &settings.remotes;
        self.others.retain(|name, open| {
            let stays = remotes.get(name).is_some_and(|remote| remote.digest == open.digest);
            // A watcher may linger on it, and its state must not pass for its successor's.
            if !stays {
                open.close();
            }
            stays
        });
        health.update(|status| {
            let stays = |name: &str| {
                self.others.contains_key(name) || settings.upstreams.contains_key(name)
            };
            status.connections.retain(|name, _| stays(name));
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
