//! The last resort against a test that never ends, whatever it waits for.

use std::cell::RefCell;
use std::io::Write;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};

const LIMIT: Duration = Duration::from_secs(15 * 60);

static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

thread_local! {
    static CLOCK: RefCell<Weak<Sender<()>>> = const { RefCell::new(Weak::new()) };
}

/// A test's clock runs for as long as it has any of these.
pub struct Watched {
    group: Pid,
    _clock: Arc<Sender<()>>,
}

impl Watched {
    pub fn new(group: Pid) -> Self {
        GROUPS.lock().push(group);
        let clock = CLOCK.with_borrow(Weak::upgrade).unwrap_or_else(start_clock);
        CLOCK.set(Arc::downgrade(&clock));
        Self { group, _clock: clock }
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        GROUPS.lock().retain(|group| *group != self.group);
    }
}

/// A thread cannot be made to fail from outside, so the whole run ends, with all its servers.
fn start_clock() -> Arc<Sender<()>> {
    let long_run = std::env::var("KEYWALL_CHAOS_SECS").map_or(0, |secs| secs.parse().unwrap());
    let limit = LIMIT + Duration::from_secs(long_run);
    let test = std::thread::current();
    let (clock, stopped) = channel();
    std::thread::spawn(move || {
        if stopped.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            let name = test.name().unwrap_or("a test");
            // `eprintln!` would be captured, and never shown.
            let _ = writeln!(std::io::stderr(), "{name} is still running after {limit:?}");
            GROUPS.lock().iter().for_each(|group| _ = kill_process_group(*group, Signal::KILL));
            std::process::exit(101);
        }
    });
    Arc::new(clock)
}
