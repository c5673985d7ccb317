//! Lines, areas or columns: of a source's rows or, with no `x`, of its value as time passes.

mod columns;
mod plot;
mod recorded;
mod sampling;
mod span;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::calendar::{Over, Show};
use crate::base::{Message, Period, message};
use crate::history::{Measure, Tier, Window};
use crate::panels::amount::Amount;
use crate::panels::derivation::ChartUse;
use crate::panels::goal::{Goal, NumberOrField};
use crate::panels::view::{Operand, Operands};
use crate::panels::{Files, Kind, Query, View, former_lists, require};
use crate::rows::{Field, Format, Reduce, Shown};
use crate::sources::Want;
use crate::store;
use columns::{Columns, Per};
use plot::{Grouping, MOST_SERIES, Plot};
use recorded::{Curve, Recorded};
use sampling::{MOST_COLUMNS, MOST_POINTS, Sampling};

/// The most rows to read of a stream or a zset, which grow for ever.
const NEWEST_ROWS: u64 = 10_000;
const HOUR: Period = Period::secs(3600);
const DAY: Period = Period::secs(86_400);
const WEEK: Period = Period::secs(7 * 86_400);

/// The options of a `chart` panel.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Chart {
    #[serde(skip_serializing)]
    x: Option<Field>,
    style: Option<Mark>,
    min: Option<Amount>,
    max: Option<Amount>,
    target: Option<Amount>,
    window: Option<Window>,
    #[serde(skip_serializing)]
    per: Option<Per>,
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    show: Option<Show>,
    /// The figure beside a line is worked out from totals, and is none itself.
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    computed: bool,
    #[serde(skip)]
    has_yesterday: bool,
    #[serde(skip)]
    grouping: Grouping,
}

/// How a series is drawn.
#[derive(PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mark {
    #[serde(alias = "lines")]
    Line,
    #[serde(alias = "areas")]
    Area,
    #[serde(alias = "column", alias = "bars")]
    Columns,
}

impl Kind for Chart {
    type Memory = ();
    type Data = Plot;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        query.option_fields.extend(self.x.iter().chain(&query.steps.by).cloned());
        let steps = &mut query.steps;
        match (&self.x, &steps.by) {
            (Some(x), Some(by)) if x == by || (x.name() == "name" && steps.reduce.is_some()) => {}
            (Some(_), _) => {
                self.grouping = Grouping { by: steps.by.take(), merge: steps.reduce.take() }
            }
            (None, by) => {
                let is_time = query.period.show == Some(Show::Time);
                let usual = if is_time { Reduce::Sum } else { Reduce::Avg };
                steps.reduce = steps.reduce.or(by.as_ref().map(|_| usual));
            }
        }
        let has_shifts = !query.calendar.shifts.starts().is_empty();
        let is_of_shift = self.window == Some(Window::Calendar(Over::Shift));
        require(has_shifts || !is_of_shift, "window", Query::needs_shifts())?;
        require(has_shifts || self.per != Some(Per::Shift), "per", Query::needs_shifts())?;
        match self.x.clone() {
            Some(x) => self.prepare_points(x, query)?,
            None => self.prepare_recorded(query)?,
        }
        self.style.get_or_insert(if self.per.is_some() { Mark::Columns } else { Mark::Line });
        let has_groups =
            self.grouping.by.is_some() || (query.steps.by.is_some() && self.x.is_none());
        let most_fields = if has_groups { 1 } else { MOST_SERIES };
        require(
            query.fields.len() <= most_fields,
            "field",
            message!(
                "a chart takes its series from `by`, or from up to {MOST_SERIES} names in `field`",
                MOST_SERIES
            ),
        )?;
        let is_masked = query.style.format == Some(Format::Mask);
        require(!is_masked, "format", message!("a chart cannot `mask` the values that it draws"))?;
        self.prepare_goal(query)?;
        query.check_amounts()
    }

    fn records_history(&self) -> bool {
        self.x.is_none()
    }

    fn want(&self, query: &Query, (): &()) -> Want {
        let is_every_row =
            query.rows_at.is_none() && query.steps.limit.is_none() && query.steps.reduce.is_none();
        match self.x {
            None if has_one_series(query) => query.want_one(),
            None => query.want(self.most_values()),
            Some(_) if is_every_row => Want::Newest(NEWEST_ROWS),
            Some(_) => query.want(NEWEST_ROWS as usize),
        }
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<Plot> {
        match &self.x {
            Some(x) => Plot::of_rows(view, x, &self.grouping, self.window),
            None => self.recorded(view).await,
        }
    }
}

fn has_one_series(query: &Query) -> bool {
    query.steps.by.is_none() && query.fields.len() <= 1
}

impl Chart {
    /// The page gets its target and its ends as bare numbers.
    fn prepare_goal(&mut self, query: &Query) -> Result<(), Message> {
        let [target, min, max] =
            [self.target, self.min, self.max].map(|amount| amount.map(NumberOrField::Number));
        Goal { target: target.as_ref(), min: min.as_ref(), max: max.as_ref(), better: None }
            .check(&query.style)?;
        for amount in [&mut self.target, &mut self.min, &mut self.max].into_iter().flatten() {
            *amount = Amount::Bare(amount.number(&query.style));
        }
        Ok(())
    }

    fn prepare_points(&mut self, x: Field, query: &mut Query) -> Result<(), Message> {
        let period = &query.period;
        let is_asked = self.per.is_some()
            || period.compare.is_some()
            || (period.show.is_some() && period.over.is_none());
        require(
            !is_asked,
            "x",
            message!("`per`, `show` and `compare` draw recorded history: leave out `x`"),
        )?;
        // A product is worked out for each row, and merged afterwards.
        let merges_first = !query.computation.is_empty() && !query.computation.multiplies();
        if merges_first && query.steps.reduce.is_none() {
            let Grouping { by, merge } = &mut self.grouping;
            let want = Want::Newest(NEWEST_ROWS);
            let points = ChartUse::Points { x, by: by.clone(), merge: merge.take(), want };
            query.computation.chart = Some(points);
        }
        Ok(())
    }

    fn prepare_recorded(&mut self, query: &mut Query) -> Result<(), Message> {
        self.has_yesterday = query.period.compare.take().is_some();
        if query.records_its_period() {
            let window = query.period.over.map(Window::Calendar);
            let mistake =
                message!("a chart with no `x` takes its period in `window`: leave out `over`");
            require(self.window.is_none() || self.window == window, "over", mistake)?;
            self.window = window;
            query.period.show.get_or_insert(Show::Increase);
        }
        self.show = query.period.show;
        let show = self.show.unwrap_or(Show::Mean);
        self.prepare_window(show, query)?;
        if self.has_yesterday {
            let most = self.most_values();
            require(
                self.window == Some(Window::TODAY),
                "compare",
                message!("`compare` goes only with window = \"today\""),
            )?;
            require(
                query.fields.len() <= most,
                "compare",
                message!("with `compare`, `field` may have {} names", most),
            )?;
        }
        self.computed = !query.computation.formula.is_empty();
        if query.computation.is_empty() && show != Show::Time {
            return query.prepare_steps(show);
        }
        query.computation.chart = Some(ChartUse::Steps { most_series: self.most_values() });
        Ok(())
    }

    fn prepare_window(&mut self, show: Show, query: &Query) -> Result<(), Message> {
        let window = *self.window.get_or_insert(match self.per {
            Some(Per::Day | Per::Shift) => Window::Last(WEEK),
            Some(Per::Month) => Window::Calendar(Over::Year),
            None if !show.is_a_total() && !self.has_yesterday => Window::Last(HOUR),
            _ => Window::TODAY,
        });
        let is_of_calendar = matches!(window, Window::Calendar(_));
        if show.is_a_total() || (is_of_calendar && self.style == Some(Mark::Columns)) {
            self.per.get_or_insert(match window {
                Window::Calendar(Over::Year) => Per::Month,
                _ if window.longest_ms() > 2 * DAY.millis() => Per::Day,
                _ => Per::Hour,
            });
        }
        let Some(per) = self.per else { return Ok(()) };
        let calendar = &query.calendar;
        require(
            window.longest_ms() <= MOST_POINTS * per.usual_ms(calendar),
            "window",
            message!("`window` may hold at most {MOST_POINTS} of `per`'s columns", MOST_POINTS),
        )?;
        let is_of_a_shift = window == Window::Calendar(Over::Shift);
        let mistake = message!("a shift has no days or months: set per = \"hour\"");
        require(!is_of_a_shift || per.tier() != Tier::DAY, "per", mistake)?;
        let shortest = Columns::tiers_of_shifts(calendar).iter().map(|tier| tier.span_ms()).min();
        let days = shortest.unwrap_or_default() / DAY.millis();
        require(
            per != Per::Shift || window.longest_ms() <= days * DAY.millis(),
            "window",
            message!(
                "these shifts can be told apart for {days} days: choose a shorter `window`, or per = \"day\"",
                days
            ),
        )
    }

    /// Yesterday is a series too.
    fn most_values(&self) -> usize {
        if self.has_yesterday { MOST_SERIES / 2 } else { MOST_SERIES }
    }

    async fn recorded(&self, view: &mut View<'_>) -> store::Result<Plot> {
        let window = self.window.unwrap_or(Window::TODAY);
        let operands = view.operands.take();
        let curves = match &operands {
            Some(operands) => self.computed_curves(operands, view.query),
            None => self.plain_curves(view).await?,
        };
        let is_thick = self.style == Some(Mark::Columns) && self.per.is_none();
        let most_points = if is_thick { MOST_COLUMNS } else { MOST_POINTS };
        let calendar = &view.query.calendar;
        let recorded = Recorded {
            sampling: Sampling { window, per: self.per, most_points, calendar, now: view.now },
            show: self.show.unwrap_or(Show::Mean),
            columns: self.per.and_then(|per| Columns::of(per, window, calendar, view.now)),
            has_yesterday: self.has_yesterday,
            formula: operands.map(|operands| operands.formula),
        };
        let mut plot = recorded.plot(view, curves).await;
        let is_captioned = has_one_series(view.query) && recorded.formula.is_none();
        if let Some(caption) = view.caption().filter(|_| is_captioned) {
            plot.series.iter_mut().for_each(|line| line.name.clone_from(&caption));
        }
        Ok(plot)
    }

    /// One for each of the source's values.
    async fn plain_curves(&self, view: &mut View<'_>) -> store::Result<Vec<Curve>> {
        let show = self.show.unwrap_or(Show::Mean);
        view.is_judging = show != Show::Increase;
        let values = if has_one_series(view.query) {
            let shown = view.one_value(None).await?.into_amount();
            vec![(view.measure_of_one(&shown), shown)]
        } else {
            let items = view.items(self.most_values())?;
            let measures = view.measures_of(&items);
            measures.into_iter().zip(items.into_iter().map(|item| item.shown)).collect()
        };
        view.is_judging = true;
        let curve = |(mut measure, shown): (Measure, Shown)| {
            if let Some(Window::Last(period)) = self.window {
                measure.former_list =
                    Some(former_lists::of_value(view.query, &measure.label, period));
            }
            let field = view.query.field();
            let name = measure.label.clone();
            let operand = Operand {
                name: field.clone(),
                show,
                measure: Some(measure),
                if_missing: None,
                size: 1.0,
            };
            Curve { name, field, operands: vec![operand], current: Some(shown) }
        };
        Ok(values.into_iter().map(curve).collect())
    }

    /// One for each group, and for each name in `field`.
    fn computed_curves(&self, operands: &Operands, query: &Query) -> Vec<Curve> {
        let mut curves = Vec::new();
        for group in &operands.groups {
            for field in &query.fields {
                let own_name =
                    if query.fields.len() > 1 { query.shown_name(field.name()) } else { "" };
                curves.push(Curve {
                    name: format!("{} {own_name}", group.label).trim().to_owned(),
                    field: field.clone(),
                    operands: group.operands.clone(),
                    current: None,
                });
            }
        }
        curves.truncate(self.most_values());
        curves
    }
}
