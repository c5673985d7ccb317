//! Asks a Sparkplug node for the births that keywall missed, and asks a deaf one ever less often.
//!
//! A node reports only changes, and a broker does not keep those for keywall. So after a gap every
//! node is in doubt: it is asked for its births, and the values that it does not renew have ended.

use std::collections::HashMap;
use std::time::{Duration, Instant};

const FIRST_WAIT: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
pub const MAX_NODES: usize = 10_000;
/// How long a node in doubt has to renew its values.
const TIME_TO_ANSWER: Duration = Duration::from_secs(7);
const REVIEW_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Rebirths {
    asked: HashMap<String, Request>,
    due: Vec<String>,
    doubts: HashMap<String, Doubt>,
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
struct Doubt {
    /// The epoch ms before which its values are in doubt.
    since: i64,
    stage: Stage,
    has_answered: bool,
}

/// How near a node in doubt is to losing its values.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Its time to answer starts at the first review from then on, which asks it.
    Waiting {
        until: Instant,
    },
    Answering {
        deadline: Instant,
    },
    Lapsed,
}

/// A node whose values from before `since` no longer hold.
#[derive(Debug, PartialEq)]
pub struct Lapse {
    pub node: String,
    pub since: i64,
}

impl Rebirths {
    /// `since` is `now` in epoch ms.
    pub fn doubt(&mut self, node: String, since: i64, now: Instant) {
        let mut until = now;
        // A node that answers has earned no back-off, and must be asked before its time runs.
        if let Some(request) = self.asked.get_mut(&node).filter(|request| request.is_answered) {
            request.wait = FIRST_WAIT;
            until = request.at + FIRST_WAIT;
        }
        let stage = match self.doubts.get(&node) {
            // Or a broker that keeps dropping the connection would put the deadline off for ever.
            Some(doubt) if !doubt.has_answered && doubt.stage != Stage::Lapsed => doubt.stage,
            _ => Stage::Waiting { until },
        };
        if self.doubts.len() < MAX_NODES || self.doubts.contains_key(&node) {
            self.doubts.insert(node, Doubt { since, stage, has_answered: false });
            self.reviewed_at = None;
        }
    }

    pub fn note_birth(&mut self, node: &str) {
        if let Some(request) = self.asked.get_mut(node) {
            request.is_answered = true;
        }
        if let Some(doubt) = self.doubts.get_mut(node) {
            doubt.has_answered = true;
        }
    }

    pub fn note_death(&mut self, node: &str) {
        self.doubts.remove(node);
    }

    /// Asks the nodes in doubt that have not answered, and returns those whose time is up. That
    /// includes one that has answered, since its births may have left out a device or a metric.
    pub fn review(&mut self, now: Instant) -> Vec<Lapse> {
        if self.reviewed_at.is_some_and(|at| now < at + REVIEW_EVERY) {
            return Vec::new();
        }
        self.reviewed_at = Some(now);
        let mut lapses = Vec::new();
        let mut doubts = std::mem::take(&mut self.doubts);
        for (node, doubt) in &mut doubts {
            if !doubt.has_answered {
                self.want(node.clone(), now);
            }
            match doubt.stage {
                Stage::Waiting { until } if until <= now || doubt.has_answered => {
                    doubt.stage = Stage::Answering { deadline: now + TIME_TO_ANSWER };
                }
                Stage::Answering { deadline } if deadline <= now => {
                    doubt.stage = Stage::Lapsed;
                    lapses.push(Lapse { node: node.clone(), since: doubt.since });
                }
                _ => {}
            }
        }
        doubts.retain(|_, doubt| doubt.stage != Stage::Lapsed || !doubt.has_answered);
        self.doubts = doubts;
        lapses
    }

    pub fn want(&mut self, node: String, now: Instant) {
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
            rebirths.want("g/n".into(), start + Duration::from_secs(*second));
            !rebirths.take_due().is_empty()
        };
        let asked: Vec<_> = (0..200).chain(5000..5015).filter(asks).collect();
        assert_eq!(asked, [0, 10, 30, 70, 150, 5000, 5010]);
    }

    #[test]
    fn a_node_in_doubt_is_asked_until_it_answers_and_its_old_values_lapse_once() {
        let mut rebirths = Rebirths::default();
        let start = Instant::now();
        rebirths.doubt("g/n".into(), 5, start);
        let mut events = Vec::new();
        for second in 0..100 {
            if second == 20 {
                rebirths.note_birth("g/n");
            }
            let lapses = rebirths.review(start + Duration::from_secs(second));
            events.extend(lapses.iter().map(|lapse| format!("{second}: lapse {}", lapse.since)));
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
                    rebirths.doubt("g/n".into(), second, now);
                }
                for lapse in rebirths.review(now) {
                    assert!(births.last() >= Some(&lapse.since), "{restarts:?} at {second}");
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
