//! Picks out of a view's rows what most kinds draw: labelled numbers, or one value.

use std::sync::Arc;

use serde_json::Value as Json;

use super::Query;
use super::unshown::Limited;
use super::view::{Cut, Item, View};
use crate::rows::{Field, Reduce, Row, Rows, Shape, Steps, text_of};
use crate::rows::{bare_number_in, measured_value, number_in};
use crate::sources::{ENTRIES_TO_SEARCH, ENTRY_TIME};
use crate::store::{Cause, Error, KeyType, Result};

impl View<'_> {
    /// The field that names a row.
    pub fn label_field(&self, rows: &Rows) -> Result<Field> {
        let is_there = |field: &Field| rows.iter().any(|row| row.get(field).is_some());
        if let Some(label) = &self.query.label {
            self.require("label", label)?;
        }
        let first_text = || {
            let is_text = |(name, cell): &(&String, &Json)| {
                **name != self.query.field().name()
                    && cell.is_string()
                    && bare_number_in(cell).is_none()
            };
            // `220V` names a row only where nothing else does.
            let texts = rows.first()?.fields().filter(is_text);
            let (name, _) = texts.min_by_key(|(_, cell)| number_in(cell).is_some())?;
            Some(Field::from(&name[..]))
        };
        let mut usual =
            self.query.label.iter().cloned().chain(["name", "label", "title"].map(Field::from));
        Ok(usual.find(is_there).or_else(first_text).unwrap_or("id".into()))
    }

    /// Up to `most` labelled numbers, for a kind that compares them.
    pub fn items(&mut self, most: usize) -> Result<Vec<Item>> {
        let query = self.query;
        let mut steps = self.query.steps.clone();
        if query.fields.len() > 1 {
            return self.measures(&steps, most);
        }
        // One JSON object's numbers are the rows, and the steps work on those.
        let are_measures =
            query.fields.is_empty() && self.contents.is_one_value && is_one_object(&self.part.rows);
        if are_measures {
            let numbers = self.part.rows[0].fields().filter(is_measure);
            let row = |(name, cell): (&String, &Json)| {
                Arc::new(Row::of(measured_value(cell).unwrap_or(cell).clone()).named(name))
            };
            let rows: Rows = numbers.map(row).collect();
            if !rows.is_empty() {
                self.replace_rows(rows);
                steps.sort = steps.sort.or(steps.limit.map(|_| "-value".to_owned().into()));
            }
        }
        // Where rows have no order of their own, the first few can only mean the largest.
        if steps.limit.is_some()
            && steps.sort.is_none()
            && (!self.is_ordered() || steps.by.is_some())
        {
            // Or the advice would be about a `sort` that the user never wrote.
            if steps.reduce.is_none() {
                self.require_numbers(&self.part.rows, &query.field())?;
            }
            steps.sort = Some(format!("-{}", query.field()).into());
        }
        let (rows, _) = self.rows_through(&steps, most)?;
        if query.fields.is_empty()
            && steps.reduce.is_none()
            && is_one_object(&rows)
            && !self.is_of_devices()
        {
            return self.measures(&steps, most);
        }
        if steps.reduce.is_none() {
            self.require_numbers(&self.part.rows, &query.field())?;
        }
        let label = self.label_field(&rows)?;
        let field = query.field();
        let limits = [Limited { field: &field, style: &query.style }];
        let unshown = self.rows_left_to_judge(&rows, &limits);
        if !are_measures {
            self.require_one_unit(rows.iter().chain(&unshown), &field, &query.style, None)?;
        }
        let item = |(row, number): (&Arc<Row>, u64)| {
            let label = row.get(&label).map_or_else(
                || if steps.reduce.is_some() { "–".into() } else { number.to_string() },
                |cell| text_of(cell).into_owned(),
            );
            let mut item = self.item(&label, Some(row), &field);
            item.shown = item.shown.into_amount();
            // Text keeps its place and its words, and has no length.
            if !item.shown.value.is_number() {
                item.shown.value = Json::Null;
            }
            item
        };
        let mut items: Vec<_> = rows.iter().chain(&unshown).zip(1..).map(item).collect();
        self.caveats.marked_unshown = count_marked(items.drain(rows.len()..));
        Ok(items)
    }

    /// One row's fields as items: those that are named, or else all its numbers. A hash's fields count as one row.
    fn measures(&mut self, steps: &Steps, most: usize) -> Result<Vec<Item>> {
        let (rows, _) = self.rows_through(steps, usize::MAX)?;
        let as_pair = |row: &Arc<Row>| {
            Some((
                text_of(row.get(&"@key".into())?).into_owned(),
                row.get(&"value".into())?.clone(),
            ))
        };
        let row = match rows.first() {
            None => return Ok(Vec::new()),
            Some(_)
                if self.contents.holds == Some(KeyType::Hash)
                    && rows.iter().all(|row| as_pair(row).is_some()) =>
            {
                Arc::new(Row::of_fields(rows.iter().filter_map(as_pair)))
            }
            Some(_) if self.is_newest_first() && !self.query.fields.is_empty() => {
                let places = self.query.fields.iter();
                let places = places.filter_map(|field| rows.iter().position(|row| row.has(field)));
                self.note_lag(&rows, places.max().unwrap_or(0));
                let newest = |field: &Field| {
                    let cell = rows.iter().find(|row| row.has(field))?.get(field);
                    Some((field.name().to_owned(), cell.cloned().unwrap_or_default()))
                };
                match Vec::from_iter(self.query.fields.iter().filter_map(newest)) {
                    cells if cells.is_empty() || self.part.unreadable > 0 => rows[0].clone(),
                    cells => Arc::new(Row::of_fields(cells)),
                }
            }
            Some(row) => {
                self.require_a_first(&rows)?;
                row.clone()
            }
        };
        let numbers = row.fields().filter(is_measure).map(|(name, _)| Field::from(&name[..]));
        let fields = if self.query.fields.is_empty() {
            numbers.collect()
        } else {
            self.query.fields.clone()
        };
        if fields.iter().all(|field| row.get(field).and_then(number_in).is_none()) {
            self.require_numbers(std::slice::from_ref(&row), &self.query.field())?;
        }
        if let Some(field) = fields.iter().find(|field| !row.has(field)) {
            self.caveats.absence =
                Some(format!("{} has no such field as `{field}`", self.source()));
        }
        if fields.len() > most {
            self.caveats.cut = Some(Cut { shown: most, of: Some(fields.len() as u64) });
        }
        // Each is judged, shown or not.
        let mut items: Vec<_> = fields
            .iter()
            .map(|field| self.item(field.name(), Some(&row), field))
            .map(|item| Item { shown: item.shown.into_amount(), ..item })
            .collect();
        self.caveats.marked_unshown = count_marked(items.drain(most.min(items.len())..));
        Ok(items)
    }

    /// Whether the rows are a stream's entries in its own order. Each may have only some fields.
    fn is_newest_first(&self) -> bool {
        let Query { steps, rows_at, .. } = self.query;
        self.contents.holds == Some(KeyType::Stream)
            && steps.sort.is_none()
            && steps.reduce.is_none()
            && rows_at.is_none()
    }

    /// Notes that a value is from the stream's entry at `place`, and so older than its last write.
    fn note_lag(&mut self, entries: &Rows, place: usize) {
        let time = |place: usize| entries.get(place)?.exactly(ENTRY_TIME)?.as_i64();
        self.lag_ms =
            time(0).zip(time(place)).map_or(0, |(newest, own)| newest.saturating_sub(own));
    }

    /// Whether the rows are records that all leave out the panel's field, as a serializer does with
    /// a null or a zero.
    pub fn leaves_out_field(&self) -> bool {
        let field = self.query.field();
        let leaves_it_out = |row: &Arc<Row>| row.shape == Shape::Object && !row.has(&field);
        // The field may be in an entry that is too far back to have been read.
        let has_unread_entries =
            self.contents.holds == Some(KeyType::Stream) && self.length > ENTRIES_TO_SEARCH;
        !self.query.fields.is_empty()
            && !has_unread_entries
            && self.query.steps.reduce != Some(Reduce::Count)
            && !self.is_of_devices()
            && !self.part.rows.is_empty()
            && self.part.rows.iter().all(leaves_it_out)
    }

    /// Where rows have no order, showing the first would drop the others in silence.
    fn require_a_first(&self, rows: &Rows) -> Result<()> {
        let Steps { by, sort, .. } = &self.query.steps;
        let has_own_order =
            matches!(self.contents.holds, Some(KeyType::List | KeyType::Zset | KeyType::Stream));
        if rows.len() <= 1 || sort.is_some() || (has_own_order && by.is_none()) {
            return Ok(());
        }
        Err(self.mismatch(match self.query.fields.len() {
            ..=1 => "It has several rows: set `reduce`, such as \"sum\", or pick one with `where` or `sort`",
            _ => "It has several rows, and a list in `field` reads one: pick it with `where` or `sort`",
        }))
    }

    /// The one value of a query that wanted `want_one`.
    pub fn one_cell(&mut self) -> Result<Option<Json>> {
        let query = self.query;
        let holds = self.contents.holds;
        if !self.contents.exists && query.steps.reduce != Some(Reduce::Count) {
            return Ok(None);
        }
        let rows = if self.contents.is_one_value && !query.has_steps() {
            self.part.rows.to_vec()
        } else if self.is_newest_first() && self.part.unreadable == 0 {
            let (mut rows, _) = self.rows(usize::MAX)?;
            let newest = rows.iter().position(|row| row.has(&query.field()));
            self.note_lag(&rows, newest.unwrap_or(0));
            rows.drain(..newest.unwrap_or(0));
            self.first = rows.first().cloned();
            rows
        } else {
            self.rows(2)?.0
        };
        self.caveats.cut.take_if(|_| !self.part.is_cut);
        if let Some(reason) = self
            .caveats
            .unreadable_reason
            .as_ref()
            .filter(|_| rows.is_empty() && !query.has_steps())
        {
            return Err(Error::new(Cause::WrongType, format!("{}: {reason}", self.source())));
        }
        self.require_a_first(&rows)?;
        let cell = rows.first().and_then(|row| row.get(&query.field()));
        if cell.is_none() && query.steps.reduce.is_none() {
            let advice = match query.fields.first() {
                Some(field) => format!("No row has `{field}`: name one of those fields in `field`"),
                None => "Name one of those fields in `field`".to_owned(),
            };
            let has_field = |row: &Arc<Row>| row.has(&query.field());
            if !rows.is_empty() && !self.part.rows.iter().any(has_field) {
                self.require_all_read()?;
                return Err(self.mismatch(&advice));
            }
            self.caveats.absence = (holds == Some(KeyType::Hash) && !query.has_steps())
                .then(|| format!("{} has no such field as `{}`", self.source(), query.field()));
        }
        if cell.is_some_and(|cell| cell.is_object() || cell.is_array()) {
            return Err(self.mismatch(&format!("`{0}` holds several values: name one with a JSON Pointer, as in field = \"/{0}/NAME\"", query.field())));
        }
        Ok(cell.cloned())
    }
}

fn count_marked(items: impl Iterator<Item = Item>) -> usize {
    items.filter(|item| item.shown.verdict.level.is_some()).count()
}

fn is_one_object(rows: &Rows) -> bool {
    matches!(&rows[..], [row] if row.shape == Shape::Object && row.get(&"value".into()).is_none())
}

/// A null is a measure that is missing just now, and must not vanish.
fn is_measure((_, cell): &(&String, &Json)) -> bool {
    let cell = measured_value(cell).unwrap_or(cell);
    cell.is_null() || number_in(cell).is_some()
}
