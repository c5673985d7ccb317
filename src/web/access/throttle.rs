//! Slows down an address that keeps trying wrong tokens.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const FREE_FAILURES: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(900);
/// Further addresses share one record.
const MOST_ADDRESSES: usize = 4096;
pub(super) const REMEMBERED_TOKENS: usize = 8;

/// Makes an address wait, for longer each time, once it has sent several wrong tokens.
#[derive(Default)]
pub struct TokenThrottle {
    by_address: Mutex<HashMap<Option<IpAddr>, Failures>>,
    hasher: RandomState,
}

/// The wrong tokens that one address has sent.
struct Failures {
    count: u32,
    last_at: Instant,
    /// Hashes of the latest ones. A repeat does not count, so that a script with an outdated token
    /// does not lock out the others at its address.
    tried: Vec<u64>,
}

impl TokenThrottle {
    /// Counts the token if it is `wrong`. Fails with the time that the address must still wait,
    /// even if this token is right.
    pub fn check(&self, address: IpAddr, wrong: Option<&str>) -> Result<(), Duration> {
        self.check_at(Instant::now(), address, wrong)
    }

    fn check_at(&self, now: Instant, address: IpAddr, wrong: Option<&str>) -> Result<(), Duration> {
        let mut all = self.by_address.lock();
        all.retain(|_, failures| now - failures.last_at < FORGOTTEN_AFTER);
        let has_own_record = all.len() < MOST_ADDRESSES || all.contains_key(&Some(address));
        let address = has_own_record.then_some(address);
        let wait = all.get(&address).map_or(Duration::ZERO, |failures| failures.wait(now));
        if !wait.is_zero() {
            return Err(wait);
        }
        if let Some(hash) = wrong.map(|text| self.hasher.hash_one(text)) {
            let failures = all.entry(address).or_insert(Failures {
                count: 0,
                last_at: now,
                tried: Vec::new(),
            });
            if !failures.tried.contains(&hash) {
                failures.tried.truncate(REMEMBERED_TOKENS - 1);
                failures.tried.insert(0, hash);
                failures.count += 1;
                failures.last_at = now;
            }
        }
        Ok(())
    }
}

impl Failures {
    /// How much longer the address must wait.
    fn wait(&self, now: Instant) -> Duration {
        let pause = self.count.checked_sub(FREE_FAILURES).map_or(0, |extra| 1 << extra.min(8));
        Duration::from_secs(pause).min(LONGEST_WAIT).saturating_sub(now - self.last_at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_grows_with_each_new_wrong_guess() {
        let throttle = TokenThrottle::default();
        let start = Instant::now();
        let address = [10, 0, 0, 1].into();
        let same_again = [(0, Some("a"), 0); 9];
        let others = [
            (0, Some("b"), 0),
            (0, Some("c"), 0),
            (0, Some("d"), 0),
            (0, Some("e"), 0),
            (0, None, 1),
            (1, Some("f"), 0),
            (1, Some("g"), 2),
            (3, None, 0),
            (3, Some("g"), 0),
            (4, None, 3),
            (1000, Some("h"), 0),
            (1000, None, 0),
        ];
        for (second, wrong, wait) in same_again.into_iter().chain(others) {
            let outcome = throttle.check_at(start + Duration::from_secs(second), address, wrong);
            assert_eq!(outcome.err().unwrap_or_default().as_secs(), wait, "{second} {wrong:?}");
        }
    }
}
