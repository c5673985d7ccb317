//! The command line: one module for each subcommand. `serve` wires all other folders together.
//!
//! Invariant: nothing imports this folder. Its subcommands only read arguments, call the folders
//! below or a running keywall's API, and print the result.

mod backup;
mod client;
mod decode;
mod demo;
mod doctor;
mod init;
mod kiosk;
mod notify;
mod queues;
mod repair;
mod serve;
mod views;

use std::io::{IsTerminal, Read, Write};
use std::path::Path;

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, prelude::*};

use crate::base::{Language, Message};
use crate::settings::Source;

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

/// The subcommands.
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
    Work(queues::work::Arguments),
    /// Add jobs to a queue
    Enqueue(queues::enqueue::Arguments),
    /// Look into the queues, and retry, run, cancel, purge or pause their jobs
    Jobs(queues::jobs::Arguments),
    /// Page views
    #[command(subcommand)]
    Views(Views),
    /// Alarm messages
    #[command(subcommand)]
    Notify(Notify),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// The subcommands of `keywall views`.
#[derive(Subcommand)]
enum Views {
    /// Print every page's total
    Export(views::Arguments),
}

/// The subcommands of `keywall notify`.
#[derive(Subcommand)]
enum Notify {
    /// Send a trial message to each [[notify]] receiver
    Test(notify::Arguments),
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<()> {
        let has_own_report =
            matches!(self.command, Command::Doctor(_) | Command::Backup(_) | Command::Restore(_));
        start_logging(if has_own_report { LevelFilter::OFF } else { self.log });
        let _ = crate::base::tls::provider().install_default();

        self.command.run()
    }
}

/// Logs only keywall's own events, since a dependency's may hold a URL with its password.
fn start_logging(level: LevelFilter) {
    let to_stderr = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .with_ansi(std::io::stderr().is_terminal())
        .log_internal_errors(false);
    let own_events = Targets::new().with_target("keywall", level);
    tracing_subscriber::registry().with(to_stderr).with(own_events).init();
}

/// Runs a subcommand on a runtime of its own. Every task that it has spawned ends with it.
fn block_on<T, E: From<std::io::Error>>(work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_timeout(std::time::Duration::from_millis(200));
    outcome
}

/// Runs the server, and starts it afresh each time that a backup is restored.
fn serve(source: Source) -> anyhow::Result<()> {
    let run = |follows_restore| {
        block_on(serve::run(source.clone(), follows_restore))
            .map_err(|error| error_in(source.language())(error))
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
            Self::Doctor(arguments) => block_on(doctor::run(arguments)),
            Self::Backup(arguments) => block_on(backup::save(arguments)),
            Self::Restore(arguments) => block_on(backup::restore(arguments)),
            Self::Repair(arguments) => repair::run(arguments),
            Self::Init(arguments) => block_on(init::run(arguments)),
            Self::Jobs(arguments) => block_on(queues::jobs::run(arguments)),
            Self::Decode(arguments) => decode::run(arguments),
            Self::Kiosk(arguments) => block_on(kiosk::run(arguments)),
            Self::Work(arguments) => block_on(queues::work::run(arguments)),
            Self::Enqueue(arguments) => block_on(queues::enqueue::run(arguments)),
            Self::Views(Views::Export(arguments)) => block_on(views::run(arguments)),
            Self::Notify(Notify::Test(arguments)) => block_on(notify::run(arguments)),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "keywall", &mut script);
                Ok(std::io::stdout().write_all(&script)?)
            }
        }
    }
}

/// Renders an error in `language`, for the subcommands that speak both languages.
fn error_in(language: Language) -> impl Fn(Message) -> anyhow::Error {
    move |error| anyhow::anyhow!(error.in_language(language))
}

/// Reads a file, or standard input for none or `-`. It reads one byte past `limit`, so that the
/// caller can refuse too much.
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
