//! What a counter's steps have been like.

use prost::Message;
use serde::{Deserialize, Serialize};

use super::step::Step;

/// A step of up to this many times the largest recent one is no outlier.
const USUAL: f64 = 3.0;
/// The largest step is half forgotten after this long.
const STEP_HALF_LIFE_MS: f64 = 86_400_000.0;
/// With each step, the earlier ones weigh this much in the rate.
const RATE_MEMORY: f32 = 0.99;
/// Readings that come in a burst say nothing of the rate.
const LEAST_SPAN_MS: f32 = 1000.0;
/// Shorter times differ mostly by how long a reading was on its way.
const LEAST_STEP_MS: f64 = 3000.0;

/// The size and the rate of recent steps. They are rough, so single precision will do.
#[derive(Clone, Copy, PartialEq, Message, Serialize, Deserialize)]
#[serde(default)]
pub struct Pace {
    /// The largest recent step, or 0 before the first.
    #[prost(float, tag = "1")]
    step: f32,
    /// The recent steps' use, their time in ms and their number, each a fading sum.
    #[prost(float, tag = "2")]
    used: f32,
    #[prost(float, tag = "3")]
    took_ms: f32,
    #[prost(float, tag = "4")]
    steps: f32,
}

impl Pace {
    pub fn step(&self) -> f64 {
        self.step.into()
    }

    pub fn is_known(&self) -> bool {
        self.step > 0.0
    }

    pub fn is_usual(&self, size: f64) -> bool {
        size <= USUAL * self.step()
    }

    /// Whether a rise is usual for one step, or for the time that it took.
    pub fn expects(&self, rise: f64, took_ms: i64) -> bool {
        self.is_usual(rise) || rise <= USUAL * self.use_in(took_ms)
    }

    pub fn restate(&mut self, factor: f64) {
        self.step = single(self.step() * factor);
        self.used = single(f64::from(self.used) * factor);
    }

    /// Takes steps of this size as usual from now on.
    pub fn admit(&mut self, size: f64) {
        self.step = self.step.max(single(size));
    }

    /// What it would use in this time.
    pub fn use_in(&self, ms: i64) -> f64 {
        f64::from(self.used / self.took_ms.max(LEAST_SPAN_MS)) * ms as f64
    }

    /// Whether several steps would have fitted in this time.
    pub fn is_a_gap(&self, ms: i64) -> bool {
        ms as f64 > USUAL * self.step_ms().max(LEAST_STEP_MS)
    }

    /// How long a step takes.
    fn step_ms(&self) -> f64 {
        f64::from(self.took_ms.max(1.0) / self.steps.max(1.0))
    }

    /// Takes in a step for which `amount` was counted.
    pub fn learn(&mut self, mut amount: f64, step: &Step) {
        let mut took_ms = step.took_ms as f32;
        let fading = 0.5_f64.powf((f64::from(took_ms) / STEP_HALF_LIFE_MS).min(1.0));
        // What was caught up after a gap is many steps, and must not excuse a leap tomorrow. Nor
        // does an idle night say how fast a machine runs.
        if self.is_known() && self.is_a_gap(step.took_ms / step.readings() as i64) {
            amount = amount.min(USUAL * self.step() * step.readings());
            took_ms = (USUAL * self.step_ms() * step.readings()) as f32;
        }
        self.step = single((amount / step.readings()).max(self.step() * fading));
        self.used = single(f64::from(self.used * RATE_MEMORY) + amount);
        self.took_ms = self.took_ms * RATE_MEMORY + took_ms;
        self.steps = self.steps * RATE_MEMORY + step.readings() as f32;
    }

    /// Allows for steps like `step` too, as far as one of them fits in `within_ms`.
    pub fn widen(&mut self, step: &Step, within_ms: i64) {
        let mut other = Self::default();
        other.learn(step.change().abs(), step);
        let share = USUAL * (within_ms as f64).max(LEAST_STEP_MS) / other.step_ms();
        let largest = self.step.max(single(other.step() * share.min(1.0)));
        if other.use_in(1) > self.use_in(1) {
            *self = other;
        }
        self.step = largest;
    }
}

/// JSON cannot hold an infinity.
fn single(number: f64) -> f32 {
    (number as f32).min(f32::MAX)
}
