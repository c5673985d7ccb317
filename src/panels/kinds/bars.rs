//! A ranking, or columns.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Message, Period};
use crate::panels::{Files, Items, Kind, Query, View};
use crate::sources::Want;
use crate::store;

const MOST_BARS: usize = 200;

/// The options of a `bars` panel.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Bars {
    style: Direction,
    /// The value of a full bar.
    max: Option<f64>,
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
        Self { style: Direction::Rows, max: None, turn_every: Period::secs(8) }
    }
}

impl Kind for Bars {
    type Memory = ();
    type Data = Items;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        query.check_amounts()
    }

    fn want(&self, query: &Query, (): &()) -> Want {
        query.want(MOST_BARS)
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<Items> {
        Ok(Items { items: view.items(MOST_BARS)? })
    }
}
