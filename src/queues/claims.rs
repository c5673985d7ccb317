//! Handing jobs to workers.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::{Jobs, QueueOptions};
use crate::base::budget::{Refusal, Share};
use crate::base::metrics::{GaugeGuard, METRICS};
use crate::base::{Job, Name, offload, random_id};
use crate::store;
use crate::store::queues::{ClaimRequest, Claimed};

/// The other claims wait their turn, so that a crowd of idle workers does not use up the budget.
pub const MOST_AT_ONCE: usize = 32;
/// What a claim reserves before it knows the jobs' size.
const FIRST_RESERVED_BYTES: usize = 64 << 10;
/// How often the jobs are in memory: as Redis's reply, parsed, and as the answer.
const COPIES: usize = 3;

/// A worker's request for jobs.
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

/// Why a claim failed. No job was leased, unless Redis's answer was lost.
pub enum ClaimError {
    Store(store::Error),
    Memory(Refusal),
}

/// The outcome of a claim.
type Result<T> = std::result::Result<T, ClaimError>;

impl From<store::Error> for ClaimError {
    fn from(error: store::Error) -> Self {
        Self::Store(error)
    }
}

impl Jobs {
    /// Leases jobs, and waits for some if none is ready. Returns none if the wait ends, or `stop`
    /// comes, first.
    pub async fn claim(
        &self,
        name: &Name,
        claim: Claim,
        share: &mut Share,
        stop: &CancellationToken,
    ) -> Result<Vec<LeasedJob>> {
        let deadline = Instant::now() + claim.wait;
        let signals = self.open(name).await?;
        loop {
            let mut woken = std::pin::pin!(signals.ready.notified());
            woken.as_mut().enable();
            // A claim that fails passes on the signal that woke it.
            let claimed = self.claim_now(name, &claim, share).await;
            let jobs = claimed.inspect_err(|_| signals.ready.notify_one())?;
            if !jobs.is_empty() {
                // One signal wakes one claim, which passes it on while jobs may remain.
                signals.ready.notify_one();
                signals.leases.notify_one();
                return Ok(jobs);
            }
            share.settle(0);
            let _waiting = GaugeGuard::of(&METRICS.claims_waiting);
            let was_woken =
                matches!(stop.run_until_cancelled(timeout_at(deadline, woken)).await, Some(Ok(())));
            if !was_woken {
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
        let _permit = self.claim_permits.acquire().await;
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
                let job = job_in(&item, options);
                if let Some(stored) = form_to_store(&job, &item) {
                    adopted.push((token.clone(), stored));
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

/// Reads an item of the ready list, which any program may have written.
fn job_in(item: &[u8], options: &QueueOptions) -> Job {
    let mut job = Job::parse(item)
        .unwrap_or_else(|| Job::from_raw(item, random_id(), options.type_at.as_ref()));
    if job.max_attempts == 0 {
        job.max_attempts = options.max_attempts.0 as u32;
    }
    job.ready_at = job.ready_at.max(0);
    job
}

/// The scripts read only a job's exact head, so an item that lacks it must be replaced by this.
fn form_to_store(job: &Job, item: &[u8]) -> Option<String> {
    let head = job.head();
    (!item.starts_with(head.as_bytes())).then(|| head + &job.tail())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claimed_item_gets_the_head_that_the_scripts_read() {
        let own = |max_attempts: u32, ready_at: i64| {
            format!(
                r#"{{"keywall":1,"id":"a","attempts":1,"max_attempts":{max_attempts},"ready_at":{ready_at},"type":null,"payload":1}}"#
            )
        };
        for (item, max_attempts, is_replaced) in [
            (own(3, 7), 3, false),
            (own(0, 7), 5, true),
            (own(3, -7), 3, true),
            (r#"{"payload":1,"id":"a","keywall":1}"#.into(), 5, true),
            ("another program's text".into(), 5, true),
        ] {
            let job = job_in(item.as_bytes(), &QueueOptions::default());
            let stored = form_to_store(&job, item.as_bytes());
            assert_eq!(job.max_attempts, max_attempts, "{item}");
            assert_eq!(stored.is_some(), is_replaced, "{item}");

            let stored = stored.unwrap_or(item);
            let again = job_in(stored.as_bytes(), &QueueOptions::default());
            assert_eq!(again.id, job.id, "{stored}");
            assert_eq!(form_to_store(&again, stored.as_bytes()), None, "{stored}");
        }
    }
}
