//! A metric's last few numbers, for its tile's small chart. They are stored as the differences
//! between whole numbers, which take a byte or two each.

use prost::Message;

const POINTS: usize = 20;
const STEP_SECS: i64 = 5;
const YEAR_SECS: i64 = 365 * 24 * 3600;
const DIGITS: i32 = 10;

/// A metric's last points, each an epoch second and a value, oldest first.
#[derive(Debug, Default, PartialEq)]
pub struct Sparkline(pub Vec<(i64, f64)>);

/// A sparkline as it is stored: each point as its difference from the one before. The tags are the
/// stored format.
#[derive(Message)]
struct Packed {
    #[prost(sint64, repeated, tag = "1")]
    seconds: Vec<i64>,
    #[prost(sint64, repeated, tag = "2")]
    values: Vec<i64>,
    #[prost(sint32, tag = "3")]
    decimals: i32,
}

impl Sparkline {
    pub fn unpack(bytes: &[u8]) -> Self {
        let Packed { seconds, values, decimals } = Packed::decode(bytes).unwrap_or_default();
        let mut second = 0_i64;
        let mut whole = 0_i64;
        let mut points = Vec::with_capacity(seconds.len());
        for (time_step, value_step) in seconds.into_iter().zip(values) {
            second = second.wrapping_add(time_step);
            whole = whole.wrapping_add(value_step);
            points.push((second, shifted(whole as f64, decimals.saturating_neg())));
        }
        Self(points)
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
        let mut last_second = 0;
        let mut last_whole = 0;
        for (second, value) in &self.0 {
            let whole = shifted(*value, decimals).round() as i64;
            packed.seconds.push(second - last_second);
            packed.values.push(whole - last_whole);
            last_second = *second;
            last_whole = whole;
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
    fn a_sparkline_keeps_ten_digits_in_few_bytes() {
        for (values, kept, most_bytes) in [
            (&[22.4, 22.5, -3.0][..], &[22.4, 22.5, -3.0][..], 18),
            (&[12_345_678.91, 12_345_678.97], &[12_345_678.91, 12_345_678.97], 18),
            (&[21.299_999_237_060_547], &[21.299_999_24], 16),
            (&[0.0, 0.0], &[0.0, 0.0], 12),
            (&[3e-9, 4e-9], &[3e-9, 4e-9], 14),
            (&[1e18, 0.5], &[1e18, 0.0], 22),
        ] {
            let sparkline = |values: &[f64]| {
                Sparkline((1_800_000_000..).step_by(5).zip(values.iter().copied()).collect())
            };
            let packed = sparkline(values).pack();
            assert_eq!(Sparkline::unpack(&packed), sparkline(kept));
            assert!(packed.len() <= most_bytes, "{values:?} take {}", packed.len());
        }
    }

    #[test]
    fn a_sparkline_has_twenty_points_five_seconds_apart() {
        let mut sparkline = Sparkline::default();
        (0..200).for_each(|second| sparkline.add(second, 1.0));
        assert!(sparkline.0.iter().map(|point| point.0).eq((100..200).step_by(5)));
    }
}
