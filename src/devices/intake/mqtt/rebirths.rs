//! Asks a Sparkplug node for the births that keywall missed, and asks ever less often if it does
//! not answer.
//!
//! A node reports only changes, and a broker does not keep those for keywall. So after a gap every
//! node is **unconfirmed**: it is asked for its births, and the values that it does not renew
//! expire.

use std::collections::HashMap;
use std::time::{Duration, Instant};

const FIRST_WAIT: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
pub const MAX_NODES: usize = 10_000;
/// How long an unconfirmed node has to renew its values.
const TIME_TO_ANSWER: Duration = Duration::from_secs(7);
const REVIEW_EVERY: Duration = Duration::from_secs(1);

/// When each node was asked for its births, and which are still unconfirmed.
#[derive(Default)]
pub struct Rebirths {
    asked: HashMap<String, Request>,
    due: Vec<String>,
    unconfirmed: HashMap<String, Unconfirmed>,
    reviewed_at: Option<Instant>,
}

/// The last time that a node was asked.
struct Request {
    at: Instant,
    /// How long after that it may be asked again.
    wait: Duration,
    /// Whether a birth has come since.
    is_answered: bool,
}

/// A node whose changes may have been missed.
struct Unconfirmed {
    /// Its values from before this time, in epoch ms, may be outdated.
    since: i64,
    stage: Stage,
    has_answered: bool,
}

/// How near an unconfirmed node is to losing its values.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Its time to answer starts at the first review from then on, which asks it.
    Waiting {
        until: Instant,
    },
    Answering {
        deadline: Instant,
    },
    Expired,
}

/// A node whose values from before `since` no longer hold.
#[derive(Debug, PartialEq)]
pub struct Expiry {
    pub node: String,
    pub since: i64,
}

impl Rebirths {
    /// Marks a node as unconfirmed. `since` is `now` in epoch ms.
    pub fn distrust(&mut self, node: String, since: i64, now: Instant) {
        let mut until = now;
        // A node that answers has earned no back-off, and must be asked before its time runs.
        if let Some(request) = self.asked.get_mut(&node).filter(|request| request.is_answered) {
            request.wait = FIRST_WAIT;
            until = request.at + FIRST_WAIT;
        }
        let stage = match self.unconfirmed.get(&node) {
            // Or a broker that keeps dropping the connection would put the deadline off for ever.
            Some(state) if !state.has_answered && state.stage != Stage::Expired => state.stage,
            _ => Stage::Waiting { until },
        };
        if self.unconfirmed.len() < MAX_NODES || self.unconfirmed.contains_key(&node) {
            self.unconfirmed.insert(node, Unconfirmed { since, stage, has_answered: false });
            self.reviewed_at = None;
        }
    }

    pub fn note_birth(&mut self, node: &str) {
        if let Some(request) = self.asked.get_mut(node) {
            request.is_answered = true;
        }
        if let Some(state) = self.unconfirmed.get_mut(node) {
            state.has_answered = true;
        }
    }

    pub fn note_death(&mut self, node: &str) {
        self.unconfirmed.remove(node);
    }

    /// Asks the unconfirmed nodes that have not answered, and returns those whose time is up. That
    /// includes one that has answered, since its births may have left out a device or a metric.
    pub fn review(&mut self, now: Instant) -> Vec<Expiry> {
        if self.reviewed_at.is_some_and(|at| now < at + REVIEW_EVERY) {
            return Vec::new();
        }
        self.reviewed_at = Some(now);
        let mut expiries = Vec::new();
        let mut unconfirmed = std::mem::take(&mut self.unconfirmed);
        for (node, state) in &mut unconfirmed {
            if !state.has_answered {
                self.request_birth(node.clone(), now);
            }
            match state.stage {
                Stage::Waiting { until } if until <= now || state.has_answered => {
                    state.stage = Stage::Answering { deadline: now + TIME_TO_ANSWER };
                }
                Stage::Answering { deadline } if deadline <= now => {
                    state.stage = Stage::Expired;
                    expiries.push(Expiry { node: node.clone(), since: state.since });
                }
                _ => {}
            }
        }
        unconfirmed.retain(|_, state| state.stage != Stage::Expired || !state.has_answered);
        self.unconfirmed = unconfirmed;
        expiries
    }

    /// Makes a node due to be asked, unless it was asked too recently.
    pub fn request_birth(&mut self, node: String, now: Instant) {
        if self.asked.len() >= MAX_NODES {
            self.asked.retain(|_, Request { at, wait, .. }| now < *at + *wait * 2);
        }
        let wait = match self.asked.get(&node) {
            Some(Request { at, wait, .. }) if now < *at + *wait => return,
            Some(Request { at, wait, .. }) if now < *at + *wait * 2 => LONGEST_WAIT.min(*wait * 2),
            None if self.asked.len() >= MAX_NODES => return,
            _ => FIRST_WAIT,
        };
        self.asked.insert(node.clone(), Request { at: now, wait, is_answered: false });
        self.due.push(node);
    }

    pub fn take_due(&mut self) -> Vec<String> {
        std::mem::take(&mut self.due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_that_never_answers_is_asked_ever_less_often() {
        let mut rebirths = Rebirths::default();
        let start = Instant::now();
        let asks = |second: &u64| {
            rebirths.request_birth("g/n".into(), start + Duration::from_secs(*second));
            !rebirths.take_due().is_empty()
        };
        let asked: Vec<_> = (0..200).chain(5000..5015).filter(asks).collect();
        assert_eq!(asked, [0, 10, 30, 70, 150, 5000, 5010]);
    }

    #[test]
    fn an_unconfirmed_node_is_asked_until_it_answers_and_its_old_values_expire_once() {
        let mut rebirths = Rebirths::default();
        let start = Instant::now();
        rebirths.distrust("g/n".into(), 5, start);
        let mut events = Vec::new();
        for second in 0..100 {
            if second == 20 {
                rebirths.note_birth("g/n");
            }
            let expiries = rebirths.review(start + Duration::from_secs(second));
            events
                .extend(expiries.iter().map(|expiry| format!("{second}: lapse {}", expiry.since)));
            events.extend(rebirths.take_due().iter().map(|_| format!("{second}: ask")));
        }
        assert_eq!(events, ["0: ask", "7: lapse 5", "10: ask"]);
    }

    #[test]
    fn a_node_that_answers_loses_no_value_however_often_the_broker_restarts() {
        for restarts in [vec![0, 14, 21], vec![0, 1, 12, 13, 30, 31], Vec::from_iter(0..60)] {
            let mut rebirths = Rebirths::default();
            let start = Instant::now();
            let mut births = Vec::new();
            for second in 0..100 {
                let now = start + Duration::from_secs(second as u64);
                if restarts.contains(&second) {
                    rebirths.distrust("g/n".into(), second, now);
                }
                for expiry in rebirths.review(now) {
                    assert!(births.last() >= Some(&expiry.since), "{restarts:?} at {second}");
                }
                for node in rebirths.take_due() {
                    rebirths.note_birth(&node);
                    births.push(second);
                }
            }
            assert!(births.windows(2).all(|pair| pair[1] - pair[0] >= 10), "{births:?}");
            assert!(births.last() >= restarts.last(), "{births:?}");
        }
    }
}
