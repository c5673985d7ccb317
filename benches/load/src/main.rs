//! `load floor PORT`, or `load PORT PATH CLIENTS STALLED WRITES_A_SECOND SECONDS redis|http WRITE_PORT`.
//! With no writes, the clients only listen, for ten seconds more. The load prints `start` and `end` around its writes, then its result as JSON.

mod clients;
mod floor;
mod writer;

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use clients::Clients;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = |index: usize| arguments[index].parse::<usize>().expect("a number");
    if arguments[0] == "floor" {
        return floor::serve(number(1) as u16);
    }
    let port = number(0) as u16;
    let path = &arguments[1];
    let rate = number(4);
    let mut clients = Clients::connect(port, path, number(2));
    let _stalled: Vec<_> = (0..number(3)).map(|_| clients::open(port, path)).collect();
    let sent_at: Vec<OnceLock<Instant>> = (0..rate * number(5)).map(|_| OnceLock::new()).collect();
    clients.read_until(Instant::now() + Duration::from_millis(500), &sent_at);

    println!("start");
    let deadline = Instant::now() + Duration::from_secs(number(5) as u64 + 10);
    std::thread::scope(|scope| {
        scope.spawn(|| writer::write(number(7) as u16, arguments[6] == "redis", rate, &sent_at));
        clients.read_until(deadline, &sent_at);
    });
    println!("end");
    println!("{}", clients.result(sent_at.len()));
    // The sockets stay open until the caller has measured the server.
    let _ = std::io::stdin().read_line(&mut String::new());
}
