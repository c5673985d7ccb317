//! Many WebSocket clients on one thread. A write's latency, for a client, runs until that client
//! holds that write or a newer one, so a server gains nothing by skipping.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use mio::{Events, Interest, Poll, Token};

/// The histogram's buckets are 1% wide.
const BUCKETS_PER_E: f64 = 100.0;

pub struct Clients {
    poll: Poll,
    all: Vec<Client>,
    latencies: Vec<u64>,
    current: usize,
    bytes: usize,
}

struct Client {
    stream: mio::net::TcpStream,
    unread: Vec<u8>,
    is_upgraded: bool,
    /// Writes are numbered from 1.
    holds: usize,
}

pub fn open(port: u16, path: &str) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).expect("a connection");
    // A reset at the end leaves no port in TIME_WAIT for the next round.
    socket2::SockRef::from(&stream).set_linger(Some(Duration::ZERO)).expect("a socket option");
    let request = format!(
        "GET {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
         Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: a2V5d2FsbCBiZW5jaCAxNg==\r\n\r\n"
    );
    stream.write_all(request.as_bytes()).expect("a handshake");
    stream
}

impl Clients {
    pub fn connect(port: u16, path: &str, count: usize) -> Self {
        let mut clients = Self {
            poll: Poll::new().expect("epoll"),
            all: Vec::new(),
            latencies: vec![0; 2000],
            current: 0,
            bytes: 0,
        };
        let streams: Vec<_> = (0..count).map(|_| open(port, path)).collect();
        for stream in streams {
            stream.peek(&mut [0]).and_then(|_| stream.set_nonblocking(true)).expect("an answer");
            let mut stream = mio::net::TcpStream::from_std(stream);
            clients
                .poll
                .registry()
                .register(&mut stream, Token(clients.all.len()), Interest::READABLE)
                .expect("epoll");
            clients.all.push(Client { stream, unread: Vec::new(), is_upgraded: false, holds: 0 });
        }
        clients
    }

    /// Returns early once every client holds the last write.
    pub fn read_until(&mut self, deadline: Instant, sent_at: &[OnceLock<Instant>]) {
        let mut events = Events::with_capacity(1024);
        let mut chunk = vec![0; 1 << 16];
        while self.current < self.all.len() && Instant::now() < deadline {
            let _ = self.poll.poll(&mut events, Some(Duration::from_millis(100)));
            for event in &events {
                let client = &mut self.all[event.token().0];
                let had = client.unread.len();
                client.fill(&mut chunk);
                self.bytes += client.unread.len() - had;
                let now = Instant::now();
                let newest = client.newest_write().unwrap_or(0).max(client.holds);
                for sent in sent_at
                    .get(client.holds..newest)
                    .into_iter()
                    .flatten()
                    .filter_map(OnceLock::get)
                {
                    self.latencies[((now - *sent).as_micros() as f64)
                        .ln()
                        .mul_add(BUCKETS_PER_E, 0.5)
                        as usize] += 1;
                }
                self.current += usize::from(newest > client.holds && newest == sent_at.len());
                client.holds = newest;
            }
        }
    }

    pub fn result(&self, writes: usize) -> String {
        let total: u64 = self.latencies.iter().sum();
        let percentile_ms = |share: f64| {
            let mut below = 0;
            let bucket = self.latencies.iter().position(|count| {
                below += count;
                below as f64 >= share * total as f64
            });
            (bucket.unwrap_or(0) as f64 / BUCKETS_PER_E).exp() / 1000.0
        };
        let behind =
            self.all.iter().filter(|client| client.holds < writes || !client.is_upgraded).count();
        format!(
            r#"{{"p50":{},"p99":{},"behind":{behind},"bytes":{}}}"#,
            percentile_ms(0.5),
            percentile_ms(0.99),
            self.bytes
        )
    }
}

impl Client {
    fn fill(&mut self, chunk: &mut [u8]) {
        loop {
            match self.stream.read(chunk) {
                Ok(count) => {
                    self.unread.extend(&chunk[..count]);
                    if count < chunk.len() {
                        return;
                    }
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(_) => return,
            }
        }
    }

    /// Takes the whole frames that have come, and returns the first value in the last list.
    fn newest_write(&mut self) -> Option<usize> {
        let mut at = 0;
        let mut newest = None;
        if !self.is_upgraded {
            at = find(&self.unread, b"\r\n\r\n")
                .filter(|_| self.unread.starts_with(b"HTTP/1.1 101"))?;
            self.is_upgraded = true;
        }
        while let Some((head, length)) = frame_size(&self.unread[at..]) {
            let Some(text) = self.unread.get(at + head..at + head + length) else { break };
            if let Some(start) = find(text, b"\"value\":") {
                let digits = text[start..].iter().take_while(|byte| byte.is_ascii_digit());
                newest =
                    Some(digits.fold(0, |number, digit| number * 10 + usize::from(digit - b'0')));
            }
            at += head + length;
        }
        self.unread.drain(..at);
        newest
    }
}

fn frame_size(bytes: &[u8]) -> Option<(usize, usize)> {
    match bytes {
        [_, 126, high, low, ..] => Some((4, u16::from_be_bytes([*high, *low]).into())),
        [_, short @ ..126, ..] => Some((2, (*short).into())),
        _ => None,
    }
}

/// The position just past `needle`.
pub fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    haystack.windows(needle.len()).position(|window| window == needle).map(|at| at + needle.len())
}
