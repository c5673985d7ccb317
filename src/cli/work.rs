//! `keywall work`.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{bail, ensure};
use futures_util::future::try_join_all;
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::client::{Api, ClaimedJob, status_of};
use crate::config::Source;
use crate::model::{Name, Period, Within};
use crate::process::{Run, stop_signals};
use crate::throttle::Throttle;

const CLAIM_WAIT_MS: u64 = 20_000;
const RETRY: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long)]
    queue: Name,
    /// How many jobs to run at once
    #[arg(long, default_value = "1", value_name = "COUNT")]
    concurrency: Within<1, 1000>,
    /// A command that runs longer is killed, and its job fails
    #[arg(long, default_value = "10m", value_name = "DURATION")]
    timeout: Period,
    /// How soon a job comes back if this worker dies; renewed while the command runs
    #[arg(long, default_value = "30s", value_name = "DURATION")]
    lease: Period,
    /// The settings file, for a command for each type [default: keywall.toml, if there is one]
    #[arg(long, env = "KEYWALL_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    server: super::Server,
    /// Gets the payload as JSON on standard input; exit 0 ends the job, anything else fails it
    #[arg(last = true)]
    command: Vec<String>,
}

struct Worker {
    api: Api,
    queue: Name,
    timeout: Period,
    lease: Period,
    command: Vec<String>,
    commands_by_type: BTreeMap<String, Vec<String>>,
    complaints: Throttle,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { queue, concurrency, timeout, lease, config, server, command } = arguments;
    let options = Source { config, ..Source::default() }.load()?.queues.remove(&queue);
    let commands_by_type = options.unwrap_or_default().commands;
    ensure!(
        !command.is_empty() || !commands_by_type.is_empty(),
        "give a command after --, or one for each type under [queues.{queue}.commands] in the settings file"
    );
    let complaints = Throttle::default();
    let worker = Arc::new(Worker {
        api: server.api()?,
        queue,
        timeout,
        lease,
        command,
        commands_by_type,
        complaints,
    });
    let (mut stop_signal, stop) = (stop_signals()?, CancellationToken::new());
    let signals = async {
        stop_signal().await;
        info!("finishing the running jobs; signal again to kill them");
        stop.cancel();
        stop_signal().await;
    };
    info!("waiting for jobs in {}", worker.queue);
    tokio::select! {
        outcome = try_join_all((0..concurrency.0).map(|_| worker.take_jobs(&stop))) => outcome.map(drop),
        () = signals => bail!("killed the running jobs; they come back when their leases expire"),
    }
}

impl Worker {
    async fn take_jobs(&self, stop: &CancellationToken) -> anyhow::Result<()> {
        let wanted = json!({ "wait_ms": CLAIM_WAIT_MS, "lease_ms": self.lease.millis() });
        while let Some(claimed) = stop
            .run_until_cancelled(self.api.post(&["queues", &self.queue, "claim"], &wanted))
            .await
        {
            match claimed {
                Ok(Some(job)) => self.work(job).await,
                Ok(None) => {}
                Err(error) if matches!(status_of(&error), Some(400..=405)) => return Err(error),
                Err(error) => {
                    if self.complaints.allows() {
                        warn!("{error:#}; retrying");
                    }
                    sleep(RETRY).await;
                }
            }
        }
        Ok(())
    }

    async fn work(&self, job: ClaimedJob) {
        let outcome = tokio::select! {
            outcome = self.execute(&job) => outcome,
            () = self.keep_lease(&job) => return warn!("job {:?} lost its lease, so its command was killed", job.id),
        };
        let (verb, body) = match outcome {
            Ok(()) => ("ack", json!({ "token": job.token })),
            Err(cause) => {
                warn!("job {:?} failed on attempt {}: {cause:?}", job.id, job.attempt);
                ("fail", json!({ "token": job.token, "error": cause }))
            }
        };
        let lease_ends = Instant::now() + self.lease.0;
        while let Err(error) = self.report(&job, verb, &body).await {
            if status_of(&error).is_some_and(|status| status < 500) || Instant::now() > lease_ends {
                return warn!("job {:?} may run again: {error:#}", job.id);
            }
            sleep(RETRY).await;
        }
    }

    async fn execute(&self, job: &ClaimedJob) -> Result<(), String> {
        let kind = job.kind.clone().unwrap_or_default();
        let argv = self.commands_by_type.get(&kind).unwrap_or(&self.command);
        if argv.is_empty() {
            return Err(format!("no command is set for the type {kind:?}"));
        }
        let env = [
            ("KEYWALL_JOB_ID", job.id.clone()),
            ("KEYWALL_JOB_TYPE", kind),
            ("KEYWALL_JOB_ATTEMPT", job.attempt.to_string()),
            ("KEYWALL_JOB_ENCODING", job.encoding.clone().unwrap_or_default()),
        ];
        let stdin = job.payload.get().as_bytes();
        Run { argv, env: &env, stdin, timeout: self.timeout.0, max_output: None }
            .output()
            .await
            .map(drop)
    }

    /// Returns when the lease is lost, and another worker may have the job.
    async fn keep_lease(&self, job: &ClaimedJob) {
        let body = json!({ "token": job.token, "lease_ms": self.lease.millis() });
        loop {
            sleep(self.lease.0 / 4).await;
            if self
                .report(job, "extend", &body)
                .await
                .is_err_and(|error| status_of(&error) == Some(409))
            {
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
