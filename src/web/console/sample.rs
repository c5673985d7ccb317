//! The first rows of a source, and the ways to the rows inside them.

use std::sync::Arc;

use serde_json::{Map, Value as Json};

use crate::base::Message;
use crate::rows::{Field, Row};
use crate::store::KeyType;
use crate::store::lists::Shortfall;

pub const SAMPLE_ROWS: u64 = 20;
/// Where a service's reply has its data, beside a code and a message.
const PAYLOADS: [&str; 3] = ["data", "result", "rows"];

/// The first rows of a source.
#[derive(Default)]
pub struct RowSample {
    pub holds: Option<KeyType>,
    /// A string that is not a JSON array.
    pub is_one_value: bool,
    pub length: u64,
    pub rows: Vec<Arc<Row>>,
    /// Why some rows are left out.
    pub unreadable: Option<Message>,
    pub shortfall: Option<Shortfall>,
    /// A database or a service was asked for them.
    pub is_pulled: bool,
    /// Someone has chosen its columns, as in a typed table.
    pub is_table: bool,
    /// Each field is an array, and each row one index of them all.
    pub is_from_parallel_arrays: bool,
    /// The dated key or pattern that the rows are from, if the present one is not there yet.
    pub earlier_key: Option<String>,
}

impl RowSample {
    /// Whether its fields are the figures, as in one object or the result of `SELECT count(*)`.
    pub fn is_one_record(&self) -> bool {
        self.is_one_value || (self.is_pulled && self.length == 1 && self.shortfall.is_none())
    }

    /// A field of its one value that holds the rows.
    pub fn inner_rows(&self) -> Option<String> {
        let row = self.rows.first().filter(|_| self.is_one_value)?;
        let holds_data = |name: &&&str| {
            row.exactly(name).is_some_and(|cell| cell.is_object() || cell.is_array())
        };
        let payload = PAYLOADS.iter().filter(|_| self.is_pulled).find(holds_data);
        row.path_to_a_list().or(payload.map(|name| format!("/{name}")))
    }

    /// The rows inside the field that `rows` names, or else all.
    pub fn at(self, rows: Option<&str>) -> Self {
        match rows {
            Some(field) => self.within(&field.into()),
            None => self,
        }
    }

    /// The rows inside one of its fields.
    pub fn within(&self, field: &Field) -> Self {
        let inner: Vec<_> =
            self.rows.iter().filter_map(|row| row.get_whole(field)).flat_map(Row::within).collect();
        let length = inner.len() as u64;
        Self {
            length,
            rows: inner.into_iter().take(SAMPLE_ROWS as usize).map(Arc::new).collect(),
            is_pulled: self.is_pulled,
            ..Self::default()
        }
    }

    /// As `within`, for the one value that a service has replied. A panel that names the fields of an
    /// object there reads it as parallel arrays, or as it would a hash.
    pub fn within_reply(&self, field: &Field) -> Self {
        let object = self.rows.first().and_then(|row| row.get_whole(field)?.as_object());
        let Some(object) = object else { return self.within(field) };
        Self::of_parallel_arrays(object)
            .unwrap_or_else(|| Self { holds: Some(KeyType::Hash), ..self.within(field) })
    }

    /// `None` unless the object has several arrays of plain values that are as long as its first.
    fn of_parallel_arrays(object: &Map<String, Json>) -> Option<Self> {
        let is_plain = |cell: &Json| !cell.is_array() && !cell.is_object();
        let arrays = object.iter().filter_map(|(name, cell)| Some((name, cell.as_array()?)));
        let mut arrays = Vec::from_iter(arrays.filter(|(_, array)| array.iter().all(is_plain)));
        let length = arrays.first()?.1.len();
        arrays.retain(|(_, array)| array.len() == length);
        let row = |index: usize| {
            let cells = arrays.iter().map(|(name, array)| (name.to_string(), array[index].clone()));
            Arc::new(Row::of_fields(cells))
        };
        (arrays.len() > 1).then(|| Self {
            length: length as u64,
            rows: (0..length).take(SAMPLE_ROWS as usize).map(row).collect(),
            is_from_parallel_arrays: true,
            ..Self::default()
        })
    }
}
