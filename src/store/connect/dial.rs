//! Opens connections to one node. The redis crate's own dialling takes no TLS settings but
//! a list of authorities.

use std::{path::Path, sync::Arc, time::Duration};

use futures_util::future::{FutureExt, ready};
use redis::aio::{ConnectionLike, MultiplexedConnection, PubSub};
use redis::{
    AsyncConnectionConfig, ConnectionAddr, RedisConnectionInfo, RedisError, RedisFuture, Value,
};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};
use tokio_util::task::AbortOnDropHandle;

use super::proxy;
use crate::base::{lookup, message, tls};
use crate::store::changes::batching::BatchingSocket;
use crate::store::changes::deduplicating::Deduplicated;
use crate::store::{Cause, Endpoint, Error, Result};

/// The time limit for a connection, and again for its login. The lookup of a name has a limit of
/// its own.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
pub const RESPONSE_TIMEOUT: Duration = Duration::from_secs(3);

/// A byte stream to a server: TCP, TLS or a Unix socket.
pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// A connection to one server, which closes with its last clone.
#[derive(Clone)]
pub struct Node {
    connection: MultiplexedConnection,
    /// The commands at which a proxy would hang up.
    pub(super) unsupported: Arc<[&'static str]>,
    _driver: Arc<AbortOnDropHandle<()>>,
}

pub async fn within<T, E: Into<Error>>(
    patience: Duration,
    work: impl Future<Output = std::result::Result<T, E>>,
) -> Result<T> {
    let late = |_| Error::new(Cause::Timeout, message!("Redis does not answer"));
    tokio::time::timeout(patience, work).await.map_err(late)?.map_err(Into::into)
}

impl Endpoint {
    pub(in crate::store) async fn connect_node(
        &self,
        node: &ConnectionAddr,
        login: RedisConnectionInfo,
        config: &AsyncConnectionConfig,
    ) -> Result<Node> {
        let stream = self.dial(node).await?;
        let login = login.set_skip_set_lib_name();
        within(CONNECT_TIMEOUT, async {
            let (connection, driver) =
                MultiplexedConnection::new_with_config(&login, stream, config.clone()).await?;
            let _driver = Arc::new(AbortOnDropHandle::new(tokio::spawn(driver)));
            Result::Ok(Node { connection, unsupported: Arc::default(), _driver })
        })
        .await
    }

    /// Opens a connection for subscriptions, whose commands have no time-out of their own.
    pub(in crate::store) async fn connect_subscriber(
        &self,
        node: &ConnectionAddr,
        login: RedisConnectionInfo,
    ) -> Result<PubSub> {
        let stream = Deduplicated::new(self.dial_as(node, BatchingSocket::new).await?);
        within(CONNECT_TIMEOUT, PubSub::new(&login.set_skip_set_lib_name(), stream)).await
    }

    pub(in crate::store) async fn dial(&self, node: &ConnectionAddr) -> Result<Box<dyn Stream>> {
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
                return Ok(Box::new(within(CONNECT_TIMEOUT, connect_unix(path)).await?));
            }
            _ => {
                return Err(Error::new(
                    Cause::Misdirected,
                    message!("cannot dial {node}", node.to_string()),
                ));
            }
        };
        let addresses = lookup::addresses(host, port).await.map_err(RedisError::from)?;
        within(CONNECT_TIMEOUT, async {
            let tcp = lookup::connect(&addresses).await.map_err(RedisError::from)?;
            let Some(tls) = &self.tls else { return Ok(Box::new(wrap(tcp)) as Box<dyn Stream>) };
            match tls.secure(host, tcp).await {
                Ok(secured) => Ok(Box::new(secured)),
                Err(error) if error.is_of_certificate => Err(Error::new(
                    Cause::Certificate,
                    message!("no TLS with Redis at {node}: {error}", node.to_string(), error),
                )),
                Err(error) => Err(Error::new(
                    Cause::Unreachable,
                    message!("Redis is unreachable: {error}", error),
                )),
            }
        })
        .await
    }

    /// How the URL should start, if the server takes TLS and it does not, or the other way round.
    /// No password is sent.
    pub async fn better_scheme(&self) -> Option<&'static str> {
        let ConnectionAddr::Tcp(host, port) = self.seeds.first()? else { return None };
        let addresses = lookup::addresses(host, *port).await.ok()?;
        let probe = async {
            let mut tcp = lookup::connect(&addresses).await.ok()?;
            if self.tls.is_some() {
                tcp.write_all(b"PING\r\n").await.ok()?;
                return matches!(tcp.read_u8().await, Ok(b'+' | b'-')).then_some("redis");
            }
            let client = tls::Client::new("redis", &[host], Default::default()).ok()?;
            let refusal = client.secure(host, tcp).await.err();
            refusal.is_none_or(|error| error.is_of_certificate).then_some("rediss")
        };
        tokio::time::timeout(CONNECT_TIMEOUT, probe).await.ok()?
    }
}

async fn connect_unix(path: &Path) -> redis::RedisResult<UnixStream> {
    Ok(UnixStream::connect(path).await?)
}

impl Node {
    /// Only in RESP3, where a subscriber can go on sending commands.
    pub(in crate::store) async fn subscribe(&mut self, channel: &str) -> Result<()> {
        Ok(self.connection.subscribe(channel).await?)
    }
}

impl ConnectionLike for Node {
    fn req_packed_command<'a>(&'a mut self, command: &'a redis::Cmd) -> RedisFuture<'a, Value> {
        match proxy::refusal(&self.unsupported, command) {
            Some(refusal) => ready(Ok(refusal)).boxed(),
            None => self.connection.req_packed_command(command),
        }
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a redis::Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        if !self.unsupported.is_empty()
            && let Some(refusal) =
                pipeline.cmd_iter().find_map(|command| proxy::refusal(&self.unsupported, command))
        {
            return ready(refusal.extract_error().map(|value| vec![value])).boxed();
        }
        self.connection.req_packed_commands(pipeline, offset, count)
    }

    fn get_db(&self) -> i64 {
        self.connection.get_db()
    }
}
