//! A table that staff edit, and its form as the items of a list.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value as Json, value::RawValue};

use crate::base::{Message, ensure, fingerprint};

/// The sizes that a table may have.
#[derive(Clone, Copy, Serialize, JsonSchema)]
pub struct TableLimits {
    pub rows: usize,
    pub columns: usize,
    pub cell_chars: usize,
    /// For a column's name.
    pub name_chars: usize,
    /// For an uploaded file, and for a table's rows as JSON.
    pub bytes: usize,
}

pub const LIMITS: TableLimits =
    TableLimits { rows: 5000, columns: 50, cell_chars: 500, name_chars: 100, bytes: 8 << 20 };
/// As for an item of any list.
const MAX_ROW_BYTES: usize = 64 << 10;

/// Named columns, and rows with a cell of text for each.
#[derive(Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// Reads a list's items as far as they fit. A program may have put them, so other fields become
    /// further columns, and an item that is no object is a row with the field `value`.
    pub fn from_items(columns: &[String], items: &[Vec<u8>]) -> Self {
        let mut columns: IndexSet<String> = columns.iter().cloned().collect();
        let mut rows = Vec::new();
        for item in items.iter().take(LIMITS.rows) {
            let mut row = vec![String::new(); columns.len()];
            for (name, text) in fields_of(item) {
                if columns.len() < LIMITS.columns || columns.contains(&name) {
                    let (place, _) = columns.insert_full(name);
                    row.resize(columns.len(), String::new());
                    row[place] = text;
                }
            }
            rows.push(row);
        }
        rows.iter_mut().for_each(|row| row.resize(columns.len(), String::new()));
        Self { columns: columns.into_iter().collect(), rows }
    }

    /// A JSON object for each row. Cells stay text, which keeps their digits, and an empty one is null.
    pub fn to_items(&self) -> Result<Vec<String>, Message> {
        self.check_names()?;
        self.check_size()?;
        let mut items = Vec::with_capacity(self.rows.len());
        let mut bytes = 0;
        for (row, number) in self.rows.iter().zip(1_usize..) {
            let cells = row.iter().map(|cell| Some(&**cell).filter(|cell| !cell.is_empty()));
            let item = Json::from_iter(self.columns.iter().zip(cells)).to_string();
            bytes += item.len();
            ensure!(
                item.len() <= MAX_ROW_BYTES,
                "row {number} is over {} KiB",
                number,
                MAX_ROW_BYTES >> 10
            );
            ensure!(
                bytes <= LIMITS.bytes,
                "the table is over {} MiB, counting the columns' names in each row",
                LIMITS.bytes >> 20
            );
            items.push(item);
        }
        Ok(items)
    }

    fn check_names(&self) -> Result<(), Message> {
        ensure!(!self.columns.is_empty(), "a table needs a column");
        let mut seen = IndexSet::new();
        for (name, number) in self.columns.iter().zip(1_usize..) {
            ensure!(
                !name.trim().is_empty() && name.chars().count() <= LIMITS.name_chars,
                "column {number} needs a name of 1 to {} characters",
                number,
                LIMITS.name_chars
            );
            // Panels hide such a field, as one of keywall's own.
            ensure!(
                !name.starts_with('@'),
                "the name of column {number} may not start with @",
                number
            );
            ensure!(seen.insert(name), "two columns are named {name:?}", name);
        }
        Ok(())
    }

    pub fn check_size(&self) -> Result<(), Message> {
        ensure!(self.rows.len() <= LIMITS.rows, "a table may have at most {} rows", LIMITS.rows);
        ensure!(
            self.columns.len() <= LIMITS.columns,
            "a table may have at most {} columns",
            LIMITS.columns
        );
        for (row, number) in self.rows.iter().zip(1_usize..) {
            ensure!(
                row.len() == self.columns.len(),
                "row {number} must have a cell for each column",
                number
            );
            for (cell, name) in row.iter().zip(&self.columns) {
                ensure!(
                    cell.len() <= LIMITS.cell_chars || cell.chars().count() <= LIMITS.cell_chars,
                    "in row {number}, the cell under {name:?} has more than {} characters",
                    number,
                    name,
                    LIMITS.cell_chars
                );
            }
        }
        Ok(())
    }
}

/// Changes whenever a table's columns or its list's items do.
pub fn version_of(columns: &[String], items: &[impl AsRef<[u8]>]) -> String {
    let mut parts = serde_json::to_string(columns).unwrap_or_default();
    parts.extend(items.iter().map(|item| fingerprint(item.as_ref())));
    fingerprint(parts.as_bytes())
}

/// Each field's name and text, in the order in which they were written.
fn fields_of(item: &[u8]) -> Vec<(String, String)> {
    let text_of = |json: &str| match serde_json::from_str::<Option<String>>(json) {
        Ok(text) => text.unwrap_or_default(),
        Err(_) => json.to_owned(),
    };
    let Ok(fields) = serde_json::from_slice::<BTreeMap<String, &RawValue>>(item) else {
        return vec![("value".into(), text_of(&String::from_utf8_lossy(item)))];
    };
    let mut fields = Vec::from_iter(fields);
    // Each value is a slice of the item.
    fields.sort_by_key(|(_, json)| json.get().as_ptr());
    fields.into_iter().map(|(name, json)| (name, text_of(json.get()))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(columns: &[&str], rows: &[&[&str]]) -> Table {
        let texts = |cells: &[&str]| cells.iter().map(|cell| cell.to_string()).collect();
        Table { columns: texts(columns), rows: rows.iter().map(|row| texts(row)).collect() }
    }

    #[test]
    fn a_table_comes_back_from_its_items_as_it_was() {
        let saved =
            table(&["z", "2030", "编号"], &[&["19.90", "", "007"], &["null", "\"a\"\n", "1e3"]]);
        let items = saved.to_items().unwrap();
        assert_eq!(items[0], r#"{"z":"19.90","2030":null,"编号":"007"}"#);
        let items = Vec::from_iter(items.into_iter().map(String::into_bytes));
        assert_eq!(Table::from_items(&saved.columns, &items), saved);
    }

    #[test]
    fn items_that_a_program_put_keep_their_fields_and_digits() {
        let items = [r#"{"a":1.50}"#, r#"{"b":[1],"a":12345678901234567890123}"#, r#""x""#];
        let read = Table::from_items(&["a".into()], &items.map(Vec::from));
        let rows: &[&[&str]] =
            &[&["1.50", "", ""], &["12345678901234567890123", "[1]", ""], &["", "", "x"]];
        assert_eq!(read, table(&["a", "b", "value"], rows));
    }

    #[test]
    fn a_table_that_breaks_a_rule_is_refused() {
        let full_cell = "字".repeat(LIMITS.cell_chars);
        let names = Vec::from_iter((0..=LIMITS.columns).map(|number| number.to_string()));
        let names = Vec::from_iter(names.iter().map(String::as_str));
        for (table, expected) in [
            (table(&[], &[]), "a table needs a column"),
            (table(&["a", " "], &[]), "column 2 needs a name"),
            (table(&["@a"], &[]), "the name of column 1 may not start with @"),
            (table(&["a", "a"], &[]), "two columns are named \"a\""),
            (table(&["a"], &[&["1", "2"]]), "row 1 must have a cell for each column"),
            (table(&names, &[]), "a table may have at most 50 columns"),
            (table(&["a"], &vec![&["1"][..]; 5001]), "a table may have at most 5000 rows"),
            (
                table(&["a"], &[&[&full_cell], &[&"x".repeat(501)]]),
                "in row 2, the cell under \"a\"",
            ),
            (table(&names[1..], &[&[full_cell.as_str(); 50]]), "row 1 is over 64 KiB"),
            (
                table(&["a", "b"], &vec![&[full_cell.as_str(); 2][..]; 3000]),
                "the table is over 8 MiB",
            ),
        ] {
            let refusal = table.to_items().unwrap_err().english();
            assert!(refusal.starts_with(expected), "{refusal}");
        }
    }
}
