//! keywall's own queues. Each change of a job's state is one script in `lua/`.

use std::time::Duration;

use futures_util::TryFutureExt;
use redis::{FromRedisValue, RedisError, Value, cmd, pipe};
use schemars::JsonSchema;
use serde::Serialize;

use super::script::{Script, lua};
use super::{Cause, Error, Key, KeyType, Listing, Result, Store};
use crate::base::{Job, Name, ScoreUnit, clip, message, offload};

/// The Cluster client repeats a call whose reply was lost, so even keywall's own ids can come twice.
const REPEAT_WINDOW_MS: i64 = 10_000;

/// Of the error that a job carries to its next attempt. `lua/lease.lua` looks back six times as far.
const NOTED_ERROR_BYTES: usize = 600;

/// A queue's keys, which `lua/job.lua` describes.
const PARTS: [(&str, KeyType); 8] = [
    ("ready", KeyType::List),
    ("delayed", KeyType::Zset),
    ("leases", KeyType::Zset),
    ("active", KeyType::Hash),
    ("dead", KeyType::Zset),
    ("dead-jobs", KeyType::Hash),
    ("index", KeyType::Hash),
    ("ids", KeyType::Zset),
];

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

/// A worker's hold on one job.
#[derive(Clone, Copy)]
pub struct Lease<'a> {
    pub id: &'a str,
    /// Names the claim, and so differs for each attempt.
    pub token: &'a str,
}

impl redis::ToRedisArgs for Lease<'_> {
    fn write_redis_args<W: ?Sized + redis::RedisWrite>(&self, out: &mut W) {
        out.write_arg(self.id.as_bytes());
        out.write_arg(self.token.as_bytes());
    }

    fn num_of_args(&self) -> usize {
        2
    }
}

pub enum Retry {
    /// After this many ms, doubled for every earlier attempt.
    BackOff(i64),
    In(u64),
    Never,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct Counts {
    pub ready: u64,
    pub delayed: u64,
    pub active: u64,
    pub dead: u64,
}

pub enum Claimed {
    Items(Vec<Vec<u8>>),
    /// Nothing was leased, since the items need about this many bytes.
    NeedsRoom(usize),
}

/// What is known of a dead job before it is fetched.
pub struct DeadHeader {
    pub id: String,
    pub died_at: i64,
    pub bytes: usize,
}

pub struct DeadJob {
    pub error: String,
    pub job: Job,
}

impl DeadJob {
    fn parse(record: &[u8]) -> Option<Self> {
        let (length, rest) = record.split_at(record.iter().position(|byte| *byte == b':')?);
        let (error, item) =
            rest[1..].split_at_checked(str::from_utf8(length).ok()?.parse().ok()?)?;
        Some(Self { error: String::from_utf8_lossy(error).into_owned(), job: Job::parse(item)? })
    }
}

#[derive(Clone, Copy)]
pub struct Queue<'a> {
    pub(super) store: &'a Store,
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
        let keys = |name: &str| if name == "delayed" { from.clone() } else { to.clone() };
        let script = lua!("due", "promote_theirs");
        self.run(script, keys, |call| call.arg(unit.per_ms())).await.map(Duration::from_micros)
    }

    pub fn check_same_slot(&self, from: &Key, to: &Key) -> Result<()> {
        let slot = |key: &Key| redis::cluster_routing::Slot::for_key(&key.0);
        if self.session()?.is_cluster() && slot(from) != slot(to) {
            let reason = message!(
                "{from} and {to} are in different Cluster slots, so a job cannot move between \
                 them atomically: give both the same {{hash tag}}",
                from,
                to
            );
            return Err(Error::new(Cause::Other, reason));
        }
        Ok(())
    }
}

impl Queue<'_> {
    pub(super) fn key(&self, part: &str) -> Key {
        self.store.keys().queue(self.name, part)
    }

    pub(super) async fn run<T: FromRedisValue>(
        &self,
        script: &Script,
        add_arguments: impl Fn(&mut redis::Cmd) -> &mut redis::Cmd,
    ) -> Result<T> {
        let outcome = self.store.run(script, |part| self.key(part), add_arguments);
        outcome.or_else(|error| async { Err(self.name_the_key(error).await) }).await
    }

    pub(super) async fn read<T: FromRedisValue>(&self, reads: &redis::Pipeline) -> Result<T> {
        let explain = |error| async {
            let error = self.store.explain_silence(error, &self.key("ready")).await;
            Err(self.name_the_key(error).await)
        };
        self.store.read_together(reads).or_else(explain).await
    }

    /// Redis does not say which key has the wrong type.
    async fn name_the_key(&self, error: Error) -> Error {
        if error.cause == Cause::WrongType {
            for (part, kind) in PARTS {
                match self.store.length(&self.key(part), kind).await {
                    Err(named) if named.cause == Cause::WrongType => return named,
                    _ => {}
                }
            }
        }
        error
    }

    /// For each job, whether it was new.
    pub async fn enqueue(&self, jobs: &[NewJob], remember_ids_ms: i64) -> Result<Vec<bool>> {
        let session = self.store.writing().session()?;
        let own_ids_ms = if session.is_cluster() { REPEAT_WINDOW_MS } else { 0 };
        let bytes = jobs.iter().map(|new| new.job.payload.get().len()).sum();
        let turn = self.store.transfer_permit(bytes).await;
        let were_unknown: Vec<bool> = self
            .run(lua!("job", "index", "schedule", "enqueue"), |call| {
                jobs.iter().fold(call, |call, NewJob { job, due, is_idempotent }| {
                    call.arg(&job.id)
                        .arg(if *is_idempotent { remember_ids_ms } else { own_ids_ms })
                        .arg(job.max_attempts)
                        .arg(due.argument())
                        .arg(job.tail())
                })
            })
            .await?;
        drop(turn);
        if jobs.iter().any(|new| new.is_idempotent) || own_ids_ms > 0 {
            self.store.keep_for(&self.key("ids"), remember_ids_ms.max(own_ids_ms));
        }
        self.store.confirm_on_disk().await?;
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
        (count, lease_ms): (usize, u64),
        token_prefix: &str,
        (room_bytes, can_grow): (usize, bool),
    ) -> Result<Claimed> {
        let arguments = (count, lease_ms, token_prefix, room_bytes, can_grow);
        let _turn = self.store.transfer_permit(room_bytes).await;
        Ok(match self.run(lua!("job", "claim"), |call| call.arg(arguments)).await? {
            Value::Int(bytes) => Claimed::NeedsRoom(bytes as usize),
            items => Claimed::Items(redis::from_redis_value(items).map_err(RedisError::from)?),
        })
    }

    /// Replaces leased raw items, given by token, with their stored form as jobs.
    pub async fn adopt(&self, items: &[(String, String)]) -> Result<()> {
        self.run(lua!("job", "adopt"), |call| call.arg(items)).await
    }

    /// For each lease, whether it still held.
    pub async fn ack(&self, leases: &[Lease<'_>]) -> Result<Vec<bool>> {
        self.run(lua!("job", "lease", "ack"), |call| call.arg(leases)).await
    }

    pub async fn fail(&self, lease: Lease<'_>, error: &str, retry: Retry) -> Result<bool> {
        let retry = match retry {
            Retry::BackOff(ms) => ("backoff", ms.unsigned_abs()),
            Retry::In(ms) => ("in", ms),
            Retry::Never => ("never", 0),
        };
        let escape = |c: char| match c {
            '"' | '\\' | ..' ' => format!("\\u{:04x}", c as u32),
            plain => plain.into(),
        };
        let noted: String = clip(error, NOTED_ERROR_BYTES).chars().map(escape).collect();
        self.run(lua!("job", "index", "schedule", "lease", "dead", "fail"), |call| {
            call.arg(lease).arg(error).arg(retry).arg(&noted)
        })
        .await
    }

    /// Adds a job among the dead ones, from where a person can have it run.
    pub async fn add_dead(&self, job: &Job, error: &str) -> Result<()> {
        self.run(lua!("job", "dead", "add_dead"), |call| {
            call.arg(&job.id).arg(job.max_attempts).arg(job.tail()).arg(error)
        })
        .await
    }

    pub async fn extend(&self, lease: Lease<'_>, lease_ms: u64) -> Result<bool> {
        self.run(lua!("job", "lease", "extend"), |call| call.arg(lease).arg(lease_ms)).await
    }

    pub async fn release(&self, lease: Lease<'_>) -> Result<bool> {
        self.run(lua!("job", "lease", "release"), |call| call.arg(lease)).await
    }

    pub async fn cancel(&self, id: &str) -> Result<bool> {
        self.run(lua!("index", "cancel"), |call| call.arg(id)).await
    }

    pub async fn reschedule(&self, id: &str, due: Due) -> Result<bool> {
        self.run(lua!("job", "index", "reschedule"), |call| call.arg(id).arg(due.argument())).await
    }

    pub async fn promote(&self) -> Result<Duration> {
        let wait = self.run(lua!("due", "index", "promote"), |call| call.arg(1)).await?;
        Ok(Duration::from_micros(wait))
    }

    /// Takes back a batch of expired leases. Returns how many, and the time until the next expires.
    pub async fn recover(&self) -> Result<(u64, Duration)> {
        let (count, wait) = self.run(lua!("job", "lease", "dead", "recover"), |call| call).await?;
        Ok((count, Duration::from_millis(wait)))
    }

    /// Makes one dead job ready again or, with no id, a batch of those dead by `died_by`.
    pub async fn revive(&self, id: Option<&str>, died_by: i64) -> Result<u64> {
        self.run(lua!("job", "dead", "revive"), |call| call.arg(died_by).arg(id)).await
    }

    /// Deletes one dead job or, with no id, a batch of those dead by `died_by`.
    pub async fn purge(&self, id: Option<&str>, died_by: i64) -> Result<u64> {
        self.run(lua!("job", "dead", "purge"), |call| call.arg(died_by).arg(id)).await
    }

    /// The total, and a page with the latest death first.
    pub async fn dead_headers(&self, first: u64, count: u64) -> Result<Listing<DeadHeader>> {
        let mut reads = pipe();
        reads.cmd("ZCARD").arg(self.key("dead"));
        reads.cmd("ZREVRANGE").arg(self.key("dead")).arg((first, first + count - 1, "WITHSCORES"));
        let (total, ranked): (u64, Vec<(String, f64)>) = self.read(&reads).await?;
        let ids: Vec<_> = ranked.iter().map(|(id, _)| id.as_bytes()).collect();
        let sizes = self.store.field_sizes(&self.key("dead-jobs"), &ids).await?;
        let header = |((id, died_at), bytes)| DeadHeader { id, died_at: died_at as i64, bytes };
        Ok(Listing { total, items: ranked.into_iter().zip(sizes).map(header).collect() })
    }

    /// `None` for a job that has been retried or purged since.
    pub async fn dead_jobs(&self, headers: &[DeadHeader]) -> Result<Vec<Option<DeadJob>>> {
        let ids: Vec<_> = headers.iter().map(|header| &header.id).collect();
        let bytes = headers.iter().map(|header| header.bytes).sum();
        let turn = self.store.transfer_permit(bytes).await;
        let records: Vec<Option<Vec<u8>>> =
            self.store.query(cmd("HMGET").arg(self.key("dead-jobs")).arg(ids)).await?;
        drop(turn);
        let parse = || records.into_iter().map(|record| DeadJob::parse(&record?)).collect();
        Ok(offload::in_turn(bytes, parse).await)
    }

    pub async fn counts(&self) -> Result<Counts> {
        let mut reads = pipe();
        reads.cmd("LLEN").arg(self.key("ready"));
        for part in ["delayed", "leases", "dead"] {
            reads.cmd("ZCARD").arg(self.key(part));
        }
        let (ready, delayed, active, dead) = self.read(&reads).await?;
        Ok(Counts { ready, delayed, active, dead })
    }
}
