//! What the user has said about devices and metrics: display names, formats and limits.

use std::{borrow::Cow, collections::BTreeMap};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Alarm, Format, Style, Verdict, judge::Level, styled};
use crate::decode::Decoder;
use crate::model::{Reading, Value};

/// How the user wants messages read and their readings shown.
#[derive(Debug)]
pub struct Rules {
    pub decoder: Decoder,
    pub catalog: Catalog,
}

#[derive(Debug, Default)]
pub struct Catalog {
    pub devices: BTreeMap<String, DeviceInfo>,
    pub metrics: BTreeMap<String, MetricInfo>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeviceInfo {
    name: Option<String>,
    metrics: BTreeMap<String, MetricInfo>,
}

styled! {
    #[derive(Debug)]
    pub struct MetricInfo {
        name: Option<String>,
    }
}

/// What to show beside a reading, or in place of its value, where the user gave any.
#[derive(Serialize)]
pub struct Labels {
    #[serde(skip_serializing_if = "Option::is_none")]
    metric_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    level: Option<Level>,
    #[serde(skip_serializing_if = "Option::is_none")]
    alarm: Option<Alarm>,
}

impl Catalog {
    pub fn device_name(&self, device: &str) -> Option<String> {
        self.devices.get(device)?.name.clone()
    }

    pub fn is_alarming(&self, reading: &Reading) -> bool {
        let is_marked =
            |style: Cow<Style>| style.verdict(&cell(reading), Verdict::default()).level.is_some();
        self.style(reading).is_some_and(is_marked)
    }

    pub fn metrics_with_states(&self) -> Vec<String> {
        let own = self.devices.values().flat_map(|device| &device.metrics);
        let with_states = own.chain(&self.metrics).filter(|(_, info)| info.style.states.is_some());
        with_states.map(|(name, _)| name.clone()).collect()
    }

    /// A metric is judged by each reading alone, so these two settings would do nothing.
    pub fn has_timed_limits(&self) -> bool {
        let own = self.devices.values().flat_map(|device| device.metrics.values());
        own.chain(self.metrics.values())
            .any(|info| info.style.r#for.is_some() || info.style.margin.is_some())
    }

    /// The device's own settings, then the metric's general ones.
    fn infos(&self, reading: &Reading) -> [Option<&MetricInfo>; 2] {
        let own = self.devices.get(&reading.device).and_then(|d| d.metrics.get(&reading.metric));
        [own, self.metrics.get(&reading.metric)]
    }

    fn style(&self, reading: &Reading) -> Option<Cow<'_, Style>> {
        match self.infos(reading) {
            [Some(own), Some(general)] => Some(Cow::Owned(own.style.or(&general.style))),
            [own, general] => own.or(general).map(|info| Cow::Borrowed(&info.style)),
        }
    }
}

impl Rules {
    /// Masks the reading's value, if that is its format.
    pub fn labels(&self, reading: &mut Reading) -> Labels {
        let style = self.catalog.style(reading).unwrap_or_default();
        let Verdict { level, alarm } = style.verdict(&cell(reading), Verdict::default());
        let shown = style.rewrites().then(|| style.show(&cell(reading), &self.decoder));
        if let Some(shown) = shown.as_ref().filter(|_| style.format == Some(Format::Mask)) {
            reading.value = Value::Text(shown.text.clone());
        }
        Labels {
            metric_name: self
                .catalog
                .infos(reading)
                .iter()
                .flatten()
                .find_map(|info| info.name.clone()),
            unit: style.unit.clone().or_else(|| reading.unit.clone()),
            at: shown.as_ref().and_then(|shown| shown.at),
            text: shown.map(|shown| shown.text),
            level,
            alarm,
        }
    }
}

/// A reading's number as text, since a float in a cell is taken for a computed one.
fn cell(reading: &Reading) -> Json {
    match &reading.value {
        Value::Number(number) => number.to_string().into(),
        Value::Text(text) => text[..].into(),
    }
}
