//! Where one instance's samples go on from another's. Each reads a source at its own times, so the
//! first of them may hold an older count than the other's last. That is no reset. Pure.

use super::head::SeriesSample;

/// How far one instance's reading of a source may be behind another's.
const MOST_LAG_SECONDS: i64 = 2;

/// A series' last sample in Redis, whichever instance stored it.
#[derive(Clone, Copy, Default)]
pub struct LastStored {
    pub at: i64,
    pub value: f64,
}

impl LastStored {
    /// The sample as it is, or with the stored count if this instance has only yet to read that.
    /// A count that was really cleared has fallen among this instance's own samples too.
    pub fn catch_up(self, sample: SeriesSample) -> SeriesSample {
        let is_behind = sample.value < self.value
            && sample.rising_since.is_some_and(|since| since < self.at)
            && (0..=MOST_LAG_SECONDS).contains(&(sample.at / 1000 - self.at / 1000));
        match is_behind {
            true => SeriesSample { value: self.value, row_changes: None, ..sample },
            false => sample,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_count_that_lags_takes_the_stored_value() {
        let stored = LastStored { at: 10_000, value: 105.0 };
        for (case, at, value, rising_since, expected) in [
            ("it lags", 11_000, 103.0, Some(0), 105.0),
            ("it has gone on", 11_000, 108.0, Some(0), 108.0),
            ("it was cleared", 11_000, 3.0, Some(10_500), 3.0),
            ("it stays lower", 13_000, 103.0, Some(0), 103.0),
            ("the clock was set back", 5_000, 103.0, Some(0), 103.0),
            ("its past is not known", 11_000, 103.0, None, 103.0),
        ] {
            let sample = SeriesSample { at, value, rising_since, ..SeriesSample::default() };
            assert_eq!(stored.catch_up(sample).value, expected, "{case}");
        }
    }
}
