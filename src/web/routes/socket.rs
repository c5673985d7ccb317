//! The WebSocket's handshake: what a client subscribes to, and which display it is.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use hyper::header;

use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::pages::screens_at;
use super::panels::known_panel;
use crate::base::{Name, clip, message, now_ms};
use crate::panels::feed::Topic;

use crate::store::displays::{Display, Picture};
use crate::web::page::browser::Browser;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;
use crate::web::roster::NewDisplay;
use crate::web::{reply, socket};

const SLOWEST_PACE_MS: u64 = 10_000;

routes! {
    /// The WebSocket
    openSocket: GET "/ws" ? screen panels name sent pace, Socket, open => 101, 400;
}

pub async fn open(mut request: Request) -> Reply {
    let topics = topics(&request)?;
    let pace = pace(&request)?;
    let display = display(&request);
    let Some(accept_key) = accept_key(&request) else { return Err(not_a_handshake()) };
    let Some(upgrade) = request.upgrade.take() else { return Err(not_a_handshake()) };
    // A screen's topics end with the status, and its panels never sleep.
    if topics.last() != Some(&Topic::Status) {
        let named =
            |topic: &Topic| if let Topic::Panel(id) = topic { Some(id.clone()) } else { None };
        request.web.board.ask_for(&Vec::from_iter(topics.iter().filter_map(named))).await;
    }
    tokio::spawn(socket::start(
        request.web,
        upgrade,
        socket::Subscription { topics, pace },
        display,
    ));
    let mut response = reply::empty(101);
    reply::set_header(&mut response, header::CONNECTION, "upgrade");
    reply::set_header(&mut response, header::UPGRADE, "websocket");
    reply::set_header(&mut response, header::SEC_WEBSOCKET_ACCEPT, &accept_key);
    Ok(response)
}

/// The answer to the client's key, if the request is a WebSocket handshake.
fn accept_key(request: &Request) -> Option<String> {
    let is_handshake = request.header("upgrade")?.eq_ignore_ascii_case("websocket")
        && request.header("sec-websocket-version")? == "13";
    let key = request.header("sec-websocket-key")?;
    is_handshake.then(|| derive_accept_key(key.as_bytes()))
}

fn not_a_handshake() -> Problem {
    Problem::bad_request(message!(
        "this route takes only WebSocket handshakes; a proxy must pass on the Upgrade and Connection headers"
    ))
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

/// The display, if the client gives a name. An editor's preview is no display.
fn display(request: &Request) -> Option<NewDisplay> {
    if request.web.is_draft {
        return None;
    }
    let name = Name::lenient(&request.query("name")?)?;
    let address = forwarded_address(request).unwrap_or(request.peer.ip()).to_string();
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
    Some(NewDisplay {
        display,
        sent_to: request.query("sent").map(|screen| clip(&screen, 256).into()),
    })
}

/// The client's address, as a proxy gives it. Anyone can send that header, and the roster shows it,
/// so only a real address is taken.
fn forwarded_address(request: &Request) -> Option<IpAddr> {
    let first = request.header("x-forwarded-for")?.split(',').next()?.trim();
    let with_port = || first.parse::<SocketAddr>().ok().map(|address| address.ip());
    first.parse().ok().or_else(with_port)
}
