//! The settings that measure a value over a period of the calendar.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::base::Several;
use crate::base::calendar::{Compare, Over, Show};
use crate::rows::Condition;
use crate::rows::counter::CounterKind;

/// Over which period a source's values are measured, how, and against which earlier one.
#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct PeriodSettings {
    pub over: Option<Over>,
    pub show: Option<Show>,
    pub state: Option<Several<Condition>>,
    pub counter: Option<CounterKind>,
    pub compare: Option<Compare>,
}

impl PeriodSettings {
    /// The same however it was typed. It is part of a recorded series' name.
    pub fn canonical_state(&self) -> Vec<String> {
        self.state.iter().flat_map(|any| &any.0).map(|one| one.canonical()).collect()
    }

    /// 1 while a value is at `state` and else 0, so that the sum of its seconds is the time there.
    pub fn at_state(&self, cell: Option<&Json>) -> Option<f64> {
        let cell = cell?;
        let mut conditions = self.state.iter().flat_map(|any| &any.0);
        Some(u8::from(conditions.any(|condition| condition.matches(cell))).into())
    }
}
