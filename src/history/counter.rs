//! How much a counter has counted from one reading to the next.

use serde::{Deserialize, Serialize};

use crate::devices::has_fallen;

/// What a sum is made of. When this changes, the sum jumps though nothing was used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Parts {
    numbers: u32,
    zeros: u32,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counter {
    /// The reading up to which use has been counted.
    pub level: f64,
    /// A lower reading. Only the next one shows whether it was a glitch or a new start.
    #[serde(skip_serializing_if = "Option::is_none")]
    fell_to: Option<f64>,
    parts: Parts,
    /// What the parts of a sum that are now 0 read before, and will again if that was a glitch.
    hidden: f64,
}

impl Parts {
    pub fn add(&mut self, number: f64) {
        self.numbers += 1;
        self.zeros += u32::from(number == 0.0);
    }
}

impl Counter {
    pub fn at(baseline: f64, parts: Parts) -> Self {
        Self { level: baseline, parts, ..Self::default() }
    }

    /// For a counter, or a sum of them, that may be reset or replaced at any time.
    pub fn read(&mut self, value: f64, parts: Parts) -> f64 {
        if parts.numbers != self.parts.numbers {
            *self = Self::at(value, parts);
            return 0.0;
        }
        if parts.numbers > 1 && parts.zeros != self.parts.zeros {
            return self.read_with_other_zeros(value, parts);
        }
        // A small meter in a large sum may be replaced, and the sum hardly falls.
        let is_lower =
            if parts.numbers > 1 { value < self.level } else { has_fallen(self.level, value) };
        if !is_lower {
            self.fell_to = None;
            return self.rise_to(value);
        }
        match self.fell_to {
            Some(low) if value > low => {
                (self.level, self.fell_to) = (low, None);
                self.rise_to(value)
            }
            _ => {
                self.fell_to = Some(value);
                0.0
            }
        }
    }

    fn read_with_other_zeros(&mut self, value: f64, parts: Parts) -> f64 {
        let Self { level, hidden, parts: Parts { zeros, .. }, .. } = *self;
        *self = Self::at(value, parts);
        if parts.zeros > zeros {
            self.hidden = hidden + (level - value).max(0.0);
            return 0.0;
        }
        // A part that was reset starts small. One that glitched is back with all that it had.
        let is_back = value - level >= hidden / f64::from(zeros) / 2.0;
        let before = if is_back { level + hidden } else { level };
        if parts.zeros > 0 {
            self.hidden = if is_back { (before - value).max(0.0) } else { hidden };
        }
        Self::at(before, parts).rise_to(value)
    }

    /// Counts only what is above every reading so far.
    fn rise_to(&mut self, value: f64) -> f64 {
        if value <= self.level { 0.0 } else { self.move_to(value) }
    }

    /// For a total that corrects itself, so that a fall takes back use.
    pub fn move_to(&mut self, value: f64) -> f64 {
        // 100000.3 - 100000.1 is 0.2 only to the digits that the readings have.
        let decimals = 13.0 - value.abs().max(self.level.abs()).log10().floor();
        let unit = 10_f64.powi(decimals.clamp(0.0, 22.0) as i32);
        ((value - std::mem::replace(&mut self.level, value)) * unit).round() / unit
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_counts_use_and_nothing_else() {
        for (case, readings, increases) in [
            ("plain", "500 500 502 507", "0 2 5"),
            ("decimals", "100000.1 100000.3", "0.2"),
            ("reset", "500 0 0 3 4", "0 0 3 1"),
            ("reset, then past the old reading", "10 0 3 15", "0 3 12"),
            ("replaced", "5000 1200 1200 1203", "0 0 3"),
            ("glitch", "500 0 0 502 503", "0 0 2 1"),
            ("glitch while idle", "500 0 500 501", "0 0 1"),
            ("two glitches", "500 0 501 0 503", "0 1 0 2"),
            ("glitch after a replacement", "5000 1200 1201 0 1203", "0 1 0 2"),
            ("falls twice", "500 200 0 2", "0 0 2"),
            ("wobble", "1000 998 999 1001", "0 0 1"),
            ("below zero", "-5 -3 1", "2 4"),
            ("a sum", "500+90 501+92", "3"),
            ("a part glitches", "500+90 0+90 0+91 502+91", "0 1 2"),
            ("a part is reset", "500+90 0+90 3+90 4+91", "0 3 2"),
            ("a part is replaced", "500+90 120+90 121+91", "0 2"),
            ("all glitch, and return in turn", "500+400 0+0 501+0 501+402", "0 0 3"),
            ("a small part is replaced", "90000+50 90000+3 90030+3", "0 30"),
            ("a part starts from 0", "500+0 500+4", "4"),
            ("a part leaves and returns", "500+90 90 91 520+91 521+91", "0 1 0 1"),
        ] {
            let number = |text: &str| text.parse::<f64>().unwrap();
            let mut sums = readings.split(' ').map(|reading| {
                let mut parts = Parts::default();
                (reading.split('+').map(number).inspect(|part| parts.add(*part)).sum(), parts)
            });
            let mut counter = sums.next().map(|(sum, parts)| Counter::at(sum, parts)).unwrap();
            let counted = Vec::from_iter(sums.map(|(sum, parts)| counter.read(sum, parts)));
            assert_eq!(counted, Vec::from_iter(increases.split(' ').map(number)), "{case}");
        }
    }
}
