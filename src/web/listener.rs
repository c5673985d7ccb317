//! The accept loop. warp's own sets no `TCP_NODELAY`, no header time-out and no limit.

use std::{convert::Infallible, io, net::SocketAddr, sync::Arc, time::Duration};

use futures_util::future::{Either, ready};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tower_service::Service;
use tracing::warn;

use super::reply::Problem;
use super::transport::{Stream, Transport};
use super::{Web, router};
use crate::base::message;
use crate::base::metrics::METRICS;
use crate::base::throttle::Throttle;

/// For a TLS handshake, for a request's headers, and for an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// For a peer that takes none of what is sent to it.
const SEND_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HEADER_BYTES: usize = 64 << 10;
/// Connections past the limit that may wait for their 503 at one time.
const MAX_REFUSALS: usize = 256;
/// For Redis, the broker and commands.
const SPARE_FILES: usize = 128;

/// A bound port, with its TLS and its limit of connections.
pub struct Listener {
    tcp: TcpListener,
    tls: Option<TlsAcceptor>,
    max_connections: usize,
}

impl Listener {
    pub fn bind(
        address: SocketAddr,
        tls: Option<TlsAcceptor>,
        max_connections: usize,
    ) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
        socket.set_reuseaddr(true)?;
        // Connections inherit this. It also closes that of a display that lost power, without pings.
        #[cfg(target_os = "linux")]
        socket2::SockRef::from(&socket).set_tcp_user_timeout(Some(SEND_TIMEOUT))?;
        socket.bind(address)?;
        let room = raise_file_limit().saturating_sub(MAX_REFUSALS + SPARE_FILES).max(64);
        if room < max_connections {
            tracing::info!("the system's open-file limit allows {room} connections");
        }
        Ok(Self {
            tcp: socket.listen(u16::MAX.into())?,
            tls,
            max_connections: max_connections.min(room),
        })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }

    pub async fn serve(self, web: Arc<Web>) {
        let places = Arc::new(Semaphore::new(self.max_connections));
        let refusals = Arc::new(Semaphore::new(MAX_REFUSALS));
        let complaints = Throttle::default();
        while let Some(accepted) = web.stop.run_until_cancelled(self.tcp.accept()).await {
            let (tcp, peer) = match accepted {
                Ok(accepted) => accepted,
                Err(error) => {
                    if complaints.allows() {
                        warn!("cannot accept a connection: {error}");
                    }
                    tokio::time::sleep(Duration::from_millis(50)).await;
                    continue;
                }
            };
            let place = places.clone().try_acquire_owned();
            let refused_at = place.is_err().then_some(self.max_connections);
            let permit = place.or_else(|_| {
                METRICS.connections_refused.inc();
                refusals.clone().try_acquire_owned()
            });
            if let Ok(permit) = permit {
                let connection = Connection { web: web.clone(), peer, refused_at };
                web.connections.spawn(connection.serve(tcp, self.tls.clone(), permit));
            }
        }
    }
}

/// One accepted connection, which serves HTTP requests.
struct Connection {
    web: Arc<Web>,
    peer: SocketAddr,
    /// The limit, if this connection is past it.
    refused_at: Option<usize>,
}

impl Connection {
    async fn serve(self, tcp: TcpStream, tls: Option<TlsAcceptor>, permit: OwnedSemaphorePermit) {
        let _ = tcp.set_nodelay(true);
        let stream = match tls {
            None => Stream::Plain(tcp),
            Some(tls) => {
                match tokio::time::timeout(HEADER_TIMEOUT, Box::pin(tls.accept(tcp))).await {
                    Ok(Ok(secured)) => Stream::Tls(Box::new(secured)),
                    _ => return,
                }
            }
        };
        let hang_up = CancellationToken::new();
        let routes = warp::service(router::filter(self.web.clone(), self.peer, hang_up.clone()));
        let service = service_fn(|request| match self.refused_at {
            None => Either::Left(routes.clone().call(request)),
            Some(limit) => {
                let detail = message!(
                    "the limit of {limit} connections is reached; see limits.connections",
                    limit
                );
                Either::Right(ready(Ok::<_, Infallible>(Problem::new(503, detail).into_response())))
            }
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .max_header_size(MAX_HEADER_BYTES)
            .max_buf_size(MAX_HEADER_BYTES)
            .keep_alive(self.refused_at.is_none())
            .serve_connection(TokioIo::new(Transport::new(stream, permit)), service)
            .with_upgrades();
        let mut connection = std::pin::pin!(connection);
        let serving = hang_up.run_until_cancelled(connection.as_mut());
        if self.web.stop.run_until_cancelled(serving).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}

/// Raises the limit of open files as far as the system allows, and returns the limit now in force.
fn raise_file_limit() -> usize {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize)
}
