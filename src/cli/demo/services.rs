//! The figures that the park's services keep about themselves.

use jiff::tz::TimeZone;
use serde_json::json;

use super::day::{activity, hour_at, ripple};
use super::{pause, time_series, wave};
use crate::base::now_ms;
use crate::store::simulated::Write;
use crate::store::{Result, Store};

/// With each one's instances, and its usual milliseconds for an answer.
const SERVICES: [(&str, u32, f64); 7] = [
    ("Access", 4, 18.0),
    ("Billing", 2, 64.0),
    ("Energy", 3, 31.0),
    ("Gateway", 6, 9.0),
    ("Parking", 2, 27.0),
    ("Portal", 3, 46.0),
    ("Video", 4, 88.0),
];

pub async fn run(store: &Store, zone: &TimeZone) {
    loop {
        pause(2900..3100).await;
        let _ = fill(store, zone).await;
    }
}

pub async fn fill(store: &Store, zone: &TimeZone) -> Result<()> {
    let rate = |at, share: f64, turns| {
        let hour = hour_at(at, zone);
        (share
            * (900.0 + 1500.0 * activity(hour))
            * (1.0 + 0.1 * ripple(hour, turns) + 0.03 * ripple(hour, 7.0 * turns))) as u64
    };
    let point =
        |at| json!({ "time": at, "reads": rate(at, 0.7, 41.0), "writes": rate(at, 0.3, 29.0) });
    store.simulate("traffic:1h", time_series(30_000, 120, point)).await?;
    let health = vec![
        ("requests", (rate(now_ms(), 0.7, 41.0) + rate(now_ms(), 0.3, 29.0)).to_string()),
        ("latency", format!("{:.0}", 42.0 + 7.0 * wave(90.0, 0.0) + 3.0 * fastrand::f64())),
        ("heap", format!("{:.2}", 0.58 + 0.12 * wave(140.0, 2.0))),
    ];
    store.simulate("health", Write::Fields(health)).await?;
    for (name, instances, usual_ms) in SERVICES {
        let latency = format!("{:.0}", usual_ms * (1.0 + 0.2 * wave(60.0 + usual_ms, usual_ms)));
        let fields = vec![("instances", instances.to_string()), ("latency", latency)];
        store.simulate(&format!("service:{name}"), Write::Fields(fields)).await?;
    }
    Ok(())
}
