//! A badge for each row.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::Within;
use crate::panels::{Items, Kind, Query, View};
use crate::sources::Want;
use crate::store;

const MOST_BADGES: usize = 12;

/// The options of a `badges` panel.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Badges {
    /// How many stand side by side.
    across: Option<Within<1, 6>>,
}

impl Kind for Badges {
    type Memory = ();
    type Data = Items;

    fn want(&self, query: &Query, (): &()) -> Want {
        query.want(MOST_BADGES)
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<Items> {
        Ok(Items { items: view.items(MOST_BADGES)? })
    }
}
