//! keywall's own time, by which everything is dated.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// What `uptime_us` is added to for keywall's time, once `set_time` has been called.
static TIME_ORIGIN_US: AtomicI64 = AtomicI64::new(i64::MIN);

/// keywall's time. It is the system's, unless `crate::store::clock` does not believe that.
pub fn now_ms() -> i64 {
    now_us().div_euclid(1000)
}

pub fn now_us() -> i64 {
    match TIME_ORIGIN_US.load(Relaxed) {
        i64::MIN => jiff::Timestamp::now().as_microsecond(),
        origin => origin + uptime_us(),
    }
}

pub fn now() -> jiff::Timestamp {
    jiff::Timestamp::from_microsecond(now_us()).unwrap_or_default()
}

/// keywall's time runs on from this one, whatever is done to the system's clock.
pub fn set_time(epoch_us: i64) {
    TIME_ORIGIN_US.store(epoch_us - uptime_us(), Relaxed);
}

fn uptime_us() -> i64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_micros() as i64
}

/// The time left until the clock next reaches a multiple of `step_ms`.
pub fn millis_until(step_ms: i64, now: i64) -> Duration {
    Duration::from_millis((step_ms - now.rem_euclid(step_ms)).unsigned_abs())
}
