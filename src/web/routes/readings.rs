//! Readings over HTTP, and the devices that they came from.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::{Message, Reading, ToMessage, message, now_ms};
use crate::decode::{Incoming, MAX_PAYLOAD_BYTES};
use crate::web::reply;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;

const EXAMPLE: &str = r#"{"device":"a","temperature":21.5}"#;

routes! {
    /// Add readings, in any form that keywall decodes
    addReadings: POST "/api/v1/readings" ? topic device, Write, post, serde_json::Value, MAX_PAYLOAD_BYTES => 200: Accepted;
    /// Forget a device and its values
    deleteDevice: DELETE "/api/v1/devices/{id*}", Write, delete_device => 204, 404;
}

/// How many readings were taken, and why any were not.
#[derive(Serialize, JsonSchema)]
struct Accepted {
    accepted: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<Message>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rejected: Vec<Message>,
}

async fn post(mut request: Request) -> Reply {
    let intake = request.web.intake.clone();
    if let Some(refusal) = intake.refusal() {
        return Err(Problem::new(409, refusal));
    }
    let given = |name| request.query(name).filter(|text| !text.is_empty());
    let topic = given("topic");
    let device = given("device");
    let arrival = now_ms();
    let has_waited = intake.is_catching_up();
    let topic = topic.as_deref();
    let device = device.as_deref();
    let message = Incoming {
        payload: &request.body,
        topic,
        device,
        arrival: Some(arrival),
        ..Incoming::default()
    };
    let turn = intake.turn_to_decode(request.body.len()).await;
    let mut decoded = intake.decode(message).map_err(Problem::bad_request)?;
    drop(turn);
    decoded.readings.iter_mut().for_each(|reading| reading.late = has_waited);
    // On a topic, stray text is a device's chatter. With none, it is a mistake worth an answer.
    if !decoded.had_values && topic.is_none() && !decoded.was_json {
        return Err(Problem::bad_request(message!(
            "the body is not JSON: send a reading such as {}",
            EXAMPLE
        )));
    }
    let warning = decoded.warning().map(ToMessage::to_message);
    let answer = Accepted { accepted: decoded.readings.len(), warning, rejected: decoded.faults };
    if !decoded.readings.is_empty() {
        request.share.grow(decoded.readings.iter().map(Reading::weight).sum())?;
        intake.write(decoded.readings, arrival, request.share).await?;
    }
    intake.note_failures(decoded.failed, arrival);
    reply::json(200, answer)
}

async fn delete_device(request: Request) -> Reply {
    let was_known = request.web.intake.remove_device(&request.params[0]).await?;
    reply::done_if(was_known, message!("no device with this id has reported"))
}
