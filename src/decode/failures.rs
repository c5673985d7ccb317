//! Fields that give no reading. Each ends the value that its metric had before.
//!
//! A failure is collected among the readings, so that a mapping or a row's label renames both alike.

use std::collections::HashMap;

use super::MAX_READINGS;
use super::found::Found;
use super::repeats::Turn;
use super::walk::{Scope, Walker};
use crate::base::Value;

impl Walker<'_> {
    /// Notes that the metric at `scope` has no value now.
    pub fn fail(&mut self, scope: Scope) {
        if self.failure_count < MAX_READINGS {
            self.failure_count += 1;
            let found = Found::new(scope, Value::Text(String::new()), self.turn);
            self.found.push(Found { is_failure: true, ..found });
        }
    }

    /// Every reading that `walk` finds is a failure instead. Its reasons are dropped, since the
    /// caller gives one for the whole.
    pub fn fail_all(&mut self, walk: impl FnOnce(&mut Self)) {
        let decoded = std::mem::take(&mut self.decoded);
        let before = self.found.len();
        walk(self);
        self.found[before..].iter_mut().for_each(|found| found.is_failure = true);
        self.decoded = decoded;
    }

    /// Takes the failures out of `found`, and keeps those that are later than their metric's readings.
    pub fn settle_failures(&mut self) {
        let failures = Vec::from_iter(self.found.extract_if(.., |found| found.is_failure));
        if failures.is_empty() {
            return;
        }
        let mut last_read = HashMap::new();
        for found in &self.found {
            let last = last_read.entry(found.series()).or_insert(order(found));
            *last = order(found).max(*last);
        }
        for failure in &failures {
            let (device, metric) = failure.series();
            let is_last = last_read.get(&(device, metric)).is_none_or(|at| *at < order(failure));
            if is_last && self.filter.keeps(metric) {
                self.decoded.note_failed(device, metric);
            }
        }
    }
}

/// What has no time of its own counts from its arrival, which is the latest.
fn order(found: &Found) -> (i64, Turn) {
    (found.reading.ts.unwrap_or(i64::MAX), found.turn)
}
