//! What `keywall doctor` finds, and what only the running server knows.

use std::{ops::Range, time::Duration};

use jiff::{Timestamp, tz::TimeZone};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::task::block_in_place;

use crate::base::{Message, now_ms};
use crate::doctor;
use crate::doctor::{ListenOptions, Report, Section};
use crate::web::reply;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;

const LISTENING: ListenOptions =
    ListenOptions { listens_for: Duration::from_secs(2), may_borrow_id: false };

/// From the start of 2000 to that of 2100, as the decoder takes times.
const CENTURY_MS: Range<i64> = 946_684_800_000..4_102_444_800_000;

routes! {
    /// What is wrong with the running server, at no cost
    getTroubles: GET "/api/v1/console/status", Admin, status => 200: ConsoleStatus;
    /// Run the doctor, which takes some seconds
    examine: GET "/api/v1/console/health", Admin, examine => 200: Examination;
}

/// The server's time, its published wall, and the state of its links.
#[derive(Serialize, JsonSchema)]
struct ConsoleStatus {
    at: i64,
    utc_offset: i32,
    /// The wall's zone from 2000 to 2099, the earliest first.
    utc_offsets: Vec<UtcOffset>,
    revision: u64,
    /// The published ones.
    screens: Vec<String>,
    /// Why the data folder has no copy of the latest revision.
    copy_fault: Option<Message>,
    copy_fault_zh: Option<String>,
    /// As in the socket's status message.
    #[schemars(with = "serde_json::Value")]
    status: crate::base::health::Status,
}

/// A zone's offset, until the next one begins.
#[derive(Serialize, JsonSchema)]
struct UtcOffset {
    from: i64,
    seconds: i32,
}

/// What the doctor found.
#[derive(Serialize, JsonSchema)]
struct Examination {
    at: i64,
    faults: usize,
    sections: Vec<Section>,
}

async fn status(request: Request) -> Reply {
    let current = request.web.console.live_wall.current();
    reply::json(
        200,
        ConsoleStatus {
            at: now_ms(),
            utc_offset: current.wall.utc_offset(),
            utc_offsets: utc_offsets(&current.wall.common.rules.decoder.zone),
            revision: current.publication.head.revision,
            screens: current.wall.screens.iter().map(|screen| screen.name.to_string()).collect(),
            copy_fault_zh: current.copy_fault.as_ref().map(Message::chinese),
            copy_fault: current.copy_fault,
            status: request.web.health.now(),
        },
    )
}

/// A browser may not know the zone, which need not even have a name.
fn utc_offsets(zone: &TimeZone) -> Vec<UtcOffset> {
    let start = Timestamp::from_millisecond(CENTURY_MS.start).unwrap_or_default();
    let changes = zone.following(start).map(|change| change.timestamp());
    std::iter::once(start)
        .chain(changes)
        .map(|at| UtcOffset { from: at.as_millisecond(), seconds: zone.to_offset(at).seconds() })
        .take_while(|offset| CENTURY_MS.contains(&offset.from))
        .collect()
}

async fn examine(request: Request) -> Reply {
    let _turn = request.web.console.examination.lock().await;
    let file = request.web.console.live_wall.current().file;
    let mut report = Report::default();
    let settings =
        block_in_place(|| file.merge(&Default::default(), &Default::default()))?.settings;
    let outcome = doctor::examine(&file, settings, LISTENING, &mut report).await;
    outcome.map_err(|error| Problem::new(409, error))?;
    reply::json(
        200,
        Examination { at: now_ms(), faults: report.faults, sections: report.into_sections() },
    )
}
