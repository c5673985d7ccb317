//! `keywall jobs`.

use std::io::{IsTerminal, Write};

use anyhow::{Context, ensure};
use reqwest::Method;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::client::{Api, status_of};
use crate::base::clip;
use crate::base::output::{printable, say};
use crate::queues::inspector::{FoundJob, JobSearch, ListedJob, Purged, Retried, Stage, Summary};

const SHOWN_BYTES: usize = 200;

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: each queue's counts]
    #[command(subcommand)]
    action: Option<Action>,
    /// Print a line of JSON for each queue or job
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    server: super::Server,
}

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

/// These would vanish from a path, which would then mean all jobs.
fn job_id(text: &str) -> anyhow::Result<String> {
    ensure!(!["", ".", ".."].contains(&text), "that is not a job's id");
    Ok(text.into())
}

#[derive(Deserialize)]
struct Listing<T> {
    items: Vec<T>,
    #[serde(default)]
    total: u64,
}

pub async fn run(Arguments { action, json, server }: Arguments) -> anyhow::Result<()> {
    let api = server.api()?;
    let post = async |path: &[&str]| api.send::<()>(api.request(Method::POST, path)).await;
    let outcome = match action {
        None => {
            return print(
                &answer::<Listing<_>>(&api, api.request(Method::GET, &["jobs"])).await?.items,
                json,
                queue_lines,
            );
        }
        Some(Action::List { queue, state, page, size, watched }) => {
            let request = api.request(Method::GET, &["queues", &queue, "jobs"]);
            let request = request
                .query(&[("state", state.name())])
                .query(&[("page", page), ("size", size)])
                .query(&[("watched", watched)]);
            let Listing { items, total } = answer(&api, request).await?;
            let heading = format!("{} of {total} {} job(s)", items.len(), state.name());
            return print(&items, json, |jobs| {
                [heading].into_iter().chain(jobs.iter().flat_map(job_lines)).collect()
            });
        }
        Some(Action::Find { id }) => return find(&api, &id, json).await,
        Some(Action::Retry { queue, id: Some(id), .. }) => {
            post(&["queues", &queue, "dead", &id, "retry"])
                .await
                .map(|_| "It is ready again.".into())
        }
        Some(Action::Retry { queue, .. }) => {
            let Retried { retried } =
                answer(&api, api.request(Method::POST, &["queues", &queue, "dead", "retry"]))
                    .await?;
            Ok(format!("{retried} job(s) are ready again."))
        }
        Some(Action::Run { queue, id }) => {
            post(&["queues", &queue, "jobs", &id, "run"]).await.map(|_| "It is ready.".into())
        }
        Some(Action::Cancel { queue, id }) => cancel(&api, &queue, &id).await,
        Some(Action::Purge { queue, state, yes }) => purge(&api, &queue, state, yes).await,
        Some(Action::Pause { queue }) => {
            post(&["queues", &queue, "pause"]).await.map(|_| "Paused.".into())
        }
        Some(Action::Resume { queue }) => {
            post(&["queues", &queue, "resume"]).await.map(|_| "Resumed.".into())
        }
        Some(Action::Remove { queue }) => {
            let request = api.request(Method::DELETE, &["queues", &queue]);
            api.send::<()>(request).await.map(|_| "Removed.".into())
        }
    };
    outcome.map(say)
}

async fn answer<T: DeserializeOwned>(
    api: &Api,
    request: reqwest::RequestBuilder,
) -> anyhow::Result<T> {
    api.send(request).await?.context("the answer is empty")
}

async fn find(api: &Api, id: &str, as_json: bool) -> anyhow::Result<()> {
    let JobSearch { items, partly_searched } =
        answer(api, api.request(Method::GET, &["jobs", id])).await?;
    ensure!(
        !items.is_empty() || partly_searched.is_empty(),
        "it was not found, but only 10,000 jobs in each state were searched in: {}",
        partly_searched.join(", ")
    );
    ensure!(!items.is_empty(), "no job has this id; a job that is done is not kept");
    let lines = |FoundJob { queue, state, job }: &FoundJob| {
        [format!("{} in {queue}", state.name())].into_iter().chain(job_lines(job))
    };
    print(&items, as_json, |found| found.iter().flat_map(lines).collect())
}

/// In the order in which a job moves, but for the search of the ready ones, which is dear.
async fn cancel(api: &Api, queue: &str, id: &str) -> anyhow::Result<String> {
    for part in ["jobs", "dead", "ready"] {
        match api.send::<()>(api.request(Method::DELETE, &["queues", queue, part, id])).await {
            Err(error) if status_of(&error) == Some(404) => {}
            outcome => return outcome.map(|_| "Cancelled.".into()),
        }
    }
    anyhow::bail!("no ready, delayed or dead job has this id")
}

async fn purge(api: &Api, queue: &str, stage: Stage, is_sure: bool) -> anyhow::Result<String> {
    ensure!(stage != Stage::Active, "an active job is a worker's until its lease ends");
    if !is_sure {
        let question = format!("delete all {} jobs of {}", stage.name(), printable(queue));
        ensure!(std::io::stdin().is_terminal(), "add --yes to {question}");
        write!(std::io::stderr(), "Really {question}? [y/N] ")?;
        let typed = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
        ensure!(["y", "yes"].contains(&&typed.trim().to_lowercase()[..]), "nothing was deleted");
    }
    let Purged { purged } =
        answer(api, api.request(Method::DELETE, &["queues", queue, stage.name()])).await?;
    Ok(format!("Deleted {purged} job(s)."))
}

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

fn queue_lines(queues: &[Summary]) -> Vec<String> {
    let line = |cells: [String; 6], name: &str| {
        format!("{}  {name}", cells.map(|cell| format!("{cell:>9}")).concat())
    };
    let of_queue =
        |Summary { name, watched, paused, depths, done, failed, error, .. }: &Summary| {
            let counts = [depths.ready, depths.delayed, depths.active, depths.dead, *done, *failed];
            let marks =
                [watched.then_some("watched"), paused.then_some("paused"), error.as_deref()];
            let marks: String =
                marks.into_iter().flatten().map(|mark| format!(" ({mark})")).collect();
            line(
                counts.map(|count| count.map_or("-".into(), |count| count.to_string())),
                &format!("{name}{marks}"),
            )
        };
    let heading =
        line(["ready", "delayed", "active", "dead", "done", "failed"].map(String::from), "queue");
    [heading].into_iter().chain(queues.iter().map(of_queue)).collect()
}

fn job_lines(job: &ListedJob) -> Vec<String> {
    let at = job.at.and_then(|at| jiff::Timestamp::from_millisecond(at).ok());
    let at = at.map(|at| {
        at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
    });
    let head = [
        job.id.clone(),
        job.kind.clone(),
        at,
        job.attempts.map(|count| format!("attempts: {count}")),
    ];
    let payload = clip(&job.payload, SHOWN_BYTES);
    let cut = if payload.len() < job.payload_bytes {
        format!("… ({} bytes)", job.payload_bytes)
    } else {
        String::new()
    };
    let lines =
        [Vec::from_iter(head.into_iter().flatten()).join("  "), format!("    {payload}{cut}")];
    lines
        .into_iter()
        .chain(job.error.iter().flat_map(|error| error.lines()).map(|line| format!("    ! {line}")))
        .collect()
}
