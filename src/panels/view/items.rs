//! A view's rows as labelled numbers, for the kinds that compare them.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value as Json;

use super::{Cut, LimitedField, View};
use crate::base::message;
use crate::panels::Query;
use crate::rows::{
    Field, Row, Rows, Shape, Shown, Steps, bare_number_in, measured_value, number_in, text_of,
};
use crate::sources::ENTRY_TIME;
use crate::store::{KeyType, Result};

/// A value with its label.
#[derive(Serialize)]
pub struct Item {
    pub label: String,
    /// The label before `names`.
    #[serde(skip)]
    pub stored_label: String,
    /// The row that `View::items` took it from.
    #[serde(skip)]
    pub row: Option<Arc<Row>>,
    #[serde(flatten)]
    pub shown: Shown,
}

/// The data of a kind that sends nothing but a list.
#[derive(Serialize)]
pub struct Items<T = Item> {
    pub items: Vec<T>,
}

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
        // A query's other column names its rows, even if it holds numbers, as one of hours does.
        let other_column = || {
            let row = rows.first().filter(|_| self.contents.is_table)?;
            let value = self.query.field();
            let value =
                row.name_of_value().filter(|_| value.name() == "value").unwrap_or(value.name());
            let (name, _) = row.fields().find(|(name, _)| !name.eq_ignore_ascii_case(value))?;
            Some(Field::from(&name[..]))
        };
        Ok(usual.find(is_there).or_else(first_text).or_else(other_column).unwrap_or("id".into()))
    }

    /// Up to `most` labelled numbers, for a kind that compares them.
    pub fn items(&mut self, most: usize) -> Result<Vec<Item>> {
        let query = self.query;
        let mut steps = self.query.steps.clone();
        if query.fields.len() > 1 {
            return self.fields_as_items(&steps, most);
        }
        // One JSON object's numbers are the rows, and the steps work on those.
        let are_measures =
            query.fields.is_empty() && self.contents.is_one_value && is_one_object(&self.part.rows);
        if are_measures {
            let numbers = self.part.rows[0].fields().filter(|(_, cell)| is_measure(cell));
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
            // Otherwise the advice would be about a `sort` that the user never wrote.
            if steps.reduce.is_none() {
                self.require_numbers(&self.part.rows, &query.field())?;
            }
            steps.sort = Some(format!("-{}", query.field()).into());
        }
        let rows = self.rows_through(&steps, most)?;
        if query.fields.is_empty()
            && steps.reduce.is_none()
            && is_one_object(&rows)
            && !self.is_of_devices()
        {
            return self.fields_as_items(&steps, most);
        }
        if steps.reduce.is_none() {
            self.require_numbers(&self.part.rows, &query.field())?;
        }
        let label = self.label_field(&rows)?;
        let field = query.field();
        let limits = [LimitedField { field: &field, style: &query.style }];
        let unshown = self.rows_left_to_judge(&rows, &limits);
        if !are_measures {
            self.require_one_unit(rows.iter().chain(&unshown), &field, &query.style, None)?;
        }
        let item = |(row, number): (&Arc<Row>, u64)| {
            let label = row.get(&label).map_or_else(
                || match steps.reduce.is_some() || row.has(&label) {
                    true => "–".into(),
                    false => number.to_string(),
                },
                |cell| text_of(cell).into_owned(),
            );
            let mut item = self.item(&label, Some(row), &field);
            item.shown = item.shown.into_amount();
            item.row = Some(row.clone());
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
    fn fields_as_items(&mut self, steps: &Steps, most: usize) -> Result<Vec<Item>> {
        let rows = self.rows_through(steps, usize::MAX)?;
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
        let numbers = row
            .fields()
            .filter(|(_, cell)| is_measure(cell))
            .map(|(name, _)| Field::from(&name[..]));
        let fields = if self.query.fields.is_empty() {
            numbers.collect()
        } else {
            self.query.fields.clone()
        };
        if fields.iter().all(|field| row.get(field).and_then(number_in).is_none()) {
            self.require_numbers(std::slice::from_ref(&row), &self.query.field())?;
        }
        if let Some(field) = fields.iter().find(|field| !row.has(field)) {
            self.caveats.absence = Some(self.no_such_field(field));
        }
        if fields.len() > most {
            self.caveats.cut = Some(Cut { shown: most, of: Some(fields.len() as u64) });
        }
        // Each is judged, shown or not.
        let mut items: Vec<_> = fields
            .iter()
            .map(|field| self.item(field.name(), Some(&row), field))
            .map(|item| Item { shown: item.shown.into_amount(), row: Some(row.clone()), ..item })
            .collect();
        self.caveats.marked_unshown = count_marked(items.drain(most.min(items.len())..));
        Ok(items)
    }

    /// Whether the rows are a stream's entries in its own order. Each may have only some fields.
    pub(super) fn is_newest_first(&self) -> bool {
        let Query { steps, rows_at, .. } = self.query;
        self.contents.holds == Some(KeyType::Stream)
            && steps.sort.is_none()
            && steps.reduce.is_none()
            && rows_at.is_none()
    }

    /// Notes that a value is from the stream's entry at `place`, and so older than its last write.
    pub(super) fn note_lag(&mut self, entries: &Rows, place: usize) {
        let time = |place: usize| entries.get(place)?.exactly(ENTRY_TIME)?.as_i64();
        self.lag_ms =
            time(0).zip(time(place)).map_or(0, |(newest, own)| newest.saturating_sub(own));
    }

    /// Where rows have no order, showing the first would drop the others in silence.
    pub(super) fn require_a_first(&self, rows: &Rows) -> Result<()> {
        let Steps { by, sort, .. } = &self.query.steps;
        let has_own_order =
            matches!(self.contents.holds, Some(KeyType::List | KeyType::Zset | KeyType::Stream));
        if rows.len() <= 1 || sort.is_some() || (has_own_order && by.is_none()) {
            return Ok(());
        }
        Err(self.mismatch(match self.query.fields.len() {
            ..=1 => message!("It has several rows: set `reduce`, such as \"sum\", or pick one with `where` or `sort`"),
            _ => message!("It has several rows, and a list in `field` reads one: pick it with `where` or `sort`"),
        }))
    }
}

fn count_marked(items: impl Iterator<Item = Item>) -> usize {
    items.filter(|item| item.shown.verdict.level.is_some()).count()
}

fn is_one_object(rows: &Rows) -> bool {
    matches!(&rows[..], [row] if row.shape == Shape::Object && row.get(&"value".into()).is_none())
}

/// A null is a measure that is missing just now, and must not vanish.
fn is_measure(cell: &Json) -> bool {
    let cell = measured_value(cell).unwrap_or(cell);
    cell.is_null() || number_in(cell).is_some()
}
