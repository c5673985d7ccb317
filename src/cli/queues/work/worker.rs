//! Claims a job, runs its command under a lease, and reports how it went.

use std::{io, pin::pin, time::Duration};

use anyhow::bail;
use rustix::io::Errno;
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::commands::{Command, Commands};
use crate::base::process::{Failure, Run};
use crate::base::throttle::Throttle;
use crate::base::{Name, Period};
use crate::cli::client::{Api, ClaimedJob, status_of};

const CLAIM_WAIT_MS: u64 = 20_000;
const RETRY: Duration = Duration::from_millis(500);
/// At a stop, a claim's answer may be on its way. Hanging up on it would cost that job an attempt.
const LAST_CLAIM_TIMEOUT: Duration = Duration::from_millis(500);

/// Takes one queue's jobs. Its concurrent loops all share it.
pub struct Worker {
    pub api: Api,
    pub queue: Name,
    pub timeout: Period,
    pub lease: Period,
    pub commands: Commands,
    pub warning_throttle: Throttle,
    pub stop: CancellationToken,
}

/// What is at fault when a command fails, which decides what becomes of the job.
enum Culprit {
    /// The command failed on this job, or the job's type does not fit in a variable. The attempt
    /// counts, since every other worker would fail too.
    Job,
    /// The machine is short of something for now. The job is released, and the worker goes on.
    Machine,
    /// The command cannot run at all. The job is released, and the worker stops.
    Command,
}

impl Culprit {
    fn of(cause: &io::Error) -> Self {
        match Errno::from_io_error(cause) {
            None | Some(Errno::TOOBIG) => Self::Job,
            Some(Errno::AGAIN | Errno::NOMEM | Errno::MFILE | Errno::NFILE | Errno::TXTBSY) => {
                Self::Machine
            }
            Some(_) => Self::Command,
        }
    }
}

impl Worker {
    /// Runs one job at a time. An error stops the other callers too, once their jobs have ended.
    pub async fn take_jobs(&self) -> anyhow::Result<()> {
        let _stop_the_others = self.stop.drop_guard_ref();
        while !self.stop.is_cancelled() {
            match self.claim().await {
                Ok(Some(job)) if self.stop.is_cancelled() => _ = self.release(&job).await,
                Ok(Some(job)) => self.work(job).await?,
                Ok(None) => {}
                Err(error) if matches!(status_of(&error), Some(400..=405)) => return Err(error),
                Err(error) => self.pause_after(format!("{error:#}")).await,
            }
        }
        Ok(())
    }

    async fn claim(&self) -> anyhow::Result<Option<ClaimedJob>> {
        let wanted = json!({ "wait_ms": CLAIM_WAIT_MS, "lease_ms": self.lease.millis() });
        let path = ["queues", &self.queue, "claim"];
        let mut claim = pin!(self.api.post(&path, &wanted));
        match self.stop.run_until_cancelled(&mut claim).await {
            Some(claimed) => claimed,
            None => timeout(LAST_CLAIM_TIMEOUT, claim).await.unwrap_or(Ok(None)),
        }
    }

    async fn pause_after(&self, trouble: String) {
        if self.warning_throttle.allows() {
            warn!("{trouble}; retrying");
        }
        sleep(RETRY).await;
    }

    async fn work(&self, job: ClaimedJob) -> anyhow::Result<()> {
        let outcome = tokio::select! {
            outcome = self.execute(&job) => outcome,
            () = self.keep_lease(&job) => {
                warn!("job {:?} lost its lease, so its command was killed", job.id);
                return Ok(());
            }
        };
        let Err(failure) = outcome else {
            self.end_lease(&job, "ack", json!({ "token": job.token })).await;
            return Ok(());
        };
        let culprit = match &failure {
            Failure::NotStarted { cause, .. } => Culprit::of(cause),
            Failure::Broken { .. } => Culprit::Command,
            Failure::Ended(_) => Culprit::Job,
        };
        let cause = String::from(failure);
        match culprit {
            Culprit::Job => {
                warn!("job {:?} failed on attempt {}: {cause:?}", job.id, job.attempt);
                self.end_lease(&job, "fail", json!({ "token": job.token, "error": cause })).await;
            }
            Culprit::Machine => {
                self.release(&job).await;
                self.pause_after(cause).await;
            }
            Culprit::Command => {
                self.stop.cancel();
                let when = if self.release(&job).await { "is" } else { "will soon be" };
                bail!("{cause}; job {:?} {when} back in the queue", job.id);
            }
        }
        Ok(())
    }

    async fn execute(&self, job: &ClaimedJob) -> Result<(), Failure> {
        let kind = job.kind.clone().unwrap_or_default();
        let Some(Command { argv, folder }) = self.commands.for_type(&kind) else {
            return Err(Failure::Ended(format!("no command is set for the type {kind:?}")));
        };
        let env = [
            ("KEYWALL_JOB_ID", job.id.clone()),
            ("KEYWALL_JOB_TYPE", kind),
            ("KEYWALL_JOB_ATTEMPT", job.attempt.to_string()),
            ("KEYWALL_JOB_ENCODING", job.encoding.clone().unwrap_or_default()),
        ];
        let folder = folder.as_deref();
        let stdin = job.payload.get().as_bytes();
        let run = Run { argv, folder, env: &env, stdin, timeout: self.timeout.0, max_output: None };
        run.output().await.map(drop)
    }

    /// Returns the job to the queue with no attempt spent.
    async fn release(&self, job: &ClaimedJob) -> bool {
        self.end_lease(job, "release", json!({ "token": job.token })).await
    }

    /// Ends the lease, trying for as long as it could last. Returns whether the server agreed.
    async fn end_lease(&self, job: &ClaimedJob, verb: &str, body: Json) -> bool {
        let lease_ends = Instant::now() + self.lease.0;
        while let Err(error) = self.report(job, verb, &body).await {
            if status_of(&error).is_some_and(|status| status < 500) || Instant::now() > lease_ends {
                warn!("job {:?} may run again when its lease lapses: {error:#}", job.id);
                return false;
            }
            sleep(RETRY).await;
        }
        true
    }

    /// Returns when the lease is lost, and another worker may have the job.
    async fn keep_lease(&self, job: &ClaimedJob) {
        let body = json!({ "token": job.token, "lease_ms": self.lease.millis() });
        loop {
            sleep(self.lease.0 / 4).await;
            let renewed = self.report(job, "extend", &body).await;
            if renewed.is_err_and(|error| status_of(&error) == Some(409)) {
                return;
            }
        }
    }

    async fn report(
        &self,
        job: &ClaimedJob,
        verb: &str,
        body: &Json,
    ) -> anyhow::Result<Option<IgnoredAny>> {
        self.api.post(&["queues", &self.queue, "jobs", &job.id, verb], body).await
    }
}
