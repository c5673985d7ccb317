//! Writes a table's rows as a JSON array of objects, within the limits of a source.

use std::collections::HashSet;
use std::fmt::Write;

use serde_json::{Value as Json, value::RawValue};

use super::{Fetched, MAX_PULLED_BYTES};
use crate::base::json;
use crate::sources::MAX_ROWS;
use crate::store::lists::Shortfall;

const LARGE_BYTES: usize = 512 << 10;

/// One value of a row.
pub enum Cell<'a> {
    Null,
    Switch(bool),
    /// Its digits, which are kept exactly.
    Number(&'a str),
    /// If it is a JSON object or array, it is read as one, whatever its column's type.
    Text(&'a str),
    /// Valid JSON of any type.
    Json(&'a str),
}

/// Collects rows until one would pass a limit.
pub struct RowWriter {
    /// Each column's name as JSON, with its colon.
    keys: Vec<String>,
    json: String,
    rows: u64,
    /// Where the row that is being written starts, and which of its cells is next.
    row_start: usize,
    column: usize,
    is_cut: bool,
}

impl RowWriter {
    pub fn new(columns: impl IntoIterator<Item = String>) -> Self {
        let key = |name: String| format!("{}:", Json::from(name));
        let keys = distinct_names(columns).into_iter().map(key).collect();
        Self { keys, json: "[".into(), rows: 0, row_start: 1, column: 0, is_cut: false }
    }

    pub fn add(&mut self, cell: Cell) {
        let json = &mut self.json;
        json.push_str(match (self.column, self.rows) {
            (0, 0) => "{",
            (0, _) => ",{",
            _ => ",",
        });
        json.push_str(&self.keys[self.column]);
        self.column += 1;
        match cell {
            Cell::Null => json.push_str("null"),
            Cell::Switch(is_on) => _ = write!(json, "{is_on}"),
            Cell::Number(digits) if is_json_number(digits) => json.push_str(digits),
            Cell::Json(text) if !text.trim_start().starts_with(['{', '[']) => json.push_str(text),
            Cell::Json(text) | Cell::Text(text) if is_json_collection(text) => json.push_str(text),
            Cell::Number(text) | Cell::Text(text) | Cell::Json(text) => {
                json.push_str(&serde_json::to_string(text).unwrap_or_default());
            }
        }
    }

    /// Returns false if the row was past a limit. It is then left out, and no more may follow.
    #[must_use]
    pub fn end_row(&mut self) -> bool {
        self.json.push('}');
        self.is_cut = self.rows == MAX_ROWS || self.json.len() >= MAX_PULLED_BYTES;
        if self.is_cut {
            self.json.truncate(self.row_start);
            return false;
        }
        self.rows += 1;
        // Memory that is not yet written takes no room, while each buffer that it outgrows does.
        if self.json.len() > LARGE_BYTES {
            self.json.reserve_exact(MAX_PULLED_BYTES - self.json.len());
        }
        self.row_start = self.json.len();
        self.column = 0;
        true
    }

    /// Notes that there are more rows, which were not read.
    pub fn cut(&mut self) {
        self.is_cut = true;
    }

    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    pub fn finish(mut self) -> Fetched {
        self.json.push(']');
        let shortfall = self.is_cut.then_some(Shortfall { of: None });
        Fetched { json: self.json, shortfall, is_table: true, stated_total: None }
    }
}

/// A second `name` becomes `name_2`. A row would hide a field whose name starts with `@`.
fn distinct_names(columns: impl IntoIterator<Item = String>) -> Vec<String> {
    let written =
        Vec::from_iter(columns.into_iter().map(|name| name.trim_start_matches('@').to_owned()));
    let mut taken = HashSet::new();
    let distinct = |name: &String| {
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        let mut names =
            [name.clone()].into_iter().chain(numbered.filter(|new| !written.contains(new)));
        names.find(|name| taken.insert(name.clone())).unwrap_or_default()
    };
    written.iter().map(distinct).collect()
}

/// `NaN`, `Infinity` and `007` are not.
fn is_json_number(text: &str) -> bool {
    text.starts_with(|first: char| first == '-' || first.is_ascii_digit())
        && serde_json::from_str::<&RawValue>(text).is_ok()
}

fn is_json_collection(text: &str) -> bool {
    /// The array and the row around it take two levels.
    const MOST_LEVELS: usize = json::MAX_DEPTH - 2;
    text.starts_with(['{', '['])
        && serde_json::from_str::<&RawValue>(text).is_ok()
        && !json::is_deeper_than(MOST_LEVELS, text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_keeps_its_digits_and_its_text() {
        let deep = format!("{}{}", "[".repeat(70), "]".repeat(70));
        for (cell, json) in [
            (Cell::Null, "null"),
            (Cell::Switch(true), "true"),
            (Cell::Number("9007199254740993"), "9007199254740993"),
            (Cell::Number("-19.90"), "-19.90"),
            (Cell::Number("NaN"), r#""NaN""#),
            (Cell::Number("-Infinity"), r#""-Infinity""#),
            (Cell::Text("一号\"线\n"), r#""一号\"线\n""#),
            (Cell::Text(r#"{"a": 1.50}"#), r#"{"a": 1.50}"#),
            (Cell::Text("[急] 停机"), r#""[急] 停机""#),
            (Cell::Text(r#"{},"b":{}"#), r#""{},\"b\":{}""#),
            (Cell::Text(&deep), &format!("\"{deep}\"")),
        ] {
            let mut rows = RowWriter::new(["a".to_owned()]);
            rows.add(cell);
            assert!(rows.end_row());
            assert_eq!(rows.finish().json, format!(r#"[{{"a":{json}}}]"#));
        }
    }

    #[test]
    fn no_column_hides_another() {
        let names =
            distinct_names(["name", "name", "name_2", "name", "@@version"].map(String::from));
        assert_eq!(names, ["name", "name_3", "name_2", "name_4", "version"]);
    }

    #[test]
    fn rows_past_a_limit_are_left_out_and_noted() {
        for (text, kept) in [("x".to_owned(), MAX_ROWS as usize), ("x".repeat(6 << 20), 2)] {
            let mut rows = RowWriter::new(["a".to_owned()]);
            loop {
                rows.add(Cell::Text(&text));
                if !rows.end_row() {
                    break;
                }
            }
            let Fetched { json, shortfall, .. } = rows.finish();
            assert_eq!(serde_json::from_str::<Vec<&RawValue>>(&json).unwrap().len(), kept);
            assert_eq!(shortfall, Some(Shortfall { of: None }));
        }
    }
}
