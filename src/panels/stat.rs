//! One headline number or text, and its trend.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::series::{Series, next_sample_in};
use super::single::Single;
use super::{Drawing, Query, View};
use crate::model::Period;
use crate::rows::Shown;
use crate::sources::Want;
use crate::store::Result;

#[derive(Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Stat {
    #[serde(skip_serializing)]
    if_missing: Option<Json>,
    window: Period,
}

impl Default for Stat {
    fn default() -> Self {
        Self { if_missing: None, window: Period::secs(600) }
    }
}

#[derive(Default)]
pub struct Memory {
    single: Single,
    history: Series,
    steady: Option<(Json, i64)>,
}

#[derive(Serialize)]
pub struct Data {
    #[serde(flatten)]
    shown: Shown,
    history: Series,
    /// When the value last changed, or was first seen.
    steady_since: i64,
}

impl Drawing for Stat {
    type Memory = Memory;
    type Data = Data;

    fn want(&self, query: &Query, _: &Memory) -> Want {
        query.want_one()
    }

    async fn draw(&self, memory: &mut Memory, view: &mut View<'_>) -> Result<Data> {
        let shown = memory.single.show(view, self.if_missing.as_ref()).await?;
        if let Some(number) = shown.value.as_f64() {
            memory
                .history
                .record(view.home, &view.query.series_name(), self.window, (view.now, number))
                .await;
            view.redraw_in(next_sample_in(self.window, view.now));
        }
        memory.steady.take_if(|(value, since)| *value != shown.value || *since > view.now);
        let steady_since = memory.steady.get_or_insert_with(|| (shown.value.clone(), view.now)).1;
        Ok(Data { shown, history: memory.history.clone(), steady_since })
    }
}
