//! `keywall views export`.

use std::{collections::HashSet, io::Write};

use anyhow::Context;
use reqwest::Method;
use serde::{Deserialize, Serialize};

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
    let (api, mut seen) = (server.api()?, HashSet::new());
    let (mut cursor, mut header) =
        (Some("0".to_owned()), (format == Format::Csv).then_some("id,total\n"));
    while let Some(position) = cursor {
        let request = api.request(Method::GET, &["export", "views"]).query(&[("cursor", position)]);
        let step: Step = api.send(request).await?.context("the answer is empty")?;
        let mut text = Vec::from(header.take().unwrap_or_default());
        // A scan may return a page twice.
        for page in step.items.into_iter().filter(|page| seen.insert(page.id.clone())) {
            match format {
                Format::Csv => csv::WriterBuilder::new()
                    .quote_style(quoting(&page.id))
                    .from_writer(&mut text)
                    .serialize((as_text(page.id), page.total))?,
                Format::Jsonl => writeln!(text, "{}", serde_json::to_string(&page)?)?,
            }
        }
        std::io::stdout().write_all(&text)?;
        cursor = step.cursor;
    }
    Ok(())
}

/// An apostrophe stops a spreadsheet from running the cell as a formula.
fn as_text(id: String) -> String {
    let formula_signs = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    if id.trim_start().starts_with(formula_signs) { format!("'{id}") } else { id }
}

/// Spreadsheets split on more than commas, and what follows a split could be a formula.
fn quoting(id: &str) -> csv::QuoteStyle {
    let may_split = id.contains([';', '|', ' ', '\t']);
    if may_split { csv::QuoteStyle::NonNumeric } else { csv::QuoteStyle::Necessary }
}
