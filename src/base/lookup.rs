//! Host names into addresses, for everything that dials.
//!
//! A lookup takes 5 s or more where the first name server is dead, which is longer than a
//! connection may take. So it has a time limit of its own, and goes on when its caller gives up.
//! While a lookup is slow, the name's last addresses stand in for it.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::LazyLock;
use std::time::Duration;

use futures_util::future::{FutureExt, select_ok};
use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::base::{Message, message};

/// Enough for the system's resolver to give up on two name servers, twice each.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long to wait for a name whose last addresses are known.
const BRIEF_PATIENCE: Duration = Duration::from_millis(300);
const MAX_HOSTS: usize = 1024;

static HOSTS: LazyLock<Mutex<HashMap<String, watch::Sender<Host>>>> = LazyLock::new(Mutex::default);

/// What is known of one name.
#[derive(Default)]
struct Host {
    is_being_looked_up: bool,
    /// From the last lookup that found any.
    addresses: Vec<SocketAddr>,
    /// Why the last lookup found none.
    failure: Option<Message>,
}

/// Looks names up for an HTTP client.
pub struct Resolver;

/// Looks a host up. The list is never empty.
pub async fn addresses(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    if let Ok(address) = host.parse::<IpAddr>() {
        return Ok(vec![(address, port).into()]);
    }
    let mut lookup = join_lookup(host)?;
    let patience = if lookup.borrow().addresses.is_empty() { PATIENCE } else { BRIEF_PATIENCE };
    let has_ended = timeout(patience, lookup.wait_for(|now| !now.is_being_looked_up)).await.is_ok();
    let known = lookup.borrow();
    if let Some(failure) = known.failure.clone().filter(|_| has_ended) {
        return Err(io::Error::other(failure));
    }
    if known.addresses.is_empty() {
        return Err(io::Error::other(message!("no name server answers for {host}", host)));
    }
    let mut addresses = known.addresses.clone();
    addresses.iter_mut().for_each(|address| address.set_port(port));
    Ok(addresses)
}

/// Tries all of a host's addresses at once, so that a dead one delays nothing.
pub async fn connect(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let attempts = addresses.iter().map(|address| TcpStream::connect(*address).boxed());
    let (tcp, _) = select_ok(attempts).await?;
    tcp.set_nodelay(true).map(|()| tcp)
}

/// Starts a lookup, unless one is under way.
fn join_lookup(name: &str) -> io::Result<watch::Receiver<Host>> {
    let mut hosts = HOSTS.lock();
    if hosts.len() >= MAX_HOSTS {
        hosts.retain(|_, host| host.borrow().is_being_looked_up);
    }
    let host = hosts.entry(name.to_owned()).or_default();
    let mut outcome = Ok(());
    host.send_modify(|known| {
        if !known.is_being_looked_up {
            let name = name.to_owned();
            let host = host.clone();
            // The runtime would wait for a blocking task of its own before keywall could exit.
            outcome = std::thread::Builder::new().spawn(move || look_up(&name, &host)).map(drop);
            known.is_being_looked_up = outcome.is_ok();
        }
    });
    outcome.map(|()| host.subscribe())
}

fn look_up(host: &str, state: &watch::Sender<Host>) {
    let found = (host, 0).to_socket_addrs().map(Vec::from_iter);
    state.send_modify(|known| {
        known.is_being_looked_up = false;
        known.failure = None;
        match found {
            Ok(found) if found.is_empty() => {
                known.failure = Some(message!("{host} has no address", host));
            }
            Ok(found) => known.addresses = found,
            Err(error) => known.failure = Some(error.into()),
        }
    });
}

impl reqwest::dns::Resolve for Resolver {
    fn resolve(&self, name: reqwest::dns::Name) -> reqwest::dns::Resolving {
        Box::pin(async move {
            // The client puts the URL's port in place of 0.
            let found = addresses(name.as_str(), 0).await?;
            Ok(Box::new(found.into_iter()) as reqwest::dns::Addrs)
        })
    }
}
