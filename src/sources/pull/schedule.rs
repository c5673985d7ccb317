//! When a pull runs next.

use std::time::Duration;

use super::Timing;
use super::fault::{Failure, Reach};
use crate::store::lists::TurnEnd;

/// A source is left alone for three times as long as it took, at least.
const REST_IN_RUN_TIMES: u32 = 3;
/// A failed pull is tried again this soon, unless its period is shorter.
const RETRY_LOST: Duration = Duration::from_secs(5);
const RETRY_FAILED: Duration = Duration::from_secs(30);

/// The time from the end of one run to the start of the next, and what decided it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Next {
    pub wait: Duration,
    pub end: TurnEnd,
}

/// For a query or a request that took `took`.
pub fn after_run(timing: Timing, took: Duration, failure: Option<&Failure>) -> Next {
    let usual = match failure.map(|failure| failure.fault.reach()) {
        None => Next { wait: timing.every.saturating_sub(took), end: TurnEnd::Done },
        Some(Reach::OnePull) => Next { wait: timing.every.min(RETRY_FAILED), end: TurnEnd::Failed },
        Some(_) => Next { wait: timing.every.min(RETRY_LOST), end: TurnEnd::Failed },
    };
    // The time spent waiting for a lost server is no work of that server's.
    let is_lost = failure.is_some_and(|failure| failure.fault.reach() == Reach::Connection);
    let earned = if is_lost { Duration::ZERO } else { took * REST_IN_RUN_TIMES };
    match failure.and_then(|failure| failure.retry_after) {
        Some(asked) => Next { wait: asked.max(earned).max(usual.wait), end: TurnEnd::Resting },
        None if earned > usual.wait => Next { wait: earned, end: TurnEnd::Resting },
        None => usual,
    }
}

/// A command's period counts from its end.
pub fn after_command(timing: Timing, has_failed: bool) -> Next {
    Next { wait: timing.every, end: if has_failed { TurnEnd::Failed } else { TurnEnd::Done } }
}

#[cfg(test)]
mod tests {
    use super::super::Fault::{self, *};
    use super::TurnEnd::*;
    use super::*;

    #[test]
    fn a_slow_pull_rests_and_a_failed_one_is_tried_again_soon() {
        let secs = Duration::from_secs;
        let failed = |fault: Fault| Some(fault.with(""));
        let asked = |wait| Some(Failure { retry_after: Some(secs(wait)), ..Throttled.with("") });
        for (every, took, failure, wait, end) in [
            (10, 0, None, 10, Done),
            (10, 2, None, 8, Done),
            (10, 3, None, 9, Resting),
            (1, 8, None, 24, Resting),
            (3600, 8, None, 3592, Done),
            (3600, 0, failed(QueryFailed), 30, Failed),
            (2, 0, failed(QueryFailed), 2, Failed),
            (10, 10, failed(TooSlow), 30, Resting),
            (3600, 5, failed(Silent), 5, Failed),
            (10, 0, asked(120), 120, Resting),
            (10, 0, asked(1), 10, Resting),
        ] {
            let timing = Timing { every: secs(every), timeout: secs(10) };
            let next = after_run(timing, secs(took), failure.as_ref());
            assert_eq!(next, Next { wait: secs(wait), end }, "{every} {took} {failure:?}");
        }
    }
}
