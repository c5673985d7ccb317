//! Waiting for replicas to hold what was written.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use redis::{cmd, pipe};
use tokio::time::Instant;

use super::connection::Connection;
use super::{Cause, Error, Key, Result, Session, Store};
use crate::base::{Message, message};

/// For one `WAIT`. A write may have to sit out the one before its own.
const PATIENCE: Duration = Duration::from_secs(1);
const MARK_LIFE_MS: u32 = 10_000;

pub struct Replicas {
    /// `WAIT` blocks its connection, so it has one to itself.
    connection: Connection,
    count: usize,
    /// One for a single server; on Cluster, one for each key that has writers waiting.
    lanes: Mutex<BTreeMap<Option<Key>, Lane>>,
}

/// When the last `WAIT` began, and how it ended. It speaks for every write before it.
type Lane = Arc<tokio::sync::Mutex<Option<(Instant, Result<()>)>>>;

impl Store {
    /// `session` is the one that was current before the write.
    pub(super) async fn await_replicas(&self, session: &Arc<Session>, written: &Key) -> Result<()> {
        let Some(replicas) = &session.replicas else { return Ok(()) };
        // Otherwise the write may have gone to another server than the one that would be asked.
        if !Arc::ptr_eq(session, &self.session()?) {
            return Err(unconfirmed(message!("the connection to Redis changed")));
        }
        let outcome = replicas.confirm(written).await;
        outcome.inspect_err(|error| _ = error.is_outage().then(|| self.check_now()))
    }
}

impl Replicas {
    pub(super) fn new(connection: Connection, count: usize) -> Self {
        Self { connection, count, lanes: Mutex::default() }
    }

    /// Keeps Redis from closing the connection as idle. The Cluster client reconnects by itself.
    pub(super) async fn keep_alive(&self) -> Result<()> {
        let Connection::Single(mut node) = self.connection.clone() else { return Ok(()) };
        match cmd("PING").exec_async(&mut node).await.map_err(Error::from) {
            Err(error) if error.is_outage() => Err(error),
            _ => Ok(()),
        }
    }

    async fn confirm(&self, written: &Key) -> Result<()> {
        let written_by = Instant::now();
        let mut last = self.lane(written).lock_owned().await;
        if let Some((_, outcome)) = last.as_ref().filter(|(began, _)| *began > written_by) {
            return outcome.clone();
        }
        let wait = wait(self.connection.clone(), written.clone(), self.count);
        // In a task, so that callers who hang up cannot pile `WAIT`s on the connection.
        let round =
            tokio::spawn(async move { last.insert((Instant::now(), wait.await)).1.clone() });
        round.await.unwrap_or_else(|_| Err(unconfirmed(message!("keywall is stopping"))))
    }

    fn lane(&self, written: &Key) -> Lane {
        let name = matches!(self.connection, Connection::Cluster(_)).then(|| written.clone());
        let mut lanes = self.lanes.lock();
        lanes.retain(|_, lane| Arc::strong_count(lane) > 1);
        lanes.entry(name).or_default().clone()
    }
}

/// `WAIT` covers only its own connection's writes. Replicas apply writes in order, so one that
/// holds a mark made now holds all that came before.
async fn wait(mut connection: Connection, written: Key, wanted: usize) -> Result<()> {
    let mark = [&written.0[..], b":replicated"].concat();
    let mut steps = pipe();
    steps.cmd("SET").arg(mark).arg("").arg("PX").arg(MARK_LIFE_MS).ignore();
    steps.cmd("WAIT").arg(wanted).arg(PATIENCE.as_millis() as u64);
    match steps.query_async::<(usize,)>(&mut connection).await? {
        (count,) if count >= wanted => Ok(()),
        (count,) => Err(unconfirmed(message!(
            "{count} of {wanted} Redis replicas answered in time",
            count,
            wanted
        ))),
    }
}

fn unconfirmed(why: Message) -> Error {
    let reason =
        message!("{why}, so a failover could lose this write: send it again with the same id", why);
    Error::new(Cause::Unreplicated, reason)
}
