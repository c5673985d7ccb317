//! How much of a period a source has, where it adds up a key for each date.

use crate::base::now_ms;

/// A period that lacks more than one date in so many is no fair match for another.
const COMPARABLE_SHARE: usize = 20;

/// The dates of a period that have no key.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Coverage {
    /// When its first key begins, in epoch ms, if there are dates before that.
    pub since: Option<i64>,
    /// How long the dates last that have none after that.
    pub lacking_ms: i64,
    lacks_much: bool,
}

/// One date of a period.
pub struct Date {
    /// In epoch ms.
    pub start: i64,
    pub has_key: bool,
}

impl Coverage {
    /// The dates come in their order. The present one may have no key yet.
    pub fn of(dates: &[Date]) -> Self {
        Self::at(dates, now_ms())
    }

    fn at(dates: &[Date], now: i64) -> Self {
        let Some(first) = dates.iter().position(|date| date.has_key) else {
            return Self::default();
        };
        let usual_ms = dates.get(1).map_or(0, |second| second.start - dates[0].start);
        let lacks_key = |(place, date): &(usize, &Date)| {
            !date.has_key && (place + 1 < dates.len() || date.start + usual_ms <= now)
        };
        let lacking = dates.iter().enumerate().skip(first).filter(lacks_key).count();
        Self {
            since: (first > 0).then(|| dates[first].start),
            lacking_ms: lacking as i64 * usual_ms,
            lacks_much: lacking * COMPARABLE_SHARE > dates.len(),
        }
    }

    /// For a panel whose `if_missing` says what a date with no key had.
    pub fn with_stand_in(self) -> Self {
        Self { since: self.since, ..Self::default() }
    }

    pub fn is_nearly_whole(self) -> bool {
        self.since.is_none() && !self.lacks_much
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_past_date_with_no_key_is_lacking() {
        for (keys, now, since, lacking_ms, is_nearly_whole) in [
            ("1111", 35, None, 0, true),
            ("1110", 35, None, 0, true),
            ("1110", 40, None, 10, false),
            ("0011", 35, Some(20), 0, false),
            ("0100", 35, Some(10), 10, false),
            ("0000", 35, None, 0, true),
            ("101111111111111111111", 205, None, 10, true),
        ] {
            let date = |(key, start): (char, i64)| Date { start: start * 10, has_key: key == '1' };
            let found = Coverage::at(&Vec::from_iter(keys.chars().zip(0..).map(date)), now);
            let found = (found.since, found.lacking_ms, found.is_nearly_whole());
            assert_eq!(found, (since, lacking_ms, is_nearly_whole), "{keys}");
        }
    }
}
