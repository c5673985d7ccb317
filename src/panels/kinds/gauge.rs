//! One value on a dial or a ring.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::base::{Message, message};
use crate::panels::{Files, Kind, Query, View, require};
use crate::rows::{Format, Shown};
use crate::sources::Want;
use crate::store;

/// The options of a `gauge` panel.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gauge {
    min: f64,
    max: Option<f64>,
    style: Face,
    #[serde(skip_serializing)]
    if_missing: Option<Json>,
}

/// The shape of the gauge.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Face {
    #[default]
    Dial,
    Ring,
}

/// The value on the dial.
#[derive(Serialize)]
pub struct Data {
    #[serde(flatten)]
    shown: Shown,
    /// What the value is of.
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
}

impl Kind for Gauge {
    type Memory = ();
    type Data = Data;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        let full = if query.style.format == Some(Format::Percent) { 1.0 } else { 100.0 };
        let span = *self.max.get_or_insert(full) - self.min;
        let mistake = message!("`max` must be above `min`; without one it is {full}", full);
        require(span.is_finite() && span > 0.0, "max", mistake)?;
        query.check_amounts()?;
        query.check_one_field()
    }

    fn want(&self, query: &Query, (): &()) -> Want {
        query.want_one()
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<Data> {
        let shown = view.one_value(self.if_missing.as_ref()).await?.into_amount();
        Ok(Data { shown, label: view.caption() })
    }
}
