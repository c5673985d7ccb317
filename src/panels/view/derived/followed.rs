//! Which series the recorder keeps of an input's rows.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::reading::Reading;
use super::row_names::NamedRow;
use crate::base::calendar::{Over, Show};
use crate::history::{Measure, Meter, Meters, SeriesId};
use crate::panels::Query;
use crate::panels::derivation::{Derivation, Yields};
use crate::panels::view::uncounted::use_details_in;
use crate::rows::counter::CounterKind;
use crate::rows::{Field, Quantity, Row, number_in, text_of};
use crate::sources::{Builtin, Source};
use crate::store::Result;

/// A new row that begins with more is taken for a meter that has counted elsewhere before.
const MOST_FIRST_COUNT: f64 = 100.0;

/// One field of one row, as the recorder follows it.
pub struct Followed {
    /// The row's place among its input's.
    pub place: usize,
    pub field: Field,
    pub measure: Measure,
}

/// A series is asked for by its label, so rows of one name get numbers. These go by the series'
/// ids, which do not change with the rows' order.
fn number_namesakes(followed: &mut [Followed]) {
    let mut measures = Vec::from_iter(followed.iter_mut().map(|one| &mut one.measure));
    measures.sort_unstable_by(|one, other| (&one.label, one.id).cmp(&(&other.label, other.id)));
    for namesakes in measures.chunk_by_mut(|one, other| one.label == other.label) {
        for (place, measure) in namesakes.iter_mut().enumerate().skip(1) {
            measure.label = format!("{} ({})", measure.label, place + 1);
        }
    }
}

impl Reading<'_> {
    pub fn followed(&mut self, derivation: &Derivation, panel: &Query) -> Result<Vec<Followed>> {
        let input = self.input;
        if self.lookback(derivation).is_none() {
            return Ok(Vec::new());
        }
        self.note_units();
        let is_measured = input.query.records_its_period();
        let fields = if is_measured { &input.measured } else { &input.compared };
        let mut followed = Vec::new();
        for NamedRow { place, name } in self.named_rows(panel)? {
            let row = &self.rows[place];
            for field in fields {
                let measure = match is_measured {
                    true => self.period_measure(row, field, &name),
                    false => self.level_measure(derivation, row, field, &name),
                };
                let measure = Measure {
                    label: self.series_label(derivation, row, field),
                    read: self.view.contents.read,
                    feeds_only_a_period: true,
                    is_stale: self.view.freshness.is_stale(),
                    ..measure
                };
                followed.push(Followed { place, field: field.clone(), measure });
            }
        }
        number_namesakes(&mut followed);
        self.note_new_counts(&mut followed);
        Ok(followed)
    }

    /// Remembers that the source's numbers come with units, for a time when it has none.
    pub fn note_units(&mut self) {
        let field = self.input.query.field();
        let has_a_unit = |row: &Arc<Row>| {
            let written = row.get(&field).and_then(Quantity::of);
            row.stated_unit(&field).is_some() || written.is_some_and(|one| !one.unit.is_empty())
        };
        self.view.memory.has_units |= self.view.part.rows.iter().any(has_a_unit);
    }

    /// Numbers that are converted into a panel's unit must not share a series with others.
    pub fn in_own_unit(&self, measure: Measure) -> Measure {
        if !self.view.memory.has_units {
            return measure;
        }
        let id = measure.id.varied(json!(["unit", self.input.query.style.target_unit()]));
        Measure { id, predecessor: None, ..measure }
    }

    /// A count that a program's first increment has just made began at zero.
    fn note_new_counts(&mut self, followed: &mut [Followed]) {
        let query = &self.input.query;
        let counts_from_zero = query.counter == Some(CounterKind::Resets)
            || self.input.if_missing.as_ref().and_then(number_in) == Some(0.0);
        // A row that has only now passed `where` is not new.
        let keeps_by_name = query.steps.filter.keys().all(|name| name.eq_ignore_ascii_case("name"));
        let has_value = |one: &&Followed| one.measure.value.is_some();
        let present =
            HashSet::from_iter(followed.iter().filter(has_value).map(|one| one.measure.id));
        let Some(known) = self.view.memory.followed.replace(present) else { return };
        if !keeps_by_name || !self.is_counted() || self.view.is_of_devices() {
            return;
        }
        for Followed { measure, .. } in followed.iter_mut() {
            let is_small =
                measure.value.is_some_and(|first| (0.0..=MOST_FIRST_COUNT).contains(&first));
            measure.is_new_count = (counts_from_zero || is_small) && !known.contains(&measure.id);
        }
    }

    fn is_counted(&self) -> bool {
        self.input.query.records_its_period() && self.input.show() == Show::Increase
    }

    /// What the console's History tab calls it.
    fn series_label(&self, derivation: &Derivation, row: &Row, field: &Field) -> String {
        let label = self.input.query.label.clone().unwrap_or("name".into());
        let name = row.get(&label).or(row.exactly("id"));
        let name = name.filter(|_| self.input.yields == Yields::Rows);
        let which = match self.is_own(derivation) {
            true => Some(field).filter(|_| self.input.measured.len() > 1),
            false => Some(&self.input.name),
        };
        let parts = name.map(text_of).into_iter().chain(which.map(|field| field.name().into()));
        Vec::from_iter(parts).join(" ")
    }

    /// For a value that is compared as it is. One that a `stat` shows has that series already.
    fn level_measure(
        &self,
        derivation: &Derivation,
        row: &Row,
        field: &Field,
        name: &Json,
    ) -> Measure {
        let query = &self.input.query;
        let cell = row.get(field).or(self.if_missing());
        if !self.input.is_nameless() || *field != query.field() {
            let id = query.series_id(Some(field), Some("")).varied(json!(["level", name]));
            let value = cell.and_then(|cell| query.style.unscaled_number(cell));
            return self.in_own_unit(Measure::plain(id, String::new(), value));
        }
        let value = cell.and_then(|cell| query.style.number(cell));
        let measure = Measure { value, ..self.view.measure_of_one(&Default::default()) };
        if derivation.changes_value { self.in_own_unit(measure) } else { measure }
    }

    fn period_measure(&self, row: &Row, field: &Field, name: &Json) -> Measure {
        let query = &self.input.query;
        if let Some(Source::From(Builtin::Metric(metric))) = &query.source
            && self.is_counted()
            && query.shows_a_metric()
        {
            return self.device_use(metric, row, name);
        }
        let id = match self.input.yields {
            Yields::Value => query.series_id(query.fields.first(), None),
            Yields::Record => query.series_id(Some(field), None),
            Yields::Rows => query.row_series_id(field, name),
        };
        // A silent device's value is not missing, but unknown.
        let stand_in = self.if_missing().filter(|_| !self.view.is_of_devices());
        let id = stand_in.map_or(id, |cell| id.varied(json!(["if_missing", text_of(cell)])));
        let cell = row.get(field).or(stand_in);
        if self.input.show() == Show::Time {
            let id = id.varied(json!(query.period.canonical_state()));
            return time_at_state(id, query.period.at_state(cell));
        }
        let scale = query.style.scale.filter(|_| self.input.yields == Yields::Value).unwrap_or(1.0);
        let measure = |value: Option<f64>| {
            let counted_id = query.counter.map_or(id, |kind| id.counted_as(kind));
            Measure {
                scale,
                counter: query.counter,
                predecessor: query.counter.map(|_| id),
                is_signed: query.counter.is_some_and(CounterKind::is_signed),
                ..Measure::plain(counted_id, String::new(), value.map(|value| value * scale))
            }
        };
        // A device's numbers are recorded in its own unit, so that every panel can share them.
        match self.view.is_of_devices() {
            true => measure(cell.and_then(number_in)),
            false => {
                self.in_own_unit(measure(cell.and_then(|cell| query.style.unscaled_number(cell))))
            }
        }
    }

    /// Each device has counted its own use, through silences, resets and glitches.
    fn device_use(&self, metric: &str, row: &Row, name: &Json) -> Measure {
        let query = &self.input.query;
        let mut id = query.row_series_id(&"today".into(), name);
        let mut used = row.exactly("today").and_then(number_in);
        // What it uses while it is silent may belong to another shift.
        if query.period.over == Some(Over::Shift) {
            id = id.varied(json!("heard"));
            used = used.filter(|_| !self.view.is_lacking(row));
        }
        let details = use_details_in(row);
        let device = row.exactly("id").map(text_of).unwrap_or_default().into_owned();
        let devices = vec![Meter { device, unit_size: 1.0 }];
        Measure {
            is_daily: true,
            is_signed: details.is_signed,
            revisions: details.revisions,
            meters: Some(Arc::new(Meters { metric: metric.to_owned(), devices, weight: 1.0 })),
            ..Measure::plain(id, String::new(), used)
        }
    }
}

/// Its rises mean nothing, and under `resets` the counter keeps no doubts about them.
pub fn time_at_state(id: SeriesId, at_state: Option<f64>) -> Measure {
    Measure { counter: Some(CounterKind::Resets), ..Measure::plain(id, String::new(), at_state) }
}
