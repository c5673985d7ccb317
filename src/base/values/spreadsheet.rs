//! CSV in which users' text stays text.

use serde::Serialize;

/// Appends a line that starts with a user's `text`, and goes on with keywall's own cells.
pub fn write_csv_line(out: &mut Vec<u8>, text: &str, rest: impl Serialize) -> csv::Result<()> {
    let mut writer = csv::WriterBuilder::new();
    writer.has_headers(false).quote_style(quoting(text));
    writer.from_writer(out).serialize((as_text(text), rest))
}

/// An apostrophe stops a spreadsheet from running the cell as a formula.
fn as_text(text: &str) -> String {
    let formula_signs = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    if text.trim_start().starts_with(formula_signs) { format!("'{text}") } else { text.into() }
}

/// Spreadsheets split on more than commas, and what follows a split could be a formula.
fn quoting(text: &str) -> csv::QuoteStyle {
    let may_split = text.contains([';', '|', ' ', '\t']);
    if may_split { csv::QuoteStyle::NonNumeric } else { csv::QuoteStyle::Necessary }
}
