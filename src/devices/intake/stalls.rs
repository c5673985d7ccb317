//! Notices that keywall itself stood still, as under SIGSTOP, heavy swapping or a paused machine.
//! What it reads just afterwards has waited in a socket, for a time that is not known.
//! `devices::downtime` keeps the times of stalls, shorter ones too, so that they count as no silence.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// A shorter stall changes no age by much, and may be no more than a busy machine.
pub const STALL: Duration = Duration::from_secs(6);
const TICK: Duration = Duration::from_millis(500);
/// For reading all that waited. It is counted in ticks, which come later while there is much to do.
const TICKS_TO_CATCH_UP: u32 = 4;

/// Watches a timer of its own, which misses its ticks only when everything else stands still too.
pub struct Stalls(Mutex<Ticks>);

/// When the timer last ticked, and how many more ticks it takes to catch up after a stall.
struct Ticks {
    ticked_at: Instant,
    ticks_until_caught_up: u32,
}

impl Stalls {
    pub fn new() -> Self {
        Self(Mutex::new(Ticks { ticked_at: Instant::now(), ticks_until_caught_up: 0 }))
    }

    pub async fn keep_watching(&self) {
        loop {
            tokio::time::sleep(TICK).await;
            self.0.lock().tick(Instant::now());
        }
    }

    /// Whether what is read now may have waited through a stall.
    pub fn is_catching_up(&self) -> bool {
        self.0.lock().is_catching_up(Instant::now())
    }
}

impl Ticks {
    fn tick(&mut self, now: Instant) {
        self.ticks_until_caught_up = match self.has_missed_ticks(now) {
            true => TICKS_TO_CATCH_UP,
            false => self.ticks_until_caught_up.saturating_sub(1),
        };
        self.ticked_at = now;
    }

    /// After a stall, a request may be read before the timer has had its turn.
    fn is_catching_up(&self, now: Instant) -> bool {
        self.ticks_until_caught_up > 0 || self.has_missed_ticks(now)
    }

    fn has_missed_ticks(&self, now: Instant) -> bool {
        now.saturating_duration_since(self.ticked_at) > STALL
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_shows_before_the_next_tick_and_for_some_ticks_after() {
        let start = Instant::now();
        let mut ticks = Ticks { ticked_at: start, ticks_until_caught_up: 0 };
        let before_each_tick = [1, 5, 30, 31, 32, 33, 34, 35].map(|second| {
            let now = start + Duration::from_secs(second);
            let is_catching_up = ticks.is_catching_up(now);
            ticks.tick(now);
            is_catching_up
        });
        assert_eq!(before_each_tick, [false, false, true, true, true, true, true, false]);
    }
}
