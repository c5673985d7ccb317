//! The notices that staff post.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::base::{DAY_MS, Message, message, now_ms, random_id};
use crate::decode::Decoder;
use crate::settings::wall::Wall;
use crate::sources::{Builtin, Source};
use crate::store::notices::{Notice, Replaced};
use crate::web::reply;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;
use crate::web::routes::SMALL;

const MAX_TEXT_CHARS: usize = 500;
const UNKNOWN: Message = message!("no notice has this id");

routes! {
    /// The notices, the newest first
    listNotices: GET "/api/v1/notices", Notices, list => 200: Noticeboard;
    /// Post a notice
    addNotice: POST "/api/v1/notices", Notices, add, NewNotice, SMALL => 201: Notice, 400;
    /// Change a notice
    changeNotice: PUT "/api/v1/notices/{id}", Notices, change, NewNotice, SMALL => 200: Notice, 400, 404, 409;
    /// Take a notice down
    deleteNotice: DELETE "/api/v1/notices/{id}", Notices, delete => 204, 404;
}

/// A notice's text, and when to show it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewNotice {
    text: String,
    /// Epoch ms, or a time on the wall's clock.
    #[serde(default)]
    start: Json,
    /// The same. A date alone lasts through that day.
    #[serde(default)]
    end: Json,
    /// For a change: the listed version that it was made from. With none, it replaces any.
    version: Option<String>,
}

/// The notices, and whether a screen shows them.
#[derive(Serialize, JsonSchema)]
struct Noticeboard {
    at: i64,
    /// The wall's clock now.
    clock: String,
    /// Whether any screen has a panel that shows them.
    is_placed: bool,
    items: Vec<ListedNotice>,
}

/// A notice, with its times on the wall's clock and its version.
#[derive(Serialize, JsonSchema)]
struct ListedNotice {
    #[serde(flatten)]
    notice: Notice,
    /// The start and the end on the wall's clock.
    clock: [Option<String>; 2],
    version: String,
}

async fn list(request: Request) -> Reply {
    let wall = request.web.wall();
    let at = now_ms();
    let on_clock = |ms| {
        let time = Timestamp::from_millisecond(ms).unwrap_or_default();
        time.to_zoned_datetime(wall.common.rules.decoder.zone.clone())
            .strftime("%Y-%m-%dT%H:%M")
            .to_string()
    };
    let listed = |notice: Notice| ListedNotice {
        clock: [notice.start, notice.end].map(|time| time.map(on_clock)),
        version: notice.version(),
        notice,
    };
    let items = request.web.store.notices().await?.into_iter().map(listed).collect();
    reply::json(
        200,
        Noticeboard { at, clock: on_clock(at), is_placed: shows_notices(&wall), items },
    )
}

fn shows_notices(wall: &Wall) -> bool {
    let panels = wall.panels_on(&Vec::from_iter(&wall.screens));
    let mut sources = panels.iter().filter_map(|panel| panel.options.source());
    sources.any(|source| matches!(source, Source::From(Builtin::Notices)))
}

async fn add(request: Request) -> Reply {
    let id = format!("{:012x}{}", now_ms(), &random_id()[..8]);
    let notice = checked(id, &request.json()?, &request.web.wall())?;
    request.web.store.add_notice(&notice).await?;
    reply::json(201, notice)
}

async fn change(request: Request) -> Reply {
    let given: NewNotice = request.json()?;
    let notice = checked(request.params[0].clone(), &given, &request.web.wall())?;
    match request.web.store.replace_notice(&notice, given.version.as_deref()).await? {
        Replaced::Done => reply::json(200, notice),
        Replaced::Missing => Err(Problem::not_found(UNKNOWN)),
        Replaced::Outdated => {
            Err(Problem::new(409, message!("someone else has changed this notice")))
        }
    }
}

fn checked(id: String, given: &NewNotice, wall: &Wall) -> Result<Notice, Problem> {
    let NewNotice { text, start, end, .. } = given;
    let text = text.trim().replace("\r\n", "\n");
    if !(1..=MAX_TEXT_CHARS).contains(&text.chars().count()) {
        return Err(Problem::in_field(
            "text",
            message!("a notice has 1 to {MAX_TEXT_CHARS} characters", MAX_TEXT_CHARS),
        ));
    }
    let decoder = &wall.common.rules.decoder;
    let notice =
        Notice { id, text, start: time(decoder, "start", start)?, end: time(decoder, "end", end)? };
    if notice.has_ended(now_ms().max(notice.start.unwrap_or_default())) {
        return Err(Problem::in_field(
            "end",
            message!("the end must be after the start, and after now"),
        ));
    }
    Ok(notice)
}

/// Reads the field `start` or `end`, which may be empty.
fn time(decoder: &Decoder, field: &str, given: &Json) -> Result<Option<i64>, Problem> {
    if given.is_null() || given.as_str().is_some_and(|text| text.trim().is_empty()) {
        return Ok(None);
    }
    if let Some(time) = decoder.time(given) {
        return Ok(Some(time));
    }
    match decoder.time_or_date(given) {
        // A notice lasts through the day that it ends on.
        Some(midnight) if field == "end" => Ok(Some(midnight + DAY_MS)),
        Some(midnight) => Ok(Some(midnight)),
        None => Err(Problem::in_field(
            field,
            message!("`{field}` must be a time such as 2030-01-31 08:00", field),
        )),
    }
}

async fn delete(request: Request) -> Reply {
    reply::done_if(request.web.store.delete_notice(&request.params[0]).await?, UNKNOWN)
}
