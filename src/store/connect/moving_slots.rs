//! Cluster slots that are on their way from one primary to another.

use std::{collections::BTreeMap, time::Duration};

use futures_util::future::join_all;
use redis::cluster_routing::{RoutingInfo, SingleNodeRoutingInfo, Slot};
use redis::{ConnectionAddr, cmd};
use tokio::time::timeout;

use super::session::Connection;
use crate::base::message;
use crate::store::error::MIGRATING;
use crate::store::{Cause, Error, Key, Store};

/// A request that has failed already waits this much longer to learn why.
const PATIENCE: Duration = Duration::from_millis(300);

impl Store {
    /// Returns each moving slot, with a node that has it open. A node tells only of its own slots,
    /// and only to a user who may ask.
    pub async fn moving_slots(&self) -> BTreeMap<u16, String> {
        let Ok(session) = self.session() else { return BTreeMap::new() };
        let Connection::Cluster(cluster) = session.connection() else { return BTreeMap::new() };
        let ask = |node: &ConnectionAddr| {
            let mut cluster = cluster.clone();
            let node = node.clone();
            async move {
                let ConnectionAddr::Tcp(host, port) = node.clone() else { return None };
                let route =
                    RoutingInfo::SingleNode(SingleNodeRoutingInfo::ByAddress { host, port });
                let asking = cluster.route_command(cmd("CLUSTER").arg("NODES").take(), route);
                let reply = timeout(PATIENCE, asking).await.ok()?.ok()?;
                let text: String = redis::from_redis_value(reply).ok()?;
                Some(open_slots(&text).map(|slot| (slot, node.to_string())).collect::<Vec<_>>())
            }
        };
        let asked: Vec<_> = session.primaries.iter().map(ask).collect();
        join_all(asked).await.into_iter().flatten().flatten().collect()
    }

    /// Names a moving slot as the cause of a time-out. The Cluster client follows such a slot's
    /// redirections until its time is up.
    pub(in crate::store) async fn explain_silence(&self, error: Error, key: &Key) -> Error {
        if error.cause != Cause::Timeout {
            return error;
        }
        let is_the_keys = |slot: &u16| Slot::new(*slot) == Some(Slot::for_key(&key.0));
        match self.moving_slots().await.into_keys().find(is_the_keys) {
            Some(slot) => {
                Error { reason: message!("{MIGRATING}: slot {slot}", MIGRATING, slot), ..error }
            }
            None => error,
        }
    }
}

/// One is listed as `[SLOT->-NODE]` where it leaves, and `[SLOT-<-NODE]` where it arrives.
fn open_slots(nodes: &str) -> impl Iterator<Item = u16> {
    nodes
        .split_whitespace()
        .filter_map(|word| word.strip_prefix('[')?.split_once('-')?.0.parse().ok())
}
