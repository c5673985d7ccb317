//! Whether a connection is lost, going by the last attempts of the pulls that use it.
//!
//! Those attempts are read from Redis, so every instance comes to the same verdict, whichever of
//! them made the attempts.

use super::fault::{Fault, Reach};
use crate::base::health::LinkState;

/// How a pull's last run ended.
#[derive(Clone, Copy, PartialEq)]
pub struct Attempt {
    /// In epoch ms.
    pub at: i64,
    pub fault: Option<Fault>,
}

pub fn link_state(attempts: &[Attempt]) -> LinkState {
    let reach = |attempt: &Attempt| attempt.fault.map_or(Reach::OnePull, Fault::reach);
    let Some(latest) = attempts.iter().max_by_key(|attempt| attempt.at) else {
        return LinkState::Off;
    };
    let is_lost = reach(latest) == Reach::Connection
        || attempts.iter().all(|attempt| reach(attempt) != Reach::OnePull);
    match latest.fault.filter(|_| is_lost) {
        Some(fault) => LinkState::Down { cause: fault.code(), reason: fault.error().reason },
        None => LinkState::Up,
    }
}

#[cfg(test)]
mod tests {
    use super::Fault::*;
    use super::*;

    #[test]
    fn a_connection_is_lost_when_it_fails_and_not_when_one_pull_does() {
        // The oldest attempt comes first.
        for (faults, is_lost) in [
            (&[None, Some(Unreachable)][..], true),
            (&[Some(Unreachable), None], false),
            (&[Some(QueryFailed)], false),
            (&[Some(TooSlow)], false),
            (&[None, Some(NoReply)], false),
            (&[Some(Unavailable), Some(NoReply)], true),
            (&[Some(Unreachable), Some(LoginPage)], true),
            (&[Some(Login), Some(Reported)], false),
        ] {
            let attempts = faults.iter().zip(0..).map(|(fault, at)| Attempt { at, fault: *fault });
            let state = link_state(&Vec::from_iter(attempts));
            assert_eq!(matches!(state, LinkState::Down { .. }), is_lost, "{faults:?}");
        }
        assert_eq!(link_state(&[]), LinkState::Off);
    }
}
