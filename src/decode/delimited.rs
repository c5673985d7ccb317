//! Delimited text into a document for each line, as a mapping's `split` asks.

use serde_json::Value as Json;

use super::keys::Object;
use super::{Decoded, reasons};
use crate::base::{Message, message};

/// A mapping's `split` and `fields`: how to cut a line into named cells.
#[derive(Clone, Copy)]
pub struct Split<'a> {
    pub at: char,
    /// A name for each cell, or "" for one that is not wanted.
    pub fields: &'a [String],
}

impl Split<'_> {
    pub fn documents(self, text: &str, decoded: &mut Decoded) -> Vec<Json> {
        let text = text.replace(self.at, "\x1f");
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(0x1f).has_headers(false).flexible(true).trim(csv::Trim::All);
        let records = reader.from_reader(text.as_bytes()).into_records().flatten();
        let line = |(record, number): (csv::StringRecord, usize)| {
            let restored = record.iter().map(|cell| cell.replace('\x1f', &self.at.to_string()));
            let is_cell = |cell: &String| self.at != ' ' || !cell.is_empty();
            let cells: Vec<_> = restored.filter(is_cell).collect();
            let report = |cause| decoded.fault(message!("line {number}: {cause}", number, cause));
            let document = self.document(cells).map_err(report).ok()?;
            if document.is_none() {
                decoded.leave_out(reasons::HEADING, || message!("line {number}", number));
            }
            document
        };
        records.zip(1..).filter_map(line).collect()
    }

    /// `None` for a line that is empty or only repeats the names.
    fn document(self, mut cells: Vec<String>) -> Result<Option<Json>, Message> {
        let is_heading =
            |(cell, name): (&String, &String)| name.is_empty() || cell.eq_ignore_ascii_case(name);
        if cells.iter().all(String::is_empty)
            || (!self.fields.is_empty() && cells.iter().zip(self.fields).all(is_heading))
        {
            return Ok(None);
        }
        while cells.len() > self.fields.len() && cells.pop_if(|cell| cell.is_empty()).is_some() {}
        if self.fields.is_empty() {
            let named = cells.into_iter().enumerate().map(|(place, cell)| self_named(place, cell));
            return Ok(Some(named.collect::<Object>().into()));
        }
        // With a cell too few or too many, the others may have moved.
        if cells.len() != self.fields.len() {
            return Err(message!(
                "it has {} fields, and `fields` names {}",
                cells.len(),
                self.fields.len()
            ));
        }
        let named = self.fields.iter().cloned().zip(cells).filter(|(name, _)| !name.is_empty());
        Ok(Some(named.collect()))
    }
}

/// `temp=21.5` and `temp:21.5` name themselves. Any other cell goes by its position.
fn self_named(position: usize, cell: String) -> (String, Json) {
    match cell
        .split_once(['=', ':', '：'])
        .filter(|(name, _)| name.starts_with(char::is_alphabetic))
    {
        Some((name, value)) => (name.trim().into(), value.trim().into()),
        None => (position.to_string(), cell.into()),
    }
}
