//! How much a counter has counted from one reading to the next, for devices and keys alike.
//! `docs/history.md` states the rules.
//!
//! A **step** is a change of the reading. The **pace** is what the steps have been like. A step
//! that does not fit the pace is an **outlier**: it is counted as far as it is credible, and judged
//! again with each of the next few steps. So a reading may give use for an earlier time too, or
//! take some back. A change that is not counted is kept as a **skip**, for panels to report.

mod conversion;
mod left_days;
mod outliers;
mod pace;
mod step;
#[cfg(test)]
mod tests;
mod usage;

use std::ops::Range;

use prost::Message;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use conversion::Conversion;
pub use left_days::{LeftDays, is_clock_jump};
use pace::Pace;
use step::Step;
pub use usage::{Revisions, Skip, SkipReason, Usage, times, to_digits_of};

const MOST_OUTLIERS: usize = 5;
const MOST_SKIPS: usize = 3;
/// Most values are no meters, and keep falling as a temperature does. From this `fall_score` on, a
/// counter stores only what it needs to get over a single false reading.
const FALL_SCORE_OF_NO_METER: u32 = 40;
/// What registers of 16, 24 and 32 bits hold after a failed read.
const ALL_ONES: [f64; 5] = [32_767.0, 65_535.0, 16_777_215.0, 2_147_483_647.0, 4_294_967_295.0];
/// A count that is within this share of such a number may well reach it.
const NEAR_ALL_ONES: f64 = 0.001;

/// The `counter` setting. Without it, the number is a meter that may glitch, be reset or be replaced.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CounterKind {
    Resets,
    Net,
    Amounts,
}

/// What is known of a counter beside its readings.
#[derive(Clone, Copy, Default)]
pub struct CounterRules {
    pub kind: Option<CounterKind>,
    /// The most that it can use between two readings.
    pub max_rise: Option<f64>,
    /// It is a sum of counters, which falls a little when a small one starts again.
    pub is_sum: bool,
    /// Its readings name their unit, so their numbers need not show a new one.
    pub states_unit: bool,
    /// The `scale` that it is shown with.
    pub scale: Option<f64>,
}

/// One reading of a counter.
#[derive(Clone, Copy)]
pub struct CounterReading {
    pub value: f64,
    /// Epoch ms.
    pub at: i64,
    /// How many readings just before it were dropped to save room.
    pub dropped: u32,
}

/// A counter's state. The tags and the names are the stored formats of devices and of series.
#[derive(Clone, PartialEq, Message, Serialize, Deserialize)]
#[serde(default)]
pub struct Counter {
    /// The last reading.
    #[prost(double, tag = "1")]
    level: f64,
    #[prost(int64, tag = "2")]
    read_at: i64,
    /// For how many ms before `read_at` it had stood at `level`.
    #[prost(int64, tag = "3")]
    still_ms: i64,
    #[prost(message, required, tag = "4")]
    pace: Pace,
    /// The steps that did not fit the pace and may yet be revised, the oldest first.
    #[prost(message, repeated, tag = "5")]
    #[serde(rename = "doubts", skip_serializing_if = "Vec::is_empty")]
    outliers: Vec<Step>,
    /// What earlier outliers left uncounted, the oldest first.
    #[prost(message, repeated, tag = "6")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skips: Vec<Skip>,
    /// Grows with each fall, and shrinks by one with each other step.
    #[prost(uint32, tag = "7")]
    #[serde(rename = "unrest")]
    fall_score: u32,
    /// Set once its readings have changed their unit.
    #[prost(message, optional, boxed, tag = "8")]
    #[serde(skip_serializing_if = "Option::is_none")]
    conversion: Option<Box<Conversion>>,
    /// The last reading was all ones, and was passed over.
    #[prost(bool, tag = "9")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_misread: bool,
    /// The last leap that was counted because of a similar one. It can vouch for the next.
    #[prost(message, optional, boxed, tag = "10")]
    #[serde(skip_serializing_if = "Option::is_none")]
    last_leap: Option<Box<Step>>,
}

/// Whether a number is what a register holds after a failed read.
fn is_all_ones(number: f64) -> bool {
    ALL_ONES.contains(&number)
}

/// Whether `to` is such a number, and `from` was nowhere near it.
pub fn leaps_to_all_ones(from: f64, to: f64) -> bool {
    is_all_ones(to) && (to - from).abs() > NEAR_ALL_ONES * to
}

impl CounterKind {
    /// Whether its use may be negative.
    pub fn is_signed(self) -> bool {
        self != Self::Resets
    }
}

impl CounterReading {
    pub fn new(value: f64, at: i64) -> Self {
        Self { value, at, dropped: 0 }
    }
}

impl Counter {
    /// A counter whose first reading is the baseline.
    pub fn starting(level: f64, read_at: i64) -> Self {
        Self { level, read_at, ..Self::default() }
    }

    pub fn level(&self) -> f64 {
        self.level
    }

    /// 0 for a state that an earlier release stored.
    pub fn read_at(&self) -> i64 {
        self.read_at
    }

    /// What is not counted, as things stand.
    pub fn skips(&self) -> impl Iterator<Item = Skip> {
        self.skips.iter().copied().chain(self.outliers.iter().filter_map(Step::skip))
    }

    pub fn forget_skips_before(&mut self, time: i64) {
        self.skips.retain(|skip| skip.at >= time);
    }

    /// Records a change that was not counted, and drops the oldest such records.
    pub fn note(&mut self, skip: Skip) {
        self.skips.push(skip);
        let most = if self.fall_score < FALL_SCORE_OF_NO_METER { MOST_SKIPS } else { 1 };
        self.skips.drain(..self.skips.len().saturating_sub(most));
    }

    /// Goes on from another level, with no use in between.
    pub fn move_to(&mut self, level: f64) {
        let distance = level - self.level;
        self.outliers.iter_mut().for_each(|outlier| outlier.shift(distance));
        self.level = level;
    }

    /// Goes on from 0, where the old count is known to be over.
    pub fn start_again(&mut self, at: i64) {
        self.end_outliers(|_| true);
        self.level = 0.0;
        self.read_at = at;
        self.still_ms = 0;
    }

    /// The admin has said what was used in `period`, which settles its outliers and its skips.
    pub fn correct(&mut self, period: &Range<i64>) {
        self.skips.retain(|skip| !period.contains(&skip.at));
        self.outliers
            .iter_mut()
            .filter(|outlier| period.contains(&outlier.at))
            .for_each(Step::correct);
    }

    /// Whether a rise of this size is like the steps so far.
    pub fn is_usual(&self, rise: f64) -> bool {
        self.pace.is_usual(rise)
    }

    /// Gives `emit` the use that this reading shows, and each change to what was counted before.
    pub fn read(
        &mut self,
        reading: CounterReading,
        rules: CounterRules,
        mut emit: impl FnMut(Usage),
    ) {
        let mut emit = |usage: Usage| {
            if usage.amount != 0.0 {
                emit(usage);
            }
        };
        let step = self.step_to(reading);
        if rules.kind == Some(CounterKind::Amounts) {
            return self.add_amount(&step, &mut emit);
        }
        let was_misread = std::mem::take(&mut self.is_misread);
        if self.is_misreading(&step) {
            // The next true reading has all the use, so nothing is lost if this one was true too.
            self.is_misread = true;
            if !was_misread {
                self.note(step.as_skip(SkipReason::Glitch));
            }
            return;
        }
        if step.is_fall() && is_all_ones(self.level) && self.has_no_steps() {
            self.note(step.as_skip(SkipReason::Glitch));
            self.level = reading.value;
        } else if step.from != step.to {
            self.follow_new_unit(&step, rules, &mut emit);
        }
        self.count(reading, rules, &mut emit);
    }

    fn has_no_steps(&self) -> bool {
        !self.pace.is_known() && self.outliers.is_empty()
    }

    /// Whether it leads to all ones, and not by a usual rise.
    fn is_misreading(&self, step: &Step) -> bool {
        leaps_to_all_ones(step.from, step.to) && !self.pace.is_usual(step.size())
    }

    /// Amounts may come in any order.
    fn add_amount(&mut self, step: &Step, emit: &mut impl FnMut(Usage)) {
        if is_all_ones(step.to) && !self.pace.is_usual(step.to) {
            self.note(step.as_skip(SkipReason::Glitch));
        } else {
            self.pace.learn(step.to.abs(), step);
            emit(step.usage(times(step.to, 1.0 / self.factor())));
        }
        self.level = step.to;
        self.read_at = self.read_at.max(step.at);
    }

    /// Goes on to a meter's reading. `emit` gets use in the unit that the meter began with.
    fn count(
        &mut self,
        reading: CounterReading,
        rules: CounterRules,
        emit: &mut impl FnMut(Usage),
    ) {
        let factor = self.factor();
        let rules = CounterRules { max_rise: rules.max_rise.map(|most| most * factor), ..rules };
        let mut emit =
            |usage: Usage| emit(Usage { amount: times(usage.amount, 1.0 / factor), ..usage });
        let step = self.step_to(reading);
        let is_still = reading.value == self.level;
        match rules.kind {
            _ if is_still => {}
            Some(CounterKind::Resets) => self.count_with_resets(&step, rules, &mut emit),
            _ => self.count_meter_step(step, rules, &mut emit),
        }
        let unread_ms = (reading.at - self.read_at).max(0);
        self.still_ms = if is_still { self.still_ms + unread_ms } else { 0 };
        self.level = reading.value;
        self.read_at = reading.at;
    }

    fn step_to(&self, reading: CounterReading) -> Step {
        // A reading that stands still may be an old one that is repeated while the meter runs on.
        // Zero is what a meter reads while it knows nothing, so time at zero explains no rise.
        let still_ms = if self.level == 0.0 { 0 } else { self.still_ms };
        Step::new(self.level, self.read_at, still_ms, reading)
    }

    fn count_with_resets(
        &mut self,
        step: &Step,
        rules: CounterRules,
        emit: &mut impl FnMut(Usage),
    ) {
        let amount = if step.is_fall() { step.to.max(0.0) } else { step.change() };
        if rules.max_rise.is_some_and(|most| amount > most * step.readings()) {
            return self.note(step.as_skip(SkipReason::Jump));
        }
        self.pace.learn(amount, step);
        emit(step.usage(amount));
    }
}
