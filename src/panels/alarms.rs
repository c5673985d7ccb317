//! The open alarms, the worst first, and then the latest that ended.

use std::time::Duration;

use askama::Template;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Common, Context, Kind, Snapshot, Watch};
use crate::alarms::Alarm;
use crate::base::{Period, Within};
use crate::rows::Level;
use crate::store::{Keys, Result};

const MOST_OPEN: usize = 100;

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

#[derive(Serialize)]
struct Data<'a> {
    items: Vec<&'a Alarm>,
    open: usize,
    critical: usize,
}

impl Kind for Alarms {
    type Memory = ();
    const PACE: Duration = Duration::from_millis(100);

    fn html(&self, _: &Keys, _: &Common) -> askama::Result<String> {
        self.render()
    }

    fn watches(&self, _: &Keys, _: &Common) -> Vec<Watch> {
        Vec::new()
    }

    async fn load(&self, (): &mut (), context: Context<'_>) -> Result<Snapshot> {
        context.connections.alarms.notify_on_change(context.bell);
        context.store.session()?;
        let news = context.connections.alarms.snapshot().await?;
        let ended = news.ended.iter().take(self.ended.0);
        let data = Data {
            items: news.open.iter().take(MOST_OPEN).chain(ended).collect(),
            open: news.open.len(),
            critical: news.open.partition_point(|alarm| alarm.level == Level::Critical),
        };
        Ok(Snapshot::new(data, ()))
    }
}
