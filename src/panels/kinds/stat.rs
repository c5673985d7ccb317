//! One headline number or text, and its trend.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::base::{Message, Period};
use crate::history::Measure;
use crate::panels::comparison::{Against, Better, Change};
use crate::panels::goal::{Goal, NumberOrField, Target};
use crate::panels::view::Trend;
use crate::panels::{Files, Kind, Query, View, former_lists};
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
    /// Whether to show how the value has moved within `window`.
    trend: bool,
    /// What the value should reach.
    #[serde(skip_serializing)]
    target: Option<NumberOrField>,
    /// Which way is better. It colours the comparison, and `lower` makes the target a limit.
    #[serde(skip_serializing)]
    better: Option<Better>,
}

impl Default for Stat {
    fn default() -> Self {
        Self {
            if_missing: None,
            window: Period::secs(600),
            trend: true,
            target: None,
            better: None,
        }
    }
}

impl Stat {
    fn goal(&self) -> Goal<'_> {
        Goal { target: self.target.as_ref(), better: self.better, ..Goal::default() }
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
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<Target>,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    against: Option<Against>,
}

impl Kind for Stat {
    type Memory = Memory;
    type Data = Data;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        Better::check(self.better, self.target.is_some(), query)?;
        self.goal().prepare(query)?;
        query.check_one_field()
    }

    fn want(&self, query: &Query, _: &Memory) -> Want {
        query.want_one()
    }

    async fn draw(&self, memory: &mut Memory, view: &mut View<'_>) -> store::Result<Data> {
        let shown = view.one_value(self.if_missing.as_ref()).await?;
        let mut history = Trend::default();
        // A series from before the mask would give the number away.
        if self.trend && view.query.style.format != Some(Format::Mask) {
            let former_list = Some(former_lists::of_value(view.query, "", self.window));
            let measure = Measure { former_list, ..view.measure_of_one(&shown) };
            history = view.trends(vec![measure], self.window).await.remove(0);
        }
        if self.trend && shown.value.is_number() {
            view.redraw_at_next_step(self.window);
        }
        memory.steady.take_if(|(value, since)| *value != shown.value || *since > view.now);
        let steady_since = memory.steady.get_or_insert_with(|| (shown.value.clone(), view.now)).1;
        let is_a_length = view.query.want_one() == Want::Length
            && view.contents.holds.is_some_and(|kind| kind != KeyType::String);
        let verbatim = !is_a_length && view.query.meaning().keeps_verbatim(&shown.text);
        let absence = self.goal().absence(view.row_of_value().into_iter());
        view.caveats.absence = view.caveats.absence.take().or(absence);
        let row = view.row_of_value();
        Ok(Data {
            target: self.goal().target_of(&shown, row, &view.query.style, view.decoder),
            change: Change::of(row, view.query, self.better),
            against: Against::of(view.query),
            label: view.caption(),
            shown,
            verbatim,
            history,
            steady_since,
        })
    }
}
