//! The open alarms, the worst first, and then the latest that ended.

use std::sync::Arc;

use askama::Template;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::alarms::{Alarm, Snapshot};
use crate::base::{Message, Period, Within};
use crate::panels::{Files, Kind, Query, View};
use crate::rows::Level;
use crate::sources::{Source, Typed, WallSettings};
use crate::store;

const MOST_OPEN: usize = 100;

/// The options of an `alarms` panel.
#[derive(Deserialize, Template, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[template(path = "panels/alarms.html")]
pub struct Alarms {
    ended: Within<0, 50>,
    turn_every: Period,
}

impl Default for Alarms {
    fn default() -> Self {
        Self { ended: Within(10), turn_every: Period::secs(8) }
    }
}

/// The alarms to list, and how many are open.
#[derive(Serialize)]
pub struct Data {
    items: Vec<Alarm>,
    open: usize,
    critical: usize,
}

impl Kind for Alarms {
    type Memory = ();
    type Data = Data;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        query.source = Some(Source::Typed(Typed::Alarms));
        Ok(())
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<Data> {
        let snapshot: &Arc<Snapshot> = view.contents.value();
        let ended = snapshot.ended.iter().take(self.ended.0);
        Ok(Data {
            items: snapshot.open.iter().take(MOST_OPEN).chain(ended).cloned().collect(),
            open: snapshot.open.len(),
            critical: snapshot.open.partition_point(|alarm| alarm.level == Level::Critical),
        })
    }

    fn html(&self, _: &WallSettings) -> Option<askama::Result<String>> {
        Some(self.render())
    }
}
