//! The connections on which Redis announces changes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::{FutureExt, StreamExt};
use redis::aio::{PubSubSink, PubSubStream};
use redis::{ConnectionAddr, ProtocolVersion, PushInfo, PushKind, Value, cmd};
use tokio::{sync::Notify, task::unconstrained};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Changes, Hint, Interest};
use crate::store::dial::{Node, RESPONSE_TIMEOUT, within};
use crate::store::{Endpoint, Result, connection::timeouts};

const HOUSEKEEPING: &[&[u8]] = &[b"expire", b"persist", b"ltrim", b"xtrim"];

/// One line to each primary, since on Cluster each announces only its own keys.
#[derive(Default)]
pub struct Subscription {
    lines: Vec<Line>,
    pub lost: Arc<Notify>,
}

enum Line {
    Notifications { requests: PubSubSink, _stop: DropGuard },
    Tracking(Tracker),
}

/// Tracking names a key and not its database. A write counts as a sign of life only while no
/// other database is in use, where a key of the same name could be the one that was written.
struct Tracker {
    node: Node,
    db: i64,
    is_only_db: Arc<AtomicBool>,
    /// Asking again after a refusal would only fill Redis's log.
    may_ask: bool,
}

impl Tracker {
    async fn check(&mut self) -> Result<()> {
        if !self.may_ask {
            return within(RESPONSE_TIMEOUT, cmd("PING").exec_async(&mut self.node)).await;
        }
        let used: Result<String> =
            within(RESPONSE_TIMEOUT, cmd("INFO").arg("keyspace").query_async(&mut self.node)).await;
        let is_other =
            |line: &str| line.starts_with("db") && !line.starts_with(&format!("db{}:", self.db));
        // A user who may not ask is taken to be alone in the default database.
        let is_only = used.as_ref().map_or(self.db == 0, |used| !used.lines().any(is_other));
        self.is_only_db.store(is_only, Relaxed);
        self.may_ask = used.is_ok();
        used.map(drop)
    }
}

impl Subscription {
    /// In RESP2, which every version speaks.
    pub async fn add_notifications(
        &mut self,
        changes: &Changes,
        endpoint: &Endpoint,
        node: &ConnectionAddr,
        interests: &[Interest],
    ) -> Result<()> {
        let prefix = format!("__keyspace@{}__:", endpoint.db()).into_bytes();
        let (mut requests, messages) =
            endpoint.connect_subscriber(node, endpoint.login.clone()).await?.split();
        let stop = CancellationToken::new();
        tokio::spawn(relay(
            messages,
            prefix.len(),
            changes.clone(),
            stop.clone(),
            self.lost.clone(),
        ));
        let _stop = stop.drop_guard();
        for interest @ Interest { key, is_prefix, .. } in interests {
            if *is_prefix {
                let pattern = [&prefix[..], &interest.pattern()].concat();
                within(RESPONSE_TIMEOUT, requests.psubscribe(pattern)).await?;
            } else {
                within(RESPONSE_TIMEOUT, requests.subscribe([&prefix[..], &key.0].concat()))
                    .await?;
            }
        }
        self.lines.push(Line::Notifications { requests, _stop });
        Ok(())
    }

    pub async fn add_tracking(
        &mut self,
        changes: &Changes,
        endpoint: &Endpoint,
        node: &ConnectionAddr,
        interests: &[Interest],
    ) -> Result<()> {
        let (changes, lost) = (changes.clone(), self.lost.clone());
        let is_only_db = Arc::new(AtomicBool::new(false));
        let is_surely_ours = is_only_db.clone();
        let config = timeouts().set_push_sender(move |push| {
            receive(push, is_surely_ours.load(Relaxed), &changes, &lost);
            Ok::<(), ()>(())
        });
        let login = endpoint.login.clone().set_protocol(ProtocolVersion::RESP3);
        let mut connection = endpoint.connect_node(node, login, &config).await?;
        let mut command = cmd("CLIENT").arg("TRACKING").arg("ON").arg("BCAST").take();
        // Redis refuses overlapping prefixes. Sorted, the shorter comes first.
        let mut prefixes: Vec<_> = interests.iter().map(Interest::start).collect();
        prefixes.sort_unstable();
        prefixes.dedup_by(|later, earlier| later.starts_with(earlier));
        for prefix in prefixes {
            command.arg("PREFIX").arg(prefix);
        }
        command.exec_async(&mut connection).await?;
        let mut tracker =
            Tracker { node: connection, db: endpoint.db(), is_only_db, may_ask: true };
        let _ = tracker.check().await;
        self.lines.push(Line::Tracking(tracker));
        Ok(())
    }

    /// If so, everything that Redis announced before this call has arrived.
    pub async fn is_alive(&mut self) -> bool {
        for line in &mut self.lines {
            let answer = match line {
                Line::Notifications { requests, .. } => {
                    within(RESPONSE_TIMEOUT, requests.ping()).await
                }
                Line::Tracking(tracker) => tracker.check().await,
            };
            if answer.is_err_and(|error| error.is_outage()) {
                return false;
            }
        }
        !self.lines.is_empty()
    }
}

async fn relay(
    mut messages: PubSubStream,
    prefix_length: usize,
    changes: Changes,
    stop: CancellationToken,
    lost: Arc<Notify>,
) {
    let pass_on = |message: redis::Msg| {
        let channel = message.get_channel::<Vec<u8>>().unwrap_or_default();
        let is_sign_of_life = !HOUSEKEEPING.contains(&message.get_payload_bytes());
        changes.pass_on(Hint { key: channel.get(prefix_length..), is_sign_of_life });
    };
    while let Some(Some(message)) = stop.run_until_cancelled(messages.next()).await {
        pass_on(message);
    }
    // The subscription that replaces this one may have begun too late for these.
    while let Some(Some(message)) = unconstrained(messages.next()).now_or_never() {
        pass_on(message);
    }
    lost.notify_one();
}

fn receive(push: PushInfo, is_sign_of_life: bool, changes: &Changes, lost: &Notify) {
    match (push.kind, &push.data[..]) {
        (PushKind::Invalidate, [Value::Array(keys)]) => {
            for key in keys {
                if let Value::BulkString(key) = key {
                    changes.pass_on(Hint { key: Some(key), is_sign_of_life });
                }
            }
        }
        (PushKind::Invalidate, _) => changes.hint(None),
        (PushKind::Disconnection, _) => lost.notify_one(),
        _ => {}
    }
}
