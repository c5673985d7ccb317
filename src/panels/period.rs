//! The settings that measure a value over a period of the calendar.

use schemars::JsonSchema;
use serde::Deserialize;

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
