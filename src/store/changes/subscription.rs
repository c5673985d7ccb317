//! The connections on which Redis announces changes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::{FutureExt, StreamExt};
use redis::aio::{PubSubSink, PubSubStream};
use redis::{ConnectionAddr, ProtocolVersion, PushInfo, PushKind, RedisResult, Value, cmd};
use tokio::{sync::Notify, task::unconstrained, time::timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::flags::FlagWatch;
use super::{Changes, Hint, Interest, Write};
use crate::store::connect::dial::{Node, RESPONSE_TIMEOUT, within};
use crate::store::connect::session::timeouts;
use crate::store::{Endpoint, Error, Result};

/// The events of commands that write a value, beside those that end in "store". Any other event
/// counts as a change only if the data then differs, so a new kind of housekeeping cannot pass for one.
const VALUE_EVENTS: &[&str] = &[
    "set",
    "setrange",
    "setbit",
    "append",
    "incrby",
    "incrbyfloat",
    "hset",
    "hincrby",
    "hincrbyfloat",
    "lpush",
    "rpush",
    "linsert",
    "lset",
    "sadd",
    "zadd",
    "zincr",
    "xadd",
    "pfadd",
    "rename_to",
    "copy_to",
    "move_to",
];

/// The connections on which changes are announced. There is one to each primary, since on Cluster
/// each announces only its own keys.
#[derive(Default)]
pub struct Subscription {
    channels: Vec<Channel>,
    /// One for each server whose notification flags can be seen.
    pub flags: Vec<FlagWatch>,
    pub lost: Arc<Notify>,
}

/// The connection to one primary.
enum Channel {
    Notifications { requests: PubSubSink, _stop: DropGuard },
    Tracking(Tracker),
}

/// A connection with `CLIENT TRACKING` on. Tracking names a key, but neither its database nor what
/// was done to it.
struct Tracker {
    node: Node,
    db: i64,
    /// Whether a key that is named, and has no expiry, must have had its value written.
    is_unambiguous: Arc<AtomicBool>,
    /// Asking again after a refusal would only fill Redis's log.
    may_ask: bool,
}

impl Tracker {
    /// Returns whether Redis answered.
    async fn check(&mut self) -> bool {
        if !self.may_ask {
            return answer_to(cmd("PING").exec_async(&mut self.node)).await.is_some();
        }
        let answer: Option<Result<String>> =
            answer_to(cmd("INFO").arg("keyspace").query_async(&mut self.node)).await;
        let used = answer.as_ref().and_then(|answer| answer.as_ref().ok());
        self.is_unambiguous.store(used.is_some_and(|used| is_unambiguous(used, self.db)), Relaxed);
        self.may_ask = used.is_some();
        answer.is_some()
    }
}

/// `None` unless Redis answers, if only with a refusal. When Redis hangs up in the middle of an
/// announcement, the request fails as unreadable, which is no outage and no answer either.
async fn answer_to<T>(request: impl Future<Output = RedisResult<T>>) -> Option<Result<T>> {
    match timeout(RESPONSE_TIMEOUT, request).await.ok()? {
        Ok(value) => Some(Ok(value)),
        Err(error) if error.code().is_none() => None,
        Err(error) => Some(Error::from(error)).filter(|error| !error.is_outage()).map(Err),
    }
}

/// From `INFO keyspace`: no other database has keys, and no hash has fields that expire.
fn is_unambiguous(keyspace: &str, db: i64) -> bool {
    let own = format!("db{db}:");
    let has_expiring_fields = |line: &str| {
        let mut counts = line.split(',').filter_map(|count| count.split_once('='));
        // Redis and Valkey each have their own name for it.
        counts
            .any(|(name, n)| ["subexpiry", "keys_with_volatile_items"].contains(&name) && n != "0")
    };
    let mut databases = keyspace.lines().filter(|line| line.starts_with("db"));
    databases.all(|line| line.starts_with(&own) && !has_expiring_fields(line))
}

fn write_in(event: &[u8]) -> Write {
    let is_value =
        event.ends_with(b"store") || VALUE_EVENTS.iter().any(|known| known.as_bytes() == event);
    if is_value { Write::Value } else { Write::Other }
}

impl Subscription {
    /// Subscribes to a node's keyspace notifications, in RESP2, which every version speaks.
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
        self.channels.push(Channel::Notifications { requests, _stop });
        Ok(())
    }

    pub async fn add_tracking(
        &mut self,
        changes: &Changes,
        endpoint: &Endpoint,
        node: &ConnectionAddr,
        interests: &[Interest],
    ) -> Result<()> {
        let changes = changes.clone();
        let lost = self.lost.clone();
        let is_unambiguous = Arc::new(AtomicBool::new(false));
        let is_clear = is_unambiguous.clone();
        let config = timeouts().set_push_sender(move |push| {
            let write = if is_clear.load(Relaxed) { Write::ValueOrExpiry } else { Write::Other };
            receive(push, write, &changes, &lost);
            Ok::<(), ()>(())
        });
        let login = endpoint.login.clone().set_protocol(ProtocolVersion::RESP3);
        let mut connection = endpoint.connect_node(node, login, &config).await?;
        // Redis limits what it holds for a client that has stopped reading only if that is a
        // subscriber. Nothing is published on this channel to a connection in RESP3.
        connection.subscribe("__redis__:invalidate").await?;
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
            Tracker { node: connection, db: endpoint.db(), is_unambiguous, may_ask: true };
        tracker.check().await;
        self.channels.push(Channel::Tracking(tracker));
        Ok(())
    }

    /// Whether another program has switched off notifications that this depends on.
    pub async fn has_lost_flags(&mut self) -> bool {
        for watch in &mut self.flags {
            if watch.has_lost_flags().await {
                return true;
            }
        }
        false
    }

    /// Pings every connection. If all answer, everything that Redis announced before this call has
    /// arrived.
    pub async fn is_alive(&mut self) -> bool {
        for channel in &mut self.channels {
            let has_answered = match channel {
                Channel::Notifications { requests, .. } => {
                    // A subscriber's `ping` gives a refusal as a value.
                    answer_to(async { requests.ping::<Value>().await?.extract_error() })
                        .await
                        .is_some()
                }
                Channel::Tracking(tracker) => tracker.check().await,
            };
            if !has_answered {
                return false;
            }
        }
        !self.channels.is_empty()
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
        let write = write_in(message.get_payload_bytes());
        changes.pass_on(Hint { key: channel.get(prefix_length..), write });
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

fn receive(push: PushInfo, write: Write, changes: &Changes, lost: &Notify) {
    match (push.kind, &push.data[..]) {
        (PushKind::Invalidate, [Value::Array(keys)]) => {
            for key in keys {
                if let Value::BulkString(key) = key {
                    changes.pass_on(Hint { key: Some(key), write });
                }
            }
        }
        (PushKind::Invalidate, _) => changes.hint_anything(),
        (PushKind::Disconnection, _) => lost.notify_one(),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_written_value_is_a_sign_of_life() {
        for event in ["set", "hset", "zincr", "rename_to", "restore", "zunionstore"] {
            assert_eq!(write_in(event.as_bytes()), Write::Value, "{event}");
        }
        for event in ["expire", "hexpire", "hpersist", "ltrim", "xgroup-setid", "unheard-of"] {
            assert_eq!(write_in(event.as_bytes()), Write::Other, "{event}");
        }
    }

    #[test]
    fn other_databases_and_expiring_fields_make_a_tracked_write_ambiguous() {
        for (databases, is_clear) in [
            ("", true),
            ("db2:keys=3,expires=1,avg_ttl=9\r\n", true),
            ("db2:keys=3,expires=1,avg_ttl=9,subexpiry=0\r\n", true),
            ("db2:keys=3,expires=0,avg_ttl=0,subexpiry=1\r\n", false),
            ("db2:keys=3,expires=0,avg_ttl=0,keys_with_volatile_items=1\r\n", false),
            ("db2:keys=3,expires=0,avg_ttl=0\r\ndb20:keys=1,expires=0,avg_ttl=0\r\n", false),
        ] {
            assert_eq!(is_unambiguous(&format!("# Keyspace\r\n{databases}"), 2), is_clear);
        }
    }
}
