//! Lines, areas or columns: of a source's rows or, with no `x`, of its value as time passes.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::plot::{Axis, Line, MOST_SERIES, Plot};
use super::series::{Series, next_sample_in, step_ms};
use super::{Drawing, Files, Item, Query, View, single::Single};
use crate::model::{Period, digest};
use crate::rows::{Field, Format, Reduce};
use crate::{sources::Want, store::Result};

/// Of a stream or a zset, which grow for ever.
const NEWEST_ROWS: u64 = 10_000;
const USUAL_WINDOW: Period = Period::secs(3600);

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Chart {
    #[serde(skip_serializing)]
    x: Option<Field>,
    style: Mark,
    min: Option<f64>,
    max: Option<f64>,
    window: Option<Period>,
    /// `by` and `reduce`, where they split the rows into series and merge points with one `x`.
    #[serde(skip)]
    grouping: (Option<Field>, Option<Reduce>),
}

#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Mark {
    #[default]
    #[serde(alias = "lines")]
    Line,
    #[serde(alias = "areas")]
    Area,
    #[serde(alias = "column", alias = "bars")]
    Columns,
}

#[derive(Default)]
pub struct Memory {
    single: Single,
    histories: HashMap<String, Series>,
}

impl Drawing for Chart {
    type Memory = Memory;
    type Data = Plot;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> std::result::Result<(), String> {
        let steps = &mut query.steps;
        match (&self.x, &steps.by) {
            (Some(x), Some(by)) if x == by || (x.name() == "name" && steps.reduce.is_some()) => {}
            (Some(_), _) => self.grouping = (steps.by.take(), steps.reduce.take()),
            (None, by) => {
                self.window.get_or_insert(USUAL_WINDOW);
                steps.reduce = steps.reduce.or(by.as_ref().map(|_| Reduce::Avg));
            }
        }
        if query.fields.len() > MOST_SERIES || (query.fields.len() > 1 && self.grouping.0.is_some())
        {
            return Err(format!(
                "a chart takes its series from `by`, or from up to {MOST_SERIES} names in `field`"
            ));
        }
        if query.style.format == Some(Format::Mask) {
            return Err("a chart cannot `mask` the values that it draws".into());
        }
        if self.min.zip(self.max).is_some_and(|(min, max)| min >= max) {
            return Err("`max` must be above `min`".into());
        }
        query.check()
    }

    fn want(&self, query: &Query, _: &Memory) -> Want {
        match self.x {
            None if has_one_series(query) => query.want_one(),
            None => query.want(MOST_SERIES),
            Some(_)
                if query.rows_at.is_none()
                    && query.steps.limit.is_none()
                    && query.steps.reduce.is_none() =>
            {
                Want::Newest(NEWEST_ROWS)
            }
            Some(_) => query.want(NEWEST_ROWS as usize),
        }
    }

    async fn draw(&self, memory: &mut Memory, view: &mut View<'_>) -> Result<Plot> {
        match &self.x {
            Some(x) => Plot::of_rows(view, x, &self.grouping, self.window),
            None => self.sample(memory, view).await,
        }
    }
}

fn has_one_series(query: &Query) -> bool {
    query.steps.by.is_none() && query.fields.len() <= 1
}

impl Chart {
    async fn sample(&self, memory: &mut Memory, view: &mut View<'_>) -> Result<Plot> {
        let (window, name) = (self.window.unwrap_or(USUAL_WINDOW), view.query.series_name());
        let items = match has_one_series(view.query) {
            true => {
                vec![Item { label: String::new(), shown: memory.single.show(view, None).await? }]
            }
            false => view.items(MOST_SERIES)?,
        };
        let (mut earlier, mut series) = (std::mem::take(&mut memory.histories), Vec::new());
        for Item { label, shown } in items {
            let mut history = earlier.remove(&label).unwrap_or_default();
            if let Some(number) = shown.value.as_f64() {
                let name = if label.is_empty() {
                    name.clone()
                } else {
                    format!("{name}:{:016x}", digest(&label))
                };
                history.record(view.home, &name, window, (view.now, number)).await;
                // The last sample's slot is still open, and shows the value as it is now.
                history.points.last_mut().into_iter().for_each(|point| point.1 = number);
            }
            let points: Vec<_> =
                history.points.iter().map(|(at, y)| (Json::from(*at), Some(*y))).collect();
            if !points.is_empty() {
                series.push(Line { name: label.clone(), points, last: shown });
            }
            memory.histories.insert(label, history);
        }
        view.redraw_in(next_sample_in(window, view.now));
        Ok(Plot {
            axis: Axis::Time,
            series,
            categories: Vec::new(),
            gap_ms: Some(step_ms(window) * 5 / 2),
        })
    }
}
