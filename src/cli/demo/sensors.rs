//! Forty devices, each reporting every three seconds.

use std::time::Duration;

use serde_json::{Value as Json, json};

use super::{send, wave};
use crate::cli::client::Api;

const REPORT_EVERY: Duration = Duration::from_secs(3);
/// This one reports for a few rounds in each cycle, so that a silent device is on show.
const UNRELIABLE: &str = "Boathouse";
const CYCLE_ROUNDS: usize = 60;

/// A value that drifts around its usual level.
struct Metric {
    name: &'static str,
    usual: f64,
    amplitude: f64,
    decimals: i32,
}

/// Some devices that report the same metrics.
struct DeviceGroup {
    metrics: &'static [Metric],
    names: &'static [&'static str],
}

/// One simulated device.
struct Device {
    name: &'static str,
    metrics: &'static [Metric],
}

const GROUPS: [DeviceGroup; 6] = [
    DeviceGroup {
        metrics: &[
            Metric { name: "temperature", usual: 22.0, amplitude: 1.6, decimals: 1 },
            Metric { name: "humidity", usual: 46.0, amplitude: 6.0, decimals: 0 },
        ],
        names: &[
            "Atrium",
            "Archive",
            "Boathouse",
            "Clinic",
            "Dorm East",
            "Dorm West",
            "Gallery",
            "Greenhouse",
            "Gym",
            "Lab 1",
            "Lab 2",
            "Library",
            "Pool",
            "Reception",
        ],
    },
    DeviceGroup {
        metrics: &[Metric { name: "temperature", usual: 29.8, amplitude: 1.8, decimals: 1 }],
        names: &["Server room"],
    },
    DeviceGroup {
        metrics: &[Metric { name: "co2", usual: 720.0, amplitude: 190.0, decimals: 0 }],
        names: &[
            "Auditorium",
            "Canteen",
            "Hall A",
            "Hall B",
            "Room 101",
            "Room 102",
            "Room 204",
            "Room 305",
            "Studio",
            "Study hall",
        ],
    },
    DeviceGroup {
        metrics: &[Metric { name: "power", usual: 48.0, amplitude: 14.0, decimals: 1 }],
        names: &["Boiler", "Chiller", "EV chargers", "Kitchen", "Lifts", "Solar roof", "Workshop"],
    },
    DeviceGroup {
        metrics: &[Metric { name: "noise", usual: 52.0, amplitude: 9.0, decimals: 0 }],
        names: &["Courtyard", "Main gate", "Music room", "North gate", "Stadium"],
    },
    DeviceGroup {
        metrics: &[Metric { name: "flow", usual: 6.5, amplitude: 2.2, decimals: 2 }],
        names: &["Fountain", "Irrigation", "Water main"],
    },
];

/// One report of every device.
pub async fn fill(api: &Api) {
    let reports =
        devices().iter().enumerate().map(|(index, device)| report(index, device)).collect();
    send(api, &["readings"], reports).await;
}

pub async fn run(api: &Api) {
    let devices = devices();
    let mut ticks = tokio::time::interval(REPORT_EVERY / devices.len() as u32);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    for round in (0..CYCLE_ROUNDS).cycle() {
        for (index, device) in devices.iter().enumerate() {
            ticks.tick().await;
            if device.name != UNRELIABLE || round < CYCLE_ROUNDS / 6 {
                send(api, &["readings"], report(index, device)).await;
            }
        }
    }
}

fn devices() -> Vec<Device> {
    let mut devices = Vec::new();
    for group in &GROUPS {
        devices.extend(group.names.iter().map(|name| Device { name, metrics: group.metrics }));
    }
    fastrand::Rng::with_seed(7).shuffle(&mut devices);
    devices
}

/// A device's payload. `index` gives each device a drift of its own.
fn report(index: usize, device: &Device) -> Json {
    let mut payload = json!({ "deviceName": device.name });
    let own = index as f64;
    for Metric { name, usual, amplitude, decimals } in device.metrics {
        let drift = 0.6 * wave(170.0 + 9.0 * own, own)
            + 0.3 * wave(47.0 + own, 2.0 * own)
            + 0.1 * fastrand::f64();
        let scale = 10_f64.powi(*decimals);
        payload[name] = json!(((usual + amplitude * drift) * scale).round() / scale);
    }
    payload
}
