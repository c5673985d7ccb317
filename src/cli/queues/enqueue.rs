//! `keywall enqueue`: adds one job, or a job for each line of the input.

use std::io::{ErrorKind, Write};

use anyhow::{Context, anyhow, ensure};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::base::output::complain;
use crate::base::{Name, Period, json};
use crate::cli::client::{Server, is_unsent, status_of};
use crate::web::MAX_JOB_PAYLOAD_BYTES;

const MAX_INPUT_BYTES: usize = 256 << 20;
/// Few enough that the largest payloads still fit a batch's body.
const JOBS_PER_BATCH: usize = 50;

/// The arguments of `keywall enqueue`.
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long)]
    queue: Name,
    /// The job's type
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// Makes a repeat of this command the same job
    #[arg(long, conflicts_with = "lines")]
    id: Option<String>,
    /// Such as 90s or 2h
    #[arg(long, value_name = "DURATION")]
    delay: Option<Period>,
    /// Such as "2030-01-31 08:00", in the server's zone unless it states one
    #[arg(long, value_name = "TIME", conflicts_with = "delay")]
    at: Option<String>,
    #[arg(long, value_name = "COUNT")]
    max_attempts: Option<u32>,
    /// Make a job of each line of standard input
    #[arg(long, conflicts_with = "payload")]
    lines: bool,
    #[command(flatten)]
    server: Server,
    /// JSON, or else plain text [default: standard input]
    payload: Option<String>,
}

/// A job as it is sent to the server.
#[derive(Serialize)]
struct NewJob<'a> {
    /// Its line in the input, counted from 1.
    #[serde(skip)]
    line: usize,
    payload: Box<RawValue>,
    #[serde(rename = "type")]
    kind: &'a Option<String>,
    id: &'a Option<String>,
    delay_ms: Option<i64>,
    run_at: &'a Option<String>,
    max_attempts: Option<u32>,
}

/// The server's answer to a batch.
#[derive(Deserialize)]
struct Accepted {
    ids: Vec<String>,
    created: usize,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { queue, kind, id, delay, at, max_attempts, lines, server, payload } = arguments;
    let input = match payload {
        Some(payload) => payload,
        None => read_text()?,
    };
    let input = input.trim_start_matches('\u{feff}');
    let texts =
        if lines { input.lines().collect() } else { vec![input.trim_end_matches(['\r', '\n'])] };

    let mut jobs = Vec::new();
    for (text, line) in texts.into_iter().zip(1..).filter(|(text, _)| !text.trim().is_empty()) {
        let payload = checked_payload(text).map_err(|fault| {
            let place = if lines { format!("line {line}") } else { "the payload".into() };
            anyhow!("{place} {fault}; no job was added")
        })?;
        let delay_ms = delay.map(Period::millis);
        jobs.push(NewJob {
            line,
            payload,
            kind: &kind,
            id: &id,
            delay_ms,
            run_at: &at,
            max_attempts,
        });
    }
    if jobs.is_empty() {
        ensure!(lines, "there is no payload: give it as an argument or on standard input");
        complain("no job was added: the input is empty");
    }

    let api = server.api()?;
    let mut added = 0;
    for batch in jobs.chunks(JOBS_PER_BATCH) {
        let request = api.request(Method::POST, &["queues", &queue, "batch", "jobs"]).json(&batch);
        let Accepted { ids, created } =
            api.fetch(request).await.map_err(|error| explain(&error, batch, added, lines))?;
        added += created;
        if created == 0 {
            complain(format_args!(
                "no job was added: {queue} already knows the id {:?}",
                ids.concat()
            ));
        }
        match writeln!(std::io::stdout(), "{}", ids.join("\n")) {
            // A reader that wants no more ids still wants its jobs.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
            printed => printed.with_context(|| {
                let last = batch[batch.len() - 1].line;
                format!("added {added} job(s), up to line {last}, but cannot print their ids")
            })?,
        }
    }
    Ok(())
}

fn read_text() -> anyhow::Result<String> {
    let input = crate::cli::read_input(None, MAX_INPUT_BYTES)?;
    ensure!(
        input.len() <= MAX_INPUT_BYTES,
        "the input is over the limit of {MAX_INPUT_BYTES} bytes"
    );
    String::from_utf8(input).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = before.split(|byte| *byte == b'\n').count();
        anyhow!("line {line} of the input is not UTF-8 text; no job was added")
    })
}

/// Refuses here what the server would refuse, so that one bad line adds no job at all.
fn checked_payload(text: &str) -> Result<Box<RawValue>, String> {
    let payload = json_or_text(text).map_err(|cause| format!("is not valid JSON: {cause}"))?;
    if payload.get().len() > MAX_JOB_PAYLOAD_BYTES {
        return Err(format!("is over the limit of {MAX_JOB_PAYLOAD_BYTES} bytes"));
    }
    // A batch and its job are two levels more.
    json::parse::<&RawValue>(format!("[[{payload}]]").as_bytes())
        .map_err(|_| format!("nests deeper than {} levels", json::MAX_DEPTH - 2))?;
    Ok(payload)
}

/// Says what became of the input, when `batch` failed after `added` jobs.
fn explain(error: &anyhow::Error, batch: &[NewJob], added: usize, lines: bool) -> anyhow::Error {
    let text = format!("{error:#}");
    // The server numbers the jobs of the batch.
    let blamed = text.strip_prefix("job ").and_then(|rest| {
        let (number, cause) = rest.split_once(": ")?;
        Some((batch.get(number.parse::<usize>().ok()?.checked_sub(1)?)?.line, cause))
    });
    let cause = match blamed {
        Some((line, cause)) if lines => format!("line {line}: {cause}"),
        Some((_, cause)) => cause.to_owned(),
        None => text.clone(),
    };
    let is_refused = is_unsent(error) || status_of(error).is_some_and(|status| status < 500);
    let first = batch[0].line;
    let last = batch[batch.len() - 1].line;
    let earlier = format!("{added} job(s) were added, from the lines before line {first}");
    match (is_refused, lines) {
        (true, _) if added == 0 => anyhow!("{cause}; no job was added"),
        (true, _) => anyhow!("{cause}; {earlier}, and no others"),
        (false, true) => anyhow!("{cause}; {earlier}, and lines {first} to {last} may have been"),
        (false, false) => anyhow!("{cause}; the job may or may not have been added"),
    }
}

/// Text that opens like JSON and does not parse is a mistake, often the shell's quoting.
fn json_or_text(text: &str) -> serde_json::Result<Box<RawValue>> {
    match serde_json::from_str(text) {
        Err(_) if !text.trim_start().starts_with(['{', '[']) => to_raw_value(text),
        parsed => parsed,
    }
}
