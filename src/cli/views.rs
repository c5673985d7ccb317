//! `keywall views export`: prints every page's total.

use std::{collections::HashSet, io::Write};

use reqwest::Method;
use serde::{Deserialize, Serialize};

use crate::base::write_csv_line;
use crate::cli::client::Server;

/// The arguments of `keywall views export`.
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_enum, ignore_case = true, default_value = "csv")]
    format: Format,
    #[command(flatten)]
    server: Server,
}

/// How each page is printed.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Csv,
    #[value(alias = "ndjson")]
    Jsonl,
}

/// Some pages' totals, and where to go on from.
#[derive(Deserialize)]
struct ExportStep {
    items: Vec<PageTotal>,
    cursor: Option<String>,
}

/// A page, and how often it was viewed.
#[derive(Serialize, Deserialize)]
struct PageTotal {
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
        let step: ExportStep = api.fetch(request).await?;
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
