//! Which of a group's topics may go out now. A lone change goes at once, and a flood at the pace.

use std::time::{Duration, Instant};

/// How many messages a topic that has been quiet may send without waiting.
const BURST: u32 = 3;

/// Every topic earns a message at the same instants, so that those held back go in one write.
pub struct Pacing {
    pace: Duration,
    next_earning: Instant,
    topics: Vec<Account>,
    is_holding: bool,
}

struct Account {
    sent_version: u64,
    credit: u32,
}

impl Pacing {
    /// Everything up to `version` has been sent. With no `pace`, nothing is held back.
    pub fn new(pace: Duration, topics: usize, version: u64, now: Instant) -> Self {
        let topics =
            (0..topics).map(|_| Account { sent_version: version, credit: BURST }).collect();
        Self { pace, next_earning: now + pace, topics, is_holding: false }
    }

    /// Takes each topic's latest post, if it has one, and returns those to send.
    pub fn release<T>(
        &mut self,
        latest: impl Iterator<Item = Option<(u64, T)>>,
        now: Instant,
    ) -> Vec<T> {
        let (earned, mut released) = (self.earn(now), Vec::new());
        self.is_holding = false;
        for (account, post) in self.topics.iter_mut().zip(latest) {
            account.credit = BURST.min(account.credit + earned);
            match post.filter(|(version, _)| *version > account.sent_version) {
                Some((version, post)) if account.credit > 0 => {
                    *account = Account { sent_version: version, credit: account.credit - 1 };
                    released.push(post);
                }
                Some(_) => self.is_holding = true,
                None => {}
            }
        }
        released
    }

    pub fn holds_until(&self) -> Option<Instant> {
        self.is_holding.then_some(self.next_earning)
    }

    fn earn(&mut self, now: Instant) -> u32 {
        let Some(late) = now.checked_duration_since(self.next_earning) else { return 0 };
        let Some(rest) = late.as_nanos().checked_rem(self.pace.as_nanos()) else { return BURST };
        self.next_earning = now + self.pace - Duration::from_nanos(rest as u64);
        (late.as_nanos() / self.pace.as_nanos() + 1).min(BURST.into()) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lone_changes_go_at_once_and_a_flood_ends_with_its_last() {
        let flood = Vec::from_iter((0..60).map(|n| n * 10));
        for (pace, posted, sent) in [
            (250, vec![0, 500, 1000, 1500, 2000], vec![0, 500, 1000, 1500, 2000]),
            (250, vec![0, 1, 2, 3, 9000, 9001], vec![0, 1, 2, 250, 9000, 9001]),
            (250, flood.clone(), vec![0, 10, 20, 250, 500, 750]),
            (0, flood.clone(), flood),
        ] {
            let start = Instant::now();
            let mut pacing = Pacing::new(Duration::from_millis(pace), 1, 0, start);
            let (mut version, mut released) = (0, Vec::new());
            for ms in 0..10_000 {
                let now = start + Duration::from_millis(ms);
                version += u64::from(posted.contains(&ms));
                if posted.contains(&ms) || pacing.holds_until() == Some(now) {
                    released
                        .extend(pacing.release([Some((version, (ms, version)))].into_iter(), now));
                }
            }
            assert_eq!(released.last().unwrap().1, version);
            assert_eq!(Vec::from_iter(released.iter().map(|(ms, _)| *ms)), sent);
        }
    }
}
