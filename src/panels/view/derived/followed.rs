//! Which series the recorder keeps of an input's rows.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::reading::Reading;
use crate::base::calendar::{Over, Show};
use crate::base::message;
use crate::history::{Measure, Meter, Meters};
use crate::panels::Query;
use crate::panels::derivation::{Derivation, Yields};
use crate::panels::view::uncounted::use_details_in;
use crate::rows::counter::CounterKind;
use crate::rows::{Field, Row, Steps, number_in, text_of};
use crate::sources::{Builtin, Source};
use crate::store::{Cause, Error, KeyType, Result};

/// The most rows of one source that are measured over a period, or compared.
const MOST_ROWS: usize = 200;

/// One field of one row, as the recorder follows it.
pub struct Followed {
    /// The row's place among its input's.
    pub place: usize,
    pub field: Field,
    pub measure: Measure,
}

/// A row, and the name that its series goes by.
struct NamedRow {
    place: usize,
    name: String,
}

impl Reading<'_> {
    pub fn followed(&self, derivation: &Derivation, panel: &Query) -> Result<Vec<Followed>> {
        let input = self.input;
        if self.lookback(derivation.comparison).is_none() {
            return Ok(Vec::new());
        }
        let is_measured = input.query.records_its_period();
        let names =
            if is_measured { self.names_to_measure()? } else { self.names_to_compare(panel)? };
        let mut followed = Vec::new();
        for NamedRow { place, name } in names {
            let row = &self.rows[place];
            let unmeasured = input.compared.iter().filter(|_| !is_measured);
            for field in unmeasured.chain(input.measured.iter().filter(|_| is_measured)) {
                let measure = match is_measured {
                    true => self.period_measure(row, field, &name),
                    false => self.level_measure(row, field, &name),
                };
                let label = self.series_label(derivation, row, field);
                let measure = Measure { label, feeds_only_a_period: true, ..measure };
                followed.push(Followed { place, field: field.clone(), measure });
            }
        }
        Ok(followed)
    }

    fn names_to_measure(&self) -> Result<Vec<NamedRow>> {
        let view = &self.view;
        if self.rows.len() > MOST_ROWS {
            let reason = message!(
                "`over` measures at most {MOST_ROWS} rows, and {source} gives {count}: keep fewer with `where`",
                MOST_ROWS,
                view.source(),
                self.rows.len()
            );
            return Err(Error::new(Cause::Limit, reason));
        }
        let label = view.label_field(&self.rows)?;
        let is_log = matches!(view.contents.holds, Some(KeyType::Stream | KeyType::List));
        let name = |row: &Arc<Row>| {
            let text = |field: &Field| Some(text_of(row.get(field)?).into_owned());
            if self.input.yields != Yields::Rows {
                Some(String::new())
            } else if view.is_of_devices() {
                self.device_name(row)
            } else if is_log {
                text(self.input.query.label.as_ref().unwrap_or(&"name".into()))
            } else {
                text(&"@key".into()).or_else(|| text(&label))
            }
        };
        let names = Vec::from_iter(self.rows.iter().map(name));
        let distinct = HashSet::<_>::from_iter(names.iter().flatten());
        if distinct.len() < names.len() && (names.len() > 1 || is_log) {
            return Err(view.mismatch(message!(
                "`over` follows each row by its name, and these have none of their own: set `label`, or use :from and :to in a query, or where.FIELD = \"last 8h\" for recent rows"
            )));
        }
        let names = names.into_iter().map(Option::unwrap_or_default);
        Ok(names.enumerate().map(|(place, name)| NamedRow { place, name }).collect())
    }

    /// Its id, which outlasts a new name, unless it has several rows.
    fn device_name(&self, row: &Row) -> Option<String> {
        let id = row.exactly("id")?;
        let has_siblings = self.rows.iter().filter(|row| row.exactly("id") == Some(id)).count() > 1;
        let name = row.exactly("name").filter(|_| has_siblings);
        Some(text_of(name.unwrap_or(id)).into_owned())
    }

    /// The rows that come first on the panel, as far as that can be told yet.
    fn names_to_compare(&self, panel: &Query) -> Result<Vec<NamedRow>> {
        let label = self.label()?;
        let field = self.input.query.field();
        let mut first = self.rows.clone();
        if first.len() > MOST_ROWS {
            let steps = Steps { sort: panel.steps.sort.clone(), ..Steps::default() };
            first = steps.apply(&first, self.view.subject(&field)).rows;
            first.truncate(MOST_ROWS);
        }
        let first = HashSet::<_>::from_iter(first.iter().map(Arc::as_ptr));
        let mut seen = HashSet::new();
        let named = self.rows.iter().enumerate().filter_map(|(place, row)| {
            let name = row.get(&label).filter(|_| !self.input.is_nameless());
            let name = name.map(text_of).unwrap_or_default().into_owned();
            (first.contains(&Arc::as_ptr(row)) && seen.insert(name.clone()))
                .then_some(NamedRow { place, name })
        });
        Ok(named.collect())
    }

    /// What the console's History tab calls it.
    fn series_label(&self, derivation: &Derivation, row: &Row, field: &Field) -> String {
        let name = row.get(&"name".into()).filter(|_| self.input.yields == Yields::Rows);
        let which = match self.is_own(derivation) {
            true => Some(field).filter(|_| self.input.measured.len() > 1),
            false => Some(&self.input.name),
        };
        let parts = name.map(text_of).into_iter().chain(which.map(|field| field.name().into()));
        Vec::from_iter(parts).join(" ")
    }

    /// For a value that is compared as it is. One that a `stat` shows has that series already.
    fn level_measure(&self, row: &Row, field: &Field, name: &str) -> Measure {
        let query = &self.input.query;
        if self.input.is_nameless() && *field == query.field() {
            let value = row.get(field).or(self.input.if_missing.as_ref());
            let value = value.and_then(|cell| query.style.number(cell));
            return Measure { value, ..self.view.measure_of_one(&Default::default()) };
        }
        let id = query.series_id(Some(field), Some(name)).varied(json!("level"));
        Measure::plain(id, String::new(), row.get(field).and_then(|cell| self.recorded(cell)))
    }

    /// A device's numbers are recorded in its own unit, so that every panel can share them.
    fn recorded(&self, cell: &Json) -> Option<f64> {
        match self.view.is_of_devices() && self.input.query.records_its_period() {
            true => number_in(cell),
            false => self.input.query.style.unscaled_number(cell),
        }
    }

    fn period_measure(&self, row: &Row, field: &Field, name: &str) -> Measure {
        let query = &self.input.query;
        let id = match self.input.yields {
            Yields::Value => query.series_id(query.fields.first(), None),
            Yields::Record => query.series_id(Some(field), None),
            Yields::Rows => query.row_series_id(field, name),
        };
        let cell = row.get(field);
        let plain = |id, value| Measure::plain(id, String::new(), value);
        match (self.input.show(), &query.source) {
            (Show::Time, _) => Measure {
                counter: Some(CounterKind::Resets),
                ..plain(
                    id.varied(json!(query.period.canonical_state())),
                    query.period.at_state(cell),
                )
            },
            (Show::Increase, Some(Source::From(Builtin::Metric(metric))))
                if query.shows_a_metric() =>
            {
                let id = query.row_series_id(&"today".into(), name);
                let used = row.exactly("today").and_then(number_in);
                let details = use_details_in(row);
                let device = row.exactly("id").map(text_of).unwrap_or_default().into_owned();
                let devices = vec![Meter { device, unit_size: 1.0 }];
                let measure = match query.period.over {
                    // What it used while it was silent may belong to another shift.
                    Some(Over::Shift) => plain(
                        id.varied(json!("heard")),
                        used.filter(|_| !self.view.is_lacking(row)),
                    ),
                    _ => plain(id, used),
                };
                Measure {
                    is_daily: true,
                    is_signed: details.is_signed,
                    revisions: details.revisions,
                    meters: Some(Arc::new(Meters { metric: metric.clone(), devices, weight: 1.0 })),
                    ..measure
                }
            }
            _ => {
                let scale = query.style.scale.filter(|_| self.input.yields == Yields::Value);
                let scale = scale.unwrap_or(1.0);
                let value = cell.and_then(|cell| self.recorded(cell)).map(|value| value * scale);
                Measure {
                    scale,
                    counter: query.counter,
                    predecessor: query.counter.map(|_| id),
                    is_signed: query.counter.is_some_and(CounterKind::is_signed),
                    ..plain(query.counter.map_or(id, |kind| id.counted_as(kind)), value)
                }
            }
        }
    }
}
