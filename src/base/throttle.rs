//! Keeps a fault that repeats from filling the log.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

const BURST: u32 = 5;
const WINDOW: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Throttle(Mutex<Option<(Instant, u32)>>);

impl Throttle {
    pub fn allows(&self) -> bool {
        let mut window = self.0.lock();
        window.take_if(|(opened, _)| opened.elapsed() > WINDOW);
        let (_, used) = window.get_or_insert((Instant::now(), 0));
        *used = used.saturating_add(1);
        *used <= BURST
    }
}
