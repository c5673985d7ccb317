//! Remembers Sparkplug nodes across restarts, since a node whose values do not change sends
//! nothing by which a new run could find it.

use std::collections::BTreeSet;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::sleep;

use super::rebirths::MAX_NODES;
use crate::devices::Fleet;
use crate::store::{Result, Store};

const RETRY: Duration = Duration::from_secs(1);

/// The nodes that one subscription has heard, each as `GROUP/NODE`.
#[derive(Default)]
pub struct KnownNodes {
    names: Mutex<Names>,
    added: Notify,
}

/// The names of the known nodes, and which of them Redis or the host has yet to get.
#[derive(Default)]
struct Names {
    all: BTreeSet<String>,
    unsaved: Vec<String>,
    /// Those that earlier runs heard, from when Redis has given them until they are taken.
    recalled: Vec<String>,
}

impl KnownNodes {
    pub fn add(&self, node: &str) {
        let mut names = self.names.lock();
        if names.all.len() < MAX_NODES && !names.all.contains(node) {
            names.all.insert(node.to_owned());
            names.unsaved.push(node.to_owned());
            self.added.notify_one();
        }
    }

    pub fn all(&self) -> Vec<String> {
        let mut names = self.names.lock();
        names.recalled.clear();
        names.all.iter().cloned().collect()
    }

    /// Those that Redis has given since the last call, or the last call of `all`.
    pub fn take_recalled(&self) -> Vec<String> {
        std::mem::take(&mut self.names.lock().recalled)
    }

    pub async fn keep_stored(&self, store: &Store, fleet: &Fleet, subscription: &str) {
        while self.recall(store, fleet, subscription).await.is_err() {
            sleep(RETRY).await;
        }
        loop {
            self.added.notified().await;
            let unsaved = std::mem::take(&mut self.names.lock().unsaved);
            while !unsaved.is_empty()
                && store.add_sparkplug_nodes(subscription, &unsaved).await.is_err()
            {
                sleep(RETRY).await;
            }
        }
    }

    /// A node is forgotten once all of its devices are.
    async fn recall(&self, store: &Store, fleet: &Fleet, subscription: &str) -> Result<()> {
        let stored = store.sparkplug_nodes(subscription).await?;
        if stored.is_empty() {
            return Ok(());
        }
        let devices = fleet.ids().await?;
        let in_use: BTreeSet<&str> = devices.iter().map(|device| node_of(device)).collect();
        let (kept, forgotten): (Vec<_>, Vec<_>) =
            stored.into_iter().partition(|node| in_use.contains(node.as_str()));
        if !forgotten.is_empty() {
            // The next start tries again.
            let _ = store.remove_sparkplug_nodes(subscription, &forgotten).await;
        }
        let mut names = self.names.lock();
        names.recalled = kept.into_iter().take(MAX_NODES).collect();
        let Names { all, recalled, .. } = &mut *names;
        all.extend(recalled.iter().cloned());
        Ok(())
    }
}

/// `GROUP/NODE` of `GROUP/NODE/DEVICE`.
fn node_of(device: &str) -> &str {
    device.match_indices('/').nth(1).map_or(device, |(end, _)| &device[..end])
}
