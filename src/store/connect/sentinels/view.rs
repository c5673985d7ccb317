//! What one Sentinel believes, and what to make of several that disagree.

use std::collections::HashMap;

use redis::{ConnectionAddr, cmd, pipe};

use crate::base::message;
use crate::store::connect::dial::Node;
use crate::store::{Cause, Error, Result};

/// From its election until the promotion, the leader still names the old primary. That one goes
/// on taking writes, which the new primary will never see.
const PROMOTING: [&str; 3] = ["select_slave", "send_slaveof_noone", "wait_promotion"];

/// What one Sentinel says of the primary.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub primary: ConnectionAddr,
    /// Rises with each failover.
    pub epoch: u64,
    pub is_promoting: bool,
}

/// A Sentinel's description of one server.
type Fields = HashMap<String, String>;

impl View {
    pub async fn ask(sentinel: &mut Node, name: &str) -> Result<Self> {
        let mut questions = pipe();
        // In this order, a promotion between the two cannot give the old address the new epoch.
        for question in ["master", "get-master-addr-by-name"] {
            questions.cmd("SENTINEL").arg(question).arg(name);
        }
        let (state, address): (
            redis::RedisResult<Fields>,
            redis::RedisResult<Option<(String, u16)>>,
        ) = questions.ignore_errors().query_async(sentinel).await?;
        let unknown = || {
            let reason = message!(
                "Sentinel knows no {name:?}: end the URL with a name that it monitors",
                name
            );
            Error::new(Cause::Misdirected, reason)
        };
        let (host, port) = address?.ok_or_else(unknown)?;
        let state = state.unwrap_or_default();
        Ok(Self {
            primary: ConnectionAddr::Tcp(host, port),
            epoch: state.get("config-epoch").and_then(|epoch| epoch.parse().ok()).unwrap_or(0),
            is_promoting: state
                .get("failover-state")
                .is_some_and(|step| PROMOTING.contains(&&**step)),
        })
    }

    /// The latest failover wins, and one under way beats the lack of one.
    pub fn best_informed<'a>(views: impl Iterator<Item = &'a Self>) -> Option<&'a Self> {
        views.max_by_key(|view| (view.epoch, view.is_promoting))
    }
}

/// The other Sentinels that this one knows.
pub async fn peers(sentinel: &mut Node, name: &str) -> Vec<ConnectionAddr> {
    let peers =
        cmd("SENTINEL").arg("sentinels").arg(name).query_async::<Vec<Fields>>(sentinel).await;
    let address = |peer: &Fields| {
        Some(ConnectionAddr::Tcp(peer.get("ip")?.clone(), peer.get("port")?.parse().ok()?))
    };
    peers.unwrap_or_default().iter().filter_map(address).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_informed_sentinel_prevails() {
        let view = |(port, epoch, is_promoting)| View {
            primary: ConnectionAddr::Tcp("db".into(), port),
            epoch,
            is_promoting,
        };
        let cases = [
            ("only the leader knows of a failover", (1, 3, true), (1, 3, false)),
            ("only the leader knows of the promotion", (2, 4, false), (1, 3, false)),
            ("a former leader is behind", (2, 4, false), (1, 3, true)),
        ];
        for (case, winner, loser) in cases {
            for views in [[winner, loser], [loser, winner]] {
                assert_eq!(
                    View::best_informed(views.map(view).iter()),
                    Some(&view(winner)),
                    "{case}"
                );
            }
        }
    }
}
