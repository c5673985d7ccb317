//! Readings that wait to be merged into their devices' records.

use indexmap::IndexMap;

use super::MAX_METRICS_PER_DEVICE;
use super::sample::Sample;
use super::series::{Series, Sieve};
use crate::base::Reading;
use crate::rows::counter::CounterKind;

#[derive(Default)]
pub struct Waiting {
    /// In order of arrival, which is their order in memory: a walk in hash order misses the cache at every step.
    by_device: IndexMap<String, Vec<Series>>,
    pub bytes: usize,
    last_arrival_us: i64,
    /// When the broker last brought a reading that had not waited.
    caught_up_at: i64,
}

/// All that waits of one device.
pub struct Heard {
    pub device: String,
    pub series: Vec<Series>,
}

impl Waiting {
    pub fn devices(&self) -> usize {
        self.by_device.len()
    }

    pub fn values(&self) -> usize {
        self.by_device.values().map(Vec::len).sum()
    }

    /// Later than any before it in the same second.
    pub fn next_arrival_us(&mut self, arrival: i64) -> i64 {
        let own = arrival * 1000;
        let next = self.last_arrival_us + 1;
        self.last_arrival_us = if (own..own + 1_000_000).contains(&next) { next } else { own };
        self.last_arrival_us
    }

    pub fn has_device(&self, device: &str) -> bool {
        self.by_device.contains_key(device)
    }

    /// With no room to `grow`, it only renews a metric that waits. The error is the device.
    pub fn add(
        &mut self,
        mut reading: Reading,
        (arrival, session): (i64, u32),
        grow: bool,
        sieve: &mut Sieve,
    ) -> Result<(), String> {
        if reading.unit.is_some() {
            sieve.rules.catalog.profile(&reading.device).convert(&mut reading);
        }
        unnumber_amount(&mut reading, sieve);
        let own_time = reading.credible_ts(arrival);
        let weight = reading.weight();
        let Reading { device, metric, value, unit, late, .. } = reading;
        if session != 0 && !late {
            self.caught_up_at = arrival;
        }
        let sample = Sample {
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
        let Some(all) = self.by_device.get_mut(&device) else {
            if !grow {
                return Err(device);
            }
            self.bytes += weight;
            self.by_device.insert(device, vec![Series::of(metric, unit, sample)]);
            return Ok(());
        };
        match all.iter().position(|series| series.metric == metric) {
            Some(known) => {
                let series = &mut all[known];
                let before = series.samples.len();
                series.set_unit(unit);
                series.add(&device, sample, grow, sieve);
                self.bytes += if series.samples.len() > before { weight / 2 } else { 0 };
            }
            None if grow && all.len() < MAX_METRICS_PER_DEVICE => {
                self.bytes += weight;
                all.push(Series::of(metric, unit, sample));
            }
            None => return Err(device),
        }
        Ok(())
    }

    pub fn take(&mut self) -> Vec<Heard> {
        self.bytes = 0;
        self.by_device.drain(..).map(|(device, series)| Heard { device, series }).collect()
    }

    pub fn put_back(&mut self, unsaved: Vec<Heard>, sieve: &mut Sieve) {
        let newer = self.take();
        self.by_device.extend(unsaved.into_iter().map(|heard| (heard.device, heard.series)));
        for Heard { device, series } in newer {
            let all = self.by_device.entry(device.clone()).or_default();
            for new in series {
                match all.iter_mut().find(|known| known.metric == new.metric) {
                    Some(known) => {
                        known.set_unit(new.unit);
                        for sample in new.samples {
                            known.add(&device, sample, true, sieve);
                        }
                    }
                    None => all.push(new),
                }
            }
        }
        let weight = |(device, all): (&String, &Vec<Series>)| {
            device.len() + all.iter().map(Series::weight).sum::<usize>()
        };
        self.bytes = self.by_device.iter().map(weight).sum();
    }
}

/// Several amounts may well share a time, so a repeat is no metric of its own. It moves on by a
/// millisecond for each one before it, which tells it from an equal amount that is sent again.
fn unnumber_amount(reading: &mut Reading, sieve: &Sieve) {
    let numbered = reading.metric.strip_prefix('#').and_then(|rest| rest.split_once('.'));
    let Some((Ok(count), metric)) = numbered.map(|(n, metric)| (n.parse::<u16>(), metric)) else {
        return;
    };
    if sieve.rules.catalog.profile(&reading.device).counter(metric) == Some(CounterKind::Amounts) {
        reading.ts = reading.ts.map(|ts| ts.saturating_add(i64::from(count) - 1));
        reading.metric = metric.to_owned();
    }
}
