//! Which past days a daily count keeps, so that it can go on with one if a wrong clock returns to it.

use serde::{Deserialize, Serialize};

/// A longer time between two readings may be a jump of the clock.
const LONGEST_STEP_MS: i64 = 300_000;

/// The days that a count has just left. The serde names are the stored format of a series.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LeftDays<Day> {
    /// The last day that the time jumped out of. It is kept until two more have ended.
    #[serde(rename = "day", skip_serializing_if = "Option::is_none")]
    jumped_from: Option<Day>,
    /// The last day, if it ended at its midnight. A clock that is ahead passes a midnight too.
    #[serde(rename = "yesterday", skip_serializing_if = "Option::is_none")]
    ended: Option<Day>,
}

/// Whether the clock may have jumped ahead between two readings.
pub fn is_clock_jump(earlier: i64, later: i64) -> bool {
    later - earlier > LONGEST_STEP_MS
}

impl<Day> Default for LeftDays<Day> {
    fn default() -> Self {
        Self { jumped_from: None, ended: None }
    }
}

impl<Day> LeftDays<Day> {
    /// Keeps the day that the count leaves now, and drops those that it can no longer return to.
    pub fn keep(&mut self, day: Day, is_jump: bool) {
        if is_jump {
            self.jumped_from = Some(day);
            self.ended = None;
        } else if self.ended.replace(day).is_some() {
            self.jumped_from = None;
        }
    }

    /// In the order in which they were left.
    pub fn iter(&self) -> impl Iterator<Item = &Day> {
        self.jumped_from.iter().chain(&self.ended)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Day> {
        self.jumped_from.iter_mut().chain(&mut self.ended)
    }
}
