//! One series' samples in one segment of the journal, each told by how it differs from the last.
//! Pure.
//!
//! Values are kept exactly. Of times, only the second and the order within it are kept, since the
//! milliseconds would cost as much as the values, and no bucket is shorter than a second.

use super::bytes::{Reader, Writer};
use super::step::{Details, LARGEST_CHANGE, MOST_DECIMALS, Rules, Step};
use crate::history::Parts;
use crate::history::head::SeriesSample;
use crate::history::row_changes::RowChanges;

/// Times before the year 0 or after 9999 can only come from damage.
const SECONDS: std::ops::Range<i64> = -62_167_219_200..253_402_300_800;
/// The share of a sum that the binary noise of adding up its rows stays within.
const NOISE: f64 = 1e-13;

/// Where a track stands after the steps so far.
#[derive(Clone, Default)]
pub struct Track {
    pub rules: Rules,
    second: i64,
    value: f64,
    decimals: u32,
    parts: Parts,
    details: Details,
    next: NextSample,
}

/// What the steps have said of the next sample only.
#[derive(Clone, Copy, Default)]
struct NextSample {
    follows_absence: bool,
    fall: Option<i64>,
    row_changes: Option<RowChanges>,
}

/// Writes steps, and follows them as a reader will.
struct TrackWriter {
    track: Track,
    out: Writer,
}

impl Track {
    /// Follows the steps of one save, and returns its samples. `None` if they are damaged.
    pub fn read(&mut self, steps: &[u8]) -> Option<Vec<SeriesSample>> {
        let mut input = Reader(steps);
        let mut samples = Vec::new();
        while !input.is_empty() {
            self.follow(Step::read(&mut input)?, |sample| samples.push(sample))?;
        }
        for second in samples.chunk_by_mut(|a, b| a.at == b.at) {
            let count = second.len() as i64;
            second.iter_mut().zip(0..).for_each(|(sample, nth)| sample.at += nth * 1000 / count);
        }
        samples.iter().all(|sample| sample.value.is_finite()).then_some(samples)
    }

    /// The steps that lead from here through these samples.
    pub fn steps_to(&self, rules: &Rules, samples: &[SeriesSample]) -> Vec<u8> {
        let mut writer = TrackWriter { track: self.clone(), out: Writer::default() };
        // Another instance may draw what this one only needs for a period.
        let mut rules = rules.clone();
        rules.is_full |= self.rules.is_full;
        let is_news = !samples.is_empty() || rules.is_full != self.rules.is_full;
        if is_news && rules != self.rules {
            writer.push(Step::Rules(rules));
        }
        let decimals = samples.iter().filter_map(|sample| decimals_of(sample.value)).max();
        if let Some(decimals) = decimals.filter(|decimals| *decimals != self.decimals) {
            writer.push(Step::Decimals(decimals));
        }
        for second in samples.chunk_by(|a, b| a.at.div_euclid(1000) == b.at.div_euclid(1000)) {
            writer.push_second(second);
        }
        writer.out.0
    }

    fn follow(&mut self, step: Step, mut emit: impl FnMut(SeriesSample)) -> Option<()> {
        match step {
            Step::Tick(change) => {
                self.second += 1;
                emit(self.go_to(self.value));
                if change != 0 {
                    emit(self.go_to(self.changed_by(change)));
                }
            }
            Step::Change(change) => emit(self.go_to(self.changed_by(change))),
            Step::Value(value) => emit(self.go_to(value)),
            Step::Wait(seconds) => {
                self.second = Some(self.second + seconds).filter(|at| SECONDS.contains(at))?;
            }
            Step::Decimals(decimals) => self.decimals = decimals,
            Step::Parts(parts) => self.parts = parts,
            Step::Details(details) => self.details = details,
            Step::Rules(rules) => self.rules = rules,
            Step::Absence => self.next.follows_absence = true,
            Step::Fall(fall) => self.next.fall = Some(fall),
            Step::Rows(changes) => self.next.row_changes = Some(changes),
        }
        Some(())
    }

    fn go_to(&mut self, value: f64) -> SeriesSample {
        let NextSample { follows_absence, fall, row_changes } = std::mem::take(&mut self.next);
        let row_changes = row_changes.or(fall.map(|fall| self.rows_after_fall(fall, value)));
        self.value = value;
        SeriesSample {
            at: self.second * 1000,
            value,
            parts: self.parts,
            revisions: self.details.revisions.unwrap_or_default(),
            is_signed: self.details.is_signed,
            follows_absence,
            row_changes,
            scale: self.details.scale,
            counts_from: self.details.counts_from,
            rising_since: None,
        }
    }

    fn units(&self, number: f64) -> i64 {
        (number * units_in_one(self.decimals)).round() as i64
    }

    fn number(&self, units: i64) -> f64 {
        units as f64 / units_in_one(self.decimals)
    }

    fn changed_by(&self, change: i64) -> f64 {
        self.number(self.units(self.value).saturating_add(change))
    }

    /// The change that leads to exactly this value.
    fn change_to(&self, value: f64) -> Option<i64> {
        let change = self.units(value).checked_sub(self.units(self.value))?;
        (change.unsigned_abs() < LARGEST_CHANGE && self.changed_by(change) == value)
            .then_some(change)
    }

    fn rows_after_fall(&self, fall: i64, value: f64) -> RowChanges {
        let rise = self.units(value).saturating_sub(self.units(self.value)).saturating_add(fall);
        let (rise, fall) = (self.number(rise), self.number(fall));
        RowChanges { before: self.value, rise, fall, ..RowChanges::default() }
    }

    /// The fall that tells all of these changes. A sum of levels has one in most seconds.
    fn fall_of(&self, changes: RowChanges, value: f64) -> Option<i64> {
        let fall = self.units(changes.fall);
        let told = self.rows_after_fall(fall, value);
        let noise = NOISE * value.abs().max(changes.fall).max(changes.rise);
        let is_alike = (told.rise - changes.rise).abs() <= noise
            && (told.fall - changes.fall).abs() <= noise
            && RowChanges { rise: told.rise, fall: told.fall, ..changes } == told;
        (is_alike && (1..LARGEST_CHANGE as i64).contains(&fall)).then_some(fall)
    }

    /// Whether it differs from the last sample in nothing but its time and its value.
    fn is_like_last(&self, sample: &SeriesSample) -> bool {
        sample.parts == self.parts
            && Details::of(sample) == self.details
            && !sample.follows_absence
            && sample.row_changes.is_none()
    }
}

impl TrackWriter {
    fn push(&mut self, step: Step) {
        step.write(&mut self.out);
        self.track.follow(step, |_| {});
    }

    /// Takes the samples of one second.
    fn push_second(&mut self, mut samples: &[SeriesSample]) {
        let track = &self.track;
        let first = &samples[0];
        let wait = first.at.div_euclid(1000) - track.second;
        if wait == 1 && first.value == track.value && track.is_like_last(first) {
            let next = samples.get(1).filter(|next| track.is_like_last(next));
            let change = next.and_then(|next| track.change_to(next.value)).unwrap_or(0);
            samples = &samples[if change == 0 { 1 } else { 2 }..];
            self.push(Step::Tick(change));
        } else {
            self.push(Step::Wait(wait));
        }
        samples.iter().for_each(|sample| self.push_sample(sample));
    }

    fn push_sample(&mut self, sample: &SeriesSample) {
        if sample.parts != self.track.parts {
            self.push(Step::Parts(sample.parts));
        }
        if Details::of(sample) != self.track.details {
            self.push(Step::Details(Details::of(sample)));
        }
        if sample.follows_absence {
            self.push(Step::Absence);
        }
        if let Some(changes) = sample.row_changes {
            let fall = self.track.fall_of(changes, sample.value);
            self.push(fall.map_or(Step::Rows(changes), Step::Fall));
        }
        let change = self.track.change_to(sample.value);
        self.push(change.map_or(Step::Value(sample.value), Step::Change));
    }
}

fn units_in_one(decimals: u32) -> f64 {
    10_u64.pow(decimals) as f64
}

/// The fewest decimals that it can be written with.
fn decimals_of(value: f64) -> Option<u32> {
    (0..=MOST_DECIMALS).find(|decimals| {
        let units_in_one = units_in_one(*decimals);
        (value * units_in_one).round() / units_in_one == value
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::tidy;
    use crate::rows::counter::Revisions;

    fn any_sample(random: &mut fastrand::Rng, last: SeriesSample) -> SeriesSample {
        let mut sample = SeriesSample { follows_absence: false, row_changes: None, ..last };
        sample.at += [0, 300, 1000, 1000, 1000, 400_000][random.usize(..6)];
        match random.usize(..14) {
            0..4 => sample.value = tidy(last.value + f64::from(random.i32(-999..999)) / 100.0, 15),
            4 => sample.value = (random.f64() - 0.5) * 10_f64.powi(random.i32(-30..99)),
            5 => sample.value = f64::from(random.u32(..)),
            6 => sample.parts.add(f64::from(random.u8(..2))),
            7 => sample.follows_absence = true,
            8 => sample.revisions = Revisions { today: random.f64(), ..Revisions::default() },
            9 => (sample.scale, sample.is_signed) = (Some(random.f64()), random.bool()),
            10 => {
                let (before, rise, joined) = (random.f64(), random.f64(), random.f64());
                sample.row_changes =
                    Some(RowChanges { before, rise, joined, ..Default::default() });
            }
            11 => sample.counts_from = random.bool().then_some(sample.at),
            _ => {}
        }
        sample
    }

    #[test]
    fn any_samples_come_back_exactly_in_their_second_and_their_order() {
        let told = |sample: &SeriesSample| {
            let SeriesSample { at, value, parts, follows_absence, row_changes, .. } = *sample;
            (at / 1000, value, parts, Details::of(sample), follows_absence, row_changes)
        };
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut track = Track::default();
            let mut last = SeriesSample { at: 1_800_000_000_000, ..SeriesSample::default() };
            for _ in 0..10 {
                last.at += 1000;
                let samples = Vec::from_iter((0..random.usize(..30)).map(|_| {
                    last = any_sample(&mut random, last);
                    last
                }));
                let read = track.read(&track.steps_to(&Rules::default(), &samples)).unwrap();
                let [read_back, written] = [&read, &samples].map(|all| all.iter().map(told));
                assert_eq!(Vec::from_iter(read_back), Vec::from_iter(written), "seed {seed}");
                assert!(read.is_sorted_by(|a, b| a.at < b.at), "seed {seed}");
            }
        }
    }

    #[test]
    fn a_second_takes_a_few_bytes() {
        for (rise, fall, bytes) in [(0.0, 0.0, 1), (0.31, 0.0, 1), (40.0, 0.0, 2), (0.3, 0.1, 5)] {
            let mut last = SeriesSample { value: 123_456.78, ..SeriesSample::default() };
            let mut track = Track::default();
            track.read(&track.steps_to(&Rules::default(), &[last]));
            let repeat = SeriesSample { at: 1002, ..last };
            let changes = RowChanges { before: last.value, rise, fall, ..RowChanges::default() };
            last.at = 1400;
            last.value = tidy(last.value + rise - fall, 15);
            last.row_changes = (fall > 0.0).then_some(changes);
            let samples = if rise == 0.0 { vec![repeat] } else { vec![repeat, last] };
            let steps = track.steps_to(&Rules::default(), &samples);
            assert_eq!(steps.len(), bytes, "{rise} {fall}");
            assert_eq!(track.read(&steps).unwrap().pop().unwrap().row_changes, last.row_changes);
        }
    }
}
