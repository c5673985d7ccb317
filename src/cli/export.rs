//! `keywall views export`.

use std::{collections::HashSet, io::Write};

use anyhow::Context;
use reqwest::Method;
use serde::{Deserialize, Serialize};

use crate::base::write_csv_line;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_enum, ignore_case = true, default_value = "csv")]
    format: Format,
    #[command(flatten)]
    server: super::Server,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Csv,
    #[value(alias = "ndjson")]
    Jsonl,
}

#[derive(Deserialize)]
struct Step {
    items: Vec<Page>,
    cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Page {
    id: String,
    total: u64,
}

pub async fn run(Arguments { format, server }: Arguments) -> anyhow::Result<()> {
    let api = server.api()?;
    let mut seen = HashSet::new();
    let mut cursor = Some("0".to_owned());
    let mut header = (format == Format::Csv).then_some("id,total\n");
    while let Some(position) = cursor {
        let request = api.request(Method::GET, &["export", "views"]).query(&[("cursor", position)]);
        let step: Step = api.send(request).await?.context("the answer is empty")?;
        let mut text = Vec::from(header.take().unwrap_or_default());
        // A scan may return a page twice.
        for page in step.items.into_iter().filter(|page| seen.insert(page.id.clone())) {
            match format {
                Format::Csv => write_csv_line(&mut text, &page.id, page.total)?,
                Format::Jsonl => writeln!(text, "{}", serde_json::to_string(&page)?)?,
            }
        }
        std::io::stdout().write_all(&text)?;
        cursor = step.cursor;
    }
    Ok(())
}
