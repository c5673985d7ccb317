//! keywall's own queues. Each change of a job's state is one script in `lua/`.

use std::time::Duration;

use redis::{FromRedisValue, pipe};
use serde::Serialize;

use super::script::{Script, lua};
use super::{Cause, Error, Key, Result, Store};
use crate::model::{Job, Name, ScoreUnit};

/// In the order that `lua/job.lua` names them.
const PARTS: [&str; 8] =
    ["ready", "delayed", "leases", "active", "index", "ids", "dead", "dead-jobs"];

/// The Cluster client repeats a call whose reply was lost, so even keywall's own ids can come twice.
const REPEAT_WINDOW_MS: i64 = 10_000;

#[derive(Clone, Copy, Debug)]
pub enum Due {
    /// Milliseconds from now, on Redis's clock.
    In(u64),
    At(i64),
}

impl Due {
    pub fn is_now(self) -> bool {
        matches!(self, Self::In(0))
    }

    fn argument(self) -> String {
        match self {
            Self::In(ms) => format!("+{ms}"),
            Self::At(epoch_ms) => epoch_ms.to_string(),
        }
    }
}

pub struct NewJob {
    pub job: Job,
    pub due: Due,
    /// The caller chose the id, so a repeat of it is the same job.
    pub is_idempotent: bool,
}

/// A job id and the token of the claim on it.
pub type Lease<'a> = (&'a str, &'a str);

pub enum Retry {
    /// After this many ms, doubled for every earlier attempt.
    BackOff(i64),
    In(u64),
    Never,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub struct Counts {
    pub ready: u64,
    pub delayed: u64,
    pub active: u64,
    pub dead: u64,
}

pub struct DeadJob {
    pub id: String,
    pub died_at: i64,
    pub error: String,
    pub item: Vec<u8>,
}

#[derive(Clone, Copy)]
pub struct Queue<'a> {
    store: &'a Store,
    name: &'a Name,
}

impl Store {
    pub fn queue<'a>(&'a self, name: &'a Name) -> Queue<'a> {
        Queue { store: self, name }
    }

    /// Moves a batch of due members of `from` to the tail of `to`, and returns the time until
    /// the next is due.
    pub async fn promote(&self, from: &Key, to: &Key, unit: ScoreUnit) -> Result<Duration> {
        self.check_same_slot(from, to)?;
        self.promote_keys(&[from.clone(), to.clone()], unit).await
    }

    pub fn check_same_slot(&self, from: &Key, to: &Key) -> Result<()> {
        let slot = |key: &Key| redis::cluster_routing::Slot::for_key(&key.0);
        if self.session()?.is_cluster() && slot(from) != slot(to) {
            let reason = format!(
                "{from} and {to} are in different Cluster slots, so a job cannot move between \
                 them atomically: give both the same {{hash tag}}"
            );
            return Err(Error::new(Cause::Other, reason));
        }
        Ok(())
    }

    async fn promote_keys(&self, keys: &[Key], unit: ScoreUnit) -> Result<Duration> {
        let wait = self.run(lua!("promote"), keys, |call| call.arg(unit.per_ms())).await?;
        Ok(Duration::from_micros(wait))
    }
}

impl Queue<'_> {
    fn key(&self, part: &str) -> Key {
        self.store.keys().queue(self.name, part)
    }

    async fn run<T: FromRedisValue>(
        &self,
        script: &Script,
        add_arguments: impl Fn(&mut redis::Cmd) -> &mut redis::Cmd,
    ) -> Result<T> {
        self.store.run(script, &PARTS.map(|part| self.key(part)), add_arguments).await
    }

    /// For each job, whether it was new.
    pub async fn enqueue(&self, jobs: &[NewJob], remember_ids_ms: i64) -> Result<Vec<bool>> {
        let session = self.store.writing().session()?;
        let own_ids_ms = if session.is_cluster() { REPEAT_WINDOW_MS } else { 0 };
        let were_unknown: Vec<bool> = self
            .run(lua!("job", "enqueue"), |call| {
                jobs.iter().fold(call, |call, NewJob { job, due, is_idempotent }| {
                    call.arg(&job.id)
                        .arg(if *is_idempotent { remember_ids_ms } else { own_ids_ms })
                        .arg(job.max_attempts)
                        .arg(due.argument())
                        .arg(job.tail())
                })
            })
            .await?;
        self.store.await_replicas(&session, &self.key("ready")).await?;
        Ok(jobs
            .iter()
            .zip(were_unknown)
            .map(|(job, unknown)| unknown || !job.is_idempotent)
            .collect())
    }

    /// Leases up to `count` items. The nth, from 1, gets the token `{token_prefix}{n}`.
    pub async fn claim(
        &self,
        count: usize,
        lease_ms: u64,
        token_prefix: &str,
    ) -> Result<Vec<Vec<u8>>> {
        self.run(lua!("job", "claim"), |call| call.arg(count).arg(lease_ms).arg(token_prefix)).await
    }

    /// Replaces leased raw items, given by token, with their stored form as jobs.
    pub async fn adopt(&self, items: &[(String, String)]) -> Result<()> {
        self.run(lua!("job", "adopt"), |call| call.arg(items)).await
    }

    /// For each lease, whether it still held.
    pub async fn ack(&self, leases: &[Lease<'_>]) -> Result<Vec<bool>> {
        self.run(lua!("job", "ack"), |call| call.arg(leases)).await
    }

    pub async fn fail(&self, lease: Lease<'_>, error: &str, retry: Retry) -> Result<bool> {
        let retry = match retry {
            Retry::BackOff(ms) => ("backoff", ms.unsigned_abs()),
            Retry::In(ms) => ("in", ms),
            Retry::Never => ("never", 0),
        };
        self.run(lua!("job", "fail"), |call| call.arg(lease).arg(error).arg(retry)).await
    }

    pub async fn extend(&self, lease: Lease<'_>, lease_ms: u64) -> Result<bool> {
        self.run(lua!("job", "extend"), |call| call.arg(lease).arg(lease_ms)).await
    }

    pub async fn cancel(&self, id: &str) -> Result<bool> {
        self.run(lua!("job", "cancel"), |call| call.arg(id)).await
    }

    pub async fn reschedule(&self, id: &str, due: Due) -> Result<bool> {
        self.run(lua!("job", "reschedule"), |call| call.arg(id).arg(due.argument())).await
    }

    pub async fn promote(&self) -> Result<Duration> {
        let keys = ["delayed", "ready", "index"].map(|part| self.key(part));
        self.store.promote_keys(&keys, ScoreUnit::Ms).await
    }

    /// Takes back a batch of expired leases. Returns how many, and the time until the next expires.
    pub async fn recover(&self) -> Result<(u64, Duration)> {
        let (count, wait) = self.run(lua!("job", "recover"), |call| call).await?;
        Ok((count, Duration::from_millis(wait)))
    }

    /// Makes one dead job ready again or, with no id, a batch of those dead by `died_by`.
    pub async fn revive(&self, id: Option<&str>, died_by: i64) -> Result<u64> {
        self.run(lua!("job", "revive"), |call| call.arg(died_by).arg(id)).await
    }

    /// Deletes one dead job or, with no id, a batch of those dead by `died_by`.
    pub async fn purge(&self, id: Option<&str>, died_by: i64) -> Result<u64> {
        self.run(lua!("job", "purge"), |call| call.arg(died_by).arg(id)).await
    }

    /// The total, and a page with the latest death first.
    pub async fn dead(&self, first: u64, count: u64) -> Result<(u64, Vec<DeadJob>)> {
        let (total, rows): (u64, Vec<Vec<Vec<u8>>>) = self
            .run(lua!("job", "dead_page"), |call| call.arg(first).arg(first + count - 1))
            .await?;
        let parse = |row: Vec<Vec<u8>>| {
            let [id, died_at, error, item] = row.try_into().ok()?;
            let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
            Some(DeadJob {
                id: text(id),
                died_at: text(died_at).parse().ok()?,
                error: text(error),
                item,
            })
        };
        Ok((total, rows.into_iter().filter_map(parse).collect()))
    }

    pub async fn counts(&self) -> Result<Counts> {
        let mut reads = pipe();
        reads.cmd("LLEN").arg(self.key("ready"));
        for part in ["delayed", "leases", "dead"] {
            reads.cmd("ZCARD").arg(self.key(part));
        }
        let (ready, delayed, active, dead) = self.store.read_together(&reads).await?;
        Ok(Counts { ready, delayed, active, dead })
    }
}
