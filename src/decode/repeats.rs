//! The last resort for values of one message that share a device, a metric and a time.

use std::collections::{HashMap, HashSet};

use super::found::Found;
use super::reasons;
use super::walk::Walker;

/// Up to this many readings, comparing every pair is cheaper than hashing.
const FEW: usize = 16;

/// Which message of a batch a value is from: its line, and its place in that line's array.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Turn {
    pub line: usize,
    pub item: usize,
}

impl Walker<'_> {
    /// Messages with no time came in turn. Any other second value is `#2.metric`.
    pub fn settle_repeats(&mut self) {
        if self.found.len() <= FEW && !has_shared_series(&self.found) {
            return;
        }
        let (mut counts, mut untimed, mut repeats) = (HashMap::new(), HashSet::new(), Vec::new());
        for (index, found) in self.found.iter().enumerate() {
            let (series, ts) = (found.series(), found.reading.ts);
            let count = counts.entry((series, ts.ok_or(found.turn))).or_insert(0);
            *count += 1;
            let is_later = ts.is_none() && !untimed.insert(series);
            if *count > 1 || is_later {
                repeats.push((index, *count));
            }
        }
        // With no topic it is a batch that was posted as one, which is no surprise.
        let in_turn =
            if self.message.topic.is_some() { reasons::IN_TURN } else { reasons::BATCHED };
        for (index, count) in repeats {
            let metric = &mut self.found[index].reading.metric;
            let reason = if count > 1 { reasons::NUMBERED } else { in_turn };
            self.decoded.leave_out(reason, || metric.escape_debug().to_string());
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
