//! A metric's use since midnight, as its counter gives it.

use std::ops::Range;

use prost::Message;

use super::amounts::{AddedAmounts, Novelty};
use super::sample::DeviceSample;
use crate::rows::counter::{
    Counter, CounterKind, CounterReading, CounterRules, LeftDays, Revisions, Skip, SkipReason,
    Usage, is_clock_jump, times, to_digits_of,
};
use crate::rows::{Profile, Relation};

use crate::base::{DAY_MS, HOUR_MS};

/// What the settings and a batch of readings tell a metric's counter, beside the numbers.
#[derive(Clone, Copy, Default)]
pub struct CounterInput {
    pub rules: CounterRules,
    /// The batch has another unit than the stored one.
    pub has_new_unit: bool,
    /// How many of that make one of the stored unit, if keywall knows.
    pub unit_factor: Option<f64>,
    /// The broker gives each message to only one of the instances.
    pub is_shared: bool,
}

/// What a metric has used today, with the counter that works it out. The tags are the stored
/// format, of which 4, 5, 8 and 9 are no longer used.
#[derive(Clone, PartialEq, Message)]
pub struct DailyUse {
    /// The reading to go on from, while there is no `counter`.
    #[prost(double, tag = "1")]
    baseline: f64,
    /// Use on the day of `at`.
    #[prost(double, tag = "2")]
    used: f64,
    /// Epoch ms of the last reading or correction.
    #[prost(int64, tag = "3")]
    at: i64,
    #[prost(message, optional, boxed, tag = "6")]
    counter: Option<Box<Counter>>,
    /// The revisions made on the day of `at`.
    #[prost(message, optional, boxed, tag = "7")]
    revisions: Option<Box<Revisions>>,
    /// The unit that its readings first stated, once they have stated another.
    #[prost(string, tag = "10")]
    first_unit: String,
    #[prost(message, optional, boxed, tag = "11")]
    amounts: Option<Box<AddedAmounts>>,
    /// The days that it can return to, as `LeftDays` chooses them.
    #[prost(message, repeated, tag = "12")]
    left_days: Vec<LeftDay>,
    /// Epoch ms of its first reading, while that is on the day of `at`.
    #[prost(int64, optional, tag = "13")]
    first_at: Option<i64>,
}

/// A day that the count has left. If the clock was wrong and comes back to that day, its count goes
/// on. The tags are the stored format.
#[derive(Clone, Copy, PartialEq, Message)]
struct LeftDay {
    /// Epoch ms of its last reading.
    #[prost(int64, tag = "1")]
    at: i64,
    /// All use since it began that the `used` of the present day lacks.
    #[prost(double, tag = "2")]
    used: f64,
    /// The clock jumped out of it before its midnight.
    #[prost(bool, tag = "3")]
    was_jumped_from: bool,
}

impl CounterInput {
    /// For readings in `unit`, after ones in `stored_unit`.
    pub fn of(profile: &Profile, metric: &str, stored_unit: &str, unit: Option<&str>) -> Self {
        let rules = CounterRules {
            kind: profile.counter(metric),
            max_rise: profile.max_rise(metric),
            is_sum: false,
            states_unit: unit.is_some(),
            scale: profile.scale(metric),
        };
        let has_new_unit = !stored_unit.is_empty() && unit.is_some_and(|unit| unit != stored_unit);
        let conversion = unit
            .filter(|_| has_new_unit)
            .and_then(|unit| Relation::between(stored_unit, unit).conversion());
        let unit_factor = conversion.map(|conversion| conversion.factor());
        Self { rules, has_new_unit, unit_factor, is_shared: false }
    }

    pub fn adds_amounts(&self) -> bool {
        self.rules.kind == Some(CounterKind::Amounts)
    }
}

impl DailyUse {
    pub fn starting(baseline: f64, at: i64) -> Self {
        Self { baseline, at, first_at: Some(at), ..Self::default() }
    }

    pub fn at(&self) -> i64 {
        self.at
    }

    /// The use on the day that `midnight` began.
    pub fn used_since(&self, midnight: i64) -> f64 {
        match self.left_day_at(midnight) {
            Some(day) => to_digits_of(day.used + self.used, self.used),
            None if self.at >= midnight => self.used,
            None => 0.0,
        }
    }

    /// The day that `midnight` began, if the count had left it and the clock has returned to it.
    fn left_day_at(&self, midnight: i64) -> Option<&LeftDay> {
        let is_today = |at: i64| (midnight..midnight + DAY_MS).contains(&at);
        self.left_days.iter().find(|day| is_today(day.at) && !is_today(self.at))
    }

    /// When it began to count, if that was after `midnight`.
    pub fn began_since(&self, midnight: i64) -> Option<i64> {
        self.first_at.filter(|at| *at > midnight)
    }

    pub fn revisions_since(&self, midnight: i64) -> Option<Revisions> {
        let are_todays = self.at >= midnight && self.left_day_at(midnight).is_none();
        self.revisions.as_deref().copied().filter(|_| are_todays)
    }

    pub fn skips_since(&self, midnight: i64) -> impl Iterator<Item = Skip> {
        let skips = self.counter.iter().flat_map(|counter| counter.skips());
        skips.filter(move |skip| skip.at >= midnight)
    }

    /// The unit that its use is in, if its readings have left that for another.
    pub fn own_unit(&self) -> Option<&str> {
        let is_converting = self.counter.as_ref().is_some_and(|counter| counter.is_converting());
        Some(&*self.first_unit).filter(|unit| is_converting && !unit.is_empty())
    }

    /// To be called before readings that no longer state `unit` are read.
    pub fn note_former_unit(&mut self, unit: &str) {
        if self.own_unit().is_none() {
            self.first_unit = unit.to_owned();
        }
    }

    /// Counts a meter's reading, on the day that `midnight` began.
    pub fn read(&mut self, reading: CounterReading, midnight: i64, input: CounterInput) {
        // No other day has come between, whatever the clock said.
        let earliest = if self.left_day_at(midnight).is_some() { midnight } else { i64::MIN };
        let mut counter = self.take_counter(reading.at, midnight);
        self.follow_unit(&mut counter, reading, input);
        counter.read(reading, input.rules, |usage| {
            self.add_usage(
                Usage { since: usage.since.max(earliest), ..usage },
                reading.value,
                midnight,
            );
        });
        if !input.rules.kind.is_some_and(CounterKind::is_signed) {
            self.used = self.used.max(0.0);
        }
        self.counter = Some(counter);
    }

    /// How many of the first samples have been added by a save that is now made again.
    pub fn saved_before(&self, samples: &[&DeviceSample]) -> usize {
        self.amounts.as_ref().map_or(0, |amounts| amounts.saved_before(samples))
    }

    /// Adds an amount that may be older than the last, unless it has been added before. `midnight`
    /// began the day of the later one. Returns whether anything changed.
    pub fn add(
        &mut self,
        sample: &DeviceSample,
        amount: CounterReading,
        midnight: i64,
        input: CounterInput,
    ) -> bool {
        let novelty = self.amounts.get_or_insert_default().admit(sample, input.is_shared);
        if novelty == Novelty::Copy && !input.has_new_unit {
            return false;
        }
        let arrival = sample.arrival();
        let mut counter = self.take_counter(amount.at.max(self.at.min(arrival)), midnight);
        self.follow_unit(&mut counter, amount, input);
        match novelty {
            Novelty::New => {
                counter.read(amount, input.rules, |usage| self.add_usage(usage, 0.0, midnight));
            }
            Novelty::Copy => {}
            Novelty::Unknown => {
                counter.note(Skip::new(SkipReason::Late, arrival, 0.0, amount.value))
            }
        }
        self.counter = Some(counter);
        true
    }

    /// Adds what the admin says is missing from the hour at `about`, or from the day as a whole.
    pub fn correct(&mut self, amount: f64, about: Option<i64>, now: i64, midnight: i64) {
        let period: Range<i64> = about.map_or(midnight..i64::MAX, |hour| hour..hour + HOUR_MS);
        let mut counter = self.take_counter(now.max(self.at), midnight);
        counter.correct(&period);
        self.counter = Some(counter);
        self.used = to_digits_of(self.used + amount, amount);
        self.revisions.get_or_insert_default().add(amount, 0.0, about, self.at);
    }

    fn follow_unit(&mut self, counter: &mut Counter, reading: CounterReading, input: CounterInput) {
        self.used = times(self.used, counter.follow_scale(input.rules.scale));
        if input.has_new_unit {
            counter.allow_for_stated_unit(reading, input.unit_factor, input.rules);
        }
    }

    /// Moves on to `at`. The caller puts the counter back.
    fn take_counter(&mut self, at: i64, midnight: i64) -> Box<Counter> {
        let mut counter = self.counter.take().unwrap_or_else(|| {
            Box::new(Counter::starting(std::mem::take(&mut self.baseline), self.at))
        });
        counter.forget_skips_before(midnight);
        self.move_on_to(at, midnight);
        counter
    }

    fn move_on_to(&mut self, at: i64, midnight: i64) {
        if self.left_day_at(midnight).is_some() {
            self.used = self.used_since(midnight);
            self.left_days.clear();
            self.revisions = None;
        } else if self.at < midnight {
            let mut left_days = LeftDays::default();
            for day in self.left_days.drain(..) {
                left_days.keep(LeftDay { used: day.used + self.used, ..day }, day.was_jumped_from);
            }
            let was_jumped_from = is_clock_jump(self.at, at);
            let day = LeftDay { at: self.at, used: self.used, was_jumped_from };
            left_days.keep(day, was_jumped_from);
            self.left_days.extend(left_days.iter());
            self.used = 0.0;
            self.first_at = None;
            self.revisions = None;
        } else if self.at >= midnight + DAY_MS && at < self.at {
            // Either time may be the right one, so the count goes along.
            self.left_days = vec![LeftDay { at: self.at, used: 0.0, was_jumped_from: true }];
        }
        self.at = at;
    }

    /// Shares what the counter found between today and the days before.
    fn add_usage(&mut self, usage: Usage, reading: f64, midnight: i64) {
        let today = usage.after(midnight);
        let yesterday = usage.after((midnight - DAY_MS).min(usage.at)) - today;
        self.used = to_digits_of(self.used + today, reading.abs().max(today.abs()));
        for day in &mut self.left_days {
            day.used = to_digits_of(day.used + usage.amount - today, reading);
        }
        let earlier_today = if usage.at < self.at { today } else { 0.0 };
        if earlier_today != 0.0 || yesterday != 0.0 {
            let revisions = self.revisions.get_or_insert_default();
            revisions.add(earlier_today, yesterday, Some(usage.at), self.at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A minute apart. A `!` marks a reading with a new unit.
    fn daily_use(readings: &str) -> DailyUse {
        let mut daily_use = None;
        for (word, minute) in readings.split(' ').zip(1..) {
            let value = word.trim_end_matches('!').parse().unwrap();
            let at = minute * 60_000;
            let input =
                CounterInput { has_new_unit: word.ends_with('!'), ..CounterInput::default() };
            let daily_use = daily_use.get_or_insert(DailyUse::starting(value, at));
            daily_use.read(CounterReading::new(value, at), 0, input);
        }
        daily_use.unwrap()
    }

    #[test]
    fn a_meter_is_counted_in_the_unit_that_it_began_with() {
        for (case, readings, today, skips) in [
            ("kWh to Wh", "730 732 732500! 733000", 3.0, 1),
            ("Wh to kWh", "730000 732000 732.5! 733", 3000.0, 1),
            ("there and back", "730 731000! 732! 733", 3.0, 2),
            ("only the label", "730 731 732! 733", 3.0, 0),
            ("another meter", "730 731 45000! 45001", 2.0, 1),
            ("a zero in the new unit", "730 731 732 0! 732500 733500 734500", 4.5, 1),
            ("at zero", "0 0! 5", 5.0, 0),
        ] {
            let daily_use = daily_use(readings);
            assert_eq!(
                (daily_use.used_since(0), daily_use.skips_since(0).count()),
                (today, skips),
                "{case}"
            );
        }
    }

    #[test]
    fn todays_use_survives_a_wrong_clock() {
        for (case, hours) in [
            ("a year ahead", [26, 27, 8787, 8788, 28]),
            ("ahead into tomorrow", [42, 43, 51, 52, 45]),
            ("behind into yesterday", [26, 27, 19, 20, 29]),
            ("a year behind", [8786, 8787, 27, 28, 8789]),
        ] {
            let mut daily_use = DailyUse::starting(100.0, hours[0] * HOUR_MS);
            let midnight = |hour: i64| hour / 24 * DAY_MS;
            for (hour, value) in hours.into_iter().zip([100.0, 110.0, 120.0, 130.0, 140.0]) {
                let reading = CounterReading::new(value, hour * HOUR_MS);
                daily_use.read(reading, midnight(hour), CounterInput::default());
            }
            assert_eq!(daily_use.used_since(midnight(hours[4])), 40.0, "{case}");
        }
    }

    #[test]
    fn it_survives_a_clock_that_is_ahead_and_passes_its_own_midnight() {
        for wrong_midnight in [2 * DAY_MS, 9 * DAY_MS] {
            let noon = DAY_MS + 12 * HOUR_MS;
            let mut daily_use = DailyUse::starting(100.0, noon);
            let times =
                [noon, noon + 1000, wrong_midnight - 1000, wrong_midnight + 1000, noon + HOUR_MS];
            for (at, value) in times.into_iter().zip([100.0, 110.0, 120.0, 130.0, 140.0]) {
                daily_use.read(
                    CounterReading::new(value, at),
                    at / DAY_MS * DAY_MS,
                    CounterInput::default(),
                );
            }
            assert_eq!(daily_use.used_since(DAY_MS), 40.0);
        }
    }

    #[test]
    fn a_new_scale_allows_for_the_new_unit() {
        let mut daily_use = daily_use("730 732 732500!");
        let rules = CounterRules { scale: Some(0.001), ..CounterRules::default() };
        let input = CounterInput { rules, ..CounterInput::default() };
        daily_use.read(CounterReading::new(733_000.0, 300_000), 0, input);
        assert_eq!(daily_use.used_since(0), 3000.0);
    }

    #[test]
    fn what_release_0_2_0_stored_keeps_its_total_and_its_baseline() {
        let double = |tag: u8, number: f64| [&[tag << 3 | 1][..], &number.to_le_bytes()].concat();
        // Its time, a time since when it has read 0, and an empty departure.
        let stored = [double(1, 517.0), double(2, 17.0), vec![0x18, 9, 0x20, 9, 0x2a, 0]].concat();
        let mut daily_use = DailyUse::decode(&stored[..]).unwrap();
        assert_eq!(daily_use.used_since(0), 17.0);
        daily_use.read(CounterReading::new(520.0, 60_000), 0, CounterInput::default());
        assert_eq!(daily_use.used_since(0), 20.0);
    }
}
