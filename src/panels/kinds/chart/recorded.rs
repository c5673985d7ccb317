//! A chart with no `x`: what the recorder has sampled of its values.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;

use super::columns::{Columns, Per};
use super::plot::{Axis, Line, Plot};
use super::sampling::{Point, Sampling};
use super::span::Span;
use crate::base::calendar::{Over, Show, days_later};
use crate::history::{
    Lookback, Measure, Past, Reach, Series, Start, Tier, Uncounted, Window, tidy,
};
use crate::panels::View;
use crate::panels::view::Operand;
use crate::rows::{Field, Formula, Shown, number_cell};

/// A steady value's line still grows, and another instance may have filled a gap.
const LONGEST_STILL_MS: i64 = 10_000;
/// A second that a busy machine missed is no outage.
const LEAST_GAP_MS: i64 = 2500;

/// Draws a chart's recorded series.
pub struct Recorded<'a> {
    pub sampling: Sampling<'a>,
    pub show: Show,
    pub columns: Option<Columns>,
    pub has_yesterday: bool,
    /// `None` where each line is one recorded value, as it is.
    pub formula: Option<Formula>,
}

/// One line of the chart, and the values that it is made of.
pub struct Curve {
    pub name: String,
    /// The operand or the computed field that it draws.
    pub field: Field,
    pub operands: Vec<Operand>,
    /// How it shows now, if its source has been shown already.
    pub current: Option<Shown>,
}

/// An operand with its series.
struct Recording<'a> {
    operand: &'a Operand,
    measure: &'a Measure,
    series: Arc<Series>,
}

impl Recorded<'_> {
    pub async fn plot(&self, view: &mut View<'_>, curves: Vec<Curve>) -> Plot {
        let Sampling { window, per, calendar, now, .. } = self.sampling;
        let tier = self.tier();
        let mut plot = Plot::empty(Axis::Time);
        let Some(recording) = view.recording() else { return plot };
        let operands = curves.iter().flat_map(|curve| &curve.operands);
        let measures = operands.filter_map(|operand| operand.measure.clone()).collect();
        let mut all_series = recording.record(measures, self.reach()).await.into_iter();
        let mut uncounted = Vec::new();
        for curve in &curves {
            let recordings = Vec::from_iter(curve.operands.iter().filter_map(|operand| {
                let measure = operand.measure.as_ref()?;
                Some(Recording { operand, measure, series: all_series.next()? })
            }));
            uncounted.extend(recordings.iter().filter_map(|one| self.uncounted(one)));
            let days_back = 0..=i64::from(self.has_yesterday);
            let lines =
                Vec::from_iter(days_back.map(|days| self.line(view, curve, &recordings, days)));
            if lines.iter().any(|line| !line.points.is_empty()) {
                plot.series.extend(lines);
            }
        }
        if !uncounted.is_empty() {
            view.note_uncounted(uncounted.into_iter().flatten().collect());
        }
        let next = tier.end(now, &calendar.zone);
        view.redraw_in(Duration::from_millis((next - now).clamp(1, LONGEST_STILL_MS) as u64));
        let step_ms = per.map_or(self.sampling.step_ms(tier), |per| per.usual_ms(calendar));
        plot.gap_ms = Some((step_ms * 3 / 2).max(LEAST_GAP_MS));
        let from = self.sampling.start(tier);
        plot.span = match (&self.columns, window) {
            (Some(Columns { edges, .. }), _) => Some(Span::of_columns(edges, per, calendar)),
            (None, Window::Calendar(over)) => {
                Some(Span::new(from..calendar.period(over, now).end, per, calendar))
            }
            (None, Window::Last(_)) => per.map(|_| Span::new(from..next, per, calendar)),
        };
        plot
    }

    fn tier(&self) -> Tier {
        self.sampling.tier(self.has_yesterday.into())
    }

    fn reach(&self) -> Reach {
        let Sampling { window, now, .. } = self.sampling;
        let mut reach = self.sampling.reach(self.has_yesterday.into());
        if let Window::Calendar(over) = window {
            reach = reach.and(Lookback::of(over).reach());
        }
        if let Some(Columns { edges, tiers }) = &self.columns {
            // The same for every drawing, since a longer reach reads the series again.
            let days = self.has_yesterday as i64 + 1;
            let span_ms =
                (window.reach_ms() + days * Window::TODAY.longest_ms()).max(now - edges[0]);
            reach = tiers.iter().map(|tier| Reach::of(*tier, span_ms)).fold(reach, Reach::and);
        }
        reach
    }

    /// What an operand's counter has left out. `None` for devices, which tell of their own.
    fn uncounted(&self, recording: &Recording) -> Option<Vec<Uncounted>> {
        let Recording { operand, measure, series } = recording;
        let zone = &self.sampling.calendar.zone;
        let from =
            days_later(self.sampling.start(self.tier()), -i64::from(self.has_yesterday), zone);
        let named = |skip| Uncounted { name: measure.label.clone(), skip };
        let is_counted_here = operand.show == Show::Increase && !measure.is_daily;
        is_counted_here.then(|| series.skips(from).into_iter().map(named).collect())
    }

    fn line(
        &self,
        view: &mut View,
        curve: &Curve,
        recordings: &[Recording],
        days_back: i64,
    ) -> Line {
        let Sampling { window, per, calendar, .. } = self.sampling;
        let zone = &calendar.zone;
        let style = &view.query.style;
        let scale = style.scale.unwrap_or(1.0);
        let start = self.common_start(recordings);
        let mut all_points =
            Vec::from_iter(recordings.iter().map(|one| self.points(one, days_back)));
        let is_comparable = |point: &Point| {
            start.is_none_or(|start| days_later(point.at, -days_back, zone) >= start)
        };
        all_points.iter_mut().for_each(|points| points.retain(is_comparable));
        let work_out = |value_of: &dyn Fn(usize) -> Option<f64>| {
            self.work_out(curve, recordings, value_of).map(|value| match self.formula {
                Some(_) => tidy(value * scale, 13),
                None => value,
            })
        };
        let mut points = joined(&all_points, work_out);
        let present = points.iter().rposition(|point| self.is_present(point));
        let cell = |value: Option<f64>| match value.map(|value| tidy(value / scale, 12)) {
            unscaled if self.formula.is_some() => number_cell(unscaled),
            unscaled => Json::from(unscaled),
        };
        let last = if self.show.is_a_total() || window == Window::Calendar(Over::Yesterday) {
            let of_window = |place: usize| match start {
                None => self.of_window(&recordings[place], &all_points[place], days_back),
                Some(_) => of_points(&all_points[place], recordings[place].operand.show),
            };
            let figure = style.show(&cell(work_out(&of_window)), view.decoder);
            let column = cell(present.map(|index| points[index].value));
            let is_judged = days_back == 0 && self.show.is_a_total();
            let judged = is_judged.then(|| view.show(&curve.name, Some(&column), style));
            Shown { verdict: judged.unwrap_or_default().verdict, ..figure }
        } else if days_back == 0 {
            let value = work_out(&|place| recordings[place].measure.value);
            // The line ends at the figure beside it.
            if let (Show::Mean, None, Some(index), Some(value)) = (self.show, per, present, value) {
                points[index].value = value;
            }
            let shown = curve.current.clone();
            shown.unwrap_or_else(|| view.show(&curve.name, Some(&cell(value)), style))
        } else {
            style.show(&cell(present.map(|index| readable(points[index].value))), view.decoder)
        };
        Line {
            name: curve.name.clone(),
            partial: points.iter().filter(|point| point.is_partial).map(|point| point.at).collect(),
            points: points.iter().map(|point| (point.at.into(), Some(point.value))).collect(),
            yesterday: days_back > 0,
            last,
        }
    }

    /// Where totals are computed with each other, and their recordings began apart within the chart:
    /// when the last began. The step that holds that time would have more of one than of another.
    fn common_start(&self, recordings: &[Recording]) -> Option<i64> {
        let zone = &self.sampling.calendar.zone;
        let tier = self.tier();
        let from = days_later(self.sampling.start(tier), -i64::from(self.has_yesterday), zone);
        let start = |one: &Recording| {
            let began_at = one.series.pauses().began_at.unwrap_or(from);
            // A device has counted all of its day.
            let has_whole_day = one.measure.is_daily && tier == Tier::DAY;
            Start::at(from.max(if has_whole_day { tier.start(began_at, zone) } else { began_at }))
        };
        let totals = recordings.iter().filter(|one| one.operand.show.is_a_total());
        Start::common(&Vec::from_iter(totals.map(start)))
    }

    /// The curve's value, where `value_of` gives that of each of `recordings` by its place.
    fn work_out(
        &self,
        curve: &Curve,
        recordings: &[Recording],
        value_of: &dyn Fn(usize) -> Option<f64>,
    ) -> Option<f64> {
        let Some(formula) = &self.formula else { return value_of(0) };
        formula.evaluate(&curve.field, |field| {
            let place = recordings.iter().position(|one| one.operand.name.is_like(field));
            let operand = curve.operands.iter().find(|operand| operand.name.is_like(field))?;
            place.map_or(operand.if_missing, |place| Some(value_of(place)? * operand.size))
        })
    }

    /// Those of `days_back` days earlier are moved to the same time on the clock.
    fn points(&self, recording: &Recording, days_back: i64) -> Vec<Point> {
        let Recording { operand, measure, series } = recording;
        let Sampling { calendar, now, .. } = self.sampling;
        let earlier = |at: i64| days_later(at, -days_back, &calendar.zone);
        let Some(Columns { edges, tiers }) = &self.columns else {
            let tier = self.tier();
            let buckets = series.buckets(tier, earlier(self.sampling.start(tier)));
            let buckets = Vec::from_iter(buckets.iter().map(|bucket| bucket.scaled(measure.scale)));
            return self.sampling.points(&buckets, operand.show, tier, days_back);
        };
        let past = Past::of(series, tiers, earlier(edges[0]), &calendar.zone, now);
        let past = past.scaled(measure.scale);
        let point = |ends: &[i64]| {
            let range = earlier(ends[0])..earlier(ends[1]).min(now);
            let measured = (range.start <= now).then(|| past.measure(range, operand.show))?;
            let is_partial = !measured.is_nearly_whole();
            Some(Point { at: ends[0], value: measured.value?, is_partial })
        };
        edges.windows(2).filter_map(point).collect()
    }

    /// An operand's measure over all that the chart shows of it.
    fn of_window(&self, recording: &Recording, points: &[Point], days_back: i64) -> Option<f64> {
        let Recording { operand, measure, series } = recording;
        let Sampling { window, calendar, now, .. } = self.sampling;
        let has_own_ends = self.sampling.per == Some(Per::Shift);
        // A day also has what was used during an outage within it, which no hour has.
        if let Window::Calendar(over) = window
            && !has_own_ends
        {
            let over = if days_back > 0 { Over::Yesterday } else { over };
            let past = Lookback::of(over).past_of(series, &calendar.zone, now);
            return past
                .scaled(measure.scale)
                .measure(calendar.so_far(over, now), operand.show)
                .value;
        }
        of_points(points, operand.show)
    }

    fn is_present(&self, point: &Point) -> bool {
        let Sampling { calendar, now, .. } = self.sampling;
        let tier = self.tier();
        let end = match &self.columns {
            Some(columns) => columns.edges.iter().copied().find(|edge| *edge > point.at),
            None => {
                let last_step = point.at + self.sampling.step_ms(tier) - tier.step_ms() / 2;
                Some(tier.end(last_step, &calendar.zone))
            }
        };
        end.is_some_and(|end| (point.at..end).contains(&now))
    }
}

fn of_points(points: &[Point], show: Show) -> Option<f64> {
    let values = points.iter().map(|point| point.value);
    match show {
        Show::Increase | Show::Time => values.reduce(|all, one| all + one),
        Show::Mean => values.reduce(|all, one| all + one).map(|sum| sum / points.len() as f64),
        Show::Min => values.reduce(f64::min),
        Show::Max => values.reduce(f64::max),
    }
}

/// A point for each that the first operand has, and whose value can be worked out.
fn joined(
    all_points: &[Vec<Point>],
    work_out: impl Fn(&dyn Fn(usize) -> Option<f64>) -> Option<f64>,
) -> Vec<Point> {
    let by_time = |points| {
        HashMap::<i64, &Point>::from_iter(<[Point]>::iter(points).map(|one| (one.at, one)))
    };
    let by_time = Vec::from_iter(all_points.iter().map(Vec::as_slice).map(by_time));
    let point = |first: &Point| {
        let at = first.at;
        let is_partial =
            by_time.iter().any(|points| points.get(&at).is_some_and(|one| one.is_partial));
        let value = work_out(&|place| Some(by_time[place].get(&at)?.value))?;
        Some(Point { at, value, is_partial })
    };
    all_points.iter().take(1).flatten().filter_map(point).collect()
}

/// A mean has more digits than any of its readings had.
fn readable(mean: f64) -> f64 {
    if mean.abs() < 1000.0 { tidy(mean, 3) } else { mean.round() }
}
