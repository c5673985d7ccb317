//! The last resort for values of one message that share a device, a metric and a time.

use std::collections::{HashMap, HashSet};

use super::found::Found;
use super::reasons;
use super::walk::Walker;
use crate::base::{Message, Value};

/// Up to this many readings, comparing every pair is cheaper than hashing.
const FEW: usize = 16;

/// Which message of a batch a value is from: its line, and its place in that line's array.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Turn {
    pub line: usize,
    pub item: usize,
}

impl Walker<'_> {
    /// Messages with no time came in turn. So did states with one time, since a state can change
    /// within a clock's step. Any other second value is `#2.metric`.
    pub fn settle_repeats(&mut self) {
        if self.found.len() <= FEW && !has_shared_series(&self.found) {
            return;
        }
        let mut counts = HashMap::new();
        let mut seen = HashSet::new();
        let mut repeats = Vec::new();
        for (index, found) in self.found.iter().enumerate() {
            let series = found.series();
            let ts = found.reading.ts;
            let goes_by_turn = ts.is_none() || matches!(found.reading.value, Value::Text(_));
            let count = counts.entry((series, ts, goes_by_turn.then_some(found.turn))).or_insert(0);
            *count += 1;
            if !seen.insert((series, ts)) {
                repeats.push((index, *count));
            }
        }
        for (index, count) in repeats {
            let reading = &mut self.found[index].reading;
            let reason = match (reading.ts, self.message.topic) {
                _ if count > 1 => reasons::NUMBERED,
                (Some(_), _) => reasons::SAME_TIME,
                (None, Some(_)) => reasons::IN_TURN,
                // With no topic it is a batch that was posted as one, which is no surprise.
                (None, None) => reasons::BATCHED,
            };
            let metric = &mut reading.metric;
            self.decoded.leave_out(reason, || Message::verbatim(metric.escape_debug()));
            if count > 1 {
                metric.insert_str(0, &format!("#{count}."));
            }
        }
    }
}

fn has_shared_series(found: &[Found]) -> bool {
    let is_repeat = |(index, one): (usize, &Found)| {
        found[..index].iter().any(|earlier| earlier.series() == one.series())
    };
    found.iter().enumerate().any(is_repeat)
}
