//! Rows into a chart's series.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use serde::Serialize;
use serde_json::Value as Json;

use super::span::Span;
use crate::base::{message, natural_order};
use crate::history::Window;
use crate::panels::view::{Cut, View};
use crate::rows::{
    Field, Reduce, Row, Rows, Shown, calendar_order, number_in, reduce, shortened, text_of,
};
use crate::store::{KeyType, Result};

pub const MOST_SERIES: usize = 8;
const MOST_CATEGORIES: usize = 200;
/// About one for every second pixel of a display. Each keeps its lowest and its highest point.
const TIME_BUCKETS: i64 = 800;
const MAX_NAME_BYTES: usize = 100;

/// A chart's data.
#[derive(Serialize)]
pub struct Plot {
    pub axis: Axis,
    pub series: Vec<Line>,
    pub categories: Vec<Json>,
    /// Points further apart than this are not joined.
    pub gap_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub span: Option<Span>,
}

/// What runs along the x axis.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    Time,
    Category,
}

/// One series.
#[derive(Default, Serialize)]
pub struct Line {
    pub name: String,
    pub points: Vec<(Json, Option<f64>)>,
    pub last: Shown,
    /// It is the series before it, a day earlier, moved to the same times on the clock.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub yesterday: bool,
    /// The hours or days of which a part was not recorded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub partial: Vec<i64>,
}

/// `by` and `reduce`, where they split the rows into series and merge the points with one `x`.
#[derive(Default)]
pub struct Grouping {
    pub by: Option<Field>,
    pub merge: Option<Reduce>,
}

/// Where rows lie on the x axis.
struct Placement {
    axis: Axis,
    /// Each row's time, or else the number of its category.
    places: Vec<Option<i64>>,
    categories: Vec<Json>,
}

/// A series' cells at each time, or at each category's number.
type Cells<'a> = BTreeMap<i64, Vec<Option<&'a Json>>>;

impl Plot {
    pub fn empty(axis: Axis) -> Self {
        Self { axis, series: Vec::new(), categories: Vec::new(), gap_ms: None, span: None }
    }

    pub fn of_rows(
        view: &mut View,
        x: &Field,
        grouping: &Grouping,
        window: Option<Window>,
    ) -> Result<Self> {
        let rows = view.rows(usize::MAX)?;
        let fields = if view.query.fields.is_empty() {
            vec![view.query.field()]
        } else {
            view.query.fields.clone()
        };
        grouping.check(&rows, x, &fields, view)?;
        let mut rows: Vec<&Row> = rows.iter().map(|row| &**row).collect();
        let read = view.part.rows.len() + view.part.unreadable;
        if view.query.steps.limit.is_none()
            && view.query.steps.reduce.is_none()
            && view.query.rows_at.is_none()
            && (read as u64) < view.contents.length
        {
            view.caveats.cut =
                Some(Cut { shown: read, of: Some(view.total.max(view.contents.length)) });
        }
        // A stream comes newest first, and an axis runs the other way.
        if view.contents.holds == Some(KeyType::Stream) && view.query.steps.sort.is_none() {
            rows.reverse();
        }
        let Placement { axis, mut places, categories } = place(&rows, x, view);
        let mut plot = Self { categories, ..Self::empty(axis) };
        if let Some(window) = window.filter(|_| axis == Axis::Time) {
            plot.span = keep_within(window, &mut places, view);
        }

        let groups = grouping.split(&rows, places, &fields, view);
        if groups.len() > MOST_SERIES {
            view.caveats.cut = Some(Cut { shown: MOST_SERIES, of: Some(groups.len() as u64) });
        }
        let mut groups = groups.into_iter();
        for (name, cells) in groups.by_ref().take(MOST_SERIES) {
            plot.add(&name, cells, grouping.merge, view);
        }
        // The series that are left out are still judged.
        let has_limits = view.query.style.can_mark();
        for (name, cells) in groups.take_while(|_| has_limits) {
            Self::empty(Axis::Time).add(&name, cells, grouping.merge, view);
        }
        Ok(plot)
    }

    /// With no `reduce`, rows of one `x` are averaged.
    fn add(&mut self, name: &str, cells: Cells, merge: Option<Reduce>, view: &mut View) {
        let merged = |(place, cells): (i64, Vec<Option<&Json>>)| match (merge, &cells[..]) {
            (None, [only]) => (place, only.cloned().unwrap_or_default()),
            _ => (place, reduce(merge.unwrap_or(Reduce::Avg), &cells, &view.query.style)),
        };
        let cells: Vec<_> = cells.into_iter().map(merged).collect();
        let style = &view.query.style;
        let last = view.show(name, cells.last().map(|(_, cell)| cell), style);
        let mut points: Vec<_> =
            cells.iter().map(|(place, cell)| (*place, style.number(cell))).collect();
        if self.axis == Axis::Time {
            let gap_ms = thin(&mut points);
            self.gap_ms = self.gap_ms.max(gap_ms);
        }
        let x = |place: i64| {
            if self.axis == Axis::Time {
                place.into()
            } else {
                self.categories[place as usize].clone()
            }
        };
        let points = points.into_iter().map(|(place, y)| (x(place), y)).collect();
        self.series.push(Line {
            name: shortened(view.query.shown_name(name), MAX_NAME_BYTES),
            points,
            last,
            ..Line::default()
        });
    }
}

impl Grouping {
    /// Fails if the rows lack what the chart draws.
    fn check(&self, rows: &Rows, x: &Field, fields: &[Field], view: &mut View) -> Result<()> {
        let Self { by, merge } = self;
        if view.query.steps.reduce.is_none() {
            view.require("x", x)?;
            view.note_absent(&view.query.fields);
            by.iter().try_for_each(|by| view.require("by", by))?;
            if *merge != Some(Reduce::Count)
                && fields.iter().all(|field| view.require_numbers(&view.part.rows, field).is_err())
            {
                view.require_numbers(&view.part.rows, &fields[0])?;
            }
        }
        for field in fields.iter().filter(|_| *merge != Some(Reduce::Count)) {
            view.require_one_unit(rows, field, &view.query.style, by.as_ref())?;
        }
        Ok(())
    }

    /// Each series' name and cells, in the order in which they are drawn.
    fn split<'a>(
        &self,
        rows: &[&'a Row],
        places: Vec<Option<i64>>,
        fields: &[Field],
        view: &View,
    ) -> Vec<(String, Cells<'a>)> {
        let Self { by, merge } = self;
        // A stream may mix entries of several shapes, and one without a field says nothing of it.
        let skips_absent =
            view.contents.holds == Some(KeyType::Stream) && *merge != Some(Reduce::Count);
        let mut groups: BTreeMap<_, (String, Cells)> = BTreeMap::new();
        for (row, place) in rows.iter().zip(places).filter_map(|(row, place)| Some((row, place?))) {
            for (index, field) in fields.iter().enumerate() {
                if skips_absent && !row.has(field) {
                    continue;
                }
                let name = by
                    .as_ref()
                    .map_or(field.name().into(), |by| row.get(by).map_or("–".into(), text_of));
                let order = (index, natural_order(&name));
                let (_, cells) =
                    groups.entry(order).or_insert_with(|| (name.into_owned(), Cells::new()));
                cells.entry(place).or_default().push(row.get(field));
            }
        }
        groups.into_values().collect()
    }
}

/// Drops the times outside the window. Returns the axis's ends, if they do not slide.
fn keep_within(window: Window, places: &mut [Option<i64>], view: &mut View) -> Option<Span> {
    let mut span = None;
    let calendar = &view.query.calendar;
    let range = window.range(view.now, calendar);
    let start = range.start;
    let mut end = i64::MAX;
    let mut still_ms = (window.longest_ms() / 60).max(1000);
    if let Window::Calendar(over) = window {
        end = range.end;
        span = Some(Span::new(range, None, calendar));
        still_ms = calendar.next_turn(over, view.now) - view.now;
    }
    let reaches_back = places.iter().flatten().any(|at| *at < start);
    view.caveats.cut.take_if(|_| reaches_back && !view.part.is_cut);
    places.iter_mut().for_each(|place| _ = place.take_if(|at| !(start..end).contains(at)));
    view.redraw_in(Duration::from_millis(still_ms.unsigned_abs()));
    span
}

fn place(rows: &[&Row], x: &Field, view: &mut View) -> Placement {
    let cells: Vec<_> = rows.iter().map(|row| row.get(x)).collect();
    let times: Vec<_> = cells.iter().map(|cell| view.decoder.time_or_date((*cell)?)).collect();
    let is_time = times.iter().flatten().count() * 2 > cells.iter().flatten().count();
    let lacking = if is_time {
        times.iter().filter(|at| at.is_none()).count()
    } else {
        cells.iter().filter(|cell| cell.is_none()).count()
    };
    if lacking > 0 {
        let reason = match is_time {
            true => message!("a row has no time in `{x}`", x.name()),
            false => message!("a row has no name in `{x}`", x.name()),
        };
        view.note_unreadable(lacking, reason);
    }
    if is_time {
        return Placement { axis: Axis::Time, places: times, categories: Vec::new() };
    }
    let mut seen = HashSet::new();
    let mut names: Vec<_> = cells
        .iter()
        .flatten()
        .map(|cell| text_of(cell))
        .filter(|name| seen.insert(name.clone()))
        .collect();
    // Hours, months and years have an order of their own, whatever order they were stored in.
    let is_counted = |name: &str| name.starts_with(|c: char| c.is_ascii_digit() || c == '-');
    if view.query.steps.sort.is_none() && names.iter().all(|name| is_counted(name)) {
        let is_a_code =
            |name: &str| name.ends_with(char::is_alphabetic) && number_in(&name.into()).is_none();
        let number = |name: &str| number_in(&name.into()).unwrap_or(0.0);
        if let Some(order) = calendar_order(&names) {
            names = order.into_iter().map(|index| names[index].clone()).collect();
        } else {
            names.sort_by_cached_key(|name| natural_order(name));
            // Among `2F` and `3A`, only the second would have a number.
            if !names.iter().any(|name| is_a_code(name)) {
                names.sort_by(|a, b| number(a).total_cmp(&number(b)));
            }
        }
    }
    if names.len() > MOST_CATEGORIES {
        view.caveats.cut = Some(Cut { shown: MOST_CATEGORIES, of: Some(names.len() as u64) });
        names.truncate(MOST_CATEGORIES);
    }
    let numbers: HashMap<_, i64> = names.iter().cloned().zip(0..).collect();
    let places = cells.iter().map(|cell| numbers.get(&text_of((*cell)?)).copied()).collect();
    let shown = |name: &str| shortened(view.query.shown_name(name), MAX_NAME_BYTES).into();
    Placement {
        axis: Axis::Category,
        places,
        categories: names.iter().map(|name| shown(name)).collect(),
    }
}

/// Keeps the points that a display can tell apart. Returns the pause that counts as a gap.
fn thin(points: &mut Vec<(i64, Option<f64>)>) -> Option<i64> {
    let mut steps: Vec<_> = points.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
    steps.sort_unstable();
    let usual_step = steps.get(steps.len().saturating_sub(1) / 2).copied();
    let span: i64 = steps.iter().sum();
    // Under a five-hundredth of the axis, a pause is too short to see, and would only fray the line.
    let gap_ms = usual_step
        .map(|step| (step * 3 / 2).max(steps[(steps.len() - 1) * 3 / 4] * 7 / 4).max(span / 500));
    if points.len() as i64 <= 2 * TIME_BUCKETS {
        return gap_ms;
    }
    let start = points[0].0;
    let width = span / TIME_BUCKETS + 1;
    let extremes = |bucket: &[(i64, Option<f64>)]| {
        let numbers = bucket.iter().filter(|(_, y)| y.is_some());
        let by_height = |a: &&(i64, Option<f64>), b: &&(i64, Option<f64>)| {
            a.1.partial_cmp(&b.1).unwrap_or(std::cmp::Ordering::Equal)
        };
        let ends = [numbers.clone().min_by(by_height), numbers.max_by(by_height)];
        BTreeMap::from_iter(ends.map(|point| *point.unwrap_or(&bucket[0])))
    };
    let kept =
        points.chunk_by(|a, b| (a.0 - start) / width == (b.0 - start) / width).flat_map(extremes);
    *points = kept.collect();
    gap_ms.max(Some(2 * width))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missed_point_is_a_gap_and_jitter_is_not() {
        for (times, gaps) in
            [(&[0, 10, 20, 40, 50][..], 1), (&[0, 9, 21, 30, 43, 50], 0), (&[0, 100], 0), (&[7], 0)]
        {
            let mut points = times.iter().map(|at| (*at, Some(1.0))).collect();
            let gap_ms = thin(&mut points);
            let is_gap = |pair: &&[(i64, _)]| Some(pair[1].0 - pair[0].0) > gap_ms;
            assert_eq!(points.windows(2).filter(is_gap).count(), gaps, "{times:?}");
        }
    }

    #[test]
    fn thinning_keeps_every_peak() {
        let mut points = Vec::from_iter((0..10_000).map(|at| (at, Some(0.0))));
        points[777].1 = Some(99.0);
        points[5001].1 = Some(-99.0);
        thin(&mut points);
        assert!(points.len() <= 1600 && points.is_sorted_by_key(|point| point.0));
        assert!(points.contains(&(777, Some(99.0))) && points.contains(&(5001, Some(-99.0))));
    }
}
