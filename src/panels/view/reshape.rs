//! Rows whose stored shape or order is not the one that they mean: rows inside a field, a hash
//! that is one record, parallel arrays, and keys that are named by days with no year.

use std::sync::Arc;

use serde_json::Value as Json;

use super::View;
use crate::base::message;
use crate::decode::untyped;
use crate::panels::Query;
use crate::rows::{Field, Reduce, Row, Rows, Shape, calendar_order, shortened, text_of};
use crate::sources::{MAX_ROWS, Source};
use crate::store::{Cause, Error, KeyType, Result};

/// The most of a text that every row of a spread repeats.
const MAX_REPEATED_BYTES: usize = 300;

impl View<'_> {
    /// Runs before the steps.
    pub(super) fn reshape(&mut self) -> Result<()> {
        self.descend()?;
        self.order_dated_keys();
        let read = (self.part.rows.len() + self.part.lost_rows) as u64;
        if self.query.rows_at.is_none() && read < self.contents.length {
            return Ok(());
        }
        self.merge_hash_of_arrays();
        let query = self.query;
        if !self.part.rows.iter().any(|row| query.spreads(row)) {
            return Ok(());
        }
        let mut rows = Rows::new();
        for row in self.part.rows.iter() {
            let room = (MAX_ROWS as usize + 1).saturating_sub(rows.len());
            match query.spreads(row) {
                true => rows.extend(self.spread(row)?.take(room).map(Arc::new)),
                false => rows.push(row.clone()),
            }
        }
        self.part.is_cut |= rows.len() as u64 > MAX_ROWS;
        rows.truncate(MAX_ROWS as usize);
        self.replace_rows(rows);
        Ok(())
    }

    /// With `rows`, puts in each row's place the elements or entries of that field.
    fn descend(&mut self) -> Result<()> {
        let Some(field) = &self.query.rows_at else { return Ok(()) };
        // The reader of a pull takes an array's elements by itself, which saves copying them.
        if self.query.is_pulled() && !self.contents.is_one_value {
            return Ok(());
        }
        let first_step = field.name().split(['/', '.']).find(|step| !step.is_empty());
        self.merge_hash_if_it_has(&[first_step.unwrap_or_default().into()]);
        self.require("rows", field)?;
        self.find_shortfall_within(field);
        let cells = self.part.rows.iter().filter_map(|row| row.get_whole(field));
        let inner = cells.flat_map(|cell| self.query.rows_within(cell));
        let rows: Rows = inner.take(MAX_ROWS as usize + 1).map(Arc::new).collect();
        self.part.is_cut |= rows.len() as u64 > MAX_ROWS;
        self.replace_rows(rows);
        Ok(())
    }

    /// A hash is one record, and not a row for each field, to a panel that names its fields.
    pub fn merge_hash_if_it_has(&mut self, fields: &[Field]) {
        let rows = &self.part.rows;
        let name_of = |row: &Row| row.get(&"@key".into()).map(|name| text_of(name).into_owned());
        let is_hash_field = |field: &Field| {
            !rows.iter().any(|row| row.has(field))
                && rows.iter().any(|row| name_of(row).as_deref() == Some(field.name()))
        };
        if self.contents.holds == Some(KeyType::Hash) && fields.iter().any(is_hash_field) {
            let record = Row::of_fields(
                rows.iter().filter_map(|row| Some((name_of(row)?, row.stored_value()))),
            );
            self.replace_rows(vec![record.into()]);
        }
    }

    pub(super) fn replace_rows(&mut self, rows: Rows) {
        self.length = rows.len() as u64;
        self.part.rows = Arc::new(rows);
    }

    /// A pattern's keys come by name, which puts January before the December that led up to it.
    fn order_dated_keys(&mut self) {
        if !matches!(self.query.source.as_ref().map(Source::place), Some(Source::Keys(_))) {
            return;
        }
        let key = Field::from("@key");
        let rows = &self.part.rows;
        let names = rows.iter().map(|row| row.get(&key).map(text_of).unwrap_or_default());
        if let Some(order) = calendar_order(names) {
            self.part.rows = Arc::new(order.into_iter().map(|at| rows[at].clone()).collect());
        }
    }

    /// Each of the arrays may be a field of one hash.
    fn merge_hash_of_arrays(&mut self) {
        if self.contents.holds != Some(KeyType::Hash) || self.query.rows_at.is_some() {
            return;
        }
        let key = Field::from("@key");
        let first_element = Field::from("@name");
        let wanted = self.query.fields.iter().chain(&self.query.option_fields);
        let holds_an_array = |field: &&Field| {
            let is_it = |row: &Arc<Row>| {
                row.get(&key).is_some_and(|name| name == field.name()) && row.has(&first_element)
            };
            self.part.rows.iter().any(is_it)
        };
        let arrays: Vec<_> = wanted.filter(holds_an_array).cloned().collect();
        self.merge_hash_if_it_has(&arrays);
    }

    /// A row for each index of the row's arrays.
    fn spread<'a>(&self, row: &'a Row) -> Result<impl Iterator<Item = Row> + use<'a>> {
        let named = self.query.named_fields();
        let mut arrays: Vec<(String, &[Json])> = named
            .iter()
            .filter_map(|field| Some((field.name().to_owned(), plain_array(row.get(field)?)?)))
            .collect();
        let others =
            row.fields().filter_map(|(name, cell)| Some((name.clone(), plain_array(cell)?)));
        if arrays.is_empty() {
            arrays.extend(others);
        } else {
            let length = arrays[0].1.len();
            let is_named = |name: &str| named.iter().any(|field| field.name() == name);
            arrays.extend(others.filter(|(name, array)| array.len() == length && !is_named(name)));
        }
        let first = &arrays[0].0;
        let length = arrays[0].1.len();
        if let Some((other, array)) = arrays.iter().find(|(_, array)| array.len() != length) {
            let reason = message!(
                "in {}, `{first}` has {length} elements and `{other}` has {}, so they cannot be paired",
                self.source(),
                first,
                length,
                other,
                array.len()
            );
            return Err(Error::new(Cause::WrongType, reason));
        }
        // Among several rows, only its row's name can tell what a lone array's elements are of.
        let is_nameless = arrays.len() == 1 && self.part.rows.len() > 1;
        let names = ["name", "label", "title"].map(Field::from).into_iter().filter(|_| is_nameless);
        let repeated = repeated_cells(row, &Vec::from_iter(named.into_iter().chain(names)));
        Ok((0..length).map(move |index| {
            let cells = arrays.iter().map(|(name, array)| (name.clone(), array[index].clone()));
            Row::of_fields(repeated.iter().cloned().chain(cells))
        }))
    }
}

impl Query {
    /// The rows in the field that `rows` names. An object stays whole where the panel names its own
    /// fields: it is then one record, or parallel arrays to be spread.
    fn rows_within(&self, cell: &Json) -> Vec<Row> {
        let whole = cell.is_object().then(|| Row::of(cell.clone()));
        match whole.filter(|row| self.names_an_array_of(row) || self.names_fields_of(row)) {
            Some(row) => vec![row],
            None => Row::within(cell),
        }
    }

    /// Whether the panel shows fields that the row has, and that the rows of its entries would lack.
    fn names_fields_of(&self, row: &Row) -> bool {
        let is_of_an_entry = |field: &Field| {
            ["name", "value", "key"].iter().any(|name| field.name().eq_ignore_ascii_case(name))
                || row.fields().any(|(_, cell)| Row::of(cell.clone()).has(field))
        };
        let named = Vec::from_iter(self.fields.iter().chain(&self.option_fields));
        named.iter().any(|field| row.has(field)) && !named.into_iter().any(is_of_an_entry)
    }

    /// Whether the row stands for as many rows as its arrays have elements.
    fn spreads(&self, row: &Row) -> bool {
        self.names_an_array_of(row) || (self.is_table() && self.has_only_arrays_to_guess(row))
    }

    fn names_an_array_of(&self, row: &Row) -> bool {
        let is_array = |field: &Field| row.get(field).and_then(plain_array).is_some();
        if self.steps.reduce == Some(Reduce::Count) {
            return false;
        }
        // One column of tags is just a cell.
        if self.is_table() && self.steps.reduce.is_none() && !self.option_fields.is_empty() {
            return self.option_fields.len() > 1 && self.option_fields.iter().all(is_array);
        }
        self.fields.iter().any(is_array) || (self.fields.is_empty() && is_array(&self.field()))
    }

    fn has_only_arrays_to_guess(&self, row: &Row) -> bool {
        self.option_fields.is_empty()
            && row.shape == Shape::Object
            && row.fields().all(|(_, cell)| plain_array(cell).is_some())
            && row.fields().count() > 1
    }

    /// Every field that the settings name.
    fn named_fields(&self) -> Vec<Field> {
        let steps = &self.steps;
        let sorted = steps.sort.as_ref().map(|sort| &sort.field);
        let named = self.label.iter().chain(&self.option_fields).chain(&self.fields);
        let filtered = steps.filter.keys().map(|name| Field::from(&name[..]));
        let usual = self.fields.is_empty().then(|| self.field());
        named.chain(&steps.by).chain(sorted).cloned().chain(filtered).chain(usual).collect()
    }
}

/// An array of numbers or texts.
fn plain_array(cell: &Json) -> Option<&[Json]> {
    let is_plain = |element| !matches!(untyped(element), Json::Array(_) | Json::Object(_));
    cell.as_array().filter(|array| array.iter().all(is_plain)).map(Vec::as_slice)
}

/// The single values that the settings name, and the key that the arrays are stored under.
fn repeated_cells(row: &Row, named: &[Field]) -> Vec<(String, Json)> {
    let key = Field::from("@key");
    let repeated = |field: &Field| {
        let cell = match row.get(field)? {
            Json::Array(_) | Json::Object(_) => return None,
            Json::String(text) => shortened(text, MAX_REPEATED_BYTES).into(),
            other => other.clone(),
        };
        // As `@key` it would pass for the name of each row.
        Some((field.name().trim_start_matches('@').to_owned(), cell))
    };
    named.iter().chain([&key]).filter_map(repeated).collect()
}
