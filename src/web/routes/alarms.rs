//! Alarms, their history, and muting.

use schemars::JsonSchema;
use serde::Deserialize;

use super::SMALL;
use crate::alarms;
use crate::alarms::{Alarm, Mute, Target};
use crate::base::{Period, message, now_ms};
use crate::rows::Level;
use crate::store::Listing;
use crate::web::paging::Page;
use crate::web::reply;
use crate::web::reply::{Items, Problem, Reply};
use crate::web::request::Request;

const MAX_PAGE_SIZE: u64 = 1000;
const MAX_ID_BYTES: usize = 256;

routes! {
    /// The open alarms, the worst first
    listAlarms: GET "/api/v1/alarms", Private, open => 200: Items<Alarm>;
    /// The alarms that ended, the latest first
    listEndedAlarms: GET "/api/v1/alarms/history" ? page size, Private, history => 200: Page<Alarm>;
    /// Take an alarm off the banner
    acknowledgeAlarm: POST "/api/v1/alarms/{id}/ack", Write, acknowledge => 204, 404;
    /// End a device's alarm until its next reading that is past a limit, or a panel's that is unconfirmed
    endAlarm: POST "/api/v1/alarms/{id}/end", Write, end => 204, 404;
    /// The muted devices and groups
    listMutes: GET "/api/v1/mutes", Private, mutes => 200: Items<Mute>;
    /// Mute a device for a time
    muteDevice: PUT "/api/v1/mutes/devices/{id*}", Write, mute_device, Muting, SMALL => 200: Mute;
    /// End a device's mute
    unmuteDevice: DELETE "/api/v1/mutes/devices/{id*}", Write, unmute_device => 204, 404;
    /// Mute a group for a time
    muteGroup: PUT "/api/v1/mutes/groups/{name*}", Write, mute_group, Muting, SMALL => 200: Mute, 404;
    /// End a group's mute
    unmuteGroup: DELETE "/api/v1/mutes/groups/{name*}", Write, unmute_group => 204, 404;
}

/// How long to mute, and up to which level.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Muting {
    r#for: Period,
    /// The highest level to mute. Without it, critical alarms are muted too.
    level: Option<Level>,
}

async fn open(request: Request) -> Reply {
    request.web.store.session()?;
    reply::json(200, Items { items: request.web.alarms.live.snapshot().await?.open.clone() })
}

async fn history(request: Request) -> Reply {
    let paging = request.paging(MAX_PAGE_SIZE)?;
    let Listing { total, items } =
        alarms::history(&request.web.store, paging.first(), paging.size).await?;
    reply::json(200, Page { items, total, page: paging.page, size: paging.size })
}

async fn acknowledge(request: Request) -> Reply {
    reply::done_if(
        request.web.alarms.acknowledge(&request.params[0]).await?,
        message!("no open alarm has this id"),
    )
}

async fn end(request: Request) -> Reply {
    reply::done_if(
        request.web.alarms.dismiss(&request.params[0]).await?,
        message!("no open alarm of a device's metric has this id"),
    )
}

async fn mutes(request: Request) -> Reply {
    reply::json(200, Items { items: request.web.alarms.mutes().await? })
}

async fn mute_device(request: Request) -> Reply {
    let id = request.params[0].trim();
    if id.is_empty() || id.len() > MAX_ID_BYTES {
        return Err(Problem::bad_request(message!(
            "a device's id has 1 to {MAX_ID_BYTES} bytes",
            MAX_ID_BYTES
        )));
    }
    mute(&request, Target::Device(id.into())).await
}

async fn mute_group(request: Request) -> Reply {
    let wall = request.web.wall();
    let group = wall.common.rules.catalog.group(&request.params[0]);
    let group = group
        .ok_or_else(|| Problem::not_found(message!("the settings have no group of this name")))?;
    mute(&request, Target::Group(group.into())).await
}

async fn mute(request: &Request, target: Target) -> Reply {
    let Muting { r#for, level } = request.json()?;
    let mute = Mute { target, until: now_ms() + r#for.millis(), level };
    request.web.alarms.mute(&mute).await?;
    reply::json(200, mute)
}

async fn unmute_device(request: Request) -> Reply {
    unmute(&request, Target::Device).await
}

async fn unmute_group(request: Request) -> Reply {
    unmute(&request, Target::Group).await
}

async fn unmute(request: &Request, target: fn(String) -> Target) -> Reply {
    reply::done_if(
        request.web.alarms.unmute(&target(request.params[0].trim().into())).await?,
        message!("it is not muted"),
    )
}
