//! A ranking, or columns.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Message, Period};
use crate::panels::comparison::{Against, Better, Change};
use crate::panels::goal::{Goal, NumberOrField, Scale, Target};
use crate::panels::{Files, Item, Kind, Query, View};
use crate::sources::Want;
use crate::store;

const MOST_BARS: usize = 200;

/// The options of a `bars` panel.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Bars {
    style: Direction,
    /// The value of an empty bar.
    #[serde(skip_serializing)]
    min: Option<NumberOrField>,
    /// The value of a full bar.
    #[serde(skip_serializing)]
    max: Option<NumberOrField>,
    /// What each value should reach.
    #[serde(skip_serializing)]
    target: Option<NumberOrField>,
    /// Which way is better. It colours the comparison, and `lower` makes the target a limit.
    #[serde(skip_serializing)]
    better: Option<Better>,
    turn_every: Period,
}

/// Which way the bars run.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Direction {
    #[serde(alias = "horizontal")]
    Rows,
    #[serde(alias = "vertical")]
    Columns,
}

impl Default for Bars {
    fn default() -> Self {
        Self {
            style: Direction::Rows,
            min: None,
            max: None,
            target: None,
            better: None,
            turn_every: Period::secs(8),
        }
    }
}

/// The bars, and the ends that they share.
#[derive(Serialize)]
pub struct Data {
    items: Vec<Bar>,
    #[serde(skip_serializing_if = "Option::is_none")]
    min: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<f64>,
    /// The rows' ends differ, so each bar has its `scale`, or none if that is not known.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    own_scales: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    against: Option<Against>,
}

/// One row's value, and what it is drawn against.
#[derive(Serialize)]
struct Bar {
    #[serde(flatten)]
    item: Item,
    #[serde(skip_serializing_if = "Option::is_none")]
    scale: Option<Scale>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<Target>,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<Change>,
}

impl Kind for Bars {
    type Memory = ();
    type Data = Data;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        self.goal().prepare(query)?;
        Better::check(self.better, self.target.is_some(), query)?;
        query.check_amounts()
    }

    fn want(&self, query: &Query, (): &()) -> Want {
        query.want(MOST_BARS)
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<Data> {
        let items = view.items(MOST_BARS)?;
        let query = view.query;
        let style = &query.style;
        let goal = self.goal();
        let absence = goal.absence(items.iter().filter_map(|item| item.row.as_deref()));
        view.caveats.absence = view.caveats.absence.take().or(absence);

        let has_ends_in_fields = Goal { target: None, ..goal }.fields().next().is_some();
        let largest =
            items.iter().filter_map(|item| item.shown.value.as_f64()).fold(f64::MIN, f64::max);
        let bar = |item: Item| {
            let row = item.row.as_deref();
            Bar {
                scale: goal.scale_of(row, style, largest).filter(|_| has_ends_in_fields),
                target: goal.target_of(&item.shown, row, style, view.decoder),
                // The fields of one row have no change of their own.
                change: Change::of(row, query, self.better).filter(|_| query.fields.len() <= 1),
                item,
            }
        };
        let mut bars = Vec::from_iter(items.into_iter().map(bar));
        let first = bars.first().and_then(|bar| bar.scale);
        let shared = first.filter(|_| bars.iter().all(|bar| bar.scale == first));
        if shared.is_some() {
            bars.iter_mut().for_each(|bar| bar.scale = None);
        }
        let fixed = |end: Option<&NumberOrField>| end?.number(None, style);
        Ok(Data {
            items: bars,
            min: shared.map(|scale| scale.min).or(fixed(goal.min)),
            max: shared.map(|scale| scale.max).or(fixed(goal.max)),
            own_scales: has_ends_in_fields && shared.is_none(),
            against: Against::of(query),
        })
    }
}

impl Bars {
    fn goal(&self) -> Goal<'_> {
        Goal {
            target: self.target.as_ref(),
            min: self.min.as_ref(),
            max: self.max.as_ref(),
            better: self.better,
        }
    }
}
