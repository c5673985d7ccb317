//! `keywall jobs`: lists queues and their jobs, and retries, runs, cancels, purges or pauses them.

use std::io::{IsTerminal, Write};
use std::iter::once;

use anyhow::ensure;
use reqwest::Method;
use serde::{Deserialize, Serialize};

use crate::base::clip;
use crate::base::output::{printable, say};
use crate::cli::client::{Api, Server, status_of};
use crate::queues::inspector::{FoundJob, JobSearch, ListedJob, Purged, Retried, Stage, Summary};

const SHOWN_BYTES: usize = 200;

/// The arguments of `keywall jobs`.
#[derive(clap::Args)]
pub struct Arguments {
    /// [default: each queue's counts]
    #[command(subcommand)]
    action: Option<Action>,
    /// Print a line of JSON for each queue or job
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    server: Server,
}

/// The subcommands of `keywall jobs`.
#[derive(clap::Subcommand)]
enum Action {
    /// Print a queue's jobs
    List {
        queue: String,
        #[arg(long, value_enum, ignore_case = true, default_value = "ready")]
        state: Stage,
        #[arg(long, default_value_t = 1)]
        page: u64,
        /// Up to 100
        #[arg(long, default_value_t = 20)]
        size: u64,
        /// The watched queue, where keywall has one of the same name
        #[arg(long)]
        watched: bool,
    },
    /// Print the job that has an id, with its queue and its state
    Find {
        #[arg(value_parser = job_id)]
        id: String,
    },
    /// Make dead jobs ready again
    Retry {
        queue: String,
        #[arg(required_unless_present = "all", value_parser = job_id)]
        id: Option<String>,
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
    /// Make a delayed job ready now
    Run {
        queue: String,
        #[arg(value_parser = job_id)]
        id: String,
    },
    /// Delete a ready, delayed or dead job
    Cancel {
        queue: String,
        #[arg(value_parser = job_id)]
        id: String,
    },
    /// Delete all jobs in one state
    Purge {
        queue: String,
        #[arg(long, value_enum, ignore_case = true)]
        state: Stage,
        /// Do not ask first
        #[arg(long)]
        yes: bool,
    },
    /// Hand out no more jobs, and go on accepting them
    Pause { queue: String },
    /// Hand out jobs again
    Resume { queue: String },
    /// Take an empty queue off the list
    Remove { queue: String },
}

/// Refuses the ids that would vanish from a path, which would then mean all jobs.
fn job_id(text: &str) -> anyhow::Result<String> {
    ensure!(!["", ".", ".."].contains(&text), "that is not a job's id");
    Ok(text.into())
}

/// A list in the server's answer, or one page of it.
#[derive(Deserialize)]
struct Listing<T> {
    items: Vec<T>,
    #[serde(default)]
    total: u64,
}

pub async fn run(Arguments { action, json, server }: Arguments) -> anyhow::Result<()> {
    let api = server.api()?;
    let Some(action) = action else {
        let queues: Listing<_> = api.fetch(api.request(Method::GET, &["jobs"])).await?;
        return print(&queues.items, json, queue_lines);
    };
    let post = async |path: &[&str]| api.send::<()>(api.request(Method::POST, path)).await;
    match action {
        Action::List { queue, state, page, size, watched } => {
            let request = api
                .request(Method::GET, &["queues", &queue, "jobs"])
                .query(&[("state", state.name())])
                .query(&[("page", page), ("size", size)])
                .query(&[("watched", watched)]);
            let Listing { items, total } = api.fetch(request).await?;
            let heading = format!("{} of {total} {} job(s)", items.len(), state.name());
            print(&items, json, |jobs| {
                once(heading).chain(jobs.iter().flat_map(job_lines)).collect()
            })?;
        }
        Action::Find { id } => find(&api, &id, json).await?,
        Action::Retry { queue, id: Some(id), .. } => {
            post(&["queues", &queue, "dead", &id, "retry"]).await?;
            say("It is ready again.");
        }
        Action::Retry { queue, id: None, .. } => {
            let request = api.request(Method::POST, &["queues", &queue, "dead", "retry"]);
            let Retried { retried } = api.fetch(request).await?;
            say(format_args!("{retried} job(s) are ready again."));
        }
        Action::Run { queue, id } => {
            post(&["queues", &queue, "jobs", &id, "run"]).await?;
            say("It is ready.");
        }
        Action::Cancel { queue, id } => {
            cancel(&api, &queue, &id).await?;
            say("Cancelled.");
        }
        Action::Purge { queue, state, yes } => purge(&api, &queue, state, yes).await?,
        Action::Pause { queue } => {
            post(&["queues", &queue, "pause"]).await?;
            say("Paused.");
        }
        Action::Resume { queue } => {
            post(&["queues", &queue, "resume"]).await?;
            say("Resumed.");
        }
        Action::Remove { queue } => {
            api.send::<()>(api.request(Method::DELETE, &["queues", &queue])).await?;
            say("Removed.");
        }
    }
    Ok(())
}

async fn find(api: &Api, id: &str, as_json: bool) -> anyhow::Result<()> {
    let JobSearch { items, partly_searched } =
        api.fetch(api.request(Method::GET, &["jobs", id])).await?;
    ensure!(
        !items.is_empty() || partly_searched.is_empty(),
        "it was not found, but only 10,000 jobs in each state were searched in: {}",
        partly_searched.join(", ")
    );
    ensure!(!items.is_empty(), "no job has this id; a job that is done is not kept");
    let lines = |FoundJob { queue, state, job }: &FoundJob| {
        once(format!("{} in {queue}", state.name())).chain(job_lines(job))
    };
    print(&items, as_json, |found| found.iter().flat_map(lines).collect())
}

/// Tries the delayed jobs, the dead ones, and last the ready ones, since those are slow to search.
async fn cancel(api: &Api, queue: &str, id: &str) -> anyhow::Result<()> {
    for part in ["jobs", "dead", "ready"] {
        match api.send::<()>(api.request(Method::DELETE, &["queues", queue, part, id])).await {
            Err(error) if status_of(&error) == Some(404) => {}
            outcome => return outcome.map(drop),
        }
    }
    anyhow::bail!("no ready, delayed or dead job has this id")
}

async fn purge(api: &Api, queue: &str, stage: Stage, is_sure: bool) -> anyhow::Result<()> {
    ensure!(stage != Stage::Active, "an active job is a worker's until its lease ends");
    if !is_sure {
        let question = format!("delete all {} jobs of {}", stage.name(), printable(queue));
        ensure!(std::io::stdin().is_terminal(), "add --yes to {question}");
        write!(std::io::stderr(), "Really {question}? [y/N] ")?;
        let typed = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
        ensure!(["y", "yes"].contains(&&typed.trim().to_lowercase()[..]), "nothing was deleted");
    }
    let Purged { purged } =
        api.fetch(api.request(Method::DELETE, &["queues", queue, stage.name()])).await?;
    say(format_args!("Deleted {purged} job(s)."));
    Ok(())
}

/// Prints a line of JSON for each item, or else the lines of text.
fn print<T: Serialize>(
    items: &[T],
    as_json: bool,
    lines: impl FnOnce(&[T]) -> Vec<String>,
) -> anyhow::Result<()> {
    let lines = match as_json {
        true => items.iter().map(serde_json::to_string).collect::<Result<_, _>>()?,
        false => Vec::from_iter(lines(items).iter().map(printable)),
    };
    Ok(lines.iter().try_for_each(|line| writeln!(std::io::stdout(), "{line}"))?)
}

/// A table of the queues' counts.
fn queue_lines(queues: &[Summary]) -> Vec<String> {
    let headings = ["ready", "delayed", "active", "dead", "done", "failed"].map(String::from);
    once(table_line(headings, "queue")).chain(queues.iter().map(queue_line)).collect()
}

fn queue_line(queue: &Summary) -> String {
    let depths = &queue.depths;
    let counts =
        [depths.ready, depths.delayed, depths.active, depths.dead, queue.done, queue.failed];
    let cells = counts.map(|count| count.map_or("-".into(), |count| count.to_string()));
    let marks = [
        queue.watched.then_some("watched"),
        queue.paused.then_some("paused"),
        queue.error.as_deref(),
    ];
    let marks: String = marks.into_iter().flatten().map(|mark| format!(" ({mark})")).collect();
    table_line(cells, &format!("{}{marks}", queue.name))
}

fn table_line(cells: [String; 6], name: &str) -> String {
    format!("{}  {name}", cells.map(|cell| format!("{cell:>9}")).concat())
}

/// A line about the job, the start of its payload, and then its error.
fn job_lines(job: &ListedJob) -> Vec<String> {
    let attempts = job.attempts.map(|count| format!("attempts: {count}"));
    let facts = [job.id.clone(), job.kind.clone(), job.at.and_then(local_time), attempts];
    let mut lines = vec![Vec::from_iter(facts.into_iter().flatten()).join("  ")];
    let payload = clip(&job.payload, SHOWN_BYTES);
    if payload.len() < job.payload_bytes {
        lines.push(format!("    {payload}… ({} bytes)", job.payload_bytes));
    } else {
        lines.push(format!("    {payload}"));
    }
    for line in job.error.iter().flat_map(|error| error.lines()) {
        lines.push(format!("    ! {line}"));
    }
    lines
}

fn local_time(epoch_ms: i64) -> Option<String> {
    let time = jiff::Timestamp::from_millisecond(epoch_ms).ok()?;
    Some(
        time.to_zoned_datetime(jiff::tz::TimeZone::system())
            .strftime("%Y-%m-%d %H:%M:%S")
            .to_string(),
    )
}
