//! Each device's latest values and short history.

use std::ops::RangeInclusive;

use redis::{cmd, pipe};

use super::script::lua;
use super::{Key, Result, Store};
use crate::model::{Reading, Value};

pub const MAX_METRICS_PER_DEVICE: usize = 32;
const HISTORY_POINTS: usize = 20;
const HISTORY_STEP_SECS: usize = 5;

pub struct Update {
    /// Its `ts` is the arrival time, which a device's own clock cannot falsify.
    pub reading: Reading,
    pub is_alarm: bool,
}

fn flag(is_set: bool) -> &'static str {
    if is_set { "1" } else { "" }
}

pub struct MetricState {
    /// Its `ts` is the arrival time.
    pub latest: Reading,
    /// As it was last judged.
    pub is_alarm: bool,
    /// Epoch ms and value, oldest first.
    pub history: Vec<(i64, f64)>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Census {
    pub total: usize,
    pub silent: usize,
    pub alarmed: usize,
}

/// A stored metric: name, value as JSON, unit, arrival ms, alarm flag, last sample's second,
/// history and, only on a late one, a flag. All are strings, since Lua's JSON rounds numbers.
type Stored = Vec<String>;

#[derive(Clone, Copy)]
pub struct Devices<'a> {
    store: &'a Store,
}

impl Store {
    pub fn devices(&self) -> Devices<'_> {
        Devices { store: self }
    }
}

impl Devices<'_> {
    fn key(&self) -> impl Fn(&str) -> Key {
        |part| self.store.keys().devices(part)
    }

    /// Returns how many updates were dropped because `max_devices` are already known.
    pub async fn update(self, updates: &[Update], max_devices: usize) -> Result<u64> {
        let rows: Vec<_> = (updates.iter())
            .map(|update @ Update { reading, .. }| {
                let value = serde_json::to_string(&reading.value).unwrap_or_default();
                let unit = reading.unit.as_deref().unwrap_or_default();
                let at = reading.ts.unwrap_or_default().to_string();
                let (alarm, late) = (flag(update.is_alarm), flag(reading.late));
                (&reading.device, &reading.metric, value, unit, at, alarm, late)
            })
            .collect();
        let rows = serde_json::to_vec(&rows).unwrap_or_default();
        let limits = [max_devices, MAX_METRICS_PER_DEVICE, HISTORY_POINTS, HISTORY_STEP_SECS];
        let keys = self.key();
        self.store
            .writing()
            .run(lua!("devices_update"), keys, |call| call.arg(&limits).arg(&rows))
            .await
    }

    /// Sets the alarm flags of stored readings.
    pub async fn flag(self, updates: &[Update]) -> Result<()> {
        self.store
            .run(lua!("devices_judge"), self.key(), |call| {
                updates.iter().fold(call, |call, update| {
                    let Reading { device, metric, ts, .. } = &update.reading;
                    call.arg((device, metric, ts.unwrap_or_default(), flag(update.is_alarm)))
                })
            })
            .await
    }

    /// Forgets the devices last heard within `range`. It looks before it writes, so that a
    /// read-only user meets no error.
    pub async fn forget(self, range: (i64, i64)) -> Result<()> {
        let count = cmd("ZCOUNT").arg(self.store.keys().devices("seen")).arg(range).take();
        let mut any_left = self.store.query::<u64>(&count).await? > 0;
        while any_left {
            any_left =
                self.store.run(lua!("devices_forget"), self.key(), |call| call.arg(range)).await?;
        }
        Ok(())
    }

    /// A device is silent unless it was last heard within `recently`.
    pub async fn census(self, recently: &RangeInclusive<i64>) -> Result<Census> {
        let [seen, alarms] = ["seen", "alarms"].map(self.key());
        let mut reads = pipe();
        reads.cmd("ZCARD").arg(&seen).cmd("ZCOUNT").arg((&seen, recently.start(), recently.end()));
        let (total, heard, alarmed): (usize, usize, usize) =
            self.store.pipeline(reads.cmd("ZCARD").arg(alarms)).await?;
        Ok(Census { total, silent: total.saturating_sub(heard), alarmed })
    }

    /// The `count` devices heard longest ago, with when.
    pub async fn quietest(self, count: usize) -> Result<Vec<(String, f64)>> {
        self.store.lowest(&self.store.keys().devices("seen"), count).await
    }

    pub async fn alarmed(self, count: usize) -> Result<Vec<(String, f64)>> {
        self.store.lowest(&self.store.keys().devices("alarms"), count).await
    }

    /// A forgotten device has no metrics.
    pub async fn states(self, devices: &[&String]) -> Result<Vec<Vec<MetricState>>> {
        if devices.is_empty() {
            return Ok(Vec::new());
        }
        let read = cmd("HMGET").arg(self.store.keys().devices("state")).arg(devices).take();
        let records: Vec<Option<Vec<u8>>> = self.store.query(&read).await?;
        let parse = |(record, device): (Option<Vec<u8>>, &&String)| {
            let stored: Vec<Stored> = serde_json::from_slice(&record?).ok()?;
            stored
                .into_iter()
                .map(|metric| metric_state(device, metric))
                .collect::<Option<Vec<_>>>()
        };
        Ok(records.into_iter().zip(devices).map(|pair| parse(pair).unwrap_or_default()).collect())
    }
}

fn metric_state(device: &str, mut stored: Stored) -> Option<MetricState> {
    let late = stored.drain(stored.len().min(7)..).next().is_some_and(|flag| !flag.is_empty());
    let [metric, value, unit, at, alarm, _, history] = stored.try_into().ok()?;
    let point = |text: &str| {
        let (second, value) = text.split_once(':')?;
        Some((second.parse::<i64>().ok()? * 1000, value.parse().ok()?))
    };
    let latest = Reading {
        device: device.to_owned(),
        metric,
        value: serde_json::from_str::<Value>(&value).ok()?,
        unit: Some(unit).filter(|unit| !unit.is_empty()),
        ts: at.parse().ok(),
        late,
    };
    Some(MetricState {
        latest,
        is_alarm: !alarm.is_empty(),
        history: history.split(' ').filter_map(point).collect(),
    })
}
