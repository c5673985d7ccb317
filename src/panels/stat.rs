//! One headline number or text, and its trend.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::single::Single;
use super::trend::{Trend, next_step_in, trends};
use super::{Drawing, Query, View};
use crate::base::Period;
use crate::history::Measure;
use crate::rows::{Format, Shown};
use crate::sources::Want;
use crate::store::{KeyType, Result};

#[derive(Deserialize, Serialize, JsonSchema)]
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
    steady: Option<(Json, i64)>,
}

#[derive(Serialize)]
pub struct Data {
    #[serde(flatten)]
    shown: Shown,
    /// What the value is of.
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    /// Its number is a code, so its thousands are not set apart.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    verbatim: bool,
    history: Trend,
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
        let mut history = Trend::default();
        // A series from before the mask would give the number away.
        if let Some(recording) =
            view.recording.filter(|_| view.query.style.format != Some(Format::Mask))
        {
            let former_list = Some(view.query.former_list());
            let measure = Measure { former_list, ..view.measure_of_one(&shown) };
            history = trends(recording, vec![measure], (self.window, view.now)).await.remove(0);
        }
        if shown.value.is_number() {
            view.redraw_in(next_step_in(self.window, view.now));
        }
        memory.steady.take_if(|(value, since)| *value != shown.value || *since > view.now);
        let steady_since = memory.steady.get_or_insert_with(|| (shown.value.clone(), view.now)).1;
        let is_a_length = view.query.want_one() == Want::Length
            && view.contents.holds.is_some_and(|kind| kind != KeyType::String);
        let verbatim = !is_a_length && view.query.meaning().keeps_verbatim(&shown.text);
        Ok(Data { shown, label: Single::caption(view), verbatim, history, steady_since })
    }
}
