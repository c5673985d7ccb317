//! tungstenite's view of a socket. It writes only whole control frames, which take their turn.

use std::task::{Context, Poll, ready};
use std::{io, pin::Pin, sync::Arc, time::Instant};

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::frame::{Frame, Lane, Parcel};
use super::{meter::Meter, outlet::Outlet};

/// A read fails with this once the client has sent too many frames.
pub const TOO_MANY_FRAMES: io::ErrorKind = io::ErrorKind::QuotaExceeded;

pub struct Reader {
    outlet: Arc<Outlet>,
    /// What came with the handshake.
    early: Bytes,
    meter: Meter,
}

impl Reader {
    pub fn new(outlet: Arc<Outlet>, early: &[u8]) -> Self {
        // A copy, since a slice would keep hyper's whole buffer.
        Self { outlet, early: Bytes::copy_from_slice(early), meter: Meter::new(Instant::now()) }
    }
}

impl AsyncRead for Reader {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        match self.early.len().min(buffer.remaining()) {
            0 => ready!(self.outlet.poll_read(cx, buffer))?,
            count => buffer.put_slice(&self.early.split_to(count)),
        }
        let is_allowed = self.meter.allows(&buffer.filled()[start..], Instant::now());
        Poll::Ready(if is_allowed { Ok(()) } else { Err(TOO_MANY_FRAMES.into()) })
    }
}

impl AsyncWrite for Reader {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.outlet.send(&Parcel::new(vec![&Frame {
            lane: Lane::Control,
            bytes: Bytes::copy_from_slice(bytes),
        }]));
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
