mod certificates;
mod database;
mod fussy_broker;
mod http;
mod keywall;
mod midnight;
mod preload;
mod process;
mod relay;
mod robot;
mod sentinels;
mod servers;
mod service;
mod shifted_clock;
mod socket;
mod watchdog;
mod windowed_broker;

use std::time::{Duration, Instant};

pub use certificates::Certificates;
pub use database::{Database, Engine};
pub use fussy_broker::start_fussy_broker;
pub use http::{Answer, Http};
pub use keywall::{Keywall, Setup, keywall, run};
pub use midnight::Midnight;
pub use preload::Preload;
pub use process::{Finish, Process, connect, free_port, is_running};
pub use relay::{Fault, Relay};
pub use robot::{Mood, ROBOT_SECRET, ROBOT_TOKEN, Robot};
pub use rustix::process::Signal;
pub use sentinels::Sentinels;
pub use serde_json::{Value as Json, json};
pub use servers::{Broker, Nginx, Redis, cluster_port, form_cluster, start_cluster};
pub use service::{Reply, Service};
pub use shifted_clock::ShiftedClock;
pub use socket::Socket;
pub use windowed_broker::start_windowed_broker;

/// Generous, since only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(40);

/// Waits until `probe` gives something.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// Waits until `probe` gives `expected`, and fails with the last difference.
#[track_caller]
pub fn settles_on<T: PartialEq + std::fmt::Debug>(expected: T, mut probe: impl FnMut() -> T) {
    let deadline = Instant::now() + PATIENCE - Duration::from_secs(1);
    let last = wait_for("a value", || {
        Some(probe()).filter(|got| *got == expected || Instant::now() > deadline)
    });
    assert_eq!(last, expected);
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in: {}", text.as_ref());
}

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub fn reading(device: &str, value: i64) -> String {
    json!({ "device": device, "metric": "t", "value": value }).to_string()
}

/// One field of each of an array's objects.
pub fn column(rows: &Json, field: &str) -> Json {
    rows.as_array().into_iter().flatten().map(|row| row[field].clone()).collect()
}

/// A short string as Java's `ObjectOutputStream` writes it.
pub fn java(text: &str) -> Vec<u8> {
    [b"\xAC\xED\x00\x05\x74", &(text.len() as u16).to_be_bytes()[..], text.as_bytes()].concat()
}

/// The seed of a randomised test. `KEYWALL_TEST_SEED` chooses another.
pub fn seed() -> u64 {
    let seed = std::env::var("KEYWALL_TEST_SEED").map_or(20_261_225, |seed| seed.parse().unwrap());
    println!("seed {seed}");
    seed
}
