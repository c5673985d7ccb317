//! Follows the rows of a sum, whose own change cannot show that one row started again or left
//! while the others rose. This is kept in memory only. Pure.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use prost::Message;

use super::head::SHORT_PAUSE_MS;
use crate::rows::counter::{CounterKind, leaps_to_all_ones};

/// Rows that come and go under ever new names would otherwise fill memory.
const MOST_ABSENT: usize = 10_000;
/// A key that vanishes this close to midnight was set to expire then.
pub const EXPIRY_SLACK_MS: i64 = 60_000;
/// A meter whose key is written anew goes on within this share of its old count.
pub const REWRITTEN_COUNT: Range<f64> = 0.9..1.1;

/// Each row's number, by a digest of its name.
pub type RowNumbers = Arc<HashMap<u64, f64>>;

/// How a sum's change is made up, when not all of its rows simply rose. The tags are the
/// journal's stored format.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct RowChanges {
    /// The sum that it starts from.
    #[prost(double, tag = "1")]
    pub before: f64,
    /// What the rows that rose have gained.
    #[prost(double, tag = "2")]
    pub rise: f64,
    /// What the rows that fell have lost.
    #[prost(double, tag = "3")]
    pub fall: f64,
    /// What the rows that were not known read.
    #[prost(double, tag = "4")]
    pub joined: f64,
    /// Whether any row came or went.
    #[prost(bool, tag = "5")]
    pub has_other_rows: bool,
    /// Whether a row has just leapt to all ones.
    #[prost(bool, tag = "6")]
    pub has_misreading: bool,
}

/// When the rows were seen.
#[derive(Clone, Copy)]
pub struct Moment {
    pub at: i64,
    pub is_near_midnight: bool,
}

/// The rows of a series' last sample, and those that it had before.
#[derive(Default)]
pub struct RowTracker {
    /// A row that reads all ones keeps its last true number here.
    present: HashMap<u64, f64>,
    absent: HashMap<u64, AbsentRow>,
    had_misreading: bool,
    /// `None` before the first sample.
    sum: Option<f64>,
}

/// A row that has left.
struct AbsentRow {
    number: f64,
    left: Moment,
}

/// Whether a count that vanished at midnight was only being written anew, going by its return.
pub fn was_rewritten(last: f64, number: f64, absent_ms: i64) -> bool {
    REWRITTEN_COUNT.contains(&(number / last)) && absent_ms <= SHORT_PAUSE_MS
}

impl AbsentRow {
    /// What it goes on from, now that it reads `number`. `None` if that is unknown.
    fn baseline(&self, number: f64, at: i64) -> Option<f64> {
        if self.left.is_near_midnight && !was_rewritten(self.number, number, at - self.left.at) {
            return Some(0.0);
        }
        (self.number <= number).then_some(self.number)
    }
}

impl RowTracker {
    /// Goes on to the rows that make up `sum`.
    pub fn follow(
        &mut self,
        rows: &RowNumbers,
        sum: f64,
        kind: Option<CounterKind>,
        now: Moment,
    ) -> Option<RowChanges> {
        let mut row_changes =
            RowChanges { has_other_rows: self.keep_only(rows, now), ..RowChanges::default() };
        let mut has_restarted = false;
        let mut has_misreading = false;
        for (id, number) in rows.iter() {
            let present = self.present.get(id).copied();
            if leaps_to_all_ones(present.unwrap_or(0.0), *number) {
                has_misreading = true;
                continue;
            }
            self.present.insert(*id, *number);
            row_changes.has_other_rows |= present.is_none();
            match present.or_else(|| self.absent.remove(id)?.baseline(*number, now.at)) {
                Some(last) if last <= *number => row_changes.rise += number - last,
                _ if kind == Some(CounterKind::Resets) => {
                    row_changes.rise += number.max(0.0);
                    has_restarted = true;
                }
                Some(last) => row_changes.fall += last - number,
                None => row_changes.joined += number,
            }
        }
        let had_misreading = std::mem::replace(&mut self.had_misreading, has_misreading);
        row_changes.has_misreading = has_misreading && !had_misreading;
        row_changes.before = self.sum.replace(sum)?;
        let is_irregular = has_restarted || has_misreading || had_misreading;
        (row_changes.has_other_rows || row_changes.fall > 0.0 || is_irregular)
            .then_some(row_changes)
    }

    /// Notes the rows that are not among these as absent. Returns whether there are any.
    pub fn keep_only(&mut self, rows: &RowNumbers, now: Moment) -> bool {
        let mut has_left = false;
        for (id, number) in self.present.extract_if(|id, _| !rows.contains_key(id)) {
            if self.absent.len() >= MOST_ABSENT {
                self.absent.clear();
            }
            self.absent.insert(id, AbsentRow { number, left: now });
            has_left = true;
        }
        has_left
    }
}
