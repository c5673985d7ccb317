//! A meter's use since midnight. `docs/devices.md` states the rules.

use prost::Message;

use super::trail::shifted;

/// A fall by less than this share is a wobble, and no new start.
const WOBBLE: f64 = 0.01;
/// A rise to over this many times the reading is another meter, if that reading was no small one.
const LEAP: f64 = 10.0;
const LEAST_TO_LEAP: f64 = 100.0;
/// A new start that has lasted this long was no glitch.
const SETTLES_MS: i64 = 3_600_000;
const MOST_DEPARTURES: usize = 3;
/// A reading from longer before midnight does not stand for the value at midnight.
const NEAR_MIDNIGHT_MS: i64 = 3_600_000;

#[derive(Clone, PartialEq, Message)]
pub struct Counter {
    /// The reading up to which use has been counted.
    #[prost(double, tag = "1")]
    level: f64,
    /// Use on the day of `at`.
    #[prost(double, tag = "2")]
    used: f64,
    /// Epoch ms of the last reading.
    #[prost(int64, tag = "3")]
    at: i64,
    /// Since when it has read 0. The next other value shows whether that was a reset.
    #[prost(int64, optional, tag = "4")]
    zero_since: Option<i64>,
    /// The oldest first.
    #[prost(message, repeated, tag = "5")]
    departures: Vec<Departure>,
}

/// A fall or a jump that may yet prove to be a glitch.
#[derive(Clone, PartialEq, Message)]
struct Departure {
    #[prost(double, tag = "1")]
    from: f64,
    /// The day's use before it.
    #[prost(double, tag = "2")]
    used: f64,
    #[prost(int64, tag = "3")]
    at: i64,
    #[prost(bool, tag = "4")]
    is_fall: bool,
}

/// How a reading came from the one before.
#[derive(Clone, Copy)]
pub enum Step {
    /// With the largest rise that is use, if the settings give one.
    Single(Option<f64>),
    /// By a steady rise, whose other readings were dropped.
    Steady,
}

impl Counter {
    pub fn starting(level: f64, at: i64) -> Self {
        Self { level, at, ..Self::default() }
    }

    pub fn at(&self) -> i64 {
        self.at
    }

    pub fn used_since(&self, midnight: i64) -> f64 {
        if self.at >= midnight { self.used } else { 0.0 }
    }

    /// `midnight` began the day of `at`.
    pub fn read(&mut self, value: f64, step: Step, at: i64, midnight: i64) {
        let before = std::mem::replace(&mut self.at, at);
        if before < midnight {
            self.used = 0.0;
            self.departures.iter_mut().for_each(|departure| departure.used = 0.0);
        }
        self.departures.retain(|departure| before - departure.at <= SETTLES_MS);
        if value == 0.0 && self.level > 0.0 {
            self.zero_since.get_or_insert(at);
            return;
        }
        match step {
            Step::Single(max_rise) => self.follow(value, before, max_rise),
            Step::Steady => self.zero_since = None,
        }
        let mut rise = (value - self.level).max(0.0);
        self.level = self.level.max(value);
        // A new count that has passed the old one can no longer be told from it.
        self.departures.retain(|departure| !departure.is_fall || self.level < departure.from);
        if midnight.saturating_sub(before) > NEAR_MIDNIGHT_MS {
            rise *= (at - midnight) as f64 / (at - before) as f64;
            rise = shifted(shifted(rise, 3).round(), -3);
        }
        self.used = tidy(self.used + rise, value);
    }

    /// Sets the level that `value` has risen from.
    fn follow(&mut self, value: f64, before: i64, max_rise: Option<f64>) {
        let zero_since = self.zero_since.take();
        let is_leap = |from: f64| {
            max_rise
                .map_or(from >= LEAST_TO_LEAP && value > from * LEAP, |most| value - from > most)
        };
        let is_undone = |departure: &Departure| {
            let is_back = match departure.is_fall {
                // In one step that dwarfs all that the new count has added.
                true => value - self.level > (self.used - departure.used) * LEAP,
                false => has_fallen(self.level, value) && zero_since.is_none(),
            };
            is_back && !has_fallen(departure.from, value) && !is_leap(departure.from)
        };
        if let Some(undone) = self.departures.iter().position(is_undone) {
            (self.level, self.used) = (self.departures[undone].from, self.departures[undone].used);
            self.departures.truncate(undone);
        } else if zero_since.is_some_and(|since| before - since > SETTLES_MS) {
            self.level = 0.0;
        } else if has_fallen(self.level, value) {
            self.depart(true);
            self.level = if zero_since.is_some() { value.min(0.0) } else { value };
        } else if is_leap(self.level) {
            self.depart(false);
            self.level = value;
        } else if self.level > 0.0 && has_fallen(value, self.level) {
            // A young counter jumps at every reading, so only a far larger jump outlasts the next.
            self.departures.pop_if(|last| {
                !last.is_fall && self.level - last.from <= (value - self.level) * LEAP
            });
            self.depart(false);
        }
    }

    fn depart(&mut self, is_fall: bool) {
        self.departures.push(Departure { from: self.level, used: self.used, at: self.at, is_fall });
        self.departures.drain(..self.departures.len().saturating_sub(MOST_DEPARTURES));
    }
}

/// By more than a wobble.
pub fn has_fallen(from: f64, to: f64) -> bool {
    to < from - from.abs() * WOBBLE
}

/// 100000.3 − 100000.1 is 0.2 only to the digits that a reading has.
fn tidy(used: f64, reading: f64) -> f64 {
    let decimals = 12 - reading.abs().max(used).max(1.0).log10().floor() as i32;
    Some(shifted(shifted(used, decimals).round(), -decimals))
        .filter(|n| n.is_finite())
        .unwrap_or(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A minute apart, or at `@` that minute from a midnight.
    #[test]
    fn today_is_use_and_nothing_else() {
        for (case, readings, today) in [
            ("a first reading", "500", 0.0),
            ("plain", "500 500 502 507", 7.0),
            ("from nothing", "0 0 40", 40.0),
            ("decimals", "100000.1 100000.2 100000.3", 0.2),
            ("reset", "500 510 0 0 3 4", 14.0),
            ("reset, then past the old reading", "10 0 3 15", 15.0),
            ("reset, then slowly past it", "10 0 3 8 11 12", 12.0),
            ("replaced, then past the old one", "40 5 20 35 45 46", 41.0),
            ("a spike on a small count", "50 4294967295 52 53", 3.0),
            ("a small spike", "500 502 900 503 504", 4.0),
            ("a spike that lasts", "500 4000 4000 4100 502", 2.0),
            ("garbage twice", "500 200 100 502", 2.0),
            ("garbage after a replacement", "5000 1200 200 1203", 3.0),
            ("a young counter is reset", "10 20 30 0 25", 45.0),
            ("0 at boot, with max_rise", "0 12000 12001", 1.0),
            ("replaced, with max_rise", "80 90 3000 3001", 11.0),
            ("reset long ago", "10 0 0@90 12@100", 12.0),
            ("replaced", "5000 5010 1200 1203", 13.0),
            ("replaced by a higher one", "500 510 80000 80003", 13.0),
            ("glitch", "500 510 0 512", 12.0),
            ("glitch, so far", "500 510 0", 10.0),
            ("glitch while idle", "500 0 500 501", 1.0),
            ("glitch between hourly readings", "500 0@70 502@140", 2.0),
            ("two glitches", "500 0 501 0 0 503", 3.0),
            ("garbage", "500 0 3 502", 2.0),
            ("garbage, then a glitch", "500 200 0 502", 2.0),
            ("spike", "500 4294967295 502", 2.0),
            ("glitch after a replacement", "5000 1200 0 1203", 3.0),
            ("wobble", "1000 998 999 1001", 1.0),
            ("below zero", "-5 -3 1", 6.0),
            ("midnight", "400@-9 500@-1 502@1 505", 5.0),
            ("glitch at midnight", "500@-1 0@0 502", 2.0),
            ("reset at midnight", "500@-1 0@0 2", 2.0),
            ("garbage over midnight", "500@-3 7 9 10@1 503", 3.0),
            ("unheard over midnight", "100@-180 140@60", 10.0),
        ] {
            let max_rise = case.ends_with("max_rise").then_some(100.0);
            let (mut counter, mut minute) = (None::<Counter>, 0);
            for reading in readings.split(' ') {
                let (value, when) = reading.split_once('@').unwrap_or((reading, ""));
                minute = when.parse().unwrap_or(minute + 1);
                let (value, at) = (value.parse().unwrap(), minute * 60_000_i64);
                let midnight = at - at.rem_euclid(86_400_000);
                counter.get_or_insert(Counter::starting(value, at)).read(
                    value,
                    Step::Single(max_rise),
                    at,
                    midnight,
                );
            }
            let counter = counter.unwrap();
            assert_eq!([0, 86_400_000].map(|day| counter.used_since(day)), [today, 0.0], "{case}");
        }
    }
}
