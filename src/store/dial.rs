//! Opens connections to one node. The redis crate's own dialling takes no TLS settings but
//! a list of authorities.

use std::{sync::Arc, time::Duration};

use futures_util::future::{FutureExt, select_ok};
use redis::aio::{ConnectionLike, MultiplexedConnection, PubSub};
use redis::{
    AsyncConnectionConfig, ConnectionAddr, RedisConnectionInfo, RedisError, RedisFuture, Value,
};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream, lookup_host};
use tokio_util::task::AbortOnDropHandle;

use super::changes::{gathering::Gathering, thinning::Thinned};
use super::{Cause, Endpoint, Error, Result};
use crate::tls;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
pub const RESPONSE_TIMEOUT: Duration = Duration::from_secs(3);

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// A connection to one server, which closes with its last clone.
#[derive(Clone)]
pub struct Node {
    connection: MultiplexedConnection,
    _driver: Arc<AbortOnDropHandle<()>>,
}

pub async fn within<T, E: Into<Error>>(
    patience: Duration,
    work: impl Future<Output = std::result::Result<T, E>>,
) -> Result<T> {
    let late = |_| Error::new(Cause::Timeout, "Redis does not answer");
    tokio::time::timeout(patience, work).await.map_err(late)?.map_err(Into::into)
}

impl Endpoint {
    pub(super) async fn connect_node(
        &self,
        node: &ConnectionAddr,
        login: RedisConnectionInfo,
        config: &AsyncConnectionConfig,
    ) -> Result<Node> {
        within(CONNECT_TIMEOUT, async {
            let (stream, login) = (self.dial(node).await?, login.set_skip_set_lib_name());
            let (connection, driver) =
                MultiplexedConnection::new_with_config(&login, stream, config.clone()).await?;
            let _driver = Arc::new(AbortOnDropHandle::new(tokio::spawn(driver)));
            Result::Ok(Node { connection, _driver })
        })
        .await
    }

    /// Its commands have no time-out of their own.
    pub(super) async fn connect_subscriber(
        &self,
        node: &ConnectionAddr,
        login: RedisConnectionInfo,
    ) -> Result<PubSub> {
        within(CONNECT_TIMEOUT, async {
            let stream = Thinned::new(self.dial_as(node, Gathering::new).await?);
            Result::Ok(PubSub::new(&login.set_skip_set_lib_name(), stream).await?)
        })
        .await
    }

    pub(super) async fn dial(&self, node: &ConnectionAddr) -> Result<Box<dyn Stream>> {
        self.dial_as(node, |tcp| tcp).await
    }

    /// `wrap` is for TCP with no TLS.
    async fn dial_as<T: Stream + 'static>(
        &self,
        node: &ConnectionAddr,
        wrap: fn(TcpStream) -> T,
    ) -> Result<Box<dyn Stream>> {
        let (host, port) = match node {
            ConnectionAddr::Tcp(host, port) => (host, *port),
            ConnectionAddr::Unix(path) => {
                return Ok(Box::new(UnixStream::connect(path).await.map_err(RedisError::from)?));
            }
            _ => return Err(Error::new(Cause::Misdirected, format!("cannot dial {node}"))),
        };
        let tcp = connect_tcp(host, port).await.map_err(RedisError::from)?;
        let Some(tls) = &self.tls else { return Ok(Box::new(wrap(tcp))) };
        match tls.secure(host, tcp).await {
            Ok(secured) => Ok(Box::new(secured)),
            Err(error) if error.is::<tls::Problem>() => {
                Err(Error::new(Cause::Certificate, format!("no TLS with Redis at {node}: {error}")))
            }
            Err(error) => {
                Err(Error::new(Cause::Unreachable, format!("Redis is unreachable: {error}")))
            }
        }
    }

    /// How the URL should start, if the server takes TLS and it does not, or the other way round.
    /// No password is sent.
    pub async fn better_scheme(&self) -> Option<&'static str> {
        let ConnectionAddr::Tcp(host, port) = self.seeds.first()? else { return None };
        let probe = async {
            let mut tcp = connect_tcp(host, *port).await.ok()?;
            if self.tls.is_some() {
                tcp.write_all(b"PING\r\n").await.ok()?;
                return matches!(tcp.read_u8().await, Ok(b'+' | b'-')).then_some("redis");
            }
            let client = tls::Client::new("redis", &[host], Default::default()).ok()?;
            let refusal = client.secure(host, tcp).await.err();
            refusal.is_none_or(|error| error.is::<tls::Problem>()).then_some("rediss")
        };
        tokio::time::timeout(CONNECT_TIMEOUT, probe).await.ok()?
    }
}

/// Tries all of a host's addresses at once, so that a dead one delays nothing.
async fn connect_tcp(host: &str, port: u16) -> std::io::Result<TcpStream> {
    let addresses = lookup_host((host, port)).await?;
    let attempts: Vec<_> = addresses.map(|address| TcpStream::connect(address).boxed()).collect();
    if attempts.is_empty() {
        return Err(std::io::Error::other(format!("{host} has no address")));
    }
    let (tcp, _) = select_ok(attempts).await?;
    tcp.set_nodelay(true).map(|()| tcp)
}

impl ConnectionLike for Node {
    fn req_packed_command<'a>(&'a mut self, command: &'a redis::Cmd) -> RedisFuture<'a, Value> {
        self.connection.req_packed_command(command)
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a redis::Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        self.connection.req_packed_commands(pipeline, offset, count)
    }

    fn get_db(&self) -> i64 {
        self.connection.get_db()
    }
}
