//! Alarms, their history, and muting.

use serde::Deserialize;
use serde_json::json;

use crate::alarms::{self, Mute, Target};
use crate::model::{Period, now_ms};
use crate::web::reply::{self, Problem, Reply};
use crate::web::request::Request;

const MAX_PAGE_SIZE: u64 = 1000;
const MAX_ID_BYTES: usize = 256;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Muting {
    r#for: Period,
}

pub async fn open(request: Request) -> Reply {
    request.web.store.session()?;
    reply::json(200, json!({ "items": request.web.alarms.bulletin.news().await?.open }))
}

pub async fn history(request: Request) -> Reply {
    let paging = request.paging(MAX_PAGE_SIZE)?;
    let (total, items) = alarms::history(&request.web.store, paging.first(), paging.size).await?;
    reply::json(
        200,
        json!({ "items": items, "total": total, "page": paging.page, "size": paging.size }),
    )
}

pub async fn acknowledge(request: Request) -> Reply {
    reply::done_if(
        request.web.alarms.acknowledge(&request.params[0]).await?,
        "no open alarm has this id",
    )
}

pub async fn mutes(request: Request) -> Reply {
    reply::json(200, json!({ "items": request.web.alarms.mutes().await? }))
}

pub async fn mute_device(request: Request) -> Reply {
    let id = request.params[0].trim();
    if id.is_empty() || id.len() > MAX_ID_BYTES {
        return Err(Problem::bad_request(format!("a device's id has 1 to {MAX_ID_BYTES} bytes")));
    }
    mute(&request, Target::Device(id.into())).await
}

pub async fn mute_group(request: Request) -> Reply {
    let wall = request.web.wall();
    let group = wall.common.rules.catalog.group(&request.params[0]);
    let group =
        group.ok_or_else(|| Problem::new(404, "the settings have no group of this name"))?;
    mute(&request, Target::Group(group.into())).await
}

async fn mute(request: &Request, target: Target) -> Reply {
    let mute = Mute { target, until: now_ms() + request.json::<Muting>()?.r#for.millis() };
    request.web.alarms.mute(&mute).await?;
    reply::json(200, mute)
}

pub async fn unmute_device(request: Request) -> Reply {
    unmute(&request, Target::Device).await
}

pub async fn unmute_group(request: Request) -> Reply {
    unmute(&request, Target::Group).await
}

async fn unmute(request: &Request, target: fn(String) -> Target) -> Reply {
    reply::done_if(
        request.web.alarms.unmute(&target(request.params[0].trim().into())).await?,
        "it is not muted",
    )
}
