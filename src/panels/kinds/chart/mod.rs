//! Lines, areas or columns: of a source's rows or, with no `x`, of its value as time passes.

mod plot;
mod recorded;
mod sampling;
mod span;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::calendar::{Compare, Show};
use crate::base::{Message, Period, message};
use crate::history::Window;

use crate::panels::{Files, Kind, Query, View, former_lists, require};
use crate::rows::counter::CounterKind;
use crate::rows::{Field, Format, Reduce};
use crate::sources::Want;
use crate::store;
use plot::{Grouping, MOST_SERIES, Plot};
use recorded::Recorded;
use sampling::{MOST_COLUMNS, MOST_POINTS, Per, Sampling};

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
    min: Option<f64>,
    max: Option<f64>,
    window: Option<Window>,
    #[serde(skip_serializing)]
    per: Option<Per>,
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    show: Option<Show>,
    #[serde(skip)]
    counter: Option<CounterKind>,
    #[serde(skip)]
    compare: Option<Compare>,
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
        (self.show, self.counter, self.compare) =
            (query.period.show, query.period.counter, query.period.compare);
        query.option_fields.extend(self.x.iter().chain(&query.steps.by).cloned());
        let steps = &mut query.steps;
        match (&self.x, &steps.by) {
            (Some(x), Some(by)) if x == by || (x.name() == "name" && steps.reduce.is_some()) => {}
            (Some(_), _) => {
                self.grouping = Grouping { by: steps.by.take(), merge: steps.reduce.take() }
            }
            (None, by) => {
                steps.reduce = steps.reduce.or(by.as_ref().map(|_| Reduce::Avg));
            }
        }
        self.prepare_recorded(query)?;
        self.prepare_counter(query)?;
        // Each device has counted its own use, through silences, resets and glitches.
        if self.show == Some(Show::Increase) && query.fields.len() <= 1 && query.shows_a_metric() {
            query.fields = vec!["today".into()];
        }
        self.style.get_or_insert(if self.per.is_some() { Mark::Columns } else { Mark::Line });
        let most_fields = if self.grouping.by.is_some() { 1 } else { MOST_SERIES };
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
        let is_inverted = self.min.zip(self.max).is_some_and(|(min, max)| min >= max);
        require(!is_inverted, "max", message!("`max` must be above `min`"))?;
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
    fn prepare_recorded(&mut self, query: &Query) -> Result<(), Message> {
        if self.x.is_some() {
            let is_asked = self.per.is_some() || self.show.is_some() || self.compare.is_some();
            require(
                !is_asked,
                "x",
                message!("`per`, `show` and `compare` draw recorded history: leave out `x`"),
            )?;
            return Ok(());
        }
        let is_use = self.show == Some(Show::Increase);
        let window = *self.window.get_or_insert(match self.per {
            Some(Per::Day) => Window::Last(WEEK),
            None if !is_use && self.compare.is_none() => Window::Last(HOUR),
            _ => Window::Today,
        });
        if is_use || (window == Window::Today && self.style == Some(Mark::Columns)) {
            let is_long = window.longest_ms() > 2 * DAY.millis();
            self.per.get_or_insert(if is_long { Per::Day } else { Per::Hour });
        }
        require(
            self.per.is_none_or(|per| window.longest_ms() <= MOST_POINTS * per.tier().step_ms()),
            "window",
            message!(
                "`window` may hold at most {MOST_POINTS} of `per`'s hours or days",
                MOST_POINTS
            ),
        )?;
        if self.compare.is_some() {
            let most = self.most_values();
            require(
                window == Window::Today,
                "compare",
                message!("`compare` goes only with window = \"today\""),
            )?;
            require(
                query.fields.len() <= most,
                "compare",
                message!("with `compare`, `field` may have {} names", most),
            )?;
        }
        Ok(())
    }

    fn prepare_counter(&self, query: &mut Query) -> Result<(), Message> {
        if self.show != Some(Show::Increase) {
            query.counter = None;
            require(
                self.counter.is_none(),
                "counter",
                message!("`counter` goes only with show = \"increase\""),
            )?;
        }
        let Some(kind) = self.counter else { return Ok(()) };
        if query.shows_a_metric() && query.fields.len() <= 1 {
            let is_same = query.counter == Some(kind);
            require(
                is_same,
                "counter",
                message!("each device counts its own use, so set `counter` on the metric"),
            )?;
            return Ok(());
        }
        require(
            kind != CounterKind::Amounts || query.steps.reduce.is_none(),
            "reduce",
            message!("counter = \"amounts\" adds up one value, so it cannot go with `reduce`"),
        )?;
        query.counter = Some(kind);
        Ok(())
    }

    /// Yesterday is a series too.
    fn most_values(&self) -> usize {
        if self.compare.is_some() { MOST_SERIES / 2 } else { MOST_SERIES }
    }

    async fn recorded(&self, view: &mut View<'_>) -> store::Result<Plot> {
        let show = self.show.unwrap_or(Show::Mean);
        view.is_judging = show != Show::Increase;
        let mut values = if has_one_series(view.query) {
            let shown = view.one_value(None).await?.into_amount();
            vec![(view.measure_of_one(&shown), shown)]
        } else {
            let items = view.items(self.most_values())?;
            let measures = view.measures_of(&items);
            measures.into_iter().zip(items.into_iter().map(|item| item.shown)).collect()
        };
        view.is_judging = true;
        let window = self.window.unwrap_or(Window::Today);
        let zone = &view.decoder.zone;
        if let Window::Last(period) = window {
            for (measure, _) in &mut values {
                measure.former_list =
                    Some(former_lists::of_value(view.query, &measure.label, period));
            }
        }
        let is_thick = self.style == Some(Mark::Columns) && self.per.is_none();
        let most_points = if is_thick { MOST_COLUMNS } else { MOST_POINTS };
        let sampling = Sampling { window, per: self.per, show, most_points, zone, now: view.now };
        let recorded = Recorded { sampling, has_yesterday: self.compare.is_some() };
        let mut plot = recorded.plot(view, values).await;
        if let Some(caption) = view.caption().filter(|_| has_one_series(view.query)) {
            plot.series.iter_mut().for_each(|line| line.name.clone_from(&caption));
        }
        Ok(plot)
    }
}
