//! keywall's own queues. Each change of a job's state is one script in this folder.
//!
//! This file has the jobs that wait, `leases` those that workers hold, and `dead` those that have
//! run out of attempts.

mod admin;
mod dead;
mod leases;

use std::time::Duration;

use futures_util::TryFutureExt;
use redis::{FromRedisValue, pipe};
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::{Job, Name, ScoreUnit, message};
use crate::store::script::{Script, lua};
use crate::store::{Cause, Error, Key, KeyType, Result, Store};
pub use admin::Totals;
pub use dead::{DeadHeader, DeadJob};
pub use leases::{ClaimRequest, Claimed, Lease, Retry};

/// The Cluster client repeats a call whose reply was lost, so even keywall's own ids can come twice.
const REPEAT_WINDOW_MS: i64 = 10_000;

/// A queue's keys, which `job.lua` describes.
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

/// When a job becomes ready.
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

/// A job to be added to a queue.
pub struct NewJob {
    pub job: Job,
    pub due: Due,
    /// The caller chose the id, so a repeat of it is the same job.
    pub is_idempotent: bool,
}

/// How many jobs a queue has in each state.
#[derive(Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct Counts {
    pub ready: u64,
    pub delayed: u64,
    pub active: u64,
    pub dead: u64,
}

/// Reads and changes one queue.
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
        let keys = |name: &str| if name == "delayed" { from.clone() } else { to.clone() };
        let script = lua!("due.lua", "promote_theirs.lua");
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
    fn key(&self, part: &str) -> Key {
        self.store.keys().queue(self.name, part)
    }

    async fn run<T: FromRedisValue>(
        &self,
        script: &Script,
        add_arguments: impl Fn(&mut redis::Cmd) -> &mut redis::Cmd,
    ) -> Result<T> {
        let outcome = self.store.run(script, |part| self.key(part), add_arguments);
        outcome.or_else(|error| async { Err(self.name_the_key(error).await) }).await
    }

    async fn read<T: FromRedisValue>(&self, reads: &redis::Pipeline) -> Result<T> {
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

    /// Adds jobs, and returns for each whether it was new.
    pub async fn enqueue(&self, jobs: &[NewJob], remember_ids_ms: i64) -> Result<Vec<bool>> {
        let session = self.store.mark_as_writer().session()?;
        let own_ids_ms = if session.is_cluster() { REPEAT_WINDOW_MS } else { 0 };
        let bytes = jobs.iter().map(|new| new.job.payload.get().len()).sum();
        let permit = self.store.transfer_permit(bytes).await;
        let were_unknown: Vec<bool> = self
            .run(lua!("job.lua", "index.lua", "schedule.lua", "enqueue.lua"), |call| {
                for NewJob { job, due, is_idempotent } in jobs {
                    let remember_ms = if *is_idempotent { remember_ids_ms } else { own_ids_ms };
                    call.arg(&job.id).arg(remember_ms).arg(job.max_attempts);
                    call.arg(due.argument()).arg(job.tail());
                }
                call
            })
            .await?;
        drop(permit);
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

    pub async fn cancel(&self, id: &str) -> Result<bool> {
        self.run(lua!("index.lua", "cancel.lua"), |call| call.arg(id)).await
    }

    pub async fn reschedule(&self, id: &str, due: Due) -> Result<bool> {
        self.run(lua!("job.lua", "index.lua", "reschedule.lua"), |call| {
            call.arg(id).arg(due.argument())
        })
        .await
    }

    pub async fn promote(&self) -> Result<Duration> {
        let wait =
            self.run(lua!("due.lua", "index.lua", "promote.lua"), |call| call.arg(1)).await?;
        Ok(Duration::from_micros(wait))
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
