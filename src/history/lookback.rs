//! Which of a series' buckets are needed to measure it over a period.

use jiff::tz::TimeZone;

use super::{Past, Reach, Series, Tier};
use crate::base::calendar::Over;

/// A period that a series is measured over, and perhaps the one before it.
#[derive(Clone, Copy)]
pub struct Lookback {
    pub over: Over,
    pub is_compared: bool,
    /// It may have to be measured from a time within the period.
    pub is_aligned: bool,
}

impl Lookback {
    pub fn of(over: Over) -> Self {
        Self { over, is_compared: false, is_aligned: false }
    }

    pub fn reach(self) -> Reach {
        let reaches = self.tiers().iter().map(|tier| Reach::of(*tier, self.span_ms()));
        reaches.fold(Reach::default(), Reach::and)
    }

    /// What is in memory of a series that has been loaded as far as `reach`.
    pub fn past_of<'a>(self, series: &Series, zone: &'a TimeZone, now: i64) -> Past<'a> {
        Past::of(series, self.tiers(), now - self.span_ms(), zone, now)
    }

    /// Whole days need no shorter steps. A shift takes no day, which may hold use of another shift.
    fn tiers(self) -> &'static [Tier] {
        match self.over {
            Over::Shift => &[Tier::HOUR, Tier::FIVE_MINUTES],
            _ if self.is_aligned => &[Tier::DAY, Tier::HOUR, Tier::FIVE_MINUTES],
            Over::Today if self.is_compared => &[Tier::DAY, Tier::HOUR, Tier::FIVE_MINUTES],
            Over::Yesterday | Over::Week | Over::Month if self.is_compared => {
                &[Tier::DAY, Tier::HOUR]
            }
            _ => &[Tier::DAY],
        }
    }

    fn span_ms(self) -> i64 {
        let periods = 1 + i64::from(self.is_compared) + i64::from(self.over == Over::Yesterday);
        self.over.longest_ms() * periods
    }
}
