//! Keeps a fault that repeats from filling the log.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

const BURST: u32 = 5;
const WINDOW: Duration = Duration::from_secs(30);

/// Allows a few events in each window of time.
#[derive(Default)]
pub struct Throttle(Mutex<Option<Window>>);

/// The time since the first of some events, and how many have come.
struct Window {
    opened_at: Instant,
    events: u32,
}

impl Throttle {
    pub fn allows(&self) -> bool {
        let mut current = self.0.lock();
        current.take_if(|window| window.opened_at.elapsed() > WINDOW);
        let window = current.get_or_insert(Window { opened_at: Instant::now(), events: 0 });
        window.events = window.events.saturating_add(1);
        window.events <= BURST
    }
}
