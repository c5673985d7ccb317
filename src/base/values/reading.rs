//! One value of one metric of one device.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A device time further ahead than this is a wrong clock, not a measurement.
pub const MAX_CLOCK_LEAD_MS: i64 = 60_000;

/// One value of one metric of one device.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Reading {
    pub device: String,
    pub metric: String,
    pub value: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ts: Option<i64>,
    /// It waited somewhere for a time that is not known, so its arrival says nothing of its age.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub late: bool,
}

/// What a device has measured: a number, or a text such as a state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Value {
    Number(serde_json::Number),
    Text(String),
}

/// Names one metric of one device.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MetricId {
    pub device: String,
    pub metric: String,
}

impl Reading {
    pub fn id(&self) -> MetricId {
        MetricId { device: self.device.clone(), metric: self.metric.clone() }
    }

    /// How a late reading's JSON ends.
    pub const LATE_ENDING: &[u8] = br#","late":true}"#;

    /// About what it takes in memory.
    pub fn weight(&self) -> usize {
        let text = if let Value::Text(text) = &self.value { text.len() } else { 0 };
        let unit = self.unit.as_ref().map_or(0, String::len);
        2 * size_of::<Self>() + self.device.len() + self.metric.len() + unit + text
    }

    /// The reading's own time, unless the device's clock is plainly ahead.
    pub fn credible_ts(&self, now: i64) -> Option<i64> {
        self.ts.filter(|ts| *ts <= now + MAX_CLOCK_LEAD_MS)
    }
}

impl Value {
    /// `a + b` to the 14 digits of the larger, so that 401 × 0.1 − 40 reads 0.1.
    pub fn sum(a: f64, b: f64) -> Option<Self> {
        let decimals = (13.0 - a.abs().max(b.abs()).log10().floor()).clamp(0.0, 30.0) as usize;
        let rounded: f64 = format!("{:.decimals$}", a + b).parse().ok()?;
        if rounded.fract() == 0.0 && rounded.abs() < 1e15 {
            return Some(Self::Number((rounded as i64).into()));
        }
        serde_json::Number::from_f64(rounded).map(Self::Number)
    }

    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Number(number) => number.as_f64(),
            Self::Text(_) => None,
        }
    }
}

/// Whether a name in the settings stands for a metric: in any letter case, whole or as its last part.
pub fn names_metric(name: &str, metric: &str) -> bool {
    metric.eq_ignore_ascii_case(name) || last_part(metric).eq_ignore_ascii_case(name)
}

/// `Temperature` of `AM2301.Temperature`, and `PM2.5` of `hall/PM2.5`.
pub fn last_part(metric: &str) -> &str {
    let is_digit_at = |at: usize| metric.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let is_in_number = |at: usize| at > 0 && is_digit_at(at - 1) && is_digit_at(at + 1);
    let mut cuts = metric.rmatch_indices(['.', '/']).filter(|(at, _)| !is_in_number(*at));
    cuts.next().map_or(metric, |(at, _)| &metric[at + 1..])
}
