//! The connections on which Redis announces changes.

use std::sync::Arc;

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
    Tracking(Node),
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
        let config = timeouts().set_push_sender(move |push| {
            receive(push, &changes, &lost);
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
        self.lines.push(Line::Tracking(connection));
        Ok(())
    }

    /// If so, everything that Redis announced before this call has arrived.
    pub async fn is_alive(&mut self) -> bool {
        for line in &mut self.lines {
            let answer = match line {
                Line::Notifications { requests, .. } => {
                    within(RESPONSE_TIMEOUT, requests.ping()).await
                }
                Line::Tracking(node) => {
                    within(RESPONSE_TIMEOUT, cmd("PING").exec_async(node)).await
                }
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

fn receive(push: PushInfo, changes: &Changes, lost: &Notify) {
    match (push.kind, &push.data[..]) {
        (PushKind::Invalidate, [Value::Array(keys)]) => {
            for key in keys {
                if let Value::BulkString(key) = key {
                    changes.hint(Some(key));
                }
            }
        }
        (PushKind::Invalidate, _) => changes.hint(None),
        (PushKind::Disconnection, _) => lost.notify_one(),
        _ => {}
    }
}
