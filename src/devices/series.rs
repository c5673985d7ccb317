//! One metric's waiting samples. Only a few are kept: the newest, and those that a counter or an
//! alarm needs.

use super::sample::Sample;
use crate::base::{Days, Value, digest};
use crate::rows::counter::CounterKind;
use crate::rows::{Level, Relation, Rules, Side, Style, Verdict, cell};

const SAMPLES_PER_METRIC: usize = 12;
/// Of a metric that swings across its limits, so that none of its samples is spare.
const SAMPLES_OF_SWINGS: usize = 64;
/// Of a metric whose `counter` may lose use with any sample that is dropped.
const SAMPLES_OF_COUNTS: usize = 1000;

/// What decides which samples matter.
pub struct Sieve<'a> {
    pub days: Days,
    pub rules: &'a Rules,
    /// The last arrival by this instance's MQTT session in an earlier run.
    pub heard_before_start: i64,
    /// The broker gives each message to only one of the instances.
    pub is_shared: bool,
}

impl<'a> Sieve<'a> {
    pub fn of(rules: &'a Rules) -> Self {
        let days = Days::new(rules.decoder.zone.clone());
        Self { days, rules, heard_before_start: 0, is_shared: false }
    }
}

/// Values that agree in this are judged alike.
#[derive(Clone, Copy, Default, PartialEq)]
struct Band {
    /// When no level stands, and when either of the highest does.
    verdicts: [Verdict; 3],
    /// A digest of the value, if it is a state with a level.
    state: Option<u64>,
    /// A value that the limits cannot judge ends no alarm, so it cannot stand in for a calm one.
    is_judged: bool,
}

pub struct Series {
    pub metric: String,
    pub unit: Option<String>,
    /// Oldest first.
    pub samples: Vec<Sample>,
    /// Worked out only once some sample has to go.
    judged: Option<Box<Judged>>,
}

/// What the settings make of a series' samples.
struct Judged {
    limits: Style,
    /// One for each sample.
    bands: Vec<Band>,
    /// How many samples it keeps before it looks for a spare one.
    room: usize,
}

impl Series {
    pub fn of(metric: String, unit: Option<String>, first: Sample) -> Self {
        Self { metric, unit, samples: vec![first], judged: None }
    }

    /// Converts the samples that it has, so that all are in one unit.
    pub fn set_unit(&mut self, unit: Option<String>) {
        let change = self.unit.as_deref().zip(unit.as_deref()).filter(|(old, new)| old != new);
        if let Some(conversion) =
            change.and_then(|(old, new)| Relation::between(old, new).conversion())
        {
            for sample in &mut self.samples {
                let number = sample.value.as_f64().map(|number| conversion.apply(number));
                if let Some(value) = number.and_then(|number| Value::sum(number, 0.0)) {
                    sample.value = value;
                }
                sample.dropped_sum *= conversion.factor();
            }
            self.judged = None;
        }
        self.unit = unit;
    }

    /// About what it takes in memory.
    pub fn weight(&self) -> usize {
        let text =
            |sample: &Sample| if let Value::Text(text) = &sample.value { text.len() } else { 0 };
        let names = self.metric.len() + self.unit.as_ref().map_or(0, String::len);
        let samples = self.samples.iter().map(|sample| 2 * size_of::<Sample>() + text(sample));
        size_of::<Self>() + names + samples.sum::<usize>()
    }

    /// With no room to `grow`, another sample goes for it.
    pub fn add(&mut self, device: &str, sample: Sample, grow: bool, sieve: &mut Sieve) {
        let place = self.samples.partition_point(|known| known.order() < sample.order());
        if let Some(Judged { limits, bands, .. }) = self.judged.as_deref_mut() {
            bands.insert(place, band(limits, &sample.value));
        }
        self.samples.insert(place, sample);
        if grow && self.samples.len() <= SAMPLES_PER_METRIC {
            return;
        }
        let Judged { limits, bands, room } = &mut **self.judged.get_or_insert_with(|| {
            let profile = sieve.rules.catalog.profile(device);
            let limits = profile.limits(&self.metric).unwrap_or_default().into_owned();
            let bands = self.samples.iter().map(|sample| band(&limits, &sample.value)).collect();
            let room = match profile.counter(&self.metric) {
                Some(CounterKind::Resets | CounterKind::Amounts) => SAMPLES_OF_COUNTS,
                _ => SAMPLES_PER_METRIC,
            };
            Judged { limits, bands, room }.into()
        });
        if grow && self.samples.len() <= *room {
            return;
        }
        let may_grow = grow && limits.can_mark() && self.samples.len() <= SAMPLES_OF_SWINGS;
        // Only the latest are searched, so that a long series costs no more for each sample.
        let first = self.samples.len().saturating_sub(SAMPLES_OF_SWINGS + 1);
        let spare = spare(&self.samples[first..], &bands[first..], &mut sieve.days);
        if let Some(spare) = spare.or_else(|| (!may_grow).then(|| least_missed(&bands[first..]))) {
            let spare = first + spare;
            let gone = self.samples.remove(spare);
            let next = &mut self.samples[spare];
            next.dropped = next.dropped.saturating_add(gone.dropped).saturating_add(1);
            next.dropped_sum += gone.dropped_sum + gone.value.as_f64().unwrap_or(0.0);
            bands.remove(spare);
        }
    }
}

fn band(limits: &Style, value: &Value) -> Band {
    if !limits.can_mark() {
        return Band::default();
    }
    let cell = cell(value);
    let held = |side| Verdict { level: Some(Level::Critical), alarm: Some(side) };
    let verdicts = [Verdict::default(), held(Side::High), held(Side::Low)]
        .map(|standing| limits.verdict(&cell, standing));
    let state = verdicts[0].is_of_state().then(|| digest(cell.as_str()));
    Band { verdicts, state, is_judged: limits.can_judge(&cell) }
}

/// By over a hundredth.
fn has_fallen(from: f64, to: f64) -> bool {
    to < from - from.abs() / 100.0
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
        let a = a?;
        let b = b?;
        let c = c?;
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

    use super::super::{Waiting, record::Record};
    use super::*;
    use crate::base::Reading;
    use crate::decode::Decoder;
    use crate::rows::Catalog;

    const MIDNIGHT: i64 = 20_000 * 86_400_000;

    /// The values come a second apart, from 100 s before midnight.
    fn kept(limits: &str, values: impl Iterator<Item = i64>) -> Vec<Sample> {
        let decoder =
            Decoder { zone: TimeZone::UTC, mappings: Vec::new(), filter: Default::default() };
        let catalog =
            Catalog::new(Default::default(), Default::default(), toml::from_str(limits).unwrap());
        let mut waiting = Waiting::default();
        let rules = Rules { decoder, catalog };
        for (value, second) in values.zip(-100..) {
            let device = "a".into();
            let metric = "m".into();
            let value = Value::Number(value.into());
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
            let samples = kept("", values.into_iter());
            let mut record = Record::default();
            assert_eq!(samples.len(), SAMPLES_PER_METRIC);
            record.take(&samples, (MIDNIGHT + 999_000, None), &mut Days::new(TimeZone::UTC), None);
            assert_eq!(record.counter.unwrap().used_since(MIDNIGHT), today, "{case}");
        }
    }

    #[test]
    fn a_count_that_is_often_cleared_keeps_every_sample_up_to_a_bound() {
        let kept = |count| kept("m.counter = 'resets'", (0..count).map(|n| n % 5)).len();
        assert_eq!([kept(100), kept(3000)], [100, SAMPLES_OF_COUNTS]);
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
