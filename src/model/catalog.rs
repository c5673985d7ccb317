//! What the user has said about devices and metrics: display names, units and safe ranges.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Reading;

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

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MetricInfo {
    name: Option<String>,
    unit: Option<String>,
    warn_above: Option<f64>,
    warn_below: Option<f64>,
}

pub struct Bounds {
    pub above: Option<f64>,
    pub below: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Alarm {
    High,
    Low,
}

impl Bounds {
    pub fn judge(&self, value: f64) -> Option<Alarm> {
        if self.above.is_some_and(|limit| value > limit) {
            Some(Alarm::High)
        } else {
            self.below.filter(|limit| value < *limit).map(|_| Alarm::Low)
        }
    }
}

/// The names to show beside a reading's own, where the user gave any.
#[derive(Serialize)]
pub struct Labels {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metric_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alarm: Option<Alarm>,
}

impl Catalog {
    pub fn device_name(&self, device: &str) -> Option<String> {
        self.devices.get(device)?.name.clone()
    }

    pub fn alarm(&self, reading: &Reading) -> Option<Alarm> {
        let bounds = Bounds {
            above: self.setting(reading, |info| info.warn_above),
            below: self.setting(reading, |info| info.warn_below),
        };
        bounds.judge(reading.value.as_f64()?)
    }

    pub fn labels(&self, reading: &Reading) -> Labels {
        Labels {
            metric_name: self.setting(reading, |info| info.name.clone()),
            unit: self.setting(reading, |info| info.unit.clone()).or_else(|| reading.unit.clone()),
            alarm: self.alarm(reading),
        }
    }

    /// A device's own setting beats the metric's general one.
    fn setting<T>(&self, reading: &Reading, pick: impl Fn(&MetricInfo) -> Option<T>) -> Option<T> {
        let own = self.devices.get(&reading.device).and_then(|d| d.metrics.get(&reading.metric));
        own.and_then(&pick).or_else(|| self.metrics.get(&reading.metric).and_then(&pick))
    }
}
