//! WebSockets. The hub writes to them directly; a socket's own task only reads, and finishes
//! writes that would have blocked.

mod frame;
mod hub;
mod meter;
mod outlet;
mod pacing;
mod reader;

use std::{future::poll_fn, sync::Arc, time::Duration};

use futures_util::StreamExt;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig, frame::coding::CloseCode};
use tokio_tungstenite::tungstenite::{Error, Message, error::ProtocolError};

use super::transport::Transport;
use super::{Web, roster};
use crate::base::metrics::{GaugeGuard, METRICS};
use crate::panels::feed::protocol::FromClient;
pub use hub::{Hub, Wish};
pub use outlet::Outlet;
use reader::{Reader, TOO_MANY_FRAMES};

/// tungstenite's default is 128 KiB, for each of thousands of sockets that say almost nothing.
const READ_BUFFER_BYTES: usize = 256;
const MAX_CLIENT_FRAME_BYTES: usize = 4096;
/// How long a closing socket may take to say goodbye.
const CLOSE_PATIENCE: Duration = Duration::from_secs(1);

/// Takes the connection over from hyper, and hands it to a small task of its own.
pub async fn start(
    web: Arc<Web>,
    upgrade: OnUpgrade,
    wish: Wish,
    display: Option<roster::Arrival>,
) {
    let Ok(Ok(parts)) = upgrade.await.map(|upgraded| upgraded.downcast::<TokioIo<Transport>>())
    else {
        return;
    };
    let outlet = Arc::new(Outlet::new(parts.io.into_inner()));
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .write_buffer_size(0)
        .max_frame_size(Some(MAX_CLIENT_FRAME_BYTES))
        .max_message_size(Some(MAX_CLIENT_FRAME_BYTES));
    let reader = Reader::new(outlet.clone(), &parts.read_buf);
    let incoming = WebSocketStream::from_raw_socket(reader, Role::Server, Some(config)).await;
    let entry = display.map(|display| web.roster.enter(display, outlet.clone()));
    web.hub.join(outlet.clone(), wish);
    web.connections.spawn(attend(Box::new(incoming), outlet, entry));
}

async fn attend(
    mut incoming: Box<WebSocketStream<Reader>>,
    outlet: Arc<Outlet>,
    entry: Option<roster::Entry>,
) {
    let _open = GaugeGuard::of(&METRICS.sockets);
    loop {
        let message = tokio::select! {
            biased;
            () = poll_fn(|cx| outlet.poll_closing(cx)) => break,
            message = incoming.next() => message,
        };
        match (message, &entry) {
            (Some(Ok(Message::Text(text))), Some(entry)) => {
                if let Ok(FromClient::Painted { screen, picture }) = serde_json::from_str(&text) {
                    entry.painted(screen, picture);
                }
            }
            (Some(Ok(_)), _) => {}
            (Some(Err(error)), _) => match farewell_for(&error) {
                Some((code, reason)) => outlet.close(code, reason),
                None => return outlet.abandon(),
            },
            (None, _) => return outlet.abandon(),
        }
    }
    let _ = Box::pin(tokio::time::timeout(CLOSE_PATIENCE, outlet.finish())).await;
    outlet.abandon();
}

/// `None` if the client is gone.
fn farewell_for(error: &Error) -> Option<(CloseCode, &'static str)> {
    Some(match error {
        Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => return None,
        Error::Protocol(_) => (CloseCode::Protocol, "the frame breaks the protocol"),
        Error::Utf8(_) => (CloseCode::Invalid, "the text is not UTF-8"),
        Error::Capacity(_) => (CloseCode::Size, "the frame is too large"),
        Error::Io(io) if io.kind() == TOO_MANY_FRAMES => (CloseCode::Policy, "too many frames"),
        _ => return None,
    })
}
