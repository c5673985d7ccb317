//! Readings that wait to be merged into their devices' records. Of each metric only a few are
//! kept: the newest, and those that a counter needs.

use std::collections::HashMap;

use super::MAX_METRICS_PER_DEVICE;
use super::record::Sample;
use crate::model::{Days, Reading, Value};

const SAMPLES_PER_METRIC: usize = 12;

#[derive(Default)]
pub struct Waiting {
    by_device: HashMap<String, Vec<Series>>,
    pub bytes: usize,
    last_arrival_us: i64,
}

pub struct Series {
    pub metric: String,
    pub unit: Option<String>,
    /// Oldest first.
    pub samples: Vec<Sample>,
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
        let (own, next) = (arrival * 1000, self.last_arrival_us + 1);
        self.last_arrival_us = if (own..own + 1_000_000).contains(&next) { next } else { own };
        self.last_arrival_us
    }

    pub fn has_device(&self, device: &str) -> bool {
        self.by_device.contains_key(device)
    }

    /// With no room to `grow`, it only renews a metric that waits. The error is the device.
    pub fn add(
        &mut self,
        reading: Reading,
        (arrival, by_mqtt): (i64, bool),
        grow: bool,
        days: &mut Days,
    ) -> Result<(), String> {
        let (stamp, weight) = (reading.credible_ts(arrival).unwrap_or(arrival), reading.weight());
        let Reading { device, metric, value, unit, late, .. } = reading;
        let sample =
            Sample { value, stamp, arrival_us: self.next_arrival_us(arrival), late, by_mqtt };
        let Some(all) = self.by_device.get_mut(&device) else {
            if !grow {
                return Err(device);
            }
            self.bytes += weight;
            self.by_device.insert(device, vec![Series { metric, unit, samples: vec![sample] }]);
            return Ok(());
        };
        match all.iter().position(|series| series.metric == metric) {
            Some(known) => {
                let series = &mut all[known];
                let most = if grow { SAMPLES_PER_METRIC } else { series.samples.len() };
                self.bytes += if series.samples.len() < most { weight / 2 } else { 0 };
                series.unit = unit;
                series.add(sample, most, days);
            }
            None if grow && all.len() < MAX_METRICS_PER_DEVICE => {
                self.bytes += weight;
                all.push(Series { metric, unit, samples: vec![sample] });
            }
            None => return Err(device),
        }
        Ok(())
    }

    pub fn take(&mut self) -> Vec<Heard> {
        self.bytes = 0;
        self.by_device.drain().map(|(device, series)| Heard { device, series }).collect()
    }

    pub fn put_back(&mut self, unsaved: Vec<Heard>, days: &mut Days) {
        let newer = self.take();
        self.by_device.extend(unsaved.into_iter().map(|heard| (heard.device, heard.series)));
        for Heard { device, series } in newer {
            let all = self.by_device.entry(device).or_default();
            for new in series {
                match all.iter_mut().find(|known| known.metric == new.metric) {
                    Some(known) => {
                        known.unit = new.unit;
                        for sample in new.samples {
                            known.add(sample, SAMPLES_PER_METRIC, days);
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

impl Series {
    /// About what it takes in memory.
    fn weight(&self) -> usize {
        let text =
            |sample: &Sample| if let Value::Text(text) = &sample.value { text.len() } else { 0 };
        let names = self.metric.len() + self.unit.as_ref().map_or(0, String::len);
        let samples = self.samples.iter().map(|sample| 2 * size_of::<Sample>() + text(sample));
        size_of::<Self>() + names + samples.sum::<usize>()
    }

    fn add(&mut self, sample: Sample, most: usize, days: &mut Days) {
        let place = self.samples.partition_point(|known| known.order() < sample.order());
        self.samples.insert(place, sample);
        if self.samples.len() > most {
            let spare = self.spare(days).unwrap_or((self.samples.len() - 1) / 2);
            self.samples.remove(spare);
        }
    }

    /// One whose loss changes no total: the third of a steady rise, and not its day's last.
    fn spare(&self, days: &mut Days) -> Option<usize> {
        let midnight = days.around(self.samples.last()?.stamp).start;
        let is_steady = |pair: &[Sample]| match (&pair[0].value, &pair[1].value) {
            (Value::Number(a), Value::Number(b)) => a.as_f64() <= b.as_f64(),
            _ => true,
        };
        let is_same_day =
            |four: &[Sample]| (four[2].stamp < midnight) == (four[3].stamp < midnight);
        let runs = || self.samples.windows(4);
        let in_a_rise = runs().position(|four| is_same_day(four) && four.windows(2).all(is_steady));
        Some(in_a_rise.or_else(|| runs().position(is_same_day))? + 2)
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::super::record::Record;
    use super::*;

    #[test]
    fn a_long_wait_keeps_what_a_counter_needs() {
        const MIDNIGHT: i64 = 20_000 * 86_400_000;
        let (mut waiting, mut days) = (Waiting::default(), Days::new(TimeZone::UTC));
        // 1099 is the last before midnight.
        let values = (1000..1150).chain([0]).chain(1150..1200).chain(0..=30);
        for (value, second) in values.zip(-100..) {
            let (device, metric, value) = ("a".into(), "kwh".into(), Value::Number(value.into()));
            let reading = Reading { device, metric, value, unit: None, ts: None, late: false };
            waiting.add(reading, (MIDNIGHT + second * 1000, true), true, &mut days).unwrap();
        }
        let (heard, mut record) = (waiting.take(), Record::default());
        assert_eq!(heard[0].series[0].samples.len(), SAMPLES_PER_METRIC);
        record.take(&heard[0].series[0].samples, MIDNIGHT + 999_000, &mut days);
        assert_eq!(
            (&record.value[..], record.counter.unwrap().used_since(MIDNIGHT)),
            ("30", 130.0)
        );
    }
}
