//! The roster of named displays.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SMALL;
use super::pages::screens_at;
use crate::base::{Message, message, now_ms};
use crate::store::displays::Display;
use crate::web::reply;
use crate::web::reply::Reply;
use crate::web::request::Request;

const UNKNOWN: Message = message!("no display has this name");

routes! {
    /// The named displays, across instances
    listDisplays: GET "/api/v1/displays", Private, list => 200: Roster;
    /// Ask a display to reload
    reloadDisplay: POST "/api/v1/displays/{name}/reload", Write, reload => 204, 404;
    /// Give a display a place on the roster, so that it raises an alarm when it is gone
    confirmDisplay: POST "/api/v1/displays/{name}/confirm", Admin, confirm => 204, 409;
    /// Take a display off the roster
    forgetDisplay: DELETE "/api/v1/displays/{name}", Write, forget => 204, 404;
    /// Send a display to a screen, until it is sent back
    sendDisplay: PUT "/api/v1/displays/{name}/screen", Admin, send, Destination, SMALL => 204, 404;
}

/// The named displays of every instance.
#[derive(Serialize, JsonSchema)]
struct Roster {
    at: i64,
    displays: Vec<ListedDisplay>,
}

/// A named display, and its state.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Display")]
struct ListedDisplay {
    #[serde(flatten)]
    display: Display,
    online: bool,
    /// An unconfirmed one is listed only while it is connected, and raises no alarm.
    confirmed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    sent_to: Option<String>,
}

/// The screen to send a display to.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Destination {
    /// Empty for what the wall's root shows, and null for the display's own address.
    screen: Option<String>,
}

async fn list(request: Request) -> Reply {
    let roster = request.web.store.displays();
    let at = now_ms();
    let (confirmed, mut unconfirmed, destinations) =
        tokio::try_join!(roster.all(), roster.unconfirmed(), roster.destinations())?;
    let names = HashSet::<_>::from_iter(confirmed.iter().map(|display| display.name.clone()));
    unconfirmed.retain(|display| !names.contains(&display.name));
    let show = |display: Display| ListedDisplay {
        online: display.is_online(at),
        confirmed: names.contains(&display.name),
        sent_to: destinations.get(&*display.name).cloned(),
        display,
    };
    let displays = confirmed.into_iter().chain(unconfirmed).map(show).collect();
    reply::json(200, Roster { at, displays })
}

async fn confirm(request: Request) -> Reply {
    request.web.store.displays().confirm(&request.name()?).await?;
    Ok(reply::empty(204))
}

async fn send(request: Request) -> Reply {
    let Destination { screen } = request.json()?;
    screens_at(&request.web.wall(), screen.as_deref().filter(|name| !name.is_empty()))?;
    let is_known = request.web.store.displays().send(&request.name()?, screen.as_deref()).await?;
    reply::done_if(is_known, UNKNOWN)
}

async fn reload(request: Request) -> Reply {
    let is_known = request.web.store.displays().request_reload(&request.name()?, now_ms()).await?;
    reply::done_if(is_known, UNKNOWN)
}

async fn forget(request: Request) -> Reply {
    reply::done_if(request.web.store.displays().forget(&request.name()?).await?, UNKNOWN)
}
