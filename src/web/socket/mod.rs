//! WebSockets, which carry panels' messages to displays.
//!
//! The hub frames each message once, and writes it straight to every socket. A socket's own task
//! only reads, and finishes writes that would have blocked.
//!
//! Invariant: sending never waits for a client. A socket that is behind holds only the latest frame
//! of each topic, so it delays no other and its memory is bounded.

mod frame;
mod frame_limit;
mod hub;
mod pacing;
mod reader;
mod writer;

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
use frame::Frame;
pub use hub::{Hub, Subscription};
use reader::{SocketReader, TOO_MANY_FRAMES};
pub use writer::SocketWriter;

/// tungstenite's default is 128 KiB, for each of thousands of sockets that say almost nothing.
const READ_BUFFER_BYTES: usize = 256;
const MAX_CLIENT_FRAME_BYTES: usize = 4096;
/// How long the closing handshake may take.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// Takes the connection over from hyper, and hands it to a small task of its own.
pub async fn start(
    web: Arc<Web>,
    upgrade: OnUpgrade,
    subscription: Subscription,
    display: Option<roster::NewDisplay>,
) {
    let Ok(upgraded) = upgrade.await else { return };
    let Ok(parts) = upgraded.downcast::<TokioIo<Transport>>() else { return };
    let writer = Arc::new(SocketWriter::new(parts.io.into_inner()));
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .write_buffer_size(0)
        .max_frame_size(Some(MAX_CLIENT_FRAME_BYTES))
        .max_message_size(Some(MAX_CLIENT_FRAME_BYTES));
    let reader = SocketReader::new(writer.clone(), &parts.read_buf);
    let incoming = WebSocketStream::from_raw_socket(reader, Role::Server, Some(config)).await;
    let registration = display.map(|display| web.roster.register(display, writer.clone()));
    web.hub.join(writer.clone(), subscription);
    web.connections.spawn(run_until_closed(Box::new(incoming), writer, registration));
}

/// A socket's own task: reads what the client sends, and finishes blocked writes.
async fn run_until_closed(
    mut incoming: Box<WebSocketStream<SocketReader>>,
    writer: Arc<SocketWriter>,
    registration: Option<roster::Registration>,
) {
    let _open = GaugeGuard::of(&METRICS.sockets);
    loop {
        let message = tokio::select! {
            biased;
            () = poll_fn(|cx| writer.poll_closing(cx)) => break,
            message = incoming.next() => message,
        };
        match message {
            Some(Ok(Message::Text(text))) => {
                if let Some(registration) = &registration
                    && let Ok(FromClient::Painted { screen, picture }) = serde_json::from_str(&text)
                {
                    registration.painted(screen, picture);
                }
            }
            Some(Ok(_)) => {}
            Some(Err(error)) => match close_frame_for(&error) {
                Some(frame) => writer.close(frame),
                None => return writer.abandon(),
            },
            None => return writer.abandon(),
        }
    }
    let _ = Box::pin(tokio::time::timeout(CLOSE_TIMEOUT, writer.finish())).await;
    writer.abandon();
}

/// The frame that tells a client what it did wrong, or `None` if the client is gone.
fn close_frame_for(error: &Error) -> Option<Frame> {
    Some(match error {
        Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => return None,
        Error::Protocol(_) => Frame::close(CloseCode::Protocol, "the frame breaks the protocol"),
        Error::Utf8(_) => Frame::close(CloseCode::Invalid, "the text is not UTF-8"),
        Error::Capacity(_) => Frame::close(CloseCode::Size, "the frame is too large"),
        Error::Io(io) if io.kind() == TOO_MANY_FRAMES => {
            Frame::close(CloseCode::Policy, "too many frames")
        }
        _ => return None,
    })
}
