//! Panel messages: the current one on request, or all of them over a WebSocket.

use std::{net::SocketAddr, time::Duration};

use hyper::header;
use schemars::JsonSchema;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::pages::screens_at;
use crate::base::{Name, clip, message, now_ms};
use crate::panels::feed::Topic;
use crate::panels::feed::protocol::PanelHead;
use crate::store::displays::{Display, Picture};
use crate::web::browser::Browser;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;
use crate::web::roster::Arrival;
use crate::web::{reply, socket};

const SLOWEST_PACE_MS: u64 = 10_000;

routes! {
    /// A panel's current message; for viewers only if it is on a screen or `public`
    getPanel: GET "/api/v1/panels/{id}", Read, panel => 200: Panel;
    /// The WebSocket
    openSocket: GET "/ws" ? screen panels name sent pace, Socket, open => 101, 400;
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "the head and the data are encoded apart")]
struct Panel<'a> {
    r#type: PanelTag,
    #[schemars(flatten)]
    head: PanelHead<'a>,
    data: serde_json::Map<String, serde_json::Value>,
}

enum PanelTag {}

crate::base::schema::schemas! {
    PanelTag: { "type": "string", "const": "panel" },
}

pub async fn panel(request: Request) -> Reply {
    let id = known_panel(&request, &request.params[0])?;
    request.web.board.ask_for(std::slice::from_ref(&id)).await;
    let message = request.web.board.message(&Topic::Panel(id));
    Ok(reply::content(
        200,
        "application/json",
        message.ok_or_else(|| Problem::new(503, message!("the panel is still being read")))?,
    ))
}

pub async fn open(mut request: Request) -> Reply {
    let topics = topics(&request)?;
    let pace = pace(&request)?;
    let display = display(&request);
    let wants_socket = request
        .header("upgrade")
        .is_some_and(|protocol| protocol.eq_ignore_ascii_case("websocket"))
        && request.header("sec-websocket-version") == Some("13");
    let accept_key =
        request.header("sec-websocket-key").map(|key| derive_accept_key(key.as_bytes()));
    let (true, Some(accept_key), Some(upgrade)) =
        (wants_socket, accept_key, request.upgrade.take())
    else {
        return Err(Problem::bad_request(message!(
            "this route takes only WebSocket handshakes; a proxy must pass on the Upgrade and Connection headers"
        )));
    };
    // A screen's topics end with the status, and its panels never sleep.
    if topics.last() != Some(&Topic::Status) {
        let named =
            |topic: &Topic| if let Topic::Panel(id) = topic { Some(id.clone()) } else { None };
        request.web.board.ask_for(&Vec::from_iter(topics.iter().filter_map(named))).await;
    }
    tokio::spawn(socket::start(request.web, upgrade, socket::Wish { topics, pace }, display));
    let mut response = reply::empty(101);
    reply::set_header(&mut response, header::CONNECTION, "upgrade");
    reply::set_header(&mut response, header::UPGRADE, "websocket");
    reply::set_header(&mut response, header::SEC_WEBSOCKET_ACCEPT, &accept_key);
    Ok(response)
}

/// A client that names its panels gets only those. A screen also gets the status.
fn topics(request: &Request) -> Result<Vec<Topic>, Problem> {
    let wall = request.web.wall();
    let screens = screens_at(&wall, request.query("screen").as_deref())?;
    let Some(named) = request.query("panels").filter(|named| !named.trim().is_empty()) else {
        let panels =
            wall.panels_on(&screens).into_iter().map(|panel| Topic::Panel(panel.id.clone()));
        return Ok(panels.chain([Topic::Status]).collect());
    };
    let mut topics = Vec::new();
    for id in named.split(',').map(str::trim).filter(|id| !id.is_empty()) {
        let topic = Topic::Panel(known_panel(request, id)?);
        if !topics.contains(&topic) {
            topics.push(topic);
        }
    }
    Ok(topics)
}

fn pace(request: &Request) -> Result<Duration, Problem> {
    let Some(text) = request.query("pace") else { return Ok(Duration::ZERO) };
    let millis = text.trim().parse().ok().filter(|millis| *millis <= SLOWEST_PACE_MS);
    millis.map(Duration::from_millis).ok_or_else(|| {
        Problem::bad_request(message!(
            "`pace` must be milliseconds, from 0 to {SLOWEST_PACE_MS}",
            SLOWEST_PACE_MS
        ))
    })
}

/// To a viewer, a panel that is not for viewers does not exist.
pub fn known_panel(request: &Request, id: &str) -> Result<Name, Problem> {
    let wall = request.web.wall();
    let found = wall.panels.iter().find(|panel| *panel.id == *id);
    if let Some(panel) = found.filter(|panel| wall.is_for_viewers(panel)) {
        return Ok(panel.id.clone());
    }
    let sees_all = request.web.policy.admit_to_private(request).is_ok();
    found.filter(|_| sees_all).map(|panel| panel.id.clone()).ok_or_else(|| {
        let known = wall.panels.iter().filter(|panel| sees_all || wall.is_for_viewers(panel));
        let known = Vec::from_iter(known.map(|panel| &*panel.id)).join(", ");
        let detail = match sees_all {
            true => message!("there is no panel {id:?}; the panels are {known}", id, known),
            false => message!(
                "no screen shows a panel {id:?}, and any other needs `public = true` or the write \
                 token; the panels are {known}",
                id,
                known
            ),
        };
        Problem::new(404, detail)
    })
}

fn display(request: &Request) -> Option<Arrival> {
    let name = Name::lenient(&request.query("name").filter(|_| !request.web.is_draft)?)?;
    let forwarded = request.header("x-forwarded-for").and_then(|chain| chain.split(',').next());
    // Anyone can send that header, and a table of displays would show its text.
    let parse = |text: &str| {
        text.parse().or_else(|_| text.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
    };
    let address = forwarded.map(str::trim).and_then(parse).unwrap_or(request.peer.ip()).to_string();
    let now = now_ms();
    let screen = request.query("screen").and_then(|screen| screen.parse().ok());
    let display = Display {
        name,
        screen,
        address,
        connected_at: now,
        seen_at: now,
        painted_at: None,
        browser: Browser::of(request).map(|browser| browser.to_string()),
        picture: Picture::default(),
    };
    Some(Arrival {
        display,
        sent_to: request.query("sent").map(|screen| clip(&screen, 256).into()),
    })
}
