//! Readings that wait to be merged into their devices' records. Of each metric only a few are
//! kept: the newest, and those that a counter or an alarm needs.

use std::collections::HashMap;

use super::MAX_METRICS_PER_DEVICE;
use super::counter::has_fallen;
use super::record::Sample;
use crate::model::{Days, Reading, Value};
use crate::rows::{Level, Rules, Side, Style, Verdict, cell};

const SAMPLES_PER_METRIC: usize = 12;
/// Of a metric that swings across its limits, so that none of its samples is spare.
const SAMPLES_OF_SWINGS: usize = 64;

/// What decides which samples matter.
pub struct Sieve<'a> {
    pub days: Days,
    pub rules: &'a Rules,
    /// The last arrival by this instance's MQTT session in an earlier run.
    pub heard_before_start: i64,
}

impl<'a> Sieve<'a> {
    pub fn of(rules: &'a Rules) -> Self {
        Self { days: Days::new(rules.decoder.zone.clone()), rules, heard_before_start: 0 }
    }
}

/// A value's level when none stands, and when either of the highest does. Values that agree in
/// these are judged alike.
type Band = [Option<Level>; 3];

#[derive(Default)]
pub struct Waiting {
    by_device: HashMap<String, Vec<Series>>,
    pub bytes: usize,
    last_arrival_us: i64,
    /// When the broker last brought a reading that had not waited.
    caught_up_at: i64,
}

pub struct Series {
    pub metric: String,
    pub unit: Option<String>,
    /// Oldest first.
    pub samples: Vec<Sample>,
    /// Its limits, and each sample's band. Worked out only once some sample has to go.
    judged: Option<Box<(Style, Vec<Band>)>>,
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
        (arrival, session): (i64, u32),
        grow: bool,
        sieve: &mut Sieve,
    ) -> Result<(), String> {
        let (own_time, weight) = (reading.credible_ts(arrival), reading.weight());
        let Reading { device, metric, value, unit, late, .. } = reading;
        if session != 0 && !late {
            self.caught_up_at = arrival;
        }
        let sample = Sample {
            value,
            stamp: own_time.unwrap_or(arrival),
            arrival_us: self.next_arrival_us(arrival),
            late,
            session,
            sent_after: (late && own_time.is_none()).then_some(self.caught_up_at),
            ends_rise: false,
        };
        let Some(all) = self.by_device.get_mut(&device) else {
            if !grow {
                return Err(device);
            }
            self.bytes += weight;
            self.by_device
                .insert(device, vec![Series { metric, unit, samples: vec![sample], judged: None }]);
            return Ok(());
        };
        match all.iter().position(|series| series.metric == metric) {
            Some(known) => {
                let series = &mut all[known];
                let before = series.samples.len();
                series.unit = unit;
                series.add(&device, sample, grow, sieve);
                self.bytes += if series.samples.len() > before { weight / 2 } else { 0 };
            }
            None if grow && all.len() < MAX_METRICS_PER_DEVICE => {
                self.bytes += weight;
                all.push(Series { metric, unit, samples: vec![sample], judged: None });
            }
            None => return Err(device),
        }
        Ok(())
    }

    pub fn take(&mut self) -> Vec<Heard> {
        self.bytes = 0;
        self.by_device.drain().map(|(device, series)| Heard { device, series }).collect()
    }

    pub fn put_back(&mut self, unsaved: Vec<Heard>, sieve: &mut Sieve) {
        let newer = self.take();
        self.by_device.extend(unsaved.into_iter().map(|heard| (heard.device, heard.series)));
        for Heard { device, series } in newer {
            let all = self.by_device.entry(device.clone()).or_default();
            for new in series {
                match all.iter_mut().find(|known| known.metric == new.metric) {
                    Some(known) => {
                        known.unit = new.unit;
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

impl Series {
    /// About what it takes in memory.
    fn weight(&self) -> usize {
        let text =
            |sample: &Sample| if let Value::Text(text) = &sample.value { text.len() } else { 0 };
        let names = self.metric.len() + self.unit.as_ref().map_or(0, String::len);
        let samples = self.samples.iter().map(|sample| 2 * size_of::<Sample>() + text(sample));
        size_of::<Self>() + names + samples.sum::<usize>()
    }

    fn add(&mut self, device: &str, sample: Sample, grow: bool, sieve: &mut Sieve) {
        let place = self.samples.partition_point(|known| known.order() < sample.order());
        if let Some((limits, bands)) = self.judged.as_deref_mut() {
            bands.insert(place, band(limits, &sample.value));
        }
        self.samples.insert(place, sample);
        if grow && self.samples.len() <= SAMPLES_PER_METRIC {
            return;
        }
        let (limits, bands) = &mut **self.judged.get_or_insert_with(|| {
            let limits = sieve
                .rules
                .catalog
                .profile(device)
                .limits(&self.metric)
                .unwrap_or_default()
                .into_owned();
            let bands = self.samples.iter().map(|sample| band(&limits, &sample.value)).collect();
            (limits, bands).into()
        });
        let may_grow = grow && limits.can_mark() && self.samples.len() <= SAMPLES_OF_SWINGS;
        let spare = spare(&self.samples, bands, &mut sieve.days);
        if let Some(spare) = spare.or_else(|| (!may_grow).then(|| least_missed(bands))) {
            self.samples[spare + 1].ends_rise =
                rise(&self.samples[spare - spare.min(2)..=spare + 1]).is_some();
            self.samples.remove(spare);
            bands.remove(spare);
        }
    }
}

fn band(limits: &Style, value: &Value) -> Band {
    if !limits.can_mark() {
        return Band::default();
    }
    let (cell, held) =
        (cell(value), |side| Verdict { level: Some(Level::Critical), alarm: Some(side) });
    [Verdict::default(), held(Side::High), held(Side::Low)]
        .map(|standing| limits.verdict(&cell, standing).level)
}

/// Over the last two steps of a run that never falls.
fn rise(run: &[Sample]) -> Option<f64> {
    let number = |sample: &Sample| sample.value.as_f64();
    let is_steady = run.len() == 4
        && run.windows(2).all(|pair| number(&pair[0]).is_some_and(|a| Some(a) <= number(&pair[1])));
    is_steady.then(|| Some(number(&run[3])? - number(&run[1])?))?
}

/// One whose loss changes no alarm and, if there is such a one, no total: within the gentlest
/// wobble or steady rise, not its day's last, and in the band of both its neighbours.
fn spare(samples: &[Sample], bands: &[Band], days: &mut Days) -> Option<usize> {
    let midnight = days.around(samples.last()?.stamp).start;
    let is_plain = |at: &usize| {
        (samples[*at].stamp < midnight) == (samples[at + 1].stamp < midnight)
            && bands[at - 1..=at + 1].iter().all(|band| *band == bands[*at])
    };
    let wobble = |at: usize| {
        let [a, b, c] = [at - 1, at, at + 1].map(|at| samples[at].value.as_f64());
        let (a, b, c) = (a?, b?, c?);
        (![(a, b), (b, a), (b, c), (c, b)].into_iter().any(|(from, to)| has_fallen(from, to)))
            .then_some((c - a).abs())
    };
    let steepness = |at: &usize| {
        wobble(*at).or_else(|| rise(&samples[at - 2..=at + 1])).unwrap_or(f64::INFINITY)
    };
    (2..samples.len() - 1).filter(is_plain).min_by(|a, b| steepness(a).total_cmp(&steepness(b)))
}

/// One from the middle whose band an earlier one has too, so that the worst stays.
fn least_missed(bands: &[Band]) -> usize {
    let middle = (bands.len() - 1) / 2;
    (middle..bands.len() - 1).find(|at| bands[..*at].contains(&bands[*at])).unwrap_or(middle)
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::super::record::Record;
    use super::*;
    use crate::{decode::Decoder, rows::Catalog};

    const MIDNIGHT: i64 = 20_000 * 86_400_000;

    /// The values come a second apart, from 100 s before midnight.
    fn kept(limits: &str, values: impl Iterator<Item = i64>) -> Vec<Sample> {
        let decoder =
            Decoder { zone: TimeZone::UTC, mappings: Vec::new(), filter: Default::default() };
        let catalog =
            Catalog::new(Default::default(), Default::default(), toml::from_str(limits).unwrap());
        let (mut waiting, rules) = (Waiting::default(), Rules { decoder, catalog });
        for (value, second) in values.zip(-100..) {
            let (device, metric, value) = ("a".into(), "m".into(), Value::Number(value.into()));
            let reading = Reading { device, metric, value, unit: None, ts: None, late: false };
            waiting
                .add(reading, (MIDNIGHT + second * 1000, 1), true, &mut Sieve::of(&rules))
                .unwrap();
        }
        waiting.take().remove(0).series.remove(0).samples
    }

    #[test]
    fn a_long_wait_keeps_what_a_counter_needs() {
        let yesterday = |value| std::iter::repeat_n(value, 100);
        for (case, values, today) in [
            (
                "1099 at midnight",
                Vec::from_iter((1000..1150).chain([0]).chain(1150..1200).chain(0..=30)),
                130.0,
            ),
            ("no leap", yesterday(100).chain((100..=2000).step_by(10)).collect(), 1900.0),
            (
                "a spike",
                yesterday(500)
                    .chain([499, 500].repeat(9))
                    .chain([500, 1 << 32, 500, 501])
                    .collect(),
                1.0,
            ),
            ("no glitch", yesterday(50).chain(0..=200).collect(), 200.0),
            ("replaced", yesterday(500).chain(500..600).chain(80_000..80_100).collect(), 198.0),
        ] {
            let (samples, mut record) = (kept("", values.into_iter()), Record::default());
            assert_eq!(samples.len(), SAMPLES_PER_METRIC);
            record.take(&samples, (MIDNIGHT + 999_000, None), &mut Days::new(TimeZone::UTC), None);
            assert_eq!(record.counter.unwrap().used_since(MIDNIGHT), today, "{case}");
        }
    }

    #[test]
    fn a_long_wait_keeps_each_swing_and_of_too_many_the_worst() {
        let limits = "m = { warn_above = 50, critical_above = 95 }";
        let count = |samples: &[Sample], value: f64| {
            samples.iter().filter(|s| s.value.as_f64() == Some(value)).count()
        };
        let few = kept(limits, (0..1000).map(|n| if n % 100 == 50 { 90 } else { 20 + n % 3 }));
        assert_eq!(count(&few, 90.0), 10);
        let many = kept(limits, (0..1000).map(|n| if n == 500 { 99 } else { 20 + n % 2 * 70 }));
        assert_eq!((many.len(), count(&many, 99.0)), (SAMPLES_OF_SWINGS, 1));
    }
}
