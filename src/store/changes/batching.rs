//! Reads a subscriber's socket in batches during a storm of notifications.

use std::task::{Context, Poll, ready};
use std::{io, pin::Pin, time::Duration};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Sleep, sleep};

/// About fifteen notifications in one read.
const STORM_BYTES: usize = 1024;
const REST: Duration = Duration::from_millis(4);

/// A socket that rests for a few milliseconds after each large read. It leaves the reactor
/// meanwhile, or each packet would still wake a thread.
pub struct BatchingSocket {
    /// Exactly one of `listening` and `resting` is set, unless a change between them has failed.
    listening: Option<TcpStream>,
    resting: Option<(std::net::TcpStream, Pin<Box<Sleep>>)>,
}

impl BatchingSocket {
    pub fn new(stream: TcpStream) -> Self {
        Self { listening: Some(stream), resting: None }
    }

    fn awake(&mut self) -> io::Result<Pin<&mut TcpStream>> {
        if let Some((stream, _)) = self.resting.take() {
            self.listening = Some(TcpStream::from_std(stream)?);
        }
        self.listening.as_mut().map(Pin::new).ok_or(io::ErrorKind::NotConnected.into())
    }
}

impl AsyncRead for BatchingSocket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if let Some((_, rest)) = &mut self.resting {
            ready!(rest.as_mut().poll(cx));
        }
        let room = buffer.remaining();
        ready!(self.awake()?.poll_read(cx, buffer))?;
        // A full buffer means that more is waiting, which must not pile up in Redis.
        let is_storm = (STORM_BYTES..room).contains(&(room - buffer.remaining()));
        if let Some(stream) = self.listening.take_if(|_| is_storm) {
            self.resting = Some((stream.into_std()?, Box::pin(sleep(REST))));
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for BatchingSocket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        // The timer that a read waits for is about to go.
        if self.resting.is_some() {
            cx.waker().wake_by_ref();
        }
        self.awake()?.poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.awake()?.poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn what_comes_or_is_written_during_a_rest_is_not_lost() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let mut ours = BatchingSocket::new(stream);
        let mut theirs = listener.accept().await.unwrap().0;
        for writes in [false, true] {
            theirs.write_all(&[7; STORM_BYTES]).await.unwrap();
            assert_eq!(ours.read(&mut [0; 4096]).await.unwrap(), STORM_BYTES);
            assert!(ours.resting.is_some());
            theirs.write_u8(1).await.unwrap();
            if writes {
                ours.write_u8(2).await.unwrap();
                assert_eq!(theirs.read_u8().await.unwrap(), 2);
            }
            assert_eq!(ours.read_u8().await.unwrap(), 1);
        }
    }
}
