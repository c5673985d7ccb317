//! Drops repeated notifications before they are parsed. In a storm they are nearly all alike, and
//! parsing each would cost more than all else.

use std::collections::HashSet;
use std::task::{Context, Poll, ready};
use std::{io, pin::Pin};

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_util::io::poll_read_buf;

const READ_BYTES: usize = 64 << 10;
const NOTIFICATIONS: [&[u8]; 2] = [b"*3\r\n$7\r\nmessage\r\n", b"*4\r\n$8\r\npmessage\r\n"];

/// A subscriber's stream, without the notifications that repeat another from the same read.
pub struct Deduplicated<S> {
    stream: S,
    /// Between reads, at most the start of one reply.
    arrived: BytesMut,
    kept: BytesMut,
}

impl<S> Deduplicated<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, arrived: BytesMut::new(), kept: BytesMut::new() }
    }

    fn deduplicate(&mut self) {
        let mut seen = HashSet::new();
        let mut rest = &self.arrived[..];
        while let Some(after) = past_reply(rest) {
            let reply = &rest[..rest.len() - after.len()];
            if !NOTIFICATIONS.iter().any(|start| reply.starts_with(start)) || seen.insert(reply) {
                self.kept.extend_from_slice(reply);
            }
            rest = after;
        }
        let used = self.arrived.len() - rest.len();
        self.arrived.advance(used);
    }
}

/// What follows the first RESP2 reply, once that is whole. A line that is not RESP counts as one,
/// for the real parser to refuse.
fn past_reply(mut bytes: &[u8]) -> Option<&[u8]> {
    let mut values: usize = 1;
    while values > 0 {
        let (line, rest) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n')? + 1);
        let count = || str::from_utf8(line[1..].trim_ascii_end()).ok()?.parse::<u32>().ok();
        bytes = rest;
        values -= 1;
        match (line[0], count()) {
            (b'*', Some(count)) => values += count as usize,
            (b'$', Some(length)) => bytes = rest.get(length as usize + 2..)?,
            _ => {}
        }
    }
    Some(bytes)
}

impl<S: AsyncRead + Unpin> AsyncRead for Deduplicated<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        while this.kept.is_empty() {
            this.arrived.reserve(READ_BYTES);
            let count = ready!(poll_read_buf(Pin::new(&mut this.stream), cx, &mut this.arrived))?;
            if count == 0 {
                return Poll::Ready(Ok(()));
            }
            this.deduplicate();
        }
        buffer.put_slice(&this.kept.split_to(this.kept.len().min(buffer.remaining())));
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Deduplicated<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn only_a_notification_that_came_with_its_like_is_left_out() {
        let [a, b] = ["k\r\n", "$1\n"]
            .map(|key| format!("*3\r\n$7\r\nmessage\r\n$3\r\n{key}\r\n$3\r\nset\r\n"));
        let others = "+OK\r\n-ERR no\r\n*2\r\n$4\r\npong\r\n$0\r\n\r\n*3\r\n$9\r\nsubscribe\r\n$-1\r\n:1\r\n\n";
        let mut cases = vec![
            ([a.repeat(50) + &b + &a, String::new()], format!("{a}{b}")),
            ([others.repeat(2), String::new()], others.repeat(2)),
            ([a.repeat(50), a.clone()], a.repeat(2)),
        ];
        let whole = format!("{a}{others}{b}");
        cases.extend(
            (1..whole.len()).map(|at| ([whole[..at].into(), whole[at..].into()], whole.clone())),
        );
        for ([first, second], expected) in cases {
            let mut passed = String::new();
            let mut stream =
                Deduplicated::new(AsyncReadExt::chain(first.as_bytes(), second.as_bytes()));
            stream.read_to_string(&mut passed).await.unwrap();
            assert_eq!(passed, expected);
        }
    }
}
