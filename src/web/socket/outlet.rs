//! The writing end of one socket. Anyone may write through it without waiting: what does not fit
//! is kept, and the socket's own task is woken by the kernel to finish it.

use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, Instant};
use std::{future::poll_fn, io, pin::Pin};

use bytes::{Buf, Bytes};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;

use super::frame::{Frame, Lane, Parcel};
use crate::base::metrics::METRICS;
use crate::panels::feed::protocol::ToClient;
use crate::web::transport::Transport;

/// The kernel doubles this. Left alone, it would queue megabytes for a client that never reads.
const SEND_BUFFER_BYTES: usize = 32 << 10;
const STALL_LIMIT: Duration = Duration::from_secs(10);

/// `None` once the connection is gone.
pub struct Outlet(Mutex<Option<Open>>);

struct Open {
    transport: Transport,
    /// The socket's task.
    waker: Waker,
    /// The rest of a write that has begun. Nothing else goes out first, so frames never interleave.
    unsent: Bytes,
    waiting: Vec<Frame>,
    /// When a socket that is behind last took any bytes.
    blocked_since: Option<Instant>,
    is_closing: bool,
}

impl Outlet {
    pub fn new(transport: Transport) -> Self {
        let _ = socket2::SockRef::from(transport.tcp()).set_send_buffer_size(SEND_BUFFER_BYTES);
        let unsent = Bytes::new();
        let waiting = Vec::new();
        let waker = Waker::noop().clone();
        Self(Mutex::new(Some(Open {
            transport,
            waker,
            unsent,
            waiting,
            blocked_since: None,
            is_closing: false,
        })))
    }

    pub(super) fn send(&self, parcel: &Parcel) {
        let mut outlet = self.0.lock();
        if outlet.as_mut().is_some_and(|open| !open.is_closing && open.send(parcel).is_err()) {
            end(&mut outlet);
        }
    }

    pub fn ask_to_reload(&self) {
        self.send(&Parcel::new(vec![&Frame::message(Lane::Reload, &ToClient::Reload)]));
    }

    pub fn ask_to_show(&self, screen: Option<&str>) {
        self.send(&Parcel::new(vec![&Frame::message(Lane::Show, &ToClient::Show { screen })]));
    }

    pub(super) fn close(&self, code: CloseCode, reason: &'static str) {
        let farewell = Frame::close(code, reason);
        if let Some(open) = self.0.lock().as_mut().filter(|open| !open.is_closing) {
            (open.waiting, open.is_closing) = (vec![farewell], true);
            open.waker.wake_by_ref();
        }
    }

    pub(super) fn abandon(&self) {
        end(&mut self.0.lock());
    }

    /// Ends a stalled socket, and says whether this one is still open.
    pub(super) fn survives(&self, now: Instant) -> bool {
        let mut outlet = self.0.lock();
        if let Some(open) = outlet
            .as_ref()
            .filter(|open| open.blocked_since.is_some_and(|since| now - since > STALL_LIMIT))
        {
            // A reset frees the kernel's queue at once.
            let _ = socket2::SockRef::from(open.transport.tcp()).set_linger(Some(Duration::ZERO));
            METRICS.sockets_stalled.inc();
            end(&mut outlet);
        }
        outlet.is_some()
    }

    /// For the socket's task: finishes blocked writes, and is ready when the socket is to close.
    pub(super) fn poll_closing(&self, cx: &mut Context) -> Poll<()> {
        let mut outlet = self.0.lock();
        let Some(open) = outlet.as_mut().filter(|open| !open.is_closing) else {
            return Poll::Ready(());
        };
        open.waker.clone_from(cx.waker());
        match open.poll_drain(cx) {
            Poll::Ready(Err(_)) => Poll::Ready(()),
            _ => Poll::Pending,
        }
    }

    /// Sends what is left, and waits for the client to hang up, so that no reset loses the farewell.
    pub(super) async fn finish(&self) -> io::Result<()> {
        poll_fn(|cx| self.with_open(|open| open.poll_drain(cx))).await?;
        poll_fn(|cx| self.with_open(|open| Pin::new(&mut open.transport).poll_shutdown(cx)))
            .await?;
        poll_fn(|cx| {
            loop {
                let mut bytes = [0; 1024];
                let mut discarded = ReadBuf::new(&mut bytes);
                ready!(self.poll_read(cx, &mut discarded))?;
                if discarded.filled().is_empty() {
                    return Poll::Ready(Ok(()));
                }
            }
        })
        .await
    }

    pub(super) fn poll_read(&self, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        self.with_open(|open| Pin::new(&mut open.transport).poll_read(cx, buffer))
    }

    fn with_open(
        &self,
        poll: impl FnOnce(&mut Open) -> Poll<io::Result<()>>,
    ) -> Poll<io::Result<()>> {
        self.0.lock().as_mut().map_or(Poll::Ready(Err(io::ErrorKind::NotConnected.into())), poll)
    }
}

fn end(outlet: &mut Option<Open>) {
    if let Some(open) = outlet.take() {
        open.waker.wake();
    }
}

impl Open {
    fn send(&mut self, parcel: &Parcel) -> io::Result<()> {
        if self.blocked_since.is_some() {
            for frame in &parcel.frames {
                match self.waiting.iter_mut().find(|older| older.lane == frame.lane) {
                    Some(older) => older.bytes = frame.bytes.clone(),
                    None => self.waiting.push((*frame).clone()),
                }
            }
            return Ok(());
        }
        let mut cx = Context::from_waker(&self.waker);
        let mut transport = Pin::new(&mut self.transport);
        let written = match transport.as_mut().poll_write(&mut cx, &parcel.joined)? {
            Poll::Ready(written) => written,
            Poll::Pending => 0,
        };
        if written < parcel.joined.len() || transport.poll_flush(&mut cx)?.is_pending() {
            METRICS.socket_writes_blocked.inc();
            (self.unsent, self.blocked_since) =
                (parcel.joined.slice(written..), Some(Instant::now()));
            self.waker.wake_by_ref();
        }
        Ok(())
    }

    fn poll_drain(&mut self, cx: &mut Context) -> Poll<io::Result<()>> {
        while !self.unsent.is_empty() || !self.waiting.is_empty() {
            if self.unsent.is_empty() {
                self.unsent = self.waiting.remove(0).bytes;
            }
            match ready!(Pin::new(&mut self.transport).poll_write(cx, &self.unsent))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.unsent.advance(written),
            }
            self.blocked_since = Some(Instant::now());
        }
        ready!(Pin::new(&mut self.transport).poll_flush(cx))?;
        (self.unsent, self.blocked_since) = (Bytes::new(), None);
        Poll::Ready(Ok(()))
    }
}
