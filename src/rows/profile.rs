//! The settings that apply to one device, and what they make of its readings.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::counter::CounterKind;
use super::steps::ALL_GROUPS;
use super::{Catalog, Format, Level, Meaning, Quantity, Side, Style, Verdict, plain, styled};
use crate::base::{OrNever, Period, Reading, Value, last_part};
use crate::decode::Decoder;

/// How the user wants messages read and their readings shown.
#[derive(Debug)]
pub struct Rules {
    pub decoder: Decoder,
    pub catalog: Catalog,
}

styled! {
    /// The settings of one metric: its name, its style, and how it counts.
    #[derive(Debug)]
    pub struct MetricInfo {
        name: Option<String>,
        counter: Option<CounterKind>,
        max_rise: Option<f64>,
    }
}

/// One table of metrics' settings.
#[derive(Clone, Debug)]
pub(super) struct Metrics(pub Arc<BTreeMap<String, MetricInfo>>);

/// The settings that apply to one device, gathered from every entry that names it.
#[derive(Debug)]
pub struct Profile {
    pub name: Option<String>,
    /// The one that names it most precisely comes first.
    pub groups: Vec<String>,
    pub silent_after: Option<OrNever>,
    /// Sorts devices as people would.
    pub order: ((Vec<u8>, String), String),
    /// Its key among the devices that the settings name.
    pub(super) named_as: Option<String>,
    /// The most specific first.
    pub(super) metrics: Vec<Metrics>,
}

/// What to show beside a reading, or in place of its value, where the user gave any.
#[derive(Clone, Serialize)]
pub struct Labels {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metric_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text_zh: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<i64>,
    /// Its number is a code, so its thousands are not set apart.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    verbatim: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alarm: Option<Side>,
}

impl From<BTreeMap<String, MetricInfo>> for Metrics {
    fn from(table: BTreeMap<String, MetricInfo>) -> Self {
        Self(table.into())
    }
}

impl Metrics {
    /// The entries for a metric: by its name as written, then in any letter case, then by its last
    /// part.
    pub fn about(&self, metric: &str) -> impl Iterator<Item = &MetricInfo> {
        let last = Some(last_part(metric)).filter(|last| last.len() < metric.len());
        let spelt = move |name| {
            self.0
                .iter()
                .filter(move |(known, _)| known.eq_ignore_ascii_case(name) && *known != metric)
        };
        let others = spelt(metric).chain(last.into_iter().flat_map(spelt));
        self.0.get(metric).into_iter().chain(others.map(|(_, info)| info))
    }
}

impl Profile {
    fn infos(&self, metric: &str) -> impl Iterator<Item = &MetricInfo> {
        self.metrics.iter().flat_map(move |table| table.about(metric))
    }

    pub fn style(&self, metric: &str) -> Option<Cow<'_, Style>> {
        let styles = self.infos(metric).map(|info| Cow::Borrowed(&info.style));
        styles.reduce(|own, general| Cow::Owned(own.or(&general)))
    }

    /// Its style, if that can mark a value.
    pub fn limits(&self, metric: &str) -> Option<Cow<'_, Style>> {
        self.style(metric).filter(|style| style.can_mark())
    }

    /// Whether a value is past one of its metric's limits, with no regard for `for`.
    pub fn marks(&self, metric: &str, value: &Value) -> bool {
        let level = |limits: Cow<Style>| limits.verdict(&cell(value), Verdict::default()).level;
        self.limits(metric).and_then(level).is_some()
    }

    /// Whether the settings name it with no wildcard.
    pub fn is_named(&self) -> bool {
        self.named_as.is_some()
    }

    pub fn metric_name(&self, metric: &str) -> Option<String> {
        self.infos(metric).find_map(|info| info.name.clone())
    }

    pub fn counter(&self, metric: &str) -> Option<CounterKind> {
        self.infos(metric).find_map(|info| info.counter)
    }

    pub fn scale(&self, metric: &str) -> Option<f64> {
        self.infos(metric).find_map(|info| info.style.scale)
    }

    /// The most that a counter can rise between two readings, before `scale`.
    pub fn max_rise(&self, metric: &str) -> Option<f64> {
        let most = self.infos(metric).find_map(|info| info.max_rise)?;
        Some((most / self.style(metric)?.scale.unwrap_or(1.0)).abs())
    }

    /// For how many ms a reading stays current. `usual` is for a device whose settings do not say.
    pub fn silent_after_ms(&self, usual: OrNever) -> i64 {
        self.silent_after.unwrap_or(usual).0.map_or(i64::MAX, Period::millis)
    }

    /// The start of any row about this device.
    pub fn row(&self, id: &str) -> Json {
        let name = self.name.as_deref().unwrap_or(id);
        let mut row = json!({ "name": name, "id": id, "group": self.groups.first() });
        if self.groups.len() > 1 {
            row[ALL_GROUPS] = json!(self.groups);
        }
        row
    }

    /// Puts a reading that states a unit into its metric's `unit`. One of another measure becomes
    /// text such as "3.6 V", which no limit takes for a number of the metric's.
    pub fn convert(&self, reading: &mut Reading) {
        let Some(own) = &reading.unit else { return };
        let Value::Number(digits) = &reading.value else { return };
        let Some(style) = self.style(&reading.metric) else { return };
        let Some(unit) = style.unit.as_ref().filter(|_| style.scale.is_none()) else { return };
        let Some(number) = digits.as_f64().filter(|_| unit != own) else { return };
        match (Quantity { number, unit: own, is_multiplied: false }).number_in(unit) {
            Some(converted) if converted == number => {}
            Some(converted) => {
                let Ok(digits) = plain(converted).parse() else { return };
                reading.value = Value::Number(digits);
                reading.unit = Some(unit.clone());
            }
            None => {
                reading.value = Value::Text(format!("{digits} {own}"));
                reading.unit = None;
            }
        }
    }

    /// Converts the reading's value, and masks it if that is its format.
    pub fn labels(&self, reading: &mut Reading, decoder: &Decoder) -> Labels {
        self.convert(reading);
        let mut style = self.style(&reading.metric).unwrap_or_default();
        // A duration is written from the unit that its reading states.
        if style.format == Some(Format::Duration) && style.unit.is_none() {
            style.to_mut().unit = reading.unit.clone();
        }
        let Verdict { level, alarm } = style.verdict(&cell(&reading.value), Verdict::default());
        let shown = style.rewrites().then(|| style.show(&cell(&reading.value), decoder));
        if let Some(shown) = shown.as_ref().filter(|_| style.format == Some(Format::Mask)) {
            reading.value = Value::Text(shown.text.clone());
        }
        let metric_name = self.metric_name(&reading.metric);
        let has_unit_in_text = matches!(&reading.value, Value::Text(text)
            if Quantity::of(&text[..].into()).is_some_and(|quantity| !quantity.unit.is_empty()));
        let has_unit_in_text = has_unit_in_text || style.format == Some(Format::Duration);
        let unit =
            style.unit.clone().or_else(|| reading.unit.clone()).filter(|_| !has_unit_in_text);
        let meaning = match reading.unit {
            Some(_) if style.format.is_none() => Meaning::Amount,
            _ => Meaning::of(&style, metric_name.as_deref().into_iter().chain([&*reading.metric])),
        };
        let verbatim = match (&shown, &reading.value) {
            (Some(shown), _) => meaning.keeps_verbatim(&shown.text),
            (None, Value::Number(number)) => meaning.keeps_verbatim(&number.to_string()),
            (None, Value::Text(_)) => false,
        };
        Labels {
            metric_name,
            unit,
            verbatim,
            at: shown.as_ref().and_then(|shown| shown.at),
            text_zh: shown.as_ref().and_then(|shown| shown.text_zh.clone()),
            text: shown.map(|shown| shown.text),
            level,
            alarm,
        }
    }
}

/// A reading's value as a cell. A number becomes text, since a float in a cell is taken for a
/// computed one.
pub fn cell(value: &Value) -> Json {
    match value {
        Value::Number(number) => number.to_string().into(),
        Value::Text(text) => text[..].into(),
    }
}
