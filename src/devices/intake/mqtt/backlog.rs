//! Tells a backlog from messages that have just been sent. MQTT 3.1.1 gives a message no time.
//!
//! First keywall waits for the [`BacklogRate`] to drop. Then it makes sure that the broker is still
//! there, and holds nothing back for want of acknowledgements: it acknowledges and pings in rounds.
//! It has caught up when a round brings nothing, or leaves the broker's window less full than an
//! earlier one did.

use std::time::Duration;

use super::backlog_rate::BacklogRate;

/// How far keywall is with catching up. The default is for a broker that has only been kept waiting
/// for acknowledgements.
#[derive(Default)]
pub struct Backlog {
    /// `None` once the rate has dropped.
    rate: Option<BacklogRate>,
    /// Between a ping and its answer.
    round: Option<Round>,
    fullest_window: usize,
}

/// The time from one ping to its answer.
struct Round {
    /// Unacknowledged at the ping. While Redis is away, these take up part of the window.
    held: usize,
    /// How many messages came in it.
    brought: usize,
}

impl Backlog {
    /// For when the broker may hold any number of messages.
    pub fn of_any_length() -> Self {
        Self { rate: Some(BacklogRate::default()), ..Self::default() }
    }

    /// Starts the rounds over, since one that is under way began too early.
    pub fn restart_rounds(&mut self) {
        *self = Self { rate: self.rate.take(), ..Self::default() };
    }

    /// How long to wait for messages before `note_wait` is due, until the rate has dropped.
    pub fn rest_of_slice(&self) -> Option<Duration> {
        self.rate.as_ref().map(BacklogRate::rest_of_slice)
    }

    pub fn note_wait(&mut self, wait: Duration) {
        self.rate.take_if(|rate| rate.note_wait(wait));
    }

    /// Returns whether a round began, which calls for a ping.
    pub fn begin_round(&mut self, held: usize) -> bool {
        let begins = self.round.is_none() && self.rate.is_none();
        if begins {
            self.round = Some(Round { held, brought: 0 });
        }
        begins
    }

    /// Takes note of a message that must be acknowledged. Others take no room in the window.
    pub fn note_message(&mut self) {
        self.rate.iter_mut().for_each(BacklogRate::note_message);
        if let Some(round) = &mut self.round {
            round.brought += 1;
        }
    }

    /// Takes note of the ping's answer. Returns whether the backlog ended with it.
    pub fn end_round(&mut self) -> bool {
        let Some(Round { held, brought }) = self.round.take() else { return false };
        self.fullest_window = self.fullest_window.max(held + brought);
        brought == 0 || held + brought < self.fullest_window
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backlog_ends_with_the_first_round_that_is_not_full() {
        // For each round: held at its ping, brought before the answer, and read just after it.
        let cases: [&[(usize, usize, usize)]; 7] = [
            &[(0, 0, 0)],
            &[(0, 3, 0), (0, 0, 0)],
            &[(0, 20, 0), (0, 20, 0), (0, 7, 0)],
            &[(0, 20, 0), (0, 400, 0), (0, 180, 0)],
            &[(0, 20, 20), (0, 20, 5), (0, 20, 0), (0, 19, 0)],
            &[(0, 20, 0), (9, 11, 0), (9, 11, 0), (9, 10, 0)],
            &[(0, 5, 0), (5, 0, 0)],
        ];
        for rounds in cases {
            let mut backlog = Backlog::default();
            for (round, (held, brought, after)) in rounds.iter().copied().enumerate() {
                assert!(backlog.begin_round(held) && !backlog.begin_round(0));
                (0..brought).for_each(|_| backlog.note_message());
                assert_eq!(backlog.end_round(), round + 1 == rounds.len(), "{rounds:?}");
                (0..after).for_each(|_| backlog.note_message());
                assert!(!backlog.end_round());
            }
        }
    }
}
