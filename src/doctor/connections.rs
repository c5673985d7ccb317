//! The doctor's look at the other Redis servers that panels read.

use super::Report;
use super::advice::{advice_on, url_setting};
use crate::base::message;
use crate::sources::{Connection, Connections, WallSettings};
use crate::store::Store;

pub async fn connect(home: Store, common: &WallSettings, report: &mut Report) -> Connections {
    let mut connections = Connections::new(Connection::over(home, Default::default()));
    for (name, remote) in &common.remotes {
        report.section(message!("Connection {name}", name));
        let store = remote.store(&connections.home.store, Default::default());
        match store.connect().await {
            Ok(_) => {
                report.ok(message!("connected to {}, database {}", remote.endpoint, store.db()));
                check_buffer_limit(&store, report).await;
            }
            Err(error) => {
                let advice = advice_on(error.cause, &url_setting(&Some(name.clone()), common));
                report.fault(message!("{error} (at {})", error, remote.endpoint), advice);
            }
        }
        connections.add(name.clone(), Connection::over(store, Default::default()));
    }
    connections
}

/// What Redis holds for a keywall that stands still counts against its `maxmemory`.
async fn check_buffer_limit(store: &Store, report: &mut Report) {
    let Ok(limits) = store.setting("client-output-buffer-limit").await else { return };
    let memory = store.setting("maxmemory").await.unwrap_or_default().parse().unwrap_or(0);
    if let Some(mib) = safer_buffer_mib(&limits, memory) {
        report.note(
            message!("if keywall stands still, what this Redis holds for it could take much of its maxmemory"),
            message!("set `client-output-buffer-limit pubsub {mib}mb 0 0` in that Redis", mib),
        );
    }
}

/// The limit to advise for a subscriber's buffer, if the one among `limits` is too high.
fn safer_buffer_mib(limits: &str, maxmemory: u64) -> Option<u64> {
    let limit: u64 = limits.split(' ').skip_while(|word| *word != "pubsub").nth(1)?.parse().ok()?;
    let is_too_high = maxmemory > 0 && (limit == 0 || limit > maxmemory / 4);
    is_too_high.then_some((maxmemory >> 24).max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subscribers_buffer_may_take_a_quarter_of_the_memory() {
        for (pubsub, memory, advised) in [
            (32 << 20, 0, None),
            (32 << 20, 128 << 20, None),
            (32 << 20, 64 << 20, Some(4)),
            (32 << 20, 1 << 20, Some(1)),
            (0, 1 << 30, Some(64)),
        ] {
            let limits = format!("normal 0 0 0 slave 268435456 67108864 60 pubsub {pubsub} 1 60");
            assert_eq!(safer_buffer_mib(&limits, memory), advised, "{pubsub} of {memory}");
        }
    }
}
