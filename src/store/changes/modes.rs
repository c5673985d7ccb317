//! The three ways to learn of a change, and how to set each up.

use std::{collections::BTreeSet, sync::Arc};

use redis::aio::MultiplexedConnection;
use redis::{ProtocolVersion, PushInfo, PushKind, Value, cmd};
use serde::Deserialize;
use tokio::sync::Notify;

use super::{Changes, Interest};
use crate::store::{Cause, Error, Result, Session, Store, connection::timeouts};

const FLAGS: &str = "notify-keyspace-events";

/// In order of preference.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Auto,
    Notifications,
    Tracking,
    Polling,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Notifications => "notifications",
            Self::Tracking => "tracking",
            Self::Polling => "polling",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub mode: Mode,
    pub flags: Flags,
}

/// What to do when Redis's notification flags lack a class that is needed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flags {
    Add,
    Leave,
    /// Set them to what they are, which proves the permission and changes nothing.
    Rehearse,
}

/// One connection to each primary, since on Cluster each announces only its own keys.
#[derive(Default)]
pub struct Subscription {
    pub connections: Vec<MultiplexedConnection>,
    pub lost: Arc<Notify>,
}

impl Changes {
    pub(super) async fn subscribe(
        &self,
        store: &Store,
        session: &Session,
        mode: Mode,
        options: Options,
    ) -> Result<Subscription> {
        let (endpoint, interests) = (&store.0.endpoint, self.interests());
        let mut subscription = Subscription::default();
        let channel_prefix = format!("__keyspace@{}__:", endpoint.db()).into_bytes();
        let (changes, lost, skip) = (self.clone(), subscription.lost.clone(), channel_prefix.len());
        let config = timeouts().set_push_sender(move |push| {
            changes.receive(push, skip, &lost);
            Ok::<(), ()>(())
        });
        for node in &session.primaries {
            let login = endpoint.login.clone().set_protocol(ProtocolVersion::RESP3);
            let mut connection = endpoint.connect_node(node, login, &config).await?;
            if mode == Mode::Tracking {
                track(&mut connection, &interests).await?;
            } else {
                ensure_flags(&mut connection, &interests, options).await?;
                subscribe_to_keys(&mut connection, &interests, &channel_prefix).await?;
            }
            subscription.connections.push(connection);
        }
        Ok(subscription)
    }

    fn receive(&self, push: PushInfo, channel_prefix_len: usize, lost: &Notify) {
        match (push.kind, &push.data[..]) {
            (PushKind::Message, [Value::BulkString(channel), ..])
            | (PushKind::PMessage, [_, Value::BulkString(channel), ..]) => {
                self.hint(channel.get(channel_prefix_len..));
            }
            (PushKind::Invalidate, [Value::Array(keys)]) => {
                for key in keys {
                    if let Value::BulkString(key) = key {
                        self.hint(Some(key));
                    }
                }
            }
            (PushKind::Invalidate, _) => self.hint(None),
            (PushKind::Disconnection, _) => lost.notify_one(),
            _ => {}
        }
    }

    /// The mode that `keep_listening` would settle on, found without changing anything.
    pub async fn best_mode(&self, store: &Store, options: Options) -> Result<Mode> {
        let session = store.session()?;
        let flags = if options.flags == Flags::Add { Flags::Rehearse } else { options.flags };
        for mode in options.candidates() {
            if self.subscribe(store, &session, mode, Options { flags, ..options }).await.is_ok() {
                return Ok(mode);
            }
        }
        Ok(Mode::Polling)
    }
}

impl Options {
    /// The modes to try before falling back on polling.
    pub(super) fn candidates(self) -> impl Iterator<Item = Mode> {
        let allowed = move |mode: &Mode| self.mode == Mode::Auto || self.mode == *mode;
        [Mode::Notifications, Mode::Tracking].into_iter().filter(allowed)
    }
}

/// Adds the flags that are missing, and keeps the rest: other programs share them.
async fn ensure_flags(
    connection: &mut MultiplexedConnection,
    interests: &[Interest],
    options: Options,
) -> Result<()> {
    let settings: Vec<(String, String)> =
        match cmd("CONFIG").arg("GET").arg(FLAGS).query_async(connection).await {
            // A managed service hides CONFIG and sets the flags in its console: trust the user.
            Err(_) if options.mode == Mode::Notifications => return Ok(()),
            answer => answer?,
        };
    let current = settings.into_iter().next().unwrap_or_default().1;
    let classes = interests.iter().flat_map(|interest| interest.types).map(|kind| kind.facts().1);
    let needed: BTreeSet<char> = classes.chain("Kgx".chars()).collect();
    let is_set = |flag: &char| current.contains(*flag) || (*flag != 'K' && current.contains('A'));
    let missing: String = needed.into_iter().filter(|flag| !is_set(flag)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let flags = match options.flags {
        Flags::Add => current + &missing,
        Flags::Rehearse => current,
        Flags::Leave => {
            return Err(Error::new(Cause::Denied, format!("{FLAGS} lacks {missing:?}")));
        }
    };
    Ok(cmd("CONFIG").arg("SET").arg(FLAGS).arg(flags).exec_async(connection).await?)
}

async fn subscribe_to_keys(
    connection: &mut MultiplexedConnection,
    interests: &[Interest],
    channel_prefix: &[u8],
) -> Result<()> {
    for Interest { key, is_prefix, .. } in interests {
        if *is_prefix {
            connection.psubscribe([channel_prefix, &key.escaped(), b"*"].concat()).await?;
        } else {
            connection.subscribe([channel_prefix, &key.0].concat()).await?;
        }
    }
    Ok(())
}

async fn track(connection: &mut MultiplexedConnection, interests: &[Interest]) -> Result<()> {
    let mut command = cmd("CLIENT").arg("TRACKING").arg("ON").arg("BCAST").take();
    // Redis refuses overlapping prefixes. Interests are sorted, so the shorter comes first.
    let mut prefixes: Vec<_> = interests.iter().map(|interest| &interest.key).collect();
    prefixes.dedup_by(|later, earlier| later.0.starts_with(&earlier.0));
    for prefix in prefixes {
        command.arg("PREFIX").arg(prefix);
    }
    Ok(command.exec_async(connection).await?)
}
