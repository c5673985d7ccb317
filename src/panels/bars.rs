//! A ranking, or columns.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Drawing, Files, Items, Query, View};
use crate::base::Period;
use crate::sources::Want;
use crate::store::Result;

const MOST_BARS: usize = 200;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Bars {
    style: Direction,
    /// The value of a full bar.
    max: Option<f64>,
    turn_every: Period,
}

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

impl Drawing for Bars {
    type Memory = ();
    type Data = Items;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> std::result::Result<(), String> {
        query.check_amounts()
    }

    fn want(&self, query: &Query, (): &()) -> Want {
        query.want(MOST_BARS)
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> Result<Items> {
        Ok(Items { items: view.items(MOST_BARS)? })
    }
}
