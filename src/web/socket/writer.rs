//! The writing end of one socket. Anyone may write through it without waiting: what does not fit
//! is kept, and the socket's own task is woken by the kernel to finish it.

use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, Instant};
use std::{future::poll_fn, io, pin::Pin};

use bytes::{Buf, Bytes};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::frame::{Frame, FrameBatch, Slot};
use crate::base::metrics::METRICS;
use crate::panels::feed::protocol::ToClient;
use crate::web::transport::Transport;

/// The kernel doubles this. Left alone, it would queue megabytes for a client that never reads.
const SEND_BUFFER_BYTES: usize = 32 << 10;
const STALL_LIMIT: Duration = Duration::from_secs(10);

/// The writing end of one socket. It holds `None` once the connection is gone.
pub struct SocketWriter(Mutex<Option<OpenSocket>>);

/// A connection, and what still has to be written to it.
struct OpenSocket {
    transport: Transport,
    /// The socket's task.
    waker: Waker,
    /// The rest of a write that has begun. Nothing else goes out first, so frames never interleave.
    unsent: Bytes,
    /// The frames that come after `unsent`: at most one for each slot.
    waiting: Vec<Frame>,
    /// When a socket that is behind last took any bytes.
    blocked_since: Option<Instant>,
    is_closing: bool,
}

impl SocketWriter {
    pub fn new(transport: Transport) -> Self {
        let _ = socket2::SockRef::from(transport.tcp()).set_send_buffer_size(SEND_BUFFER_BYTES);
        Self(Mutex::new(Some(OpenSocket {
            transport,
            waker: Waker::noop().clone(),
            unsent: Bytes::new(),
            waiting: Vec::new(),
            blocked_since: None,
            is_closing: false,
        })))
    }

    pub(super) fn send(&self, batch: &FrameBatch) {
        let mut socket = self.0.lock();
        if socket.as_mut().is_some_and(|open| !open.is_closing && open.send(batch).is_err()) {
            end(&mut socket);
        }
    }

    pub(super) fn send_one(&self, frame: &Frame) {
        self.send(&FrameBatch::new(vec![frame]));
    }

    pub fn ask_to_reload(&self) {
        self.send_one(&Frame::message(Slot::Reload, &ToClient::Reload));
    }

    pub fn ask_to_show(&self, screen: Option<&str>) {
        self.send_one(&Frame::message(Slot::Show, &ToClient::Show { screen }));
    }

    /// Begins the closing handshake. Frames that were waiting are dropped.
    pub(super) fn close(&self, close_frame: Frame) {
        if let Some(open) = self.0.lock().as_mut().filter(|open| !open.is_closing) {
            open.waiting = vec![close_frame];
            open.is_closing = true;
            open.waker.wake_by_ref();
        }
    }

    /// Drops the connection with no closing handshake.
    pub(super) fn abandon(&self) {
        end(&mut self.0.lock());
    }

    /// Closes the socket if it has taken nothing for too long. Returns whether it is still open.
    pub(super) fn stays_open(&self, now: Instant) -> bool {
        let mut socket = self.0.lock();
        if let Some(open) = socket.as_ref()
            && open.blocked_since.is_some_and(|since| now - since > STALL_LIMIT)
        {
            // A reset frees the kernel's queue at once.
            let _ = socket2::SockRef::from(open.transport.tcp()).set_linger(Some(Duration::ZERO));
            METRICS.sockets_stalled.inc();
            end(&mut socket);
        }
        socket.is_some()
    }

    /// For the socket's task: finishes blocked writes, and is ready when the socket is to close.
    pub(super) fn poll_closing(&self, cx: &mut Context) -> Poll<()> {
        let mut socket = self.0.lock();
        let Some(open) = socket.as_mut().filter(|open| !open.is_closing) else {
            return Poll::Ready(());
        };
        open.waker.clone_from(cx.waker());
        match open.poll_drain(cx) {
            Poll::Ready(Err(_)) => Poll::Ready(()),
            _ => Poll::Pending,
        }
    }

    /// Sends what is left, and waits for the client to hang up, so that no reset loses the close
    /// frame.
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
        poll: impl FnOnce(&mut OpenSocket) -> Poll<io::Result<()>>,
    ) -> Poll<io::Result<()>> {
        self.0.lock().as_mut().map_or(Poll::Ready(Err(io::ErrorKind::NotConnected.into())), poll)
    }
}

fn end(socket: &mut Option<OpenSocket>) {
    if let Some(open) = socket.take() {
        open.waker.wake();
    }
}

impl OpenSocket {
    fn send(&mut self, batch: &FrameBatch) -> io::Result<()> {
        if self.blocked_since.is_some() {
            for frame in &batch.frames {
                match self.waiting.iter_mut().find(|older| older.slot == frame.slot) {
                    Some(older) => older.bytes = frame.bytes.clone(),
                    None => self.waiting.push((*frame).clone()),
                }
            }
            return Ok(());
        }
        let mut cx = Context::from_waker(&self.waker);
        let mut transport = Pin::new(&mut self.transport);
        let written = match transport.as_mut().poll_write(&mut cx, &batch.joined)? {
            Poll::Ready(written) => written,
            Poll::Pending => 0,
        };
        if written < batch.joined.len() || transport.poll_flush(&mut cx)?.is_pending() {
            METRICS.socket_writes_blocked.inc();
            self.unsent = batch.joined.slice(written..);
            self.blocked_since = Some(Instant::now());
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
        self.unsent = Bytes::new();
        self.blocked_since = None;
        Poll::Ready(Ok(()))
    }
}
