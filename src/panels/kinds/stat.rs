//! One headline number or text, and its trend.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::base::Period;
use crate::history::Measure;
use crate::panels::view::Trend;
use crate::panels::{Kind, Query, View, former_lists};
use crate::rows::{Format, Shown};
use crate::sources::Want;
use crate::store::{self, KeyType};

/// The options of a `stat` panel.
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

/// What a `stat` keeps between drawings.
#[derive(Default)]
pub struct Memory {
    /// The value, and since when it has been that.
    steady: Option<(Json, i64)>,
}

/// The value and its trend.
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

impl Kind for Stat {
    type Memory = Memory;
    type Data = Data;

    fn want(&self, query: &Query, _: &Memory) -> Want {
        query.want_one()
    }

    async fn draw(&self, memory: &mut Memory, view: &mut View<'_>) -> store::Result<Data> {
        let shown = view.one_value(self.if_missing.as_ref()).await?;
        let mut history = Trend::default();
        // A series from before the mask would give the number away.
        if view.query.style.format != Some(Format::Mask) {
            let former_list = Some(former_lists::of_value(view.query, "", self.window));
            let measure = Measure { former_list, ..view.measure_of_one(&shown) };
            history = view.trends(vec![measure], self.window).await.remove(0);
        }
        if shown.value.is_number() {
            view.redraw_at_next_step(self.window);
        }
        memory.steady.take_if(|(value, since)| *value != shown.value || *since > view.now);
        let steady_since = memory.steady.get_or_insert_with(|| (shown.value.clone(), view.now)).1;
        let is_a_length = view.query.want_one() == Want::Length
            && view.contents.holds.is_some_and(|kind| kind != KeyType::String);
        let verbatim = !is_a_length && view.query.meaning().keeps_verbatim(&shown.text);
        Ok(Data { shown, label: view.caption(), verbatim, history, steady_since })
    }
}
