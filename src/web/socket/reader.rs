//! The reading end of one socket, for tungstenite. What tungstenite writes are whole control
//! frames, and they go through the socket's writer like any other frame.

use std::task::{Context, Poll, ready};
use std::{io, pin::Pin, sync::Arc, time::Instant};

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::frame::{Frame, Slot};
use super::frame_limit::FrameLimit;
use super::writer::SocketWriter;

/// A read fails with this once the client has sent too many frames.
pub const TOO_MANY_FRAMES: io::ErrorKind = io::ErrorKind::QuotaExceeded;

/// The stream that tungstenite reads a client's frames from.
pub struct SocketReader {
    writer: Arc<SocketWriter>,
    /// What came with the handshake.
    early: Bytes,
    limit: FrameLimit,
}

impl SocketReader {
    pub fn new(writer: Arc<SocketWriter>, early: &[u8]) -> Self {
        // A copy, since a slice would keep hyper's whole buffer.
        Self {
            writer,
            early: Bytes::copy_from_slice(early),
            limit: FrameLimit::new(Instant::now()),
        }
    }
}

impl AsyncRead for SocketReader {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        match self.early.len().min(buffer.remaining()) {
            0 => ready!(self.writer.poll_read(cx, buffer))?,
            count => buffer.put_slice(&self.early.split_to(count)),
        }
        let is_allowed = self.limit.allows(&buffer.filled()[start..], Instant::now());
        Poll::Ready(if is_allowed { Ok(()) } else { Err(TOO_MANY_FRAMES.into()) })
    }
}

impl AsyncWrite for SocketReader {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.writer.send_one(&Frame { slot: Slot::Control, bytes: Bytes::copy_from_slice(bytes) });
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
