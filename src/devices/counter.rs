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
    #[prost(message, optional, boxed, tag = "5")]
    restart: Option<Box<Restart>>,
}

/// A new start that may yet prove to be a glitch.
#[derive(Clone, PartialEq, Message)]
struct Restart {
    #[prost(double, tag = "1")]
    old_level: f64,
    /// What has been counted since, today.
    #[prost(double, tag = "2")]
    used: f64,
    #[prost(int64, tag = "3")]
    at: i64,
}

impl Counter {
    pub fn starting(level: f64, at: i64) -> Self {
        Self { level, at, ..Self::default() }
    }

    pub fn used_since(&self, midnight: i64) -> f64 {
        if self.at >= midnight { self.used } else { 0.0 }
    }

    /// `midnight` began the day of `at`.
    pub fn read(&mut self, value: f64, at: i64, midnight: i64) {
        let before = std::mem::replace(&mut self.at, at);
        if before < midnight {
            self.used = 0.0;
            self.restart.iter_mut().for_each(|restart| restart.used = 0.0);
        }
        self.restart.take_if(|restart| before - restart.at > SETTLES_MS);
        let mut rise = self.advance(value, before);
        if midnight.saturating_sub(before) > NEAR_MIDNIGHT_MS {
            rise *= (at - midnight) as f64 / (at - before) as f64;
            rise = shifted(shifted(rise, 3).round(), -3);
        }
        self.used = tidy(self.used + rise, value);
        self.restart.iter_mut().for_each(|restart| restart.used += rise);
    }

    /// Returns the rise.
    fn advance(&mut self, value: f64, before: i64) -> f64 {
        if value == 0.0 && self.level > 0.0 {
            self.zero_since.get_or_insert(self.at);
            return 0.0;
        }
        let has_fallen = |level: f64| value < level - level.abs() * WOBBLE;
        let zero_since = self.zero_since.take();
        if let Some(restart) = self.restart.take_if(|restart| restart.is_undone(self.level, value))
        {
            (self.level, self.used) = (restart.old_level, (self.used - restart.used).max(0.0));
        } else if zero_since.is_some_and(|since| before - since > SETTLES_MS) {
            self.level = 0.0;
        } else if has_fallen(self.level) {
            self.restart_from(if zero_since.is_some() { value.min(0.0) } else { value });
        } else if self.level >= LEAST_TO_LEAP && value > self.level * LEAP {
            self.restart_from(value);
        }
        let rise = (value - self.level).max(0.0);
        self.level = self.level.max(value);
        rise
    }

    fn restart_from(&mut self, level: f64) {
        let old_level = std::mem::replace(&mut self.level, level);
        self.restart = Some(Restart { old_level, used: 0.0, at: self.at }.into());
    }
}

impl Restart {
    /// Whether `value` is the old meter again: down from a spike, or up in one step that dwarfs
    /// all that the new one has counted.
    fn is_undone(&self, level: f64, value: f64) -> bool {
        let is_the_old = value >= self.old_level - self.old_level.abs() * WOBBLE;
        match level > self.old_level {
            true => is_the_old && value <= self.old_level * LEAP,
            false => is_the_old && value - level > self.used * LEAP,
        }
    }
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
            let (mut counter, mut minute) = (None::<Counter>, 0);
            for reading in readings.split(' ') {
                let (value, when) = reading.split_once('@').unwrap_or((reading, ""));
                minute = when.parse().unwrap_or(minute + 1);
                let (value, at) = (value.parse().unwrap(), minute * 60_000_i64);
                let midnight = at - at.rem_euclid(86_400_000);
                counter.get_or_insert(Counter::starting(value, at)).read(value, at, midnight);
            }
            let counter = counter.unwrap();
            assert_eq!([0, 86_400_000].map(|day| counter.used_since(day)), [today, 0.0], "{case}");
        }
    }
}
