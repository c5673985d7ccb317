//! One metric's buffered samples. Only a few are kept: the newest, and those that a counter or an
//! alarm needs.

use super::merge::MergeContext;
use super::sample::DeviceSample;
use crate::base::{Days, Value, digest};
use crate::rows::counter::CounterKind;
use crate::rows::{Level, Profile, Relation, Side, Style, Verdict, cell};

const SAMPLES_PER_METRIC: usize = 12;
/// How many are kept of a metric that keeps crossing its limits, so that each of its samples
/// matters.
const SAMPLES_WITH_LEVEL_CHANGES: usize = 64;
/// How many are kept of a metric whose `counter` may lose use with any sample that is dropped.
const SAMPLES_OF_COUNTS: usize = 1000;

/// Where a value lies among its limits. Values in the same band get the same verdicts.
#[derive(Clone, Copy, Default, PartialEq)]
struct Band {
    /// Its verdict after a normal value, after a critically high one, and after a critically low
    /// one.
    verdicts: [Verdict; 3],
    /// A digest of the value, if it is a state with a level.
    state: Option<u64>,
    /// A value that the limits cannot judge ends no alarm, so it cannot replace a normal one.
    is_judged: bool,
}

/// The samples of one metric that wait to be saved.
pub struct BufferedMetric {
    pub metric: String,
    pub unit: Option<String>,
    /// Oldest first.
    pub samples: Vec<DeviceSample>,
    /// Worked out only once some sample has to go.
    thinning: Option<Box<Thinning>>,
}

/// What is needed to choose the sample to drop.
struct Thinning {
    limits: Style,
    /// One for each sample.
    bands: Vec<Band>,
    /// How many samples are kept before one is dropped.
    capacity: usize,
}

impl BufferedMetric {
    pub fn of(metric: String, unit: Option<String>, first: DeviceSample) -> Self {
        Self { metric, unit, samples: vec![first], thinning: None }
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
            self.thinning = None;
        }
        self.unit = unit;
    }

    /// About what it takes in memory.
    pub fn weight(&self) -> usize {
        let text = |sample: &DeviceSample| {
            if let Value::Text(text) = &sample.value { text.len() } else { 0 }
        };
        let names = self.metric.len() + self.unit.as_ref().map_or(0, String::len);
        let samples =
            self.samples.iter().map(|sample| 2 * size_of::<DeviceSample>() + text(sample));
        size_of::<Self>() + names + samples.sum::<usize>()
    }

    /// Adds a sample, and drops the least needed one if there are too many or memory has no room.
    pub fn add(
        &mut self,
        device: &str,
        sample: DeviceSample,
        has_room: bool,
        context: &mut MergeContext,
    ) {
        let place = self.samples.partition_point(|known| known.order() < sample.order());
        if let Some(Thinning { limits, bands, .. }) = self.thinning.as_deref_mut() {
            bands.insert(place, band(limits, &sample.value));
        }
        self.samples.insert(place, sample);
        if has_room && self.samples.len() <= SAMPLES_PER_METRIC {
            return;
        }
        let thinning = self.thinning.get_or_insert_with(|| {
            Box::new(Thinning::new(
                &context.rules.catalog.profile(device),
                &self.metric,
                &self.samples,
            ))
        });
        let Thinning { limits, bands, capacity } = &mut **thinning;
        if has_room && self.samples.len() <= *capacity {
            return;
        }
        let may_grow =
            has_room && limits.can_mark() && self.samples.len() <= SAMPLES_WITH_LEVEL_CHANGES;
        // Only the latest are searched, so that a long series costs no more for each sample.
        let first = self.samples.len().saturating_sub(SAMPLES_WITH_LEVEL_CHANGES + 1);
        let place = match droppable(&self.samples[first..], &bands[first..], &mut context.days) {
            Some(place) => first + place,
            None if may_grow => return,
            None => first + least_needed(&bands[first..]),
        };
        bands.remove(place);
        let gone = self.samples.remove(place);
        let next = &mut self.samples[place];
        next.dropped = next.dropped.saturating_add(gone.dropped).saturating_add(1);
        next.dropped_sum += gone.dropped_sum + gone.value.as_f64().unwrap_or(0.0);
    }
}

impl Thinning {
    fn new(profile: &Profile, metric: &str, samples: &[DeviceSample]) -> Self {
        let limits = profile.limits(metric).unwrap_or_default().into_owned();
        let bands = samples.iter().map(|sample| band(&limits, &sample.value)).collect();
        let capacity = match profile.counter(metric) {
            Some(CounterKind::Resets | CounterKind::Amounts) => SAMPLES_OF_COUNTS,
            _ => SAMPLES_PER_METRIC,
        };
        Self { limits, bands, capacity }
    }
}

fn band(limits: &Style, value: &Value) -> Band {
    if !limits.can_mark() {
        return Band::default();
    }
    let cell = cell(value);
    let held = |side| Verdict { level: Some(Level::Critical), alarm: Some(side) };
    let verdicts = [Verdict::default(), held(Side::High), held(Side::Low)]
        .map(|current| limits.verdict(&cell, current));
    let state = verdicts[0].is_of_state().then(|| digest(cell.as_str()));
    Band { verdicts, state, is_judged: limits.can_judge(&cell) }
}

/// Whether `to` is lower by over a hundredth.
fn has_fallen(from: f64, to: f64) -> bool {
    to < from - from.abs() / 100.0
}

/// The rise over the last two steps of four samples, if they never fall.
fn rise(run: &[DeviceSample]) -> Option<f64> {
    let [a, b, c, d] = run else { return None };
    let numbers = [a.value.as_f64()?, b.value.as_f64()?, c.value.as_f64()?, d.value.as_f64()?];
    numbers.is_sorted().then_some(numbers[3] - numbers[1])
}

/// The place of a sample whose loss changes no alarm: it is in the band of both its neighbours, and
/// is not its day's last. Of those, the one in the gentlest wobble or steady rise is chosen, since
/// that changes no total.
fn droppable(samples: &[DeviceSample], bands: &[Band], days: &mut Days) -> Option<usize> {
    let midnight = days.around(samples.last()?.stamp).start;
    let is_plain = |at: &usize| {
        (samples[*at].stamp < midnight) == (samples[at + 1].stamp < midnight)
            && bands[at - 1..=at + 1].iter().all(|band| *band == bands[*at])
    };
    let wobble = |at: usize| {
        let before = samples[at - 1].value.as_f64()?;
        let own = samples[at].value.as_f64()?;
        let after = samples[at + 1].value.as_f64()?;
        let is_close = |a: f64, b: f64| !has_fallen(a, b) && !has_fallen(b, a);
        (is_close(before, own) && is_close(own, after)).then_some((after - before).abs())
    };
    let steepness = |at: &usize| {
        wobble(*at).or_else(|| rise(&samples[at - 2..=at + 1])).unwrap_or(f64::INFINITY)
    };
    (2..samples.len() - 1).filter(is_plain).min_by(|a, b| steepness(a).total_cmp(&steepness(b)))
}

/// The place of a sample from the middle whose band an earlier one has too, so that the worst
/// stays.
fn least_needed(bands: &[Band]) -> usize {
    let middle = (bands.len() - 1) / 2;
    (middle..bands.len() - 1).find(|at| bands[..*at].contains(&bands[*at])).unwrap_or(middle)
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::super::{Arrival, ReadingBuffer, record::Record};
    use super::*;
    use crate::base::Reading;
    use crate::decode::Decoder;
    use crate::rows::{Catalog, Rules};

    const MIDNIGHT: i64 = 20_000 * 86_400_000;

    /// The values come a second apart, from 100 s before midnight.
    fn kept(limits: &str, values: impl Iterator<Item = i64>) -> Vec<DeviceSample> {
        let decoder =
            Decoder { zone: TimeZone::UTC, mappings: Vec::new(), filter: Default::default() };
        let catalog =
            Catalog::new(Default::default(), Default::default(), toml::from_str(limits).unwrap());
        let mut waiting = ReadingBuffer::default();
        let rules = Rules { decoder, catalog };
        for (value, second) in values.zip(-100..) {
            let device = "a".into();
            let metric = "m".into();
            let value = Value::Number(value.into());
            let reading = Reading { device, metric, value, unit: None, ts: None, late: false };
            waiting
                .add(
                    reading,
                    Arrival { at: MIDNIGHT + second * 1000, session: 1 },
                    true,
                    &mut MergeContext::of(&rules),
                )
                .unwrap();
        }
        waiting.take().remove(0).metrics.remove(0).samples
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
            record.take(
                &samples,
                MIDNIGHT + 999_000,
                Default::default(),
                &mut Days::new(TimeZone::UTC),
                None,
            );
            assert_eq!(record.daily_use.unwrap().used_since(MIDNIGHT), today, "{case}");
        }
    }

    #[test]
    fn a_count_that_is_often_cleared_keeps_every_sample_up_to_a_bound() {
        let kept = |count| kept("m.counter = 'resets'", (0..count).map(|n| n % 5)).len();
        assert_eq!([kept(100), kept(3000)], [100, SAMPLES_OF_COUNTS]);
    }

    #[test]
    fn a_long_wait_keeps_each_change_of_level_and_of_too_many_the_worst() {
        let limits = "m = { warn_above = 50, critical_above = 95 }";
        let count = |samples: &[DeviceSample], value: f64| {
            samples.iter().filter(|s| s.value.as_f64() == Some(value)).count()
        };
        let few = kept(limits, (0..1000).map(|n| if n % 100 == 50 { 90 } else { 20 + n % 3 }));
        assert_eq!(count(&few, 90.0), 10);
        let many = kept(limits, (0..1000).map(|n| if n == 500 { 99 } else { 20 + n % 2 * 70 }));
        assert_eq!((many.len(), count(&many, 99.0)), (SAMPLES_WITH_LEVEL_CHANGES, 1));
    }
}
