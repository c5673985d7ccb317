//! The roster of named displays.

use serde::Serialize;
use serde_json::json;

use crate::model::{natural_order, now_ms};
use crate::store::displays::Display;
use crate::web::reply::{self, Reply};
use crate::web::request::Request;

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    display: Display,
    online: bool,
}

pub async fn list(request: Request) -> Reply {
    let (mut displays, now) = (request.web.store.displays().all().await?, now_ms());
    displays.sort_by_cached_key(|display| natural_order(&display.name));
    let show = |display: Display| Shown { online: display.is_online(now), display };
    reply::json(
        200,
        json!({ "at": now, "displays": displays.into_iter().map(show).collect::<Vec<_>>() }),
    )
}

pub async fn reload(request: Request) -> Reply {
    let is_known = request.web.store.displays().request_reload(&request.name()?, now_ms()).await?;
    reply::done_if(is_known, "no display has this name")
}

pub async fn forget(request: Request) -> Reply {
    reply::done_if(
        request.web.store.displays().forget(&request.name()?).await?,
        "no display has this name",
    )
}
