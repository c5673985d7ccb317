//! Slows down an address that keeps trying wrong tokens.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const FREE_GUESSES: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const FORGIVEN_AFTER: Duration = Duration::from_secs(900);
/// Further addresses share one record.
const MOST_ADDRESSES: usize = 4096;
pub(super) const REMEMBERED_GUESSES: usize = 8;

#[derive(Default)]
pub struct Guesses {
    by_address: Mutex<HashMap<Option<IpAddr>, Record>>,
    hasher: RandomState,
}

struct Record {
    count: u32,
    last_at: Instant,
    /// A script that repeats one outdated token must not lock out its neighbours.
    tried: Vec<u64>,
}

impl Guesses {
    /// The error is how long the address must still wait, whether or not this guess is right.
    pub fn note(&self, address: IpAddr, wrong: Option<&str>) -> Result<(), Duration> {
        self.note_at(Instant::now(), address, wrong)
    }

    fn note_at(&self, now: Instant, address: IpAddr, wrong: Option<&str>) -> Result<(), Duration> {
        let mut all = self.by_address.lock();
        all.retain(|_, record| now - record.last_at < FORGIVEN_AFTER);
        let address = Some(address)
            .filter(|address| all.len() < MOST_ADDRESSES || all.contains_key(&Some(*address)));
        if let Some(wait) =
            all.get(&address).map(|record| record.wait(now)).filter(|wait| !wait.is_zero())
        {
            return Err(wait);
        }
        if let Some(guess) = wrong.map(|text| self.hasher.hash_one(text)) {
            let record =
                all.entry(address).or_insert(Record { count: 0, last_at: now, tried: Vec::new() });
            if !record.tried.contains(&guess) {
                record.tried.truncate(REMEMBERED_GUESSES - 1);
                record.tried.insert(0, guess);
                (record.count, record.last_at) = (record.count + 1, now);
            }
        }
        Ok(())
    }
}

impl Record {
    fn wait(&self, now: Instant) -> Duration {
        let pause = self.count.checked_sub(FREE_GUESSES).map_or(0, |extra| 1 << extra.min(8));
        Duration::from_secs(pause).min(LONGEST_WAIT).saturating_sub(now - self.last_at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_grows_with_each_new_wrong_guess() {
        let guesses = Guesses::default();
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
            let outcome = guesses.note_at(start + Duration::from_secs(second), address, wrong);
            assert_eq!(outcome.err().unwrap_or_default().as_secs(), wait, "{second} {wrong:?}");
        }
    }
}
