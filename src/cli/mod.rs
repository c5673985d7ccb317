//! The subcommands.

mod backup;
mod client;
mod decode;
mod demo;
mod doctor;
mod enqueue;
mod export;
mod init;
mod jobs;
mod kiosk;
mod notify;
mod repair;
mod serve;
mod work;

use std::io::{IsTerminal, Read, Write};
use std::path::Path;

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, prelude::*};

use crate::base::{Language, Message, Secret};
use crate::settings::{Source, WebAddress};
use client::Api;

/// One binary that puts live Redis data on a wall
#[derive(Parser)]
#[command(name = "keywall", version)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// error, warn, info or debug
    #[arg(long, global = true, env = "KEYWALL_LOG", default_value = "info", value_name = "LEVEL")]
    log: LevelFilter,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    Serve(Source),
    /// Run the server with a simulated campus, kept apart from real data
    Demo(Source),
    /// Find out why the wall is empty; changes nothing
    Doctor(doctor::Arguments),
    /// Save all of keywall's own data to a file, also while it runs
    Backup(backup::Save),
    /// Bring back what `keywall backup` saved, also while keywall runs
    Restore(backup::Restore),
    /// Mend the private Redis's damaged data, keeping a copy
    Repair(repair::Arguments),
    /// Write a settings file to start from; with --scan, a screen of the data in Redis
    Init(init::Arguments),
    /// Print the readings in one payload
    Decode(decode::Arguments),
    /// Keep a wall open, full screen, in Chromium
    Kiosk(kiosk::Arguments),
    /// Run a command for each job in a queue
    Work(work::Arguments),
    /// Add jobs to a queue
    Enqueue(enqueue::Arguments),
    /// Look into the queues, and retry, run, cancel, purge or pause their jobs
    Jobs(jobs::Arguments),
    /// Page views
    #[command(subcommand)]
    Views(Views),
    /// Alarm messages
    #[command(subcommand)]
    Notify(Notify),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
enum Views {
    /// Print every page's total
    Export(export::Arguments),
}

#[derive(Subcommand)]
enum Notify {
    /// Send a trial message to each [[notify]] receiver
    Test(notify::Arguments),
}

/// Where a running keywall is.
#[derive(clap::Args)]
struct Server {
    /// keywall's address
    #[arg(long, global = true, env = "KEYWALL_URL", default_value = "http://127.0.0.1:8080")]
    url: WebAddress,
    /// The write or admin token or, to read, the view token
    #[arg(long, global = true, env = "KEYWALL_TOKEN", hide_env_values = true)]
    token: Option<Secret>,
}

impl Server {
    fn api(self) -> anyhow::Result<Api> {
        Api::new(self.url.0, self.token)
    }
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<()> {
        let has_own_report =
            matches!(self.command, Command::Doctor(_) | Command::Backup(_) | Command::Restore(_));
        let level = if has_own_report { LevelFilter::OFF } else { self.log };
        // Only keywall's own events: a dependency's may hold a URL with its password.
        let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
        let log = log.with_ansi(std::io::stderr().is_terminal()).log_internal_errors(false);
        tracing_subscriber::registry()
            .with(log)
            .with(Targets::new().with_target("keywall", level))
            .init();
        let _ = crate::base::tls::provider().install_default();

        self.command.run()
    }
}

/// Every task that `work` has spawned ends with it.
fn finish<T, E: From<std::io::Error>>(work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_timeout(std::time::Duration::from_millis(200));
    outcome
}

fn serve(source: Source) -> anyhow::Result<()> {
    let run = |follows_restore| {
        finish(serve::run(source.clone(), follows_restore))
            .map_err(|error| told_in(source.language())(error))
    };
    let mut end = run(false)?;
    while end == serve::End::Restored {
        end = run(true)?;
    }
    Ok(())
}

impl Command {
    fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Serve(source) => serve(source),
            Self::Demo(source) => serve(Source { is_demo: true, ..source }),
            Self::Doctor(arguments) => finish(doctor::run(arguments)),
            Self::Backup(arguments) => finish(backup::save(arguments)),
            Self::Restore(arguments) => finish(backup::restore(arguments)),
            Self::Repair(arguments) => repair::run(arguments),
            Self::Init(arguments) => finish(init::run(arguments)),
            Self::Jobs(arguments) => finish(jobs::run(arguments)),
            Self::Decode(arguments) => decode::run(arguments),
            Self::Kiosk(arguments) => finish(kiosk::run(arguments)),
            Self::Work(arguments) => finish(work::run(arguments)),
            Self::Enqueue(arguments) => finish(enqueue::run(arguments)),
            Self::Views(Views::Export(arguments)) => finish(export::run(arguments)),
            Self::Notify(Notify::Test(arguments)) => finish(notify::run(arguments)),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "keywall", &mut script);
                Ok(std::io::stdout().write_all(&script)?)
            }
        }
    }
}

/// For the errors of those subcommands that a customer's staff run.
fn told_in(language: Language) -> impl Fn(Message) -> anyhow::Error {
    move |error| anyhow::anyhow!(error.in_language(language))
}

/// A file, or standard input for none or `-`. It reads one byte past `limit`, for the caller to refuse.
fn read_input(path: Option<&Path>, limit: usize) -> anyhow::Result<Vec<u8>> {
    let input: Box<dyn Read> = match path.filter(|path| *path != Path::new("-")) {
        Some(path) => Box::new(
            std::fs::File::open(path).with_context(|| format!("cannot open {}", path.display()))?,
        ),
        None => Box::new(std::io::stdin()),
    };
    let mut bytes = Vec::new();
    input.take(limit as u64 + 1).read_to_end(&mut bytes).context("cannot read the input")?;
    Ok(bytes)
}
