//! A simulated campus. It uses only the HTTP API, as any other program would.

mod jobs;
mod sensors;
mod visitors;

use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::Value as Json;

use crate::client::Api;
use crate::model::now_ms;

pub async fn run(api: Api) {
    tokio::join!(
        sensors::run(&api),
        jobs::run(&api),
        visitors::browse(&api),
        visitors::post_notices(&api)
    );
}

/// A simulated sender shrugs off an outage, which the wall itself reports.
async fn send(api: &Api, path: &[&str], body: Json) {
    let _ = api.post::<IgnoredAny>(path, &body).await;
}

async fn pause(millis: std::ops::Range<u64>) {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(millis))).await;
}

/// From -1 to 1 and back, once in `period_secs`.
fn wave(period_secs: f64, phase: f64) -> f64 {
    (now_ms() as f64 / 1000.0 / period_secs * std::f64::consts::TAU + phase).sin()
}
