//! `keywall enqueue`.

use std::io::Write;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::model::{Name, Period};

const MAX_INPUT_BYTES: usize = 256 << 20;
/// Few enough that the largest payloads still fit a batch's body.
const JOBS_PER_BATCH: usize = 50;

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
    server: super::Server,
    /// JSON, or else plain text [default: standard input]
    payload: Option<String>,
}

#[derive(Serialize)]
struct NewJob<'a> {
    payload: Box<RawValue>,
    #[serde(rename = "type")]
    kind: &'a Option<String>,
    id: &'a Option<String>,
    delay_ms: Option<i64>,
    run_at: &'a Option<String>,
    max_attempts: Option<u32>,
}

#[derive(Deserialize)]
struct Accepted {
    ids: Vec<String>,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { queue, kind, id, delay, at, max_attempts, lines, server, payload } = arguments;
    let input = match payload {
        Some(payload) => payload,
        None => String::from_utf8(super::read_input(None, MAX_INPUT_BYTES)?)
            .context("the input is not UTF-8 text")?,
    };
    ensure!(
        input.len() <= MAX_INPUT_BYTES,
        "the input is over the limit of {MAX_INPUT_BYTES} bytes"
    );
    let input = input.trim_start_matches('\u{feff}');
    let mut texts =
        if lines { input.lines().collect() } else { vec![input.trim_end_matches(['\r', '\n'])] };
    texts.retain(|text| !text.trim().is_empty());
    ensure!(
        lines || !texts.is_empty(),
        "there is no payload: give it as an argument or on standard input"
    );

    let (mut jobs, api) = (Vec::new(), server.api()?);
    for (text, number) in texts.into_iter().zip(1..) {
        let payload = json_or_text(text)
            .with_context(|| format!("payload {number} is not valid JSON; no job was added"))?;
        jobs.push(NewJob {
            payload,
            kind: &kind,
            id: &id,
            delay_ms: delay.map(Period::millis),
            run_at: &at,
            max_attempts,
        });
    }
    for batch in jobs.chunks(JOBS_PER_BATCH) {
        let accepted: Option<Accepted> =
            api.post(&["queues", &queue, "batch", "jobs"], &batch).await?;
        writeln!(std::io::stdout(), "{}", accepted.context("the answer is empty")?.ids.join("\n"))?;
    }
    Ok(())
}

/// Text that opens like JSON and does not parse is a mistake, often the shell's quoting.
fn json_or_text(text: &str) -> serde_json::Result<Box<RawValue>> {
    match serde_json::from_str(text) {
        Err(_) if !text.trim_start().starts_with(['{', '[']) => to_raw_value(text),
        parsed => parsed,
    }
}
