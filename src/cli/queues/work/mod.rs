//! `keywall work`: runs a command for each job in a queue.
//!
//! Invariant: a command runs only while its job's lease is held. When the server says that the
//! lease is lost, the command is killed.

mod commands;
mod worker;

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;
use tracing::info;

use crate::base::process::stop_signals;
use crate::base::throttle::Throttle;
use crate::base::{Name, Period, Within};
use crate::cli::client::Server;
use crate::settings::Source;
use commands::Commands;
use worker::Worker;

/// The arguments of `keywall work`.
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
    server: Server,
    /// Gets the payload as JSON on standard input; exit 0 ends the job, anything else fails it
    #[arg(last = true)]
    command: Vec<String>,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { queue, concurrency, timeout, lease, config, server, command } = arguments;
    let source = Source { config, ..Source::default() };
    let by_type = source.load()?.queues.remove(&queue).unwrap_or_default().commands;
    ensure!(
        !command.is_empty() || !by_type.is_empty(),
        "give a command after --, or one for each type under [queues.{queue}.commands] in the settings file"
    );
    let commands =
        Commands::checked(command, by_type, source.folder()).context("no job was taken")?;
    let warning_throttle = Throttle::default();
    let stop = CancellationToken::new();
    let worker =
        Worker { api: server.api()?, queue, timeout, lease, commands, warning_throttle, stop };
    let mut stop_signal = stop_signals()?;
    let signals = async {
        stop_signal().await;
        info!("finishing the running jobs; signal again to kill them");
        worker.stop.cancel();
        stop_signal().await;
    };
    info!("waiting for jobs in {}", worker.queue);
    tokio::select! {
        outcomes = join_all((0..concurrency.0).map(|_| worker.take_jobs())) => outcomes.into_iter().collect(),
        () = signals => bail!("killed the running jobs; they come back when their leases expire"),
    }
}
