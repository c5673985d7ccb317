//! Tells by their rate when a broker's backlog has been sent. RabbitMQ and aedes answer a ping
//! ahead of a backlog, so only its rate shows: it comes as fast as it is taken, and then stops.
//!
//! Time is cut into slices, and only time spent waiting for the broker counts, so that a busy
//! keywall does not take its own slowness for the end.

use std::time::Duration;

const SLICE: Duration = Duration::from_millis(250);
/// A slice with fewer messages is quiet. A window of ten over a link of 200 ms brings this many.
const SPARSE: usize = 12;
/// So is one with fewer than the busiest by this factor.
const SLOWDOWN: usize = 4;
const QUIET_SLICES_TO_END: usize = 3;
/// A rate that holds for this many slices is the devices' own.
const MAX_SLICES: usize = 120;

/// Counts the messages in each slice of time, since a backlog may have begun.
#[derive(Default)]
pub struct BacklogRate {
    waited: Duration,
    messages: usize,
    busiest: usize,
    quiet_slices: usize,
    slices: usize,
}

impl BacklogRate {
    pub fn note_message(&mut self) {
        self.messages += 1;
    }

    pub fn rest_of_slice(&self) -> Duration {
        SLICE.saturating_sub(self.waited)
    }

    /// Adds time spent waiting for the broker. Returns whether the rate has dropped.
    pub fn note_wait(&mut self, wait: Duration) -> bool {
        self.waited += wait;
        if self.waited < SLICE {
            return false;
        }
        self.waited = Duration::ZERO;
        let messages = std::mem::take(&mut self.messages);
        self.busiest = self.busiest.max(messages);
        let is_quiet = messages < SPARSE || messages * SLOWDOWN <= self.busiest;
        self.quiet_slices = if is_quiet { self.quiet_slices + 1 } else { 0 };
        self.slices += 1;
        self.quiet_slices == QUIET_SLICES_TO_END || self.slices == MAX_SLICES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_has_dropped_after_three_quiet_slices_in_a_row() {
        // The messages in each slice.
        let cases: [&[usize]; 6] = [
            &[0, 0, 0],
            &[3, 1, 2],
            &[0, 0, 900, 900, 40, 0, 0],
            &[900, 0, 0, 900, 0, 0, 0],
            &[2000, 1500, 600, 300, 300, 300],
            &[300; MAX_SLICES],
        ];
        for slices in cases {
            let mut rate = BacklogRate::default();
            for (slice, messages) in slices.iter().enumerate() {
                (0..*messages).for_each(|_| rate.note_message());
                assert!(!rate.note_wait(SLICE / 2));
                let has_dropped = rate.note_wait(rate.rest_of_slice());
                assert_eq!(has_dropped, slice + 1 == slices.len(), "{slices:?}");
            }
        }
    }
}
