//! The step `over`, and the earlier values that `compare` needs, from the recorder.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;

use super::followed::Followed;
use super::reading::Reading;
use crate::base::calendar::{Over, Show, days_later, start_of_day};
use crate::history::{Lookback, Measured, Past, Series, Start, Uncounted};
use crate::panels::Query;
use crate::panels::derivation::{Comparison, Derivation};
use crate::panels::view::partial::Partial;
use crate::panels::view::uncounted::use_details_in;
use crate::rows::{Quantity, Row, Rows, Steps, number_cell, plain, text_of};
use crate::store::Result;

/// A figure moves with the clock, even while its source stands still.
const REDRAW_EVERY_MS: i64 = 5000;
const REDRAW_TIME_EVERY_MS: i64 = 1000;

/// What the recorder has of an input's rows. Under `keywall doctor` it has only `followed`.
struct Recorded<'a> {
    followed: Vec<Followed>,
    series: Vec<Arc<Series>>,
    pasts: Vec<Past<'a>>,
}

/// Measures the inputs that have an `over`, and finds the earlier values that are compared.
pub async fn measure_all(
    derivation: &Derivation,
    panel: &Query,
    readings: &mut [Reading<'_>],
) -> Result<()> {
    let followed = readings.iter_mut().map(|reading| reading.followed(derivation, panel));
    let followed = followed.collect::<Result<Vec<_>>>()?;
    let lookbacks = readings.iter().filter_map(|reading| reading.lookback(derivation));
    let reach = lookbacks.map(Lookback::reach).reduce(|all, one| all.and(one));
    let measures = followed.iter().flatten().map(|one| one.measure.clone()).collect();
    let recording = readings.first().and_then(|reading| reading.view.recording());
    let all_series = match recording.zip(reach) {
        Some((recording, reach)) => recording.record_for_periods(measures, reach).await,
        None => Vec::new(),
    };
    let mut all_series = all_series.into_iter();
    let mut all_recorded = Vec::new();
    for (reading, followed) in readings.iter().zip(followed) {
        let series = Vec::from_iter(all_series.by_ref().take(followed.len()));
        all_recorded.push(reading.recorded(derivation, followed, series));
    }
    let start = common_start(derivation, readings, &all_recorded);
    for (reading, recorded) in readings.iter_mut().zip(&all_recorded) {
        let Some(lookback) = reading.lookback(derivation) else { continue };
        reading.plan_next_drawing(lookback.over);
        if reading.input.query.records_its_period() {
            let start = start.filter(|_| lookback.is_aligned);
            reading.measure(derivation, recorded, lookback, start)?;
        } else if let Some(comparison) = derivation.comparison {
            reading.recall(comparison, recorded);
        }
    }
    Ok(())
}

/// Totals that are computed with each other must cover the same time. If their recordings began
/// apart, this is the first moment from which all can be measured.
fn common_start(
    derivation: &Derivation,
    readings: &[Reading],
    all_recorded: &[Recorded],
) -> Option<i64> {
    let mut starts = Vec::new();
    for (reading, recorded) in readings.iter().zip(all_recorded) {
        let Some(lookback) = reading.lookback(derivation).filter(|one| one.is_aligned) else {
            continue;
        };
        let range = reading.input.query.calendar.so_far(lookback.over, reading.view.now);
        for field in &reading.input.measured {
            let pasts = recorded.followed.iter().zip(&recorded.pasts);
            let pasts = pasts.filter(|(one, _)| one.field == *field).map(|(_, past)| past);
            let start_of = |past: &Past| past.start_within(&range, reading.input.show());
            starts.extend(pasts.filter_map(start_of).min_by_key(|start| start.since));
        }
    }
    Start::common(&starts)
}

impl<'a> Reading<'a> {
    /// How far back its rows are looked at. `None` if they are not recorded.
    pub fn lookback(&self, derivation: &Derivation) -> Option<Lookback> {
        let input = self.input;
        let is_compared = !input.compared.is_empty() && input.earlier.is_none();
        let over = match input.query.period.over {
            Some(over) if input.query.records_its_period() => over,
            _ => derivation.comparison.filter(|_| is_compared)?.over,
        };
        Some(Lookback { over, is_compared, is_aligned: derivation.aligns(input) })
    }

    fn recorded(
        &self,
        derivation: &Derivation,
        followed: Vec<Followed>,
        series: Vec<Arc<Series>>,
    ) -> Recorded<'a> {
        let zone = &self.input.query.calendar.zone;
        let now = self.view.now;
        let midnight = start_of_day(now, zone);
        let lookback = self.lookback(derivation);
        let past = |(one, series): (&Followed, &Arc<Series>)| {
            let mut past = lookback?.past_of(series, zone, now);
            let has_begun_today = past.sampled.began_at >= Some(midnight);
            if one.measure.is_daily && has_begun_today && lookback?.over != Over::Shift {
                let since = use_details_in(&self.rows[one.place]).since;
                past.day_counted_since = Some(since.unwrap_or(midnight));
            }
            Some(past)
        };
        let pasts = followed.iter().zip(&series).filter_map(past).collect();
        Recorded { followed, series, pasts }
    }

    fn plan_next_drawing(&mut self, over: Over) {
        let now = self.view.now;
        let is_time = self.input.query.period.show == Some(Show::Time);
        let usual = if is_time { REDRAW_TIME_EVERY_MS } else { REDRAW_EVERY_MS };
        let until_turn = self.input.query.calendar.next_turn(over, now) - now;
        self.view.redraw_in(Duration::from_millis(usual.min(until_turn).unsigned_abs()));
    }

    /// Puts each row's measure in the place of its value, and runs the steps that come after.
    fn measure(
        &mut self,
        derivation: &Derivation,
        recorded: &Recorded,
        lookback: Lookback,
        common_start: Option<i64>,
    ) -> Result<()> {
        let Recorded { followed, series, pasts } = recorded;
        let calendar = &self.input.query.calendar;
        let now = self.view.now;
        let show = self.input.show();
        let range = calendar.so_far(lookback.over, now);
        let comparison = derivation.comparison.filter(|_| lookback.is_compared);
        let earlier_range = comparison.map(|one| calendar.earlier(lookback.over, one.against, now));
        let start = common_start.unwrap_or(range.start);
        let present = pasts.iter().map(|past| past.measure_from(start, range.clone(), show));
        let present = Vec::from_iter(present);
        let earlier =
            pasts.iter().filter_map(|past| Some(past.measure(earlier_range.clone()?, show)));
        let earlier = Vec::from_iter(earlier);
        let awaited =
            common_start.map(|start| Partial { since: Some(start), ..Partial::default() });
        self.view.caveats.partial = Partial::of(&present).or(awaited);
        self.note_skips(followed, series, range.start);

        let values = present.iter().map(|measured| measured.value);
        let rows = self.with_values(followed, values);
        if comparison.is_some() && !earlier.is_empty() {
            self.earlier = Some(self.earlier_rows(derivation, followed, &present, &earlier));
        }
        self.rows = self.through_later_steps(derivation, rows);
        let measured = self.view.part.rows.clone();
        let query = &self.input.query;
        if query.steps.reduce.is_some() && !series.is_empty() && start <= now {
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
        let query = &self.input.query;
        let is_in_devices_unit = self.view.is_of_devices() && query.records_its_period();
        let mut rows = self.rows.clone();
        for (one, value) in followed.iter().zip(values.chain(std::iter::repeat(None))) {
            let row = (*rows[one.place]).clone();
            let own = if one.measure.is_daily { row.exactly("today") } else { row.get(&one.field) };
            let keeps_unit = is_in_devices_unit || query.style.target_unit().is_none();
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
    fn recall(&mut self, comparison: Comparison, recorded: &Recorded) {
        let Recorded { followed, pasts, .. } = recorded;
        let calendar = &self.input.query.calendar;
        let now = self.view.now;
        let then = match comparison.over {
            Over::Yesterday => days_later(now, -1, &calendar.zone),
            over => calendar.earlier(over, comparison.against, now).end,
        };
        let rows = self.with_values(followed, pasts.iter().map(|past| past.value_at(then)));
        let places = HashSet::<_>::from_iter(followed.iter().map(|one| one.place));
        let known = rows.into_iter().enumerate().filter(|(place, _)| places.contains(place));
        self.earlier = Some(known.map(|(_, row)| row).collect());
    }
}
