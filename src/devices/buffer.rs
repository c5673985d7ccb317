//! Readings that wait to be merged into their devices' records.

use indexmap::IndexMap;

use super::MAX_METRICS_PER_DEVICE;
use super::buffered_metric::BufferedMetric;
use super::merge::MergeContext;
use super::sample::{Arrival, DeviceSample};
use crate::base::Reading;
use crate::rows::counter::CounterKind;

/// The readings that have arrived since the last save, by device and metric.
#[derive(Default)]
pub struct ReadingBuffer {
    /// In order of arrival, which is their order in memory: a walk in hash order misses the cache at every step.
    by_device: IndexMap<String, Vec<BufferedMetric>>,
    pub bytes: usize,
    last_arrival_us: i64,
    /// When the broker last brought a reading that had not waited.
    caught_up_at: i64,
}

/// All the buffered readings of one device.
pub struct BufferedDevice {
    pub device: String,
    pub metrics: Vec<BufferedMetric>,
}

impl ReadingBuffer {
    pub fn devices(&self) -> usize {
        self.by_device.len()
    }

    pub fn values(&self) -> usize {
        self.by_device.values().map(Vec::len).sum()
    }

    /// An arrival in microseconds that is later than any before it in the same second.
    pub fn next_arrival_us(&mut self, arrival: i64) -> i64 {
        let own = arrival * 1000;
        let next = self.last_arrival_us + 1;
        self.last_arrival_us = if (own..own + 1_000_000).contains(&next) { next } else { own };
        self.last_arrival_us
    }

    pub fn has_device(&self, device: &str) -> bool {
        self.by_device.contains_key(device)
    }

    /// Unless the buffer `may_grow`, a reading can only replace one of its own metric. If it finds
    /// no room, the error is its device.
    pub fn add(
        &mut self,
        mut reading: Reading,
        arrival: Arrival,
        may_grow: bool,
        context: &mut MergeContext,
    ) -> Result<(), String> {
        let Arrival { at: arrival, session } = arrival;
        if reading.unit.is_some() {
            context.rules.catalog.profile(&reading.device).convert(&mut reading);
        }
        unnumber_amount(&mut reading, context);
        let own_time = reading.credible_ts(arrival);
        let weight = reading.weight();
        let Reading { device, metric, value, unit, late, .. } = reading;
        if session != 0 && !late {
            self.caught_up_at = arrival;
        }
        let sample = DeviceSample {
            value,
            stamp: own_time.unwrap_or(arrival),
            is_timed: own_time.is_some(),
            arrival_us: self.next_arrival_us(arrival),
            late,
            session,
            sent_after: (late && own_time.is_none()).then_some(self.caught_up_at),
            dropped: 0,
            dropped_sum: 0.0,
        };
        let Some(metrics) = self.by_device.get_mut(&device) else {
            if !may_grow {
                return Err(device);
            }
            self.bytes += weight;
            self.by_device.insert(device, vec![BufferedMetric::of(metric, unit, sample)]);
            return Ok(());
        };
        match metrics.iter().position(|buffered| buffered.metric == metric) {
            Some(known) => {
                let buffered = &mut metrics[known];
                let before = buffered.samples.len();
                buffered.set_unit(unit);
                buffered.add(&device, sample, may_grow, context);
                if buffered.samples.len() > before {
                    self.bytes += weight / 2;
                }
            }
            None if may_grow && metrics.len() < MAX_METRICS_PER_DEVICE => {
                self.bytes += weight;
                metrics.push(BufferedMetric::of(metric, unit, sample));
            }
            None => return Err(device),
        }
        Ok(())
    }

    pub fn take(&mut self) -> Vec<BufferedDevice> {
        self.bytes = 0;
        self.by_device
            .drain(..)
            .map(|(device, metrics)| BufferedDevice { device, metrics })
            .collect()
    }

    /// Returns readings that could not be saved to their place, before those that have come since.
    pub fn put_back(&mut self, unsaved: Vec<BufferedDevice>, context: &mut MergeContext) {
        let newer = self.take();
        self.by_device
            .extend(unsaved.into_iter().map(|buffered| (buffered.device, buffered.metrics)));
        for BufferedDevice { device, metrics: newer_metrics } in newer {
            let metrics = self.by_device.entry(device.clone()).or_default();
            for new in newer_metrics {
                match metrics.iter_mut().find(|known| known.metric == new.metric) {
                    Some(known) => {
                        known.set_unit(new.unit);
                        for sample in new.samples {
                            known.add(&device, sample, true, context);
                        }
                    }
                    None => metrics.push(new),
                }
            }
        }
        let weight = |(device, metrics): (&String, &Vec<BufferedMetric>)| {
            device.len() + metrics.iter().map(BufferedMetric::weight).sum::<usize>()
        };
        self.bytes = self.by_device.iter().map(weight).sum();
    }
}

/// The decoder renames a second value with the same time to `#2.metric`. Amounts may well share a
/// time, so this undoes that. It adds a millisecond for each earlier one, so that equal amounts are
/// not taken for copies.
fn unnumber_amount(reading: &mut Reading, context: &MergeContext) {
    let numbered = reading.metric.strip_prefix('#').and_then(|rest| rest.split_once('.'));
    let Some((count, metric)) = numbered else { return };
    let Ok(count) = count.parse::<u16>() else { return };
    if context.rules.catalog.profile(&reading.device).counter(metric) == Some(CounterKind::Amounts)
    {
        reading.ts = reading.ts.map(|ts| ts.saturating_add(i64::from(count) - 1));
        reading.metric = metric.to_owned();
    }
}
