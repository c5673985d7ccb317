//! WebSockets. The hub writes to them directly; a socket's own task only reads, and finishes
//! writes that would have blocked.

mod frame;
mod hub;
mod outlet;

use std::time::{Duration, Instant};
use std::{future::poll_fn, sync::Arc};

use futures_util::StreamExt;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig, frame::coding::CloseCode};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::{Web, roster, transport::Transport};
use crate::feed::{Topic, protocol::FromClient};
use crate::metrics::{METRICS, Tally};
use crate::store::displays::Display;
pub use hub::Hub;
pub use outlet::Outlet;
use outlet::Reader;

/// tungstenite's default is 128 KiB, for each of thousands of sockets that say almost nothing.
const READ_BUFFER_BYTES: usize = 256;
const MAX_CLIENT_FRAME_BYTES: usize = 4096;
const MAX_CLIENT_FRAMES_A_SECOND: u32 = 100;
/// How long a closing socket may take to say goodbye.
const CLOSE_PATIENCE: Duration = Duration::from_secs(1);

/// Takes the connection over from hyper, and hands it to a small task of its own.
pub async fn start(
    web: Arc<Web>,
    upgrade: OnUpgrade,
    topics: Vec<Topic>,
    display: Option<Display>,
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
    let (reader, early_bytes) = (Reader(outlet.clone()), parts.read_buf.to_vec());
    let incoming =
        WebSocketStream::from_partially_read(reader, early_bytes, Role::Server, Some(config)).await;
    let entry = display.and_then(|display| web.roster.enter(display, outlet.clone()));
    web.hub.join(outlet.clone(), topics);
    web.connections.spawn(attend(Box::new(incoming), outlet, entry));
}

async fn attend(
    mut incoming: Box<WebSocketStream<Reader>>,
    outlet: Arc<Outlet>,
    entry: Option<roster::Entry>,
) {
    let _open = Tally::of(&METRICS.sockets);
    let (mut second_began, mut frames) = (Instant::now(), 0);
    loop {
        let message = tokio::select! {
            biased;
            () = poll_fn(|cx| outlet.poll_closing(cx)) => break,
            message = incoming.next() => message,
        };
        match (message, &entry) {
            (Some(Ok(Message::Text(text))), Some(entry)) => {
                if let Ok(FromClient::Painted { screen }) = serde_json::from_str(&text) {
                    entry.painted(screen);
                }
            }
            (Some(Ok(_)), _) => {}
            (Some(Err(Error::Capacity(_))), _) => {
                outlet.close(CloseCode::Size, "the frame is too large")
            }
            (Some(Err(_)) | None, _) => return outlet.abandon(),
        }
        if second_began.elapsed() > Duration::from_secs(1) {
            (second_began, frames) = (Instant::now(), 0);
        }
        frames += 1;
        if frames > MAX_CLIENT_FRAMES_A_SECOND {
            outlet.close(CloseCode::Policy, "too many frames");
        }
    }
    let _ = Box::pin(tokio::time::timeout(CLOSE_PATIENCE, outlet.finish())).await;
    outlet.abandon();
}
