//! Forty devices, each reporting every three seconds.

use std::time::Duration;

use serde_json::{Value as Json, json};

use super::{send, wave};
use crate::cli::client::Api;

const REPORT_EVERY: Duration = Duration::from_secs(3);
/// This one reports for a few rounds in each cycle, so that a silent device is on show.
const UNRELIABLE: &str = "Boathouse";
const CYCLE_ROUNDS: usize = 60;

/// A metric with its usual value, its swing and its decimals.
type Metric = (&'static str, f64, f64, i32);

const SITES: [(&[Metric], &[&str]); 6] = [
    (
        &[("temperature", 22.0, 1.6, 1), ("humidity", 46.0, 6.0, 0)],
        &[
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
    ),
    (&[("temperature", 29.8, 1.8, 1)], &["Server room"]),
    (
        &[("co2", 720.0, 190.0, 0)],
        &[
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
    ),
    (
        &[("power", 48.0, 14.0, 1)],
        &["Boiler", "Chiller", "EV chargers", "Kitchen", "Lifts", "Solar roof", "Workshop"],
    ),
    (
        &[("noise", 52.0, 9.0, 0)],
        &["Courtyard", "Main gate", "Music room", "North gate", "Stadium"],
    ),
    (&[("flow", 6.5, 2.2, 2)], &["Fountain", "Irrigation", "Water main"]),
];

type Device = (&'static str, &'static [Metric]);

/// One report of every device.
pub async fn fill(api: &Api) {
    send(api, &["readings"], devices().iter().enumerate().map(report).collect()).await;
}

pub async fn run(api: &Api) {
    let devices = devices();
    let mut ticks = tokio::time::interval(REPORT_EVERY / devices.len() as u32);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    for round in (0..CYCLE_ROUNDS).cycle() {
        for (index, device) in devices.iter().enumerate() {
            ticks.tick().await;
            if device.0 != UNRELIABLE || round < CYCLE_ROUNDS / 6 {
                send(api, &["readings"], report((index, device))).await;
            }
        }
    }
}

fn devices() -> Vec<Device> {
    let mut devices: Vec<_> = SITES
        .iter()
        .flat_map(|(metrics, names)| names.iter().map(move |name| (*name, *metrics)))
        .collect();
    fastrand::Rng::with_seed(7).shuffle(&mut devices);
    devices
}

fn report((index, (name, metrics)): (usize, &Device)) -> Json {
    let mut payload = json!({ "deviceName": name });
    let own = index as f64;
    for (metric, usual, swing, decimals) in *metrics {
        let drift = 0.6 * wave(170.0 + 9.0 * own, own)
            + 0.3 * wave(47.0 + own, 2.0 * own)
            + 0.1 * fastrand::f64();
        let scale = 10_f64.powi(*decimals);
        payload[metric] = json!(((usual + swing * drift) * scale).round() / scale);
    }
    payload
}
