//! How long to let messages gather after a write, so that a steady stream costs few writes.
//! The first message after a quiet spell never waits.

use std::time::{Duration, Instant};

const LONGEST: Duration = Duration::from_millis(20);
/// The timer wakes up to a millisecond late.
const TIMER_SLACK: Duration = Duration::from_micros(600);
const PROBE_EVERY: Duration = Duration::from_secs(5);

/// Works out the pause between two batches. A broker sends only so many QoS 1 messages before it
/// wants acknowledgements, and MQTT 3.1.1 does not say how many. Waiting past that window would cap
/// the rate, so the window is learned.
pub struct BatchDelay {
    window: usize,
    /// The usual time between two messages.
    gap: Duration,
    last_batch_at: Instant,
    probe_at: Instant,
}

impl BatchDelay {
    pub fn new() -> Self {
        Self { window: 1, gap: LONGEST, last_batch_at: Instant::now(), probe_at: Instant::now() }
    }

    /// The time until the next batch, counted from `now`, when this one was received.
    pub fn after(&mut self, now: Instant, messages: usize, acknowledged: usize) -> Duration {
        let since_last = now - std::mem::replace(&mut self.last_batch_at, now);
        self.gap = (self.gap * 3 + since_last.min(LONGEST) / messages.max(1) as u32) / 4;
        self.window = self.window.max(acknowledged);
        if acknowledged == 0 {
            return LONGEST;
        }
        if now >= self.probe_at && since_last < LONGEST {
            self.probe_at = now + PROBE_EVERY;
            return LONGEST;
        }
        (self.gap * self.window as u32).mul_f64(0.9).saturating_sub(TIMER_SLACK).min(LONGEST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broker_whose_window_is_always_full_is_soon_not_kept_waiting() {
        for window in [1, 10, 20, 1000] {
            let mut batch_delay = BatchDelay::new();
            let mut now = Instant::now();
            let mut wait = LONGEST;
            for _ in 0..200 {
                now += wait + Duration::from_micros(300);
                wait = batch_delay.after(now, window, window);
            }
            assert_eq!(wait, Duration::ZERO, "a window of {window}");
        }
    }
}
