//! Columns that are no steps of the recorder's: shifts, months, and the hours of a shift. Pure.

use std::iter::successors;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::calendar::{Calendar, Over};
use crate::base::{DAY_MS, HOUR_MS};
use crate::history::{Tier, Window};

/// The length of a column.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Per {
    Hour,
    Shift,
    Day,
    Month,
}

/// A window that is divided into such columns.
pub struct Columns {
    /// Where each begins, and where the last ends.
    pub edges: Vec<i64>,
    /// The tiers that they are measured from, the longest steps first.
    pub tiers: &'static [Tier],
}

impl Per {
    /// The longest steps that its columns are made of.
    pub fn tier(self) -> Tier {
        match self {
            Self::Hour | Self::Shift => Tier::HOUR,
            Self::Day | Self::Month => Tier::DAY,
        }
    }

    pub fn usual_ms(self, calendar: &Calendar) -> i64 {
        match self {
            Self::Hour => HOUR_MS,
            Self::Shift => DAY_MS / calendar.shifts.starts().len().max(1) as i64,
            Self::Day => DAY_MS,
            Self::Month => 30 * DAY_MS,
        }
    }
}

impl Columns {
    /// Those that begin within the window, or else the one that it lies in. `None` where each
    /// column is one of the recorder's steps.
    pub fn of(per: Per, window: Window, calendar: &Calendar, now: i64) -> Option<Self> {
        let range = window.range(now, calendar);
        let of_shifts = Self::tiers_of_shifts(calendar);
        let (over, tiers) = match per {
            Per::Shift => (Over::Shift, of_shifts),
            Per::Month => (Over::Month, &[Tier::DAY][..]),
            Per::Hour if window == Window::Calendar(Over::Shift) && of_shifts.len() > 1 => {
                let hours = range.clone().step_by(HOUR_MS as usize);
                return Some(Self { edges: hours.chain([range.end]).collect(), tiers: of_shifts });
            }
            Per::Hour | Per::Day => return None,
        };
        let around_start = calendar.period(over, range.start);
        let is_whole = around_start.start == range.start || around_start.end > now.min(range.end);
        let first = if is_whole { around_start.start } else { around_start.end };
        let next = |edge: &i64| (*edge < range.end).then(|| calendar.period(over, *edge).end);
        let mut edges = Vec::from_iter(successors(Some(first), next));
        if let [only] = edges[..] {
            edges.push(calendar.period(over, only).end);
        }
        Some(Self { edges, tiers })
    }

    pub fn tiers_of_shifts(calendar: &Calendar) -> &'static [Tier] {
        match calendar.shifts.change_on_the_hour() {
            true => &[Tier::HOUR],
            false => &[Tier::HOUR, Tier::FIVE_MINUTES],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_whole_shifts_and_months() {
        let shifts = serde_json::from_str(r#"["07:30", "19:30"]"#).unwrap();
        let calendar = Calendar { shifts, ..Calendar::default() };
        for (per, window, now, first, last, count) in [
            (Per::Shift, "week", "01-06 12:00", "01-04 07:30", "01-11 07:30", 14),
            (Per::Shift, "today", "01-06 03:00", "01-05 19:30", "01-07 07:30", 3),
            (Per::Shift, "24h", "01-06 12:00", "01-05 19:30", "01-06 19:30", 2),
            (Per::Hour, "shift", "01-06 03:00", "01-05 19:30", "01-06 07:30", 12),
            (Per::Month, "year", "03-06 12:00", "01-01 00:00", "01-01 00:00", 12),
            (Per::Month, "70d", "03-16 12:00", "02-01 00:00", "04-01 00:00", 2),
        ] {
            let now = calendar.instant_of(format!("2027-{now}").parse().unwrap());
            let edges = Columns::of(per, window.parse().unwrap(), &calendar, now).unwrap().edges;
            let clock = |at: i64| calendar.clock_at(at).strftime("%m-%d %H:%M").to_string();
            let found = (clock(edges[0]), clock(edges[edges.len() - 1]), edges.len() - 1);
            assert_eq!(found, (first.into(), last.into(), count), "{window}");
        }
    }
}
