//! Several measures around one centre.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Drawing, Files, Items, Query, View};
use crate::{sources::Want, store::Result};

const MOST_MEASURES: usize = 12;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Radar {
    /// The value at the rim.
    max: Option<f64>,
}

impl Drawing for Radar {
    type Memory = ();
    type Data = Items;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> std::result::Result<(), String> {
        query.check_amounts()
    }

    fn want(&self, query: &Query, (): &()) -> Want {
        query.want(MOST_MEASURES)
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> Result<Items> {
        Ok(Items { items: view.items(MOST_MEASURES)? })
    }
}
