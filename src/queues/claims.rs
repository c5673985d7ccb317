//! Handing jobs to workers.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::Jobs;
use crate::base::budget::{Refusal, Share};
use crate::base::metrics::{GaugeGuard, METRICS};
use crate::base::{Job, Name, offload, random_id};
use crate::store;
use crate::store::queues::{ClaimRequest, Claimed};

/// The other claims wait their turn, so that a crowd of idle workers does not use up the budget.
pub const MOST_AT_ONCE: usize = 32;
/// What a claim reserves before it knows the jobs' size.
const FIRST_RESERVED_BYTES: usize = 64 << 10;
/// Redis's reply, the parsed jobs and the answer.
const COPIES: usize = 3;

pub struct Claim {
    pub count: usize,
    pub lease_ms: u64,
    pub wait: Duration,
}

/// A claimed job, and the token of its lease.
pub struct LeasedJob {
    pub job: Job,
    pub token: String,
}

/// Either way no job was leased, unless Redis's answer was lost.
pub enum ClaimError {
    Store(store::Error),
    Memory(Refusal),
}

type Result<T> = std::result::Result<T, ClaimError>;

impl From<store::Error> for ClaimError {
    fn from(error: store::Error) -> Self {
        Self::Store(error)
    }
}

impl Jobs {
    /// Jobs with their tokens; none if the wait ends, or `stop` comes, first.
    pub async fn claim(
        &self,
        name: &Name,
        claim: Claim,
        share: &mut Share,
        stop: &CancellationToken,
    ) -> Result<Vec<LeasedJob>> {
        let deadline = Instant::now() + claim.wait;
        let bells = self.open(name).await?;
        loop {
            let mut rung = std::pin::pin!(bells.ready.notified());
            rung.as_mut().enable();
            // A claim that fails passes on the ring that woke it.
            let claimed = self.claim_now(name, &claim, share).await;
            let jobs = claimed.inspect_err(|_| bells.ready.notify_one())?;
            if !jobs.is_empty() {
                // One ring wakes one claim, which passes it on while jobs may remain.
                bells.ready.notify_one();
                bells.leases.notify_one();
                return Ok(jobs);
            }
            share.settle(0);
            let _waiting = GaugeGuard::of(&METRICS.claims_waiting);
            let was_rung =
                matches!(stop.run_until_cancelled(timeout_at(deadline, rung)).await, Some(Ok(())));
            if !was_rung {
                return Ok(jobs);
            }
        }
    }

    async fn claim_now(
        &self,
        name: &Name,
        claim: &Claim,
        share: &mut Share,
    ) -> Result<Vec<LeasedJob>> {
        let queue = self.store.queue(name);
        let options = self.options(name);
        let prefix = random_id() + "-";
        let _turn = self.claim_turns.acquire().await;
        let mut reserved_bytes = FIRST_RESERVED_BYTES;
        share.grow_to(reserved_bytes * COPIES).map_err(ClaimError::Memory)?;
        let items = loop {
            let request = ClaimRequest {
                count: claim.count,
                lease_ms: claim.lease_ms,
                token_prefix: &prefix,
                reserved_bytes,
                can_grow: reserved_bytes == FIRST_RESERVED_BYTES,
            };
            match queue.claim(request).await? {
                Claimed::Items(items) => break items,
                Claimed::NeedsMemory(bytes) => reserved_bytes = bytes.max(reserved_bytes + 1),
            }
            share.grow_to(reserved_bytes * COPIES).map_err(ClaimError::Memory)?;
        };
        let mut jobs = Vec::with_capacity(items.len());
        let mut adopted = Vec::new();
        let bytes = items.iter().map(Vec::len).sum();
        let parse = || {
            for (item, number) in items.into_iter().zip(1..) {
                let token = format!("{prefix}{number}");
                let mut job = Job::parse(&item)
                    .unwrap_or_else(|| Job::from_raw(&item, random_id(), options.type_at.as_ref()));
                if job.max_attempts == 0 {
                    job.max_attempts = options.max_attempts.0 as u32;
                }
                job.ready_at = job.ready_at.max(0);
                let head = job.head();
                if !item.starts_with(head.as_bytes()) {
                    adopted.push((token.clone(), head + &job.tail()));
                }
                jobs.push(LeasedJob { job, token });
            }
        };
        offload::in_turn(bytes, parse).await;
        if !adopted.is_empty() {
            queue.adopt(&adopted).await?;
        }
        METRICS.jobs_claimed.inc_by(jobs.len() as u64);
        Ok(jobs)
    }
}
