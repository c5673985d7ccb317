//! Asks a Sparkplug node for the births that keywall missed, and asks a deaf one ever less often.

use std::collections::HashMap;
use std::time::{Duration, Instant};

const FIRST_WAIT: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
const MAX_NODES: usize = 10_000;

#[derive(Default)]
pub struct Rebirths {
    /// When each node was last asked, and how long to wait from then.
    asked: HashMap<String, (Instant, Duration)>,
    due: Vec<String>,
}

impl Rebirths {
    pub fn want(&mut self, node: String, now: Instant) {
        if self.asked.len() >= MAX_NODES {
            self.asked.retain(|_, (at, wait)| now < *at + *wait * 2);
        }
        let wait = match self.asked.get(&node) {
            Some((at, wait)) if now < *at + *wait => return,
            Some((at, wait)) if now < *at + *wait * 2 => LONGEST_WAIT.min(*wait * 2),
            None if self.asked.len() >= MAX_NODES => return,
            _ => FIRST_WAIT,
        };
        self.asked.insert(node.clone(), (now, wait));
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
        let (mut rebirths, start) = (Rebirths::default(), Instant::now());
        let asks = |second: &u64| {
            rebirths.want("g/n".into(), start + Duration::from_secs(*second));
            !rebirths.take_due().is_empty()
        };
        let asked: Vec<_> = (0..200).chain(5000..5015).filter(asks).collect();
        assert_eq!(asked, [0, 10, 30, 70, 150, 5000, 5010]);
    }
}
