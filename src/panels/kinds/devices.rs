//! Every device's latest values, a page at a time, with the troubled ones first.

use askama::Template;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::base::{Message, OrNever, Period, Within};
use crate::panels::{Files, Kind, Query, View};
use crate::rows::{Filter, filter_on};
use crate::sources::readers::devices::{TileChoice, TilePage};
use crate::sources::{Source, Typed, WallSettings};
use crate::store;

/// The options of a `devices` panel.
#[derive(Deserialize, Template, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[template(path = "panels/devices.html")]
pub struct Devices {
    silent_after: Option<OrNever>,
    page_size: Within<1, 100>,
    turn_every: Period,
    /// The metrics that a tile shows first.
    metrics: Vec<String>,
    #[serde(rename = "where", deserialize_with = "filter")]
    filter: Filter,
}

fn filter<'de, D: Deserializer<'de>>(input: D) -> Result<Filter, D::Error> {
    filter_on(&["name", "id", "group", "online", "level", "time"], input)
}

impl Default for Devices {
    fn default() -> Self {
        Self {
            silent_after: None,
            page_size: Within(12),
            turn_every: Period::secs(8),
            metrics: vec!["temperature".into()],
            filter: Filter::new(),
        }
    }
}

impl Kind for Devices {
    type Memory = ();
    type Data = TilePage;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        query.source = Some(Source::Typed(Typed::DeviceTiles(TileChoice {
            filter: self.filter.clone(),
            silent_after: self.silent_after,
            page_size: self.page_size.0,
            turn_every: self.turn_every,
            first_metrics: self.metrics.clone(),
        })));
        Ok(())
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<TilePage> {
        Ok(view.contents.value::<TilePage>().clone())
    }

    fn html(&self, _: &WallSettings) -> Option<askama::Result<String>> {
        Some(self.render())
    }

    fn silent_after(&self) -> Option<OrNever> {
        self.silent_after
    }
}
