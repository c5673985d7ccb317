//! Probes, metrics and the API's own description.

use serde_json::json;

use crate::health::Light;
use crate::metrics::METRICS;
use crate::web::reply::{self, Reply};
use crate::web::request::Request;

pub const OPENAPI: &str = include_str!("openapi.json");

pub async fn alive(_: Request) -> Reply {
    reply::json(200, json!({ "status": "alive" }))
}

/// Anyone may ask, so the lights come without their reasons, which name hosts.
pub async fn ready(request: Request) -> Reply {
    request.web.store.session()?;
    let status = request.web.health.now();
    let word = |light: &Light| match light {
        Light::Off => "off",
        Light::Up => "up",
        Light::Degraded { cause, .. } | Light::Down { cause, .. } => cause,
    };
    reply::json(
        200,
        json!({ "redis": word(&status.redis), "mqtt": word(&status.mqtt), "changes": status.changes }),
    )
}

pub async fn metrics(_: Request) -> Reply {
    Ok(reply::content(
        200,
        "application/openmetrics-text; version=1.0.0; charset=utf-8",
        METRICS.text(),
    ))
}

pub async fn openapi(_: Request) -> Reply {
    Ok(reply::content(200, "application/json", OPENAPI))
}
