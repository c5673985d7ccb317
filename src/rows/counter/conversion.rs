//! A meter that changes its unit, as from kWh to Wh, and says so or shows it by its numbers.

use prost::Message;
use serde::{Deserialize, Serialize};

use super::step::Step;
use super::usage::times;
use super::{Counter, CounterKind, CounterReading, CounterRules, Skip, SkipReason, Usage};

/// A new unit multiplies the readings by one of these.
const FACTORS: [f64; 2] = [1000.0, 0.001];
/// In its new unit, a meter reads from a little less than before, by rounding, to twice as much.
const SAME_COUNT: std::ops::Range<f64> = 0.95..2.0;
/// A count of fewer steps than this that falls to a thousandth has more likely started again.
const LEAST_STEPS_OF_A_METER: f64 = 20.0;

/// A meter's change of unit. Its use is still counted in the old unit, which the history and the
/// panels' labels are in.
#[derive(Clone, PartialEq, Message, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversion {
    /// A reading is this many times what it would have been.
    #[prost(double, tag = "1")]
    factor: f64,
    /// The `scale` that went with the old unit.
    #[prost(double, tag = "2")]
    scale: f64,
}

impl Counter {
    /// Whether use is counted in another unit than its readings are in.
    pub fn is_converting(&self) -> bool {
        self.conversion.is_some()
    }

    /// For a reading that states a new unit, of which `known_factor` make one of the old. With none
    /// known, any power of ten that leads on from the old count will do.
    pub fn allow_for_stated_unit(
        &mut self,
        reading: CounterReading,
        known_factor: Option<f64>,
        rules: CounterRules,
    ) {
        let goes_on_by = |factor: &f64| SAME_COUNT.contains(&(reading.value / factor / self.level));
        let exponent = (reading.value / self.level / SAME_COUNT.start).log10().floor();
        let factor = match known_factor {
            _ if rules.kind == Some(CounterKind::Amounts) => known_factor,
            // A count that just goes on has only had its label put right.
            Some(_) => known_factor.filter(|_| !goes_on_by(&1.0)),
            None => Some(10_f64.powf(exponent)).filter(goes_on_by),
        };
        if let Some(factor) = factor.filter(|factor| *factor != 1.0) {
            self.note(Skip::new(SkipReason::Unit, reading.at, self.level, reading.value));
            self.convert(factor, rules);
        }
    }

    /// Counts in the readings' own unit once `scale` has been changed to allow for it. Returns by
    /// what that multiplies use.
    pub fn follow_scale(&mut self, scale: Option<f64>) -> f64 {
        let is_allowed_for =
            |known: &mut Box<Conversion>| times(scale.unwrap_or(1.0), known.factor) == known.scale;
        self.conversion.take_if(is_allowed_for).map_or(1.0, |ended| ended.factor)
    }

    /// Restates all that it remembers in a unit whose readings are `factor` times as large.
    fn convert(&mut self, factor: f64, rules: CounterRules) {
        let scale = self.conversion.as_ref().map(|known| known.scale).or(rules.scale);
        let conversion =
            Conversion { factor: times(self.factor(), factor), scale: scale.unwrap_or(1.0) };
        self.conversion = (conversion.factor != 1.0).then(|| conversion.into());
        self.level = times(self.level, factor);
        self.pace.restate(factor);
        let outliers = self.outliers.iter_mut().chain(self.last_leap.as_deref_mut());
        outliers.for_each(|outlier| outlier.restate(factor));
    }

    /// By how much the readings are larger than in the unit that use is counted in.
    pub(super) fn factor(&self) -> f64 {
        self.conversion.as_ref().map_or(1.0, |conversion| conversion.factor)
    }

    /// If `step` shows that the last reading was in a new unit, takes back what was counted for
    /// that reading, and reads it again as such.
    pub(super) fn follow_new_unit(
        &mut self,
        step: &Step,
        rules: CounterRules,
        emit: &mut impl FnMut(Usage),
    ) {
        let shown = self.new_unit_shown_by(step).filter(|_| !rules.states_unit && !rules.is_sum);
        let Some((first, factor)) = shown else { return };
        let reading = self.level;
        let old_factor = self.factor();
        let undone = self.outliers.split_off(first);
        for outlier in &undone {
            emit(outlier.usage(times(-outlier.counted - outlier.later_use, 1.0 / old_factor)));
        }
        let origin = &undone[0];
        if !origin.is_corrected {
            self.note(Skip::new(SkipReason::Unit, origin.at, origin.from, reading));
        }
        let read_at = self.read_at;
        let still_ms = self.still_ms;
        self.level = origin.from;
        self.convert(factor, rules);
        if !origin.is_corrected {
            self.read_at = origin.at - origin.took_ms;
            self.still_ms = 0;
            self.count(CounterReading::new(reading, origin.at), rules, emit);
        }
        self.level = reading;
        self.read_at = read_at;
        self.still_ms = still_ms;
    }

    /// The outlier with which a new unit began, and its factor. A meter may read 0 in between.
    fn new_unit_shown_by(&self, step: &Step) -> Option<(usize, f64)> {
        let is_shown = |(place, factor): &(usize, f64)| {
            let outlier = &self.outliers[*place];
            let reading = self.level / factor;
            if !outlier.leads_straight_to(self.level)
                || !SAME_COUNT.contains(&(reading / outlier.from))
            {
                return false;
            }
            let mut pace = self.pace;
            let earlier = self.outliers[..*place].iter().filter(|one| one.is_use && !one.is_judged);
            earlier.for_each(|one| pace.widen(one, outlier.took_ms));
            let misfit = |size: f64| (size / pace.step()).ln().abs();
            pace.is_known()
                && pace.expects((reading - outlier.from).abs(), outlier.took_ms)
                && (pace.is_usual(step.size() / factor) || *factor > 1.0)
                && (*factor > 1.0 || outlier.from >= LEAST_STEPS_OF_A_METER * pace.step())
                && misfit(step.size() / factor) < misfit(step.size())
        };
        (0..self.outliers.len())
            .flat_map(|place| FACTORS.map(|factor| (place, factor)))
            .find(is_shown)
    }
}
