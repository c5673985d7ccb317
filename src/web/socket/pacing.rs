//! Which of a group's topics may go out now. A lone change goes at once, and a flood at the pace.
//! During a flood the other panels go with it, since each write costs every display a frame.

use std::time::{Duration, Instant};

use crate::panels::feed::Topic;

/// How many messages a topic that has been quiet may send without waiting.
const BURST: u32 = 3;

/// A token bucket for each topic of a group. All are refilled at the same instants, so that the
/// messages that were held back go in one write.
pub struct Pacing {
    pace: Duration,
    next_refill: Instant,
    topics: Vec<TopicState>,
    is_holding: bool,
}

/// One topic's bucket, and what has been sent of it.
struct TopicState {
    sent_version: u64,
    /// How many messages it may send now.
    credit: u32,
    /// Never waits for another topic.
    is_urgent: bool,
}

/// A value, with the board's version at which it was posted.
pub struct Versioned<T> {
    pub version: u64,
    pub value: T,
}

impl<T> Versioned<T> {
    pub fn as_ref(&self) -> Versioned<&T> {
        Versioned { version: self.version, value: &self.value }
    }
}

impl Pacing {
    /// Everything up to `version` has been sent. With no `pace`, nothing is held back.
    pub fn new(pace: Duration, topics: &[Topic], version: u64, now: Instant) -> Self {
        let state_of = |topic: &Topic| TopicState {
            sent_version: version,
            credit: BURST,
            is_urgent: *topic == Topic::Status,
        };
        let topics = topics.iter().map(state_of).collect();
        Self { pace, next_refill: now + pace, topics, is_holding: false }
    }

    /// Takes each topic's latest post, if it has one, and returns those to send.
    pub fn release<T>(
        &mut self,
        latest: impl Iterator<Item = Option<Versioned<T>>>,
        now: Instant,
    ) -> Vec<T> {
        let refilled = self.refill(now);
        let mut released = Vec::new();
        let is_flooded = refilled == 0 && self.topics.iter().any(|topic| topic.credit == 0);
        self.is_holding = false;
        for (topic, post) in self.topics.iter_mut().zip(latest) {
            topic.credit = BURST.min(topic.credit + refilled);
            let Some(post) = post.filter(|post| post.version > topic.sent_version) else {
                continue;
            };
            if topic.credit > 0 && (topic.is_urgent || !is_flooded) {
                topic.sent_version = post.version;
                topic.credit -= 1;
                released.push(post.value);
            } else {
                self.is_holding = true;
            }
        }
        released
    }

    /// When the messages that are held back may go, if there are any.
    pub fn holds_until(&self) -> Option<Instant> {
        self.is_holding.then_some(self.next_refill)
    }

    /// Moves on to the next refill, and returns how many credits each topic has gained.
    fn refill(&mut self, now: Instant) -> u32 {
        let Some(late) = now.checked_duration_since(self.next_refill) else { return 0 };
        let Some(rest) = late.as_nanos().checked_rem(self.pace.as_nanos()) else { return BURST };
        self.next_refill = now + self.pace - Duration::from_nanos(rest as u64);
        (late.as_nanos() / self.pace.as_nanos() + 1).min(BURST.into()) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When each of two panels and the status is sent, given when each is posted.
    fn sent(pace: u64, posted: [&[u64]; 3]) -> [Vec<u64>; 3] {
        let panel = |name: &str| Topic::Panel(name.parse().unwrap());
        let start = Instant::now();
        let topics = [panel("a"), panel("b"), Topic::Status];
        let mut pacing = Pacing::new(Duration::from_millis(pace), &topics, 0, start);
        let mut sent = <[Vec<u64>; 3]>::default();
        let mut sent_versions = [0; 3];
        for ms in 0..10_000 {
            let now = start + Duration::from_millis(ms);
            if posted.iter().any(|times| times.contains(&ms)) || pacing.holds_until() == Some(now) {
                let versions = posted.map(|times| times.partition_point(|at| *at <= ms));
                let latest = (0..3)
                    .map(|topic| Some(Versioned { version: versions[topic] as u64, value: topic }));
                for topic in pacing.release(latest, now) {
                    sent[topic].push(ms);
                    sent_versions[topic] = versions[topic];
                }
            }
        }
        assert_eq!(sent_versions, posted.map(<[u64]>::len), "each ends with its last");
        sent
    }

    #[test]
    fn lone_changes_go_at_once_and_a_flood_ends_with_its_last() {
        let flood = Vec::from_iter((0..60).map(|n| n * 10));
        for (pace, posted, expected) in [
            (250, vec![0, 500, 1000, 1500, 2000], vec![0, 500, 1000, 1500, 2000]),
            (250, vec![0, 1, 2, 3, 9000, 9001], vec![0, 1, 2, 250, 9000, 9001]),
            (250, flood.clone(), vec![0, 10, 20, 250, 500, 750]),
            (0, flood.clone(), flood),
        ] {
            assert_eq!(sent(pace, [&posted, &[], &[]])[0], expected);
        }
    }

    #[test]
    fn other_panels_go_with_a_flood_while_it_lasts_but_the_status_never_waits() {
        let flood = Vec::from_iter((0..60).map(|n| n * 10));
        let lone = [5, 305, 1105];
        let [_, panel, status] = sent(250, [&flood, &lone, &lone]);
        assert_eq!((panel, status), (vec![5, 500, 1105], lone.to_vec()));
    }
}
