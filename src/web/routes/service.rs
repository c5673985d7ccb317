//! Probes, metrics and the API's own description.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::health::LinkState;
use crate::base::metrics::METRICS;
use crate::web::page::assets;
use crate::web::reply;
use crate::web::reply::Reply;
use crate::web::request::Request;

routes! {
    /// The pages' scripts and styles
    getAsset: GET "/assets/{build}/{file*}", Open, assets::get => 200, 404;
    /// Whether the process runs
    alive: GET "/healthz", Open, alive => 200: Alive;
    /// Whether Redis answers
    ready: GET "/readyz", Open, ready => 200: Readiness, 503;
    /// Prometheus metrics
    getMetrics: GET "/metrics", Private, metrics => 200;
    /// This document
    getOpenapi: GET "/api/v1/openapi.json", Read, openapi => 200: serde_json::Value;
}

/// The answer of a process that runs.
#[derive(Serialize, JsonSchema)]
struct Alive {
    status: &'static str,
}

/// The state of each link, and how changes are detected.
#[derive(Serialize, JsonSchema)]
struct Readiness {
    redis: &'static str,
    mqtt: &'static str,
    changes: Option<&'static str>,
}

async fn alive(_: Request) -> Reply {
    reply::json(200, Alive { status: "alive" })
}

/// Anyone may ask, so the states come without their reasons, which name hosts.
async fn ready(request: Request) -> Reply {
    request.web.store.session()?;
    let status = request.web.health.now();
    let word = |state: &LinkState| match state {
        LinkState::Off => "off",
        LinkState::Up => "up",
        LinkState::Degraded { cause, .. } | LinkState::Down { cause, .. } => cause,
    };
    reply::json(
        200,
        Readiness { redis: word(&status.redis), mqtt: word(&status.mqtt), changes: status.changes },
    )
}

async fn metrics(_: Request) -> Reply {
    Ok(reply::content(
        200,
        "application/openmetrics-text; version=1.0.0; charset=utf-8",
        METRICS.text(),
    ))
}

async fn openapi(_: Request) -> Reply {
    static DOCUMENT: LazyLock<String> =
        LazyLock::new(|| crate::web::openapi::document().to_string());
    Ok(reply::content(200, "application/json", DOCUMENT.as_str()))
}
