//! A metric's last few numbers, for its tile's small chart. They are stored as the differences
//! between whole numbers, which take a byte or two each.

use prost::Message;

const POINTS: usize = 20;
const STEP_SECS: i64 = 5;
const YEAR_SECS: i64 = 365 * 24 * 3600;
const DIGITS: i32 = 10;

/// Epoch seconds and value, oldest first.
#[derive(Debug, Default, PartialEq)]
pub struct Trail(pub Vec<(i64, f64)>);

#[derive(Message)]
struct Packed {
    #[prost(sint64, repeated, tag = "1")]
    seconds: Vec<i64>,
    #[prost(sint64, repeated, tag = "2")]
    values: Vec<i64>,
    #[prost(sint32, tag = "3")]
    decimals: i32,
}

impl Trail {
    pub fn unpack(bytes: &[u8]) -> Self {
        let Packed { seconds, values, decimals } = Packed::decode(bytes).unwrap_or_default();
        let sums = seconds.into_iter().zip(values).scan((0_i64, 0_i64), |sums, (second, value)| {
            *sums = (sums.0.wrapping_add(second), sums.1.wrapping_add(value));
            Some((sums.0, shifted(sums.1 as f64, decimals.saturating_neg())))
        });
        Self(sums.collect())
    }

    pub fn pack(&self) -> Vec<u8> {
        let values = || self.0.iter().map(|(_, value)| *value);
        let largest = values().map(f64::abs).fold(1e-200, f64::max);
        let most = DIGITS - 1 - largest.log10().floor() as i32;
        let is_exact = |decimals: &i32| {
            values().all(|value| shifted(shifted(value, *decimals).round(), -decimals) == value)
        };
        let decimals = (0..most).find(is_exact).unwrap_or(most);
        let mut packed = Packed { decimals, ..Packed::default() };
        let mut before = (0, 0);
        for (second, value) in &self.0 {
            let whole = shifted(*value, decimals).round() as i64;
            packed.seconds.push(second - before.0);
            packed.values.push(whole - before.1);
            before = (*second, whole);
        }
        packed.encode_to_vec()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= POINTS
    }

    pub fn is_due(last_second: i64, second: i64) -> bool {
        second.abs_diff(last_second) >= STEP_SECS as u64
    }

    pub fn add(&mut self, second: i64, value: f64) {
        if self.0.last().is_some_and(|(last, _)| !Self::is_due(*last, second)) {
            return;
        }
        // Points that a clock which was set has put out of order must go.
        self.0.retain(|(at, _)| (STEP_SECS..=YEAR_SECS).contains(&second.saturating_sub(*at)));
        self.0.push((second, value));
        self.0.drain(..self.0.len().saturating_sub(POINTS));
    }
}

/// `number` × 10^`places`. Only whole powers of ten are exact, so it divides for the others.
pub fn shifted(number: f64, places: i32) -> f64 {
    let power = 10_f64.powi(places.saturating_abs());
    if places < 0 { number / power } else { number * power }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trail_keeps_ten_digits_in_few_bytes() {
        for (values, kept, most_bytes) in [
            (&[22.4, 22.5, -3.0][..], &[22.4, 22.5, -3.0][..], 18),
            (&[12_345_678.91, 12_345_678.97], &[12_345_678.91, 12_345_678.97], 18),
            (&[21.299_999_237_060_547], &[21.299_999_24], 16),
            (&[0.0, 0.0], &[0.0, 0.0], 12),
            (&[3e-9, 4e-9], &[3e-9, 4e-9], 14),
            (&[1e18, 0.5], &[1e18, 0.0], 22),
        ] {
            let trail = |values: &[f64]| {
                Trail((1_800_000_000..).step_by(5).zip(values.iter().copied()).collect())
            };
            let packed = trail(values).pack();
            assert_eq!(Trail::unpack(&packed), trail(kept));
            assert!(packed.len() <= most_bytes, "{values:?} take {}", packed.len());
        }
    }

    #[test]
    fn a_trail_has_twenty_points_five_seconds_apart() {
        let mut trail = Trail::default();
        (0..200).for_each(|second| trail.add(second, 1.0));
        assert!(trail.0.iter().map(|point| point.0).eq((100..200).step_by(5)));
    }
}
