//! One step of a counter, and how much of it is credible beside the steps around it.

use prost::Message;
use serde::{Deserialize, Serialize};

use super::pace::Pace;
use super::usage::{Skip, SkipReason, Usage, times, to_digits_of};
use super::{CounterKind, CounterReading, CounterRules};

/// An outlier is judged for the last time when this many steps have followed it.
const STEPS_TO_SETTLE: u32 = 3;
/// A rise is a leap if it is over this many times the largest step around it,
const LEAP_IN_STEPS: f64 = 100.0;
/// and over this many times what the counter uses in the time that it took.
const LEAP_IN_TIME: f64 = 10.0;
/// Until there is a step to compare with, the reading stands in for one, or else this.
const LEAST_ASSUMED_STEP: f64 = 1000.0;
/// A step this many times the size of another is of a different order of magnitude.
const MAGNITUDE: f64 = 10.0;
/// Two leaps are alike if neither is over this many times the other.
const ALIKE: f64 = 4.0;
/// A wobble takes at most this share off the reading.
const WOBBLE: f64 = 0.05;
/// A count that starts again is first seen within so many steps of zero, and below this share of
/// the old count. The deeper the fall, the less else it can be.
const NEW_STARTS: [(f64, f64); 2] = [(3.0, 0.7), (10.0, 0.2)];
/// After a gap, it may have come this many times as far as it would at its usual rate.
const NEW_START_IN_TIME: f64 = 1.5;
/// Where registers of 16 and 32 bits, and of four to nine digits, roll over.
const ROLLOVERS: [f64; 8] = [1e4, 65_536.0, 1e5, 1e6, 1e7, 1e8, 1e9, 4_294_967_296.0];

/// A change from one reading to the next. Only an outlier is stored, and the tags and the names are
/// its stored formats.
#[derive(Clone, PartialEq, Message, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    #[prost(double, tag = "1")]
    pub from: f64,
    #[prost(double, tag = "2")]
    pub to: f64,
    #[prost(int64, tag = "3")]
    pub at: i64,
    /// Since the reading before.
    #[prost(int64, tag = "4")]
    unread_ms: i64,
    /// Since the last reading that was on the count.
    #[prost(int64, tag = "5")]
    unknown_ms: i64,
    /// Since the step before.
    #[prost(int64, tag = "6")]
    pub took_ms: i64,
    #[prost(uint32, tag = "7")]
    dropped: u32,
    /// If it is believed, its change is use. That is not so for a meter's fall.
    #[prost(bool, tag = "8")]
    pub is_use: bool,
    /// What stands counted for it.
    #[prost(double, tag = "9")]
    pub counted: f64,
    /// `counted` is final, unless the old count returns.
    #[prost(bool, tag = "10")]
    pub is_judged: bool,
    #[prost(uint32, tag = "11")]
    later_steps: u32,
    /// What was counted between it and the next outlier, and the largest step in that.
    #[prost(double, tag = "12")]
    pub later_use: f64,
    #[prost(double, tag = "13")]
    pub later_step: f64,
    /// The admin has said what its time used, so nothing more is counted or said of it.
    #[prost(bool, tag = "14")]
    pub is_corrected: bool,
}

impl Step {
    /// The step to `reading` from a level that was last read at `read_at`, and had stood still for
    /// `still_ms` by then.
    pub fn new(from: f64, read_at: i64, still_ms: i64, reading: CounterReading) -> Self {
        let CounterReading { value: to, at, dropped } = reading;
        let unread_ms = (at - read_at).max(0);
        let took_ms = unread_ms + still_ms;
        Self { from, to, at, unread_ms, unknown_ms: unread_ms, took_ms, dropped, ..Self::default() }
    }

    /// `step`, as if it had come in this one's place.
    pub fn resumed_by(&self, step: &Self) -> Self {
        let away_ms = (step.at - self.at).max(0);
        let unknown_ms = self.unknown_ms + away_ms;
        Self { from: self.from, unknown_ms, took_ms: self.took_ms + away_ms, ..step.clone() }
    }

    pub fn change(&self) -> f64 {
        to_digits_of(self.to - self.from, self.from.abs().max(self.to.abs()))
    }

    /// How many readings it stands for, with those that were dropped.
    pub fn readings(&self) -> f64 {
        f64::from(self.dropped) + 1.0
    }

    /// Its change for each of its readings.
    pub fn size(&self) -> f64 {
        (self.to - self.from).abs() / self.readings()
    }

    pub fn is_fall(&self) -> bool {
        self.to < self.from
    }

    /// Whether enough steps have followed it to judge it for the last time.
    pub fn is_settled(&self) -> bool {
        self.later_steps >= STEPS_TO_SETTLE
    }

    /// Moves both of its ends.
    pub fn shift(&mut self, distance: f64) {
        self.from += distance;
        self.to += distance;
    }

    /// Converts it into a unit whose readings are `factor` times as large.
    pub fn restate(&mut self, factor: f64) {
        let Self { from, to, counted, later_use, later_step, .. } = self;
        for number in [from, to, counted, later_use, later_step] {
            *number = times(*number, factor);
        }
    }

    /// Stops counting it. It is kept so that a return to the old count is still recognised.
    pub fn correct(&mut self) {
        self.counted = 0.0;
        self.is_judged = true;
        self.is_corrected = true;
    }

    /// Whether no reading but 0 lies between where it began and `level`.
    pub fn leads_straight_to(&self, level: f64) -> bool {
        if self.to == 0.0 { self.later_steps <= 1 } else { self.to == level }
    }

    /// Whether it is a leap that the meter has gone on from, and that was not counted.
    pub fn is_refused_leap(&self) -> bool {
        self.is_use && self.is_judged && self.counted == 0.0 && !self.is_corrected
    }

    /// Whether both are leaps of about one size. A rise from 0 may be a whole count that was
    /// hidden, so it is similar to no other.
    pub fn is_similar_to(&self, other: &Self) -> bool {
        (1.0 / ALIKE..=ALIKE).contains(&(self.change() / other.change()))
            && self.from != 0.0
            && other.from != 0.0
    }

    pub fn count_later_step(&mut self, step: &Self) {
        let steps = self.later_steps.saturating_add(step.dropped).saturating_add(1);
        self.later_steps = steps.min(STEPS_TO_SETTLE);
    }

    pub fn add_later_use(&mut self, amount: f64, largest_step: f64) {
        self.later_use += amount;
        self.later_step = self.later_step.max(largest_step);
    }

    /// `amount`, at this step's time. What follows a new start is of the day that it is seen in.
    pub fn usage(&self, amount: f64) -> Usage {
        let is_new_start = self.is_fall() && !self.is_use;
        let since = if is_new_start { self.at } else { self.at - self.unknown_ms };
        Usage { amount, since, unread_ms: self.unread_ms, at: self.at }
    }

    pub fn as_skip(&self, reason: SkipReason) -> Skip {
        Skip::new(reason, self.at, self.from, self.to)
    }

    /// What it leaves uncounted. A fall to zero leaves nothing, and neither does a wobble.
    pub fn skip(&self) -> Option<Skip> {
        let is_slight = self.later_steps == 0 && self.is_slight_fall();
        match (self.counted == 0.0, self.is_use) {
            _ if self.is_corrected => None,
            (true, true) => Some(self.as_skip(SkipReason::Jump)),
            (true, false) if self.to != 0.0 && !is_slight => Some(self.as_skip(SkipReason::Fall)),
            _ => None,
        }
    }

    /// Whether it shows that the counter takes steps like `other`. A far larger leap shows nothing.
    pub fn corroborates(&self, other: &Self) -> bool {
        match other.is_use {
            true => self.is_use && !self.is_judged && self.size() <= MAGNITUDE * other.size(),
            false => self.is_use && self.counted != 0.0,
        }
    }

    /// How much use it is, going by the steps `around` it.
    pub fn credible_use(&self, around: &Pace, rules: CounterRules) -> f64 {
        match self.is_use {
            true if self.is_leap(around, rules) => 0.0,
            true => self.change(),
            false if self.is_new_start(around, rules) => self.to + self.rest_to_rollover(around),
            false => 0.0,
        }
    }

    fn is_leap(&self, around: &Pace, rules: CounterRules) -> bool {
        let fits_its_time = self.change().abs() <= LEAP_IN_TIME * around.use_in(self.took_ms);
        if let Some(most) = rules.max_rise {
            return self.size() > most && !(fits_its_time && around.is_a_gap(self.took_ms));
        }
        let assumed = self.from.abs().max(LEAST_ASSUMED_STEP);
        let step = if around.is_known() { around.step() } else { assumed };
        self.size() > LEAP_IN_STEPS * step && !fits_its_time
    }

    fn is_new_start(&self, around: &Pace, rules: CounterRules) -> bool {
        let step = around.step() * self.readings();
        let in_time = NEW_START_IN_TIME * around.use_in(self.unread_ms);
        let is_near_zero = |(steps, share): &(f64, f64)| {
            self.to <= in_time.max(steps * step) && self.to <= share * self.from
        };
        self.to >= 0.0
            && NEW_STARTS.iter().any(is_near_zero)
            && rules.max_rise.is_none_or(|most| self.to <= most * self.readings())
    }

    /// What was left of its register, if one step carried it over the top.
    fn rest_to_rollover(&self, around: &Pace) -> f64 {
        let top = ROLLOVERS.into_iter().find(|top| *top > self.from);
        let rest = top.map(|top| to_digits_of(top - self.from, top));
        rest.filter(|rest| around.is_usual(rest + self.to) && *rest < WOBBLE * self.from)
            .unwrap_or(0.0)
    }

    fn is_slight_fall(&self) -> bool {
        self.is_fall() && self.from - self.to <= WOBBLE * self.from.abs()
    }

    /// Whether it is a fall of a few steps, after which the old reading still holds.
    pub fn is_wobble(&self, next_step: f64, pace: &Pace, rules: CounterRules) -> bool {
        !(self.is_use || rules.is_sum)
            && self.later_steps == 0
            && self.is_slight_fall()
            && self.from - self.to <= MAGNITUDE * pace.step().max(next_step)
    }

    /// The largest step that was counted, of this one and those up to the next outlier.
    pub fn largest_counted_step(&self) -> f64 {
        let own = if self.is_use && self.counted != 0.0 { self.size() } else { 0.0 };
        own.max(self.later_step)
    }

    /// Whether `step` goes on from where the count stood before this outlier and the `later` ones,
    /// and not from where it has been since.
    pub fn is_undone_by(
        &self,
        step: &Self,
        later: &[Self],
        pace: &Pace,
        rules: CounterRules,
    ) -> bool {
        let has_counted = |outlier: &Self| outlier.largest_counted_step() > 0.0;
        let is_below = step.from < self.from;
        let has_changed_sides = is_below != self.is_fall();
        if is_below == step.is_fall()
            || (has_changed_sides && (has_counted(self) || later.iter().any(has_counted)))
        {
            return false;
        }
        let beyond = step.to - self.from;
        let distance = (step.to - step.from).abs();
        if rules.kind == Some(CounterKind::Net) {
            return self.counted == 0.0 && beyond.abs() * MAGNITUDE < distance;
        }
        let weighted_miss = if beyond < 0.0 { -beyond * MAGNITUDE } else { beyond * 2.0 };
        let is_near = weighted_miss < distance;
        if !is_below {
            // A count that was believed, and is now at zero or near it again, has been reset.
            let is_reset = match self.counted == 0.0 {
                true => step.to == 0.0 && self.from != 0.0,
                false => step.to == 0.0 || self.from == 0.0,
            };
            return is_near && !is_reset;
        }
        if step.from <= self.to && self.is_wobble(step.size(), pace, rules) {
            return true;
        }
        let steps_since = later.iter().map(Self::largest_counted_step);
        let largest_since = steps_since.fold(self.later_step, f64::max);
        let most_growth = if self.is_settled() { LEAP_IN_STEPS } else { MAGNITUDE };
        let fits_the_pace = step.size() <= 2.0 * pace.step() && !self.is_slight_fall();
        let is_one_more_step = fits_the_pace || step.size() <= largest_since * most_growth;
        // A meter that ran on while it read low is back far beyond its old count.
        let is_no_new_start = step.from > self.from / 2.0
            || (pace.is_known() && step.size() > MAGNITUDE * pace.step());
        let has_run_on = largest_since == 0.0 && beyond >= 0.0 && is_no_new_start;
        !is_one_more_step && (is_near || has_run_on)
    }
}
