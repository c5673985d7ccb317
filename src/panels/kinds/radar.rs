//! Several measures around one centre.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::Message;
use crate::panels::{Files, Items, Kind, Query, View};
use crate::sources::Want;
use crate::store;

const MOST_MEASURES: usize = 12;

/// The options of a `radar` panel.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Radar {
    /// The value at the rim.
    max: Option<f64>,
}

impl Kind for Radar {
    type Memory = ();
    type Data = Items;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        query.check_amounts()
    }

    fn want(&self, query: &Query, (): &()) -> Want {
        query.want(MOST_MEASURES)
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<Items> {
        Ok(Items { items: view.items(MOST_MEASURES)? })
    }
}
