//! Delayed jobs on a time axis.

use askama::Template;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::{Message, Period};
use crate::panels::{Files, Kind, Query, View};
use crate::sources::readers::queues::{Schedule, Selection};
use crate::sources::{Source, Typed, WallSettings};
use crate::store;

/// The options of a `timeline` panel.
#[derive(Deserialize, Template, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[template(path = "panels/timeline.html")]
pub struct Timeline {
    queues: Selection,
    window: Period,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { queues: Selection::default(), window: Period::secs(3600) }
    }
}

impl Kind for Timeline {
    type Memory = ();
    type Data = Schedule;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        let schedule = Typed::Schedule { queues: self.queues.clone(), window: self.window };
        query.source = Some(Source::Typed(schedule));
        Ok(())
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<Schedule> {
        Ok(view.contents.value::<Schedule>().clone())
    }

    fn html(&self, _: &WallSettings) -> Option<askama::Result<String>> {
        Some(self.render())
    }
}
