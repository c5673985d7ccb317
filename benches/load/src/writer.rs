//! Paced, numbered writes: a push and trim in Redis, or the whole message posted to a server
//! that does not read Redis.

use std::io::Write;
use std::net::{Shutdown, TcpStream};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

const KEY: &str = "keywall:{readings}";
const EPOCH_MS: usize = 1_760_000_000_000;

pub fn write(port: u16, is_redis: bool, rate: usize, sent_at: &[OnceLock<Instant>]) {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).expect("a connection");
    stream.set_nodelay(true).expect("a socket option");
    let mut replies = stream.try_clone().expect("a second handle");
    let drain = std::thread::spawn(move || std::io::copy(&mut replies, &mut std::io::sink()));
    // At most a thousand bursts a second.
    let started = Instant::now();
    let burst = rate.div_ceil(1000).max(1);
    for (index, stamps) in sent_at.chunks(burst).enumerate() {
        let first = index * burst + 1;
        let bytes: String =
            (first..first + stamps.len()).map(if is_redis { push } else { post }).collect();
        std::thread::sleep(
            Duration::from_secs_f64(first as f64 / rate as f64).saturating_sub(started.elapsed()),
        );
        for stamp in stamps {
            stamp.get_or_init(Instant::now);
        }
        stream.write_all(bytes.as_bytes()).expect("a write");
    }
    std::thread::sleep(Duration::from_millis(50));
    let _ = stream.shutdown(Shutdown::Both);
    let _ = drain.join();
}

pub fn item(number: usize) -> String {
    let device = number % 40;
    let ts = EPOCH_MS + number;
    format!(
        r#"{{"device":"sensor-{device:02}","metric":"temperature","value":{number},"unit":"C","ts":{ts}}}"#
    )
}

fn push(number: usize) -> String {
    let command = |words: &[&str]| {
        words.iter().fold(format!("*{}\r\n", words.len()), |text, word| {
            format!("{text}${}\r\n{word}\r\n", word.len())
        })
    };
    [&["MULTI"][..], &["LPUSH", KEY, &item(number)], &["LTRIM", KEY, "0", "9"], &["EXEC"]]
        .map(command)
        .concat()
}

fn post(number: usize) -> String {
    let items: Vec<_> = (0..10).map(|back| item(number.saturating_sub(back))).collect();
    let head = format!(
        r#""type":"panel","id":"readings","kind":"readings","state":"live","at":{EPOCH_MS}"#
    );
    let body = format!(r#"{{{head},"data":{{"items":[{}]}}}}"#, items.join(","));
    format!(
        "POST /pub HTTP/1.1\r\nHost: bench\r\nContent-Length: {}\r\n\r\n{body}\n",
        body.len() + 1
    )
}
