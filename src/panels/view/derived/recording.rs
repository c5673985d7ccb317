//! The step `over`, and the earlier values that `compare` needs, from the recorder.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::reading::Reading;
use crate::base::calendar::{Over, Show, days_later, start_of_day};
use crate::base::{MINUTE_MS, message};
use crate::history::{Lookback, Measure, Measured, Meter, Meters, Series, Uncounted};
use crate::panels::Query;
use crate::panels::derivation::{Comparison, Derivation, Yields};
use crate::panels::view::caveats::Partial;
use crate::panels::view::uncounted::use_details_in;
use crate::rows::counter::CounterKind;
use crate::rows::{Field, Quantity, Row, Rows, Steps, number_cell, number_in, plain, text_of};
use crate::sources::{Builtin, Source};
use crate::store::{Cause, Error, KeyType, Result};

/// The most rows of one source that are measured over a period, or compared.
const MOST_ROWS: usize = 200;
/// A figure moves with the clock, even while its source stands still.
const REDRAW_EVERY_MS: i64 = 5000;
const REDRAW_TIME_EVERY_MS: i64 = 1000;

/// One field of one row, as the recorder follows it.
struct Followed {
    /// The row's place among its input's.
    place: usize,
    field: Field,
    measure: Measure,
}

/// Measures the inputs that have an `over`, and finds the earlier values that are compared.
pub async fn measure_all(
    derivation: &Derivation,
    panel: &Query,
    readings: &mut [Reading<'_>],
) -> Result<()> {
    let followed = readings.iter().map(|reading| reading.followed(derivation, panel));
    let followed = followed.collect::<Result<Vec<_>>>()?;
    let lookbacks = readings.iter().filter_map(|reading| reading.lookback(derivation.comparison));
    let reach = lookbacks.map(Lookback::reach).reduce(|all, one| all.and(one));
    let measures = followed.iter().flatten().map(|one| one.measure.clone()).collect();
    let all_series = match readings[0].view.recording().zip(reach) {
        Some((recording, reach)) => recording.record_for_periods(measures, reach).await,
        None => Vec::new(),
    };
    let mut all_series = all_series.into_iter();
    for (reading, followed) in readings.iter_mut().zip(&followed) {
        let series = Vec::from_iter(all_series.by_ref().take(followed.len()));
        let Some(lookback) = reading.lookback(derivation.comparison) else { continue };
        reading.plan_next_drawing(lookback.over);
        match derivation.comparison {
            _ if reading.input.query.records_its_period() => {
                reading.measure(derivation, followed, &series, lookback)?;
            }
            Some(comparison) => reading.recall(comparison, followed, &series, lookback),
            None => {}
        }
    }
    Ok(())
}

impl Reading<'_> {
    /// How far back its rows are looked at. `None` if they are not recorded.
    fn lookback(&self, comparison: Option<Comparison>) -> Option<Lookback> {
        let input = self.input;
        let is_compared = !input.compared.is_empty() && input.earlier.is_none();
        let over = match input.query.period.over {
            Some(over) if input.query.records_its_period() => over,
            _ => comparison.filter(|_| is_compared)?.over,
        };
        Some(Lookback { over, is_compared })
    }

    fn plan_next_drawing(&mut self, over: Over) {
        let now = self.view.now;
        let is_time = self.input.query.period.show == Some(Show::Time);
        let usual = if is_time { REDRAW_TIME_EVERY_MS } else { REDRAW_EVERY_MS };
        let until_turn = self.input.query.calendar.next_turn(over, now) - now;
        self.view.redraw_in(Duration::from_millis(usual.min(until_turn).unsigned_abs()));
    }

    fn followed(&self, derivation: &Derivation, panel: &Query) -> Result<Vec<Followed>> {
        let input = self.input;
        if self.lookback(derivation.comparison).is_none() {
            return Ok(Vec::new());
        }
        let is_measured = input.query.records_its_period();
        let names =
            if is_measured { self.names_to_measure()? } else { self.names_to_compare(panel)? };
        let mut followed = Vec::new();
        for (place, name) in names {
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

    /// Each row's place, and the name that its series goes by.
    fn names_to_measure(&self) -> Result<Vec<(usize, String)>> {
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
            match () {
                () if self.input.yields != Yields::Rows => Some(String::new()),
                () if view.is_of_devices() => self.device_name(row),
                () if is_log && self.input.query.label.is_none() => text(&"name".into()),
                () => text(&"@key".into()).filter(|_| !is_log).or_else(|| text(&label)),
            }
        };
        let names = Vec::from_iter(self.rows.iter().map(name));
        let distinct = HashSet::<_>::from_iter(names.iter().flatten());
        if distinct.len() < names.len() && (names.len() > 1 || is_log) {
            return Err(view.mismatch(message!(
                "`over` follows each row by its name, and these have none of their own: set `label`, or use :from and :to in a query, or where.FIELD = \"last 8h\" for recent rows"
            )));
        }
        Ok(names.into_iter().map(Option::unwrap_or_default).enumerate().collect())
    }

    /// Its id, which outlasts a new name, unless it has several rows.
    fn device_name(&self, row: &Row) -> Option<String> {
        let id = row.exactly("id")?;
        let has_siblings = self.rows.iter().filter(|row| row.exactly("id") == Some(id)).count() > 1;
        let name = row.exactly("name").filter(|_| has_siblings);
        Some(text_of(name.unwrap_or(id)).into_owned())
    }

    /// The rows that come first on the panel, as far as that can be told yet.
    fn names_to_compare(&self, panel: &Query) -> Result<Vec<(usize, String)>> {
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
                .then_some((place, name))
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
                ..plain(id.varied(json!(query.state_conditions())), query.at_state(cell))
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

    /// Puts each row's measure in the place of its value, and runs the steps that come after.
    fn measure(
        &mut self,
        derivation: &Derivation,
        followed: &[Followed],
        series: &[Arc<Series>],
        lookback: Lookback,
    ) -> Result<()> {
        let calendar = &self.input.query.calendar;
        let now = self.view.now;
        let range = calendar.so_far(lookback.over, now);
        let comparison = derivation.comparison.filter(|_| lookback.is_compared);
        let earlier_range = comparison.map(|one| calendar.earlier(lookback.over, one.against, now));
        let mut present = Vec::new();
        let mut earlier = Vec::new();
        for (one, series) in followed.iter().zip(series) {
            let mut past = lookback.past_of(series, &calendar.zone, now);
            let midnight = start_of_day(now, &calendar.zone);
            // A device has counted its day by itself, also before its series began.
            if one.measure.is_daily && lookback.over != Over::Shift {
                let counted_since = use_details_in(&self.rows[one.place]).since.unwrap_or(midnight);
                past.sampled
                    .began_at
                    .iter_mut()
                    .filter(|at| **at >= midnight)
                    .for_each(|at| *at = counted_since);
            }
            let measure = |range: &Range<i64>| past.measure(range.clone(), self.input.show());
            present.push(measure(&range));
            earlier.extend(earlier_range.iter().map(measure));
        }
        self.view.caveats.partial = Partial::of(&present);
        self.note_skips(followed, series, range.start);

        let values = present.iter().map(|measured| measured.value);
        let rows = self.with_values(followed, values);
        if comparison.is_some() && !earlier.is_empty() {
            self.earlier = Some(self.earlier_rows(derivation, followed, &present, &earlier));
        }
        self.rows = self.through_later_steps(derivation, rows);
        let measured = self.view.part.rows.clone();
        let query = &self.input.query;
        if query.steps.reduce.is_some() && !series.is_empty() {
            let field = query.field();
            self.view.require_one_unit(
                &*measured,
                &field,
                &query.style,
                query.steps.by.as_ref(),
            )?;
            let is_left_out =
                |row: &&Arc<Row>| row.get(&field).is_none() && !self.view.is_lacking(row);
            let left_out = Vec::from_iter(measured.iter().filter(is_left_out).cloned());
            self.view.note_numberless(&left_out, &field);
        }
        Ok(())
    }

    /// The rows in the earlier period, but for those of which too little is known in either.
    fn earlier_rows(
        &mut self,
        derivation: &Derivation,
        followed: &[Followed],
        present: &[Measured],
        earlier: &[Measured],
    ) -> Rows {
        let is_unfair = |(now, then): (&Measured, &Measured)| {
            let is_out_of_use = now.value.is_none() && then.value.is_none();
            !(is_out_of_use || (now.is_nearly_whole() && then.is_nearly_whole()))
        };
        let unfair = Vec::from_iter(present.iter().zip(earlier).map(is_unfair));
        let values =
            earlier.iter().zip(&unfair).map(|(then, unfair)| then.value.filter(|_| !unfair));
        let rows = self.with_values(followed, values);
        if self.input.query.steps.reduce.is_none() {
            return self.through_later_steps(derivation, rows);
        }
        // A total that lacks one of its rows is not known either.
        let places = followed.iter().zip(&unfair).filter(|(_, unfair)| **unfair);
        let unknown = places.map(|(one, _)| rows[one.place].clone()).collect();
        let name = |row: &Arc<Row>| row.exactly("name").map(|name| text_of(name).into_owned());
        let unknown = self.through_later_steps(derivation, unknown);
        let unknown = HashSet::<_>::from_iter(unknown.iter().map(name));
        let field = self.input.query.field();
        let fields = Vec::from_iter(
            self.input
                .measured
                .iter()
                .cloned()
                .chain(["value".into(), format!("@{field}").as_str().into()]),
        );
        let known = |row: Arc<Row>| match unknown.contains(&name(&row)) {
            true => Arc::new(
                fields.iter().fold((*row).clone(), |row, field| row.with_cell(field, Json::Null)),
            ),
            false => row,
        };
        self.through_later_steps(derivation, rows).into_iter().map(known).collect()
    }

    /// The rows with these values in their followed fields. With too few values, the rest are null.
    fn with_values(
        &self,
        followed: &[Followed],
        values: impl Iterator<Item = Option<f64>>,
    ) -> Rows {
        let mut rows = self.rows.clone();
        for (one, value) in followed.iter().zip(values.chain(std::iter::repeat(None))) {
            let row = (*rows[one.place]).clone();
            let own = if one.measure.is_daily { row.exactly("today") } else { row.get(&one.field) };
            let keeps_unit =
                self.view.is_of_devices() || self.input.query.style.target_unit().is_none();
            let written = own.and_then(Quantity::of).filter(|quantity| !quantity.unit.is_empty());
            let cell = match written.zip(value) {
                _ if self.input.query.period.show == Some(Show::Time) => number_cell(value),
                Some((written, value)) if keeps_unit => written.with_digits(&plain(value)).into(),
                _ => number_cell(value),
            };
            rows[one.place] = Arc::new(row.with_cell(&one.field, cell));
        }
        rows
    }

    /// `by`, `reduce`, and a partner's `sort` and `limit`, on rows that have been measured.
    fn through_later_steps(&mut self, derivation: &Derivation, rows: Rows) -> Rows {
        let query = &self.input.query;
        let is_empty = rows.is_empty();
        let rows = if query.steps.reduce.is_some() { self.with_whole_rows(&rows) } else { rows };
        self.view.replace_rows(rows);
        if self.input.show() != Show::Time {
            self.view.attach_stated_units();
        }
        let by_name = query.steps.by.as_ref().filter(|_| !self.view.is_ordered());
        let sort = query.steps.sort.clone().or(by_name.map(|_| "name".to_owned().into()));
        let steps = Steps { filter: Default::default(), sort, ..query.steps.clone() };
        if is_empty { Rows::new() } else { self.reduced(derivation, &self.view.part.rows, &steps) }
    }

    fn note_skips(&mut self, followed: &[Followed], series: &[Arc<Series>], from: i64) {
        if self.input.show() != Show::Increase {
            return;
        }
        let mut all = Vec::new();
        for (one, series) in followed.iter().zip(series) {
            let skips = match one.measure.is_daily {
                true => use_details_in(&self.rows[one.place]).skips,
                false => series.skips(from),
            };
            let named = |skip| Uncounted { name: one.measure.label.clone(), skip };
            all.extend(skips.into_iter().filter(|skip| skip.at >= from).map(named));
        }
        self.view.note_uncounted(all);
    }

    /// Finds what each row's values were at the same point of the earlier period.
    fn recall(
        &mut self,
        comparison: Comparison,
        followed: &[Followed],
        series: &[Arc<Series>],
        lookback: Lookback,
    ) {
        let calendar = &self.input.query.calendar;
        let now = self.view.now;
        let then = match comparison.over {
            Over::Yesterday => days_later(now, -1, &calendar.zone),
            over => calendar.earlier(over, comparison.against, now).end,
        };
        let value =
            |series: &Arc<Series>| lookback.past_of(series, &calendar.zone, now).value_at(then);
        let rows = self.with_values(followed, series.iter().map(value));
        let places = HashSet::<_>::from_iter(followed.iter().map(|one| one.place));
        let known = rows.into_iter().enumerate().filter(|(place, _)| places.contains(place));
        self.earlier = Some(known.map(|(_, row)| row).collect());
    }
}

impl Partial {
    /// `None` if these measures, which are of one period, lack nothing worth telling of.
    fn of(all: &[Measured]) -> Option<Self> {
        let known = || all.iter().filter(|measured| measured.value.is_some());
        let first = known().min_by_key(|measured| measured.since)?;
        let least_ms = known().map(Measured::unrecorded_ms).min()?;
        let lacking_ms = least_ms - (first.since - first.range.start);
        let lacks_more = |one: &&Measured| one.is_noticeable(one.unrecorded_ms() - least_ms);
        let partial = Self {
            since: first.began_late().then_some(first.since),
            // In whole minutes, or the panel would be sent anew each second.
            lacking_ms: if first.is_noticeable(lacking_ms) {
                lacking_ms / MINUTE_MS * MINUTE_MS
            } else {
                0
            },
            rows: known().filter(lacks_more).count(),
        };
        (partial != Self::default()).then_some(partial)
    }

    /// For a figure that needs both.
    pub fn and(self, other: Self) -> Self {
        Self {
            since: self.since.max(other.since),
            lacking_ms: self.lacking_ms.max(other.lacking_ms),
            rows: self.rows.max(other.rows),
        }
    }
}

impl Query {
    pub fn state_conditions(&self) -> Vec<String> {
        self.period.state.iter().flat_map(|any| &any.0).map(|one| one.canonical()).collect()
    }

    /// 1 while a value is at `state` and else 0, so that the sum of its seconds is the time there.
    pub fn at_state(&self, cell: Option<&Json>) -> Option<f64> {
        let cell = cell?;
        let mut conditions = self.period.state.iter().flat_map(|any| &any.0);
        Some(u8::from(conditions.any(|condition| condition.matches(cell))).into())
    }
}
