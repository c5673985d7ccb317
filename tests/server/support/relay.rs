use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;

/// What the relay does to the connections that pass through it.
#[derive(Clone, Copy, Default)]
pub enum Fault {
    #[default]
    None,
    /// Connections stay open and pass nothing, for good, as after a firewall forgot them.
    Silence,
    /// A request that holds this text reaches the server, and the connection is cut before the reply.
    LoseReplyTo(&'static str),
    LoseOneReplyTo(&'static str),
    /// Passes on the second text in place of the first, like a proxy that has its own ideas.
    Rewrite(&'static str, &'static str),
    /// The connection is cut at each of these Redis commands, as by a proxy that does not know it.
    HangUpAt(&'static [&'static str]),
}

/// A TCP relay on loopback, with faults on request.
#[derive(Clone)]
pub struct Relay {
    pub port: u16,
    fault: Arc<Mutex<Fault>>,
    lost_replies: Arc<AtomicUsize>,
}

impl Relay {
    pub fn to(target: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            port: listener.local_addr().unwrap().port(),
            fault: Arc::default(),
            lost_replies: Arc::default(),
        };
        let shared = relay.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(("127.0.0.1", target)) else { continue };
                for (from, to) in [(&client, &server), (&server, &client)] {
                    let relay = shared.clone();
                    let from = from.try_clone().unwrap();
                    let to = to.try_clone().unwrap();
                    to.set_nodelay(true).unwrap();
                    std::thread::spawn(move || relay.pump(from, to));
                }
            }
        });
        relay
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn set(&self, fault: Fault) {
        *self.fault.lock() = fault;
    }

    pub fn lost_replies(&self) -> usize {
        self.lost_replies.load(SeqCst)
    }

    fn pump(&self, mut from: TcpStream, mut to: TcpStream) {
        let mut chunk = vec![0; 1 << 16];
        let mut is_silenced = false;
        while let Ok(count @ 1..) = from.read(&mut chunk) {
            let fault = *self.fault.lock();
            if let Fault::HangUpAt(commands) = fault {
                let text = String::from_utf8_lossy(&chunk[..count]);
                if commands.iter().any(|name| text.contains(&format!("\r\n{name}\r\n"))) {
                    let _ = from.shutdown(Shutdown::Both);
                    break;
                }
            }
            is_silenced |= matches!(fault, Fault::Silence);
            if matches!(fault, Fault::LoseReplyTo(text) | Fault::LoseOneReplyTo(text) if String::from_utf8_lossy(&chunk[..count]).contains(text))
            {
                if matches!(fault, Fault::LoseOneReplyTo(_)) {
                    self.set(Fault::None);
                }
                let _ = from.shutdown(Shutdown::Both);
                self.lost_replies.fetch_add(1, SeqCst);
            }
            let passed = match (fault, str::from_utf8(&chunk[..count])) {
                (Fault::Rewrite(old, new), Ok(text)) => text.replace(old, new).into_bytes(),
                _ => chunk[..count].to_vec(),
            };
            if !is_silenced && to.write_all(&passed).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Write);
    }
}
