//! Waiting for replicas to hold what was written.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use redis::{cmd, pipe};
use tokio::time::Instant;

use super::session::Connection;
use crate::base::{Message, message};
use crate::store::{Cause, Error, Key, Result, Session, Store};

/// The time limit for one `WAIT`. A write may have to sit out the one before its own.
const PATIENCE: Duration = Duration::from_secs(1);
const MARK_LIFE_MS: u32 = 10_000;

/// Confirms that writes have reached enough replicas.
pub struct Replicas {
    /// `WAIT` blocks its connection, so it has one to itself.
    connection: Connection,
    count: usize,
    /// One for a single server; on Cluster, one for each key that has writers waiting.
    last_waits: Mutex<BTreeMap<Option<Key>, LastWait>>,
}

/// The last `WAIT`, which is locked while the next one runs.
type LastWait = Arc<tokio::sync::Mutex<Option<FinishedWait>>>;

/// A `WAIT` that has ended. Its outcome holds for every write before it began.
struct FinishedWait {
    began_at: Instant,
    outcome: Result<()>,
}

impl Store {
    /// Waits until enough replicas hold a write. `session` is the one that was current before it.
    pub(in crate::store) async fn await_replicas(
        &self,
        session: &Arc<Session>,
        written: &Key,
    ) -> Result<()> {
        let Some(replicas) = &session.replicas else { return Ok(()) };
        // Otherwise the write may have gone to another server than the one that would be asked.
        if !Arc::ptr_eq(session, &self.session()?) {
            return Err(unconfirmed(message!("the connection to Redis changed")));
        }
        let outcome = replicas.confirm(written).await;
        if outcome.as_ref().is_err_and(Error::is_outage) {
            self.check_now();
        }
        outcome
    }
}

impl Replicas {
    pub(in crate::store) fn new(connection: Connection, count: usize) -> Self {
        Self { connection, count, last_waits: Mutex::default() }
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
        let mut last = self.last_wait(written).lock_owned().await;
        if let Some(last) = last.as_ref().filter(|last| last.began_at > written_by) {
            return last.outcome.clone();
        }
        let wait = wait(self.connection.clone(), written.clone(), self.count);
        // In a task, so that callers who hang up cannot pile `WAIT`s on the connection.
        let round = tokio::spawn(async move {
            let began_at = Instant::now();
            let outcome = wait.await;
            *last = Some(FinishedWait { began_at, outcome: outcome.clone() });
            outcome
        });
        round.await.unwrap_or_else(|_| Err(unconfirmed(message!("keywall is stopping"))))
    }

    fn last_wait(&self, written: &Key) -> LastWait {
        let name = matches!(self.connection, Connection::Cluster(_)).then(|| written.clone());
        let mut last_waits = self.last_waits.lock();
        last_waits.retain(|_, last_wait| Arc::strong_count(last_wait) > 1);
        last_waits.entry(name).or_default().clone()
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
