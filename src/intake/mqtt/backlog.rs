//! Tells a backlog from messages that have just been sent. MQTT 3.1.1 gives a message no time.
//!
//! A broker sends a backlog as fast as it is acknowledged, a window at a time, and answers a ping
//! after whatever it could send. So keywall acknowledges and pings in rounds, and has caught up
//! when a round brings fewer messages than an earlier one, or none.

#[derive(Default)]
pub struct Backlog {
    is_pinged: bool,
    in_round: usize,
    fullest_round: usize,
}

impl Backlog {
    /// Takes note of a batch. Returns whether the backlog ended with it.
    pub fn ends_with(&mut self, messages: usize, has_pong: bool) -> bool {
        self.in_round += messages;
        if !(has_pong && self.is_pinged) {
            return false;
        }
        let count = std::mem::take(&mut self.in_round);
        self.is_pinged = false;
        self.fullest_round = self.fullest_round.max(count);
        count == 0 || count < self.fullest_round
    }

    /// True once for each round.
    pub fn wants_ping(&mut self) -> bool {
        !std::mem::replace(&mut self.is_pinged, true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backlog_ends_with_the_first_round_that_is_not_full() {
        for rounds in [&[0][..], &[3, 0], &[20, 20, 20, 7], &[5000, 12], &[2, 3, 2]] {
            let mut backlog = Backlog::default();
            for (round, count) in rounds.iter().enumerate() {
                assert!(backlog.wants_ping() && !backlog.wants_ping());
                assert!(!backlog.ends_with(*count, false));
                assert_eq!(backlog.ends_with(0, true), round + 1 == rounds.len(), "{rounds:?}");
            }
        }
    }
}
