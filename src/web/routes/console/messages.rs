//! Recent messages, and what a wall's mappings make of one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use super::wall::MAX_BODY_BYTES;
use crate::base::{Message, Reading, ToMessage, message};

use crate::decode::{Decoded, Decoder, Incoming, Severity, in_console_terms};
use crate::devices::intake::LastMessage;
use crate::settings::Document;
use crate::settings::Fault;
use crate::web::reply;
use crate::web::reply::{Items, Problem, Reply};
use crate::web::request::Request;

const SHOWN_READINGS: usize = 100;
/// Of each topic in a comparison, which may have hundreds.
const COMPARED_READINGS: usize = 3;

routes! {
    /// The topics that this instance heard lately
    listTopics: GET "/api/v1/messages", Admin, topics => 200: Items<HeardTopic>;
    /// Decode a topic's last message, as the published wall or another would
    explainMessage: POST "/api/v1/messages/explain", Admin, explain, ExplainRequest, MAX_BODY_BYTES => 200: Explanation, 404;
    /// The recent topics that another wall's mappings would read differently
    compareMappings: POST "/api/v1/messages/compare", Admin, compare, Proposal, MAX_BODY_BYTES => 200: Items<ChangedTopic>;
}

/// A topic on which a message came lately.
#[derive(Serialize, JsonSchema)]
struct HeardTopic {
    topic: String,
    at: i64,
    count: u64,
    bytes: usize,
    retained: bool,
    /// What its last message gave.
    readings: usize,
    rejection: Option<Message>,
}

/// The topic to explain, and a wall to use in place of the published one.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Question")]
struct ExplainRequest {
    topic: String,
    wall: Option<Document>,
}

/// A wall that is not published.
#[derive(Deserialize, JsonSchema)]
struct Proposal {
    wall: Document,
}

/// What a topic's last message gives as published, and what it would give.
#[derive(Serialize, JsonSchema)]
struct ChangedTopic {
    topic: String,
    before: FirstReadings,
    /// Null if the message cannot be decoded again, so that nobody knows.
    after: Option<FirstReadings>,
}

/// The first few of a message's readings.
#[derive(Serialize, JsonSchema)]
struct FirstReadings {
    readings: Vec<Reading>,
    total: usize,
}

/// A topic's last message, and how it is decoded.
#[derive(Default, Serialize, JsonSchema)]
struct Explanation {
    at: i64,
    /// Bytes that are not UTF-8 text are escaped.
    payload: String,
    bytes: usize,
    /// False if it is too long or Sparkplug, and so its readings are those that it gave as it came.
    is_decoded_again: bool,
    /// The first 100.
    readings: Vec<Reading>,
    total: usize,
    rejection: Option<Message>,
    rejection_zh: Option<String>,
    remarks: Vec<Remark>,
    /// How many more remarks there are.
    unlisted: usize,
    /// Of the wall that was sent.
    faults: Vec<Fault>,
}

/// Something that the decoder left out of a message, or doubts.
#[derive(Serialize, JsonSchema)]
struct Remark {
    /// A name in backticks is an option, which the console shows by its label.
    text: Message,
    text_zh: String,
    left_out: bool,
    /// Nobody would expect it on a wall.
    routine: bool,
}

async fn topics(request: Request) -> Reply {
    let describe = |topic: &str, heard: &LastMessage| HeardTopic {
        topic: topic.into(),
        at: heard.at,
        count: heard.count,
        bytes: heard.bytes,
        retained: heard.is_retained,
        readings: heard.readings,
        rejection: heard.rejection.clone(),
    };
    reply::json(200, Items { items: request.web.intake.recent.topics(describe) })
}

async fn explain(request: Request) -> Reply {
    let web = &request.web;
    let ExplainRequest { topic, wall } = request.json()?;
    let heard =
        web.intake.recent.last_on(&topic).ok_or_else(|| {
            Problem::not_found(message!("nothing was heard on this topic lately"))
        })?;
    let (wall, faults) = match wall {
        Some(document) => web
            .console
            .preview(&web.store, &document)
            .await
            .map(|preview| (preview.wall, preview.faults))?,
        None => (web.wall(), Vec::new()),
    };
    let outcome = match heard.kept_readings.clone() {
        Some(readings) => Explanation {
            readings,
            total: heard.readings,
            rejection: heard.rejection.clone(),
            ..Explanation::default()
        },
        None => decoded_again(&wall.common.rules.decoder, &topic, &heard),
    };
    let payload = payload_text(&heard.payload);
    let rejection = outcome.rejection.as_ref().map(in_console_terms);
    let rejection_zh = rejection.as_ref().map(Message::chinese);
    reply::json(
        200,
        Explanation {
            at: heard.at,
            payload,
            bytes: heard.bytes,
            rejection,
            rejection_zh,
            faults,
            ..outcome
        },
    )
}

async fn compare(request: Request) -> Reply {
    let web = &request.web;
    let Proposal { wall } = request.json()?;
    let published = web.wall();
    let proposed = web.console.preview(&web.store, &wall).await?.wall;
    let old = &published.common.rules.decoder;
    let new = &proposed.common.rules.decoder;
    let if_changed = |topic: String| {
        let heard = web.intake.recent.last_on(&topic)?;
        if let Some(readings) = &heard.kept_readings {
            let before = FirstReadings { total: heard.readings, ..FirstReadings::of(readings) };
            return Some(ChangedTopic { topic, before, after: None });
        }
        let before = decode(old, &topic, &heard).unwrap_or_default().readings;
        let after = decode(new, &topic, &heard).unwrap_or_default().readings;
        (before != after).then(|| ChangedTopic {
            topic,
            before: FirstReadings::of(&before),
            after: Some(FirstReadings::of(&after)),
        })
    };
    let mut topics = web.intake.recent.topics(|topic, _| topic.to_owned());
    topics.retain(|topic| {
        !old.maps_alike(new, &Incoming { topic: Some(topic), ..Incoming::default() })
    });
    let items = block_in_place(|| topics.into_iter().filter_map(if_changed).collect());
    reply::json(200, Items { items })
}

impl FirstReadings {
    fn of(all: &[Reading]) -> Self {
        Self { readings: all.iter().take(COMPARED_READINGS).cloned().collect(), total: all.len() }
    }
}

impl Remark {
    fn left_out(text: &Message) -> Self {
        let text = in_console_terms(text);
        Self { text_zh: text.chinese(), text, left_out: true, routine: false }
    }
}

/// Escapes bytes that are not UTF-8. Text that is only cut off within a character is still text.
fn payload_text(payload: &[u8]) -> String {
    let is_binary = str::from_utf8(payload).is_err_and(|error| error.error_len().is_some());
    if is_binary {
        payload.escape_ascii().to_string()
    } else {
        String::from_utf8_lossy(payload).into()
    }
}

fn decode(decoder: &Decoder, topic: &str, heard: &LastMessage) -> Result<Decoded, Message> {
    decoder.decode(Incoming {
        payload: &heard.payload,
        topic: Some(topic),
        arrival: Some(heard.at),
        explains: true,
        ..Incoming::default()
    })
}

fn decoded_again(decoder: &Decoder, topic: &str, heard: &LastMessage) -> Explanation {
    let blank = Explanation { is_decoded_again: true, ..Explanation::default() };
    let decoded = match decode(decoder, topic, heard) {
        Ok(decoded) => decoded,
        Err(cause) => return Explanation { rejection: Some(cause), ..blank },
    };
    let broken = decoded.faults.iter().map(Remark::left_out);
    let others = decoded.left_out.iter().map(|part| Remark {
        left_out: part.is_dropped(),
        routine: part.reason.severity == Severity::Routine,
        ..Remark::left_out(&part.to_message())
    });
    let total = decoded.readings.len();
    let readings = decoded.readings.into_iter().take(SHOWN_READINGS).collect();
    Explanation {
        total,
        readings,
        remarks: broken.chain(others).collect(),
        unlisted: decoded.unlisted,
        ..blank
    }
}
