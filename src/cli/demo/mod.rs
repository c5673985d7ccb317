//! `keywall demo`'s simulated campus.
//!
//! Invariant: its devices and workers use only the HTTP API, as any other program would. Its
//! application writes only keys of its own.

mod day;
mod jobs;
mod park;
mod sensors;
mod services;
mod visitors;

use std::time::Duration;

use jiff::tz::TimeZone;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

use super::client::Api;
use crate::base::now_ms;
use crate::store::Store;
use crate::store::simulated::Write;

/// The simulation, with the server and the Redis that it writes to.
pub struct Demo {
    pub api: Api,
    pub store: Store,
    pub zone: TimeZone,
}

impl Demo {
    /// Writes what the screens need to be full from the first second.
    pub async fn fill(&self) {
        let Self { api, store, zone } = self;
        let _ =
            tokio::join!(sensors::fill(api), park::fill(store, zone), services::fill(store, zone));
    }

    pub async fn run(self) {
        let Self { api, store, zone } = &self;
        tokio::join!(
            sensors::run(api),
            jobs::run(api),
            visitors::browse(api),
            visitors::post_notices(api),
            park::run(store, zone),
            services::run(store, zone),
        );
    }
}

/// A JSON array with a point for each of the last steps, and one for now.
fn time_series(step_ms: i64, steps: i64, point: impl Fn(i64) -> Json) -> Write {
    let now = now_ms();
    let last_step = (now - 1) / step_ms * step_ms;
    let times = (0..steps).rev().map(|back| last_step - back * step_ms).chain([now]);
    Write::Text(times.map(point).collect::<Json>().to_string())
}

/// Posts to the API. A failure is ignored, since the wall itself reports an outage.
async fn send(api: &Api, path: &[&str], body: Json) {
    let _ = api.post::<IgnoredAny>(path, &body).await;
}

/// Sleeps for a random time in this range.
async fn pause(millis: std::ops::Range<u64>) {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(millis))).await;
}

/// From -1 to 1 and back, once in `period_secs`.
fn wave(period_secs: f64, phase: f64) -> f64 {
    (now_ms() as f64 / 1000.0 / period_secs * std::f64::consts::TAU + phase).sin()
}
