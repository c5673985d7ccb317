//! The park's day. Each figure follows from the time alone, so a past can be drawn as well.

use std::f64::consts::PI;

use jiff::{Timestamp, tz::TimeZone};

/// Hours since midnight, on the wall's clock.
pub fn hour_at(epoch_ms: i64, zone: &TimeZone) -> f64 {
    let offset = zone.to_offset(Timestamp::from_millisecond(epoch_ms).unwrap_or_default());
    (epoch_ms + i64::from(offset.seconds()) * 1000).rem_euclid(86_400_000) as f64 / 3.6e6
}

/// How busy the park is: from 0 at night to nearly 1 in office hours, with a dip for lunch.
pub fn activity(hour: f64) -> f64 {
    let after = |turn: f64, hours: f64| 1.0 / (1.0 + ((turn - hour) / hours).exp());
    let lunch = (-((hour - 12.6) / 0.7).powi(2)).exp();
    after(8.2, 0.6) * (1.0 - after(18.6, 1.0)) * (1.0 - 0.16 * lunch)
}

pub fn load_kw(hour: f64) -> f64 {
    640.0 + 1080.0 * activity(hour) + 55.0 * ripple(hour, 17.0)
}

pub fn solar_kw(hour: f64) -> f64 {
    let sun = ((hour - 6.2) / 12.0 * PI).sin().max(0.0);
    620.0 * sun.powf(1.5) * (0.93 + 0.07 * ripple(hour, 23.0))
}

/// What `rate`, by the hour, adds up to from midnight.
pub fn since_midnight(rate: impl Fn(f64) -> f64, hour: f64) -> f64 {
    const STEP: f64 = 1.0 / 30.0;
    let starts = (0..).map(|step| f64::from(step) * STEP).take_while(|start| *start < hour);
    starts.fold(0.0, |sum, start| sum + rate(start) * STEP.min(hour - start))
}

/// Between -1 and 1, with no jump at midnight.
pub fn ripple(hour: f64, turns_a_day: f64) -> f64 {
    let angle = hour / 12.0 * PI;
    0.6 * (angle * turns_a_day).sin() + 0.4 * (angle * (2.0 * turns_a_day + 7.0) + 1.0).sin()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn todays_totals_start_at_nothing_and_never_fall() {
        for rate in [load_kw, solar_kw] {
            let totals =
                Vec::from_iter((0..2400).map(|n| since_midnight(rate, f64::from(n) / 100.0)));
            assert_eq!(totals[0], 0.0);
            assert!(totals.is_sorted() && totals[2399] > 1000.0);
        }
    }
}
