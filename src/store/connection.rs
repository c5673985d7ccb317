//! Finds the primary or primaries behind an endpoint, and connects to them.

use std::{collections::HashMap, sync::atomic::AtomicBool, time::Duration};

use futures_util::future::{FutureExt, select_ok};
use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::{AsyncConnectionConfig, ConnectionAddr, RedisConnectionInfo, RedisFuture, Value, cmd};

use super::endpoint::{Sentinel, connection_info, tcp_settings};
use super::{Cause, Endpoint, Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Session {
    connection: Connection,
    pub(super) primaries: Vec<ConnectionAddr>,
    /// The Sentinel that named the primary, kept to ask it again.
    sentinel: Option<MultiplexedConnection>,
    pub(super) refuses_probe: AtomicBool,
}

#[derive(Clone)]
pub(super) enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

pub(super) fn timeouts() -> AsyncConnectionConfig {
    AsyncConnectionConfig::new()
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT))
}

impl Endpoint {
    pub(super) async fn connect_node(
        &self,
        node: &ConnectionAddr,
        login: RedisConnectionInfo,
        config: &AsyncConnectionConfig,
    ) -> Result<MultiplexedConnection> {
        let info = connection_info(node, login)?;
        let client = match self.certificates() {
            Some(certificates) => redis::Client::build_with_tls(info, certificates)?,
            None => redis::Client::open(info)?,
        };
        Ok(client.get_multiplexed_async_connection_with_config(config).await?)
    }

    /// Tries every seed at once, so that a dead one delays nothing.
    pub(super) async fn connect(&self) -> Result<Session> {
        let attempts = self.seeds.iter().map(|seed| self.connect_through(seed).boxed());
        Ok(select_ok(attempts).await?.0)
    }

    async fn connect_through(&self, seed: &ConnectionAddr) -> Result<Session> {
        let (node, sentinel) = match &self.sentinel {
            Some(sentinel) => {
                let mut asked =
                    self.connect_node(seed, sentinel.login.clone(), &timeouts()).await?;
                (self.named_primary(sentinel, &mut asked).await?, Some(asked))
            }
            None => (seed.clone(), None),
        };
        let mut single = self.connect_node(&node, self.login.clone(), &timeouts()).await?;
        // HELLO needs no permission. A proxy that lacks it is a single server to us.
        let hello: HashMap<String, Value> = match cmd("HELLO").query_async(&mut single).await {
            Err(error) if error.is_io_error() => return Err(error.into()),
            answer => answer.unwrap_or_default(),
        };
        let says = |field, word: &str| hello.get(field) == Some(&Value::BulkString(word.into()));
        if sentinel.is_some() && says("role", "replica") {
            return Err(Error::new(Cause::Unreachable, "Sentinel has not yet named a new primary"));
        }
        let (connection, primaries) = if says("mode", "cluster") {
            let primaries = self.cluster_primaries(&mut single).await?;
            (self.connect_cluster(&node).await?, primaries)
        } else {
            (Connection::Single(single), vec![node])
        };
        Ok(Session { connection, primaries, sentinel, refuses_probe: AtomicBool::new(false) })
    }

    async fn connect_cluster(&self, seed: &ConnectionAddr) -> Result<Connection> {
        let mut builder = ClusterClient::builder([connection_info(seed, self.login.clone())?])
            .tcp_settings(tcp_settings())
            .connection_timeout(CONNECT_TIMEOUT)
            .response_timeout(RESPONSE_TIMEOUT)
            .overall_response_timeout(Some(RESPONSE_TIMEOUT));
        if let Some(certificates) = self.certificates() {
            builder = builder.certs(certificates);
        }
        Ok(Connection::Cluster(builder.build()?.get_async_connection().await?))
    }

    async fn named_primary(
        &self,
        sentinel: &Sentinel,
        connection: &mut MultiplexedConnection,
    ) -> Result<ConnectionAddr> {
        let name = &sentinel.primary_name;
        let question = cmd("SENTINEL").arg("get-master-addr-by-name").arg(name).take();
        let answer: Option<(String, u16)> = question.query_async(connection).await?;
        let unknown = || Error::new(Cause::Unreachable, format!("Sentinel knows no {name:?}"));
        answer.map(|(host, port)| self.tcp(host, port)).ok_or_else(unknown)
    }

    async fn cluster_primaries(
        &self,
        via: &mut impl ConnectionLike,
    ) -> Result<Vec<ConnectionAddr>> {
        let ranges: Vec<Vec<Value>> = cmd("CLUSTER").arg("SLOTS").query_async(via).await?;
        let primary = |range: &Vec<Value>| match range.get(2)?.as_sequence()? {
            [Value::BulkString(host), Value::Int(port), ..] => {
                Some((String::from_utf8_lossy(host).into_owned(), u16::try_from(*port).ok()?))
            }
            _ => None,
        };
        let nodes: std::collections::BTreeSet<_> = ranges.iter().filter_map(primary).collect();
        Ok(nodes.into_iter().map(|(host, port)| self.tcp(host, port)).collect())
    }

    /// Whether a failover has left `session` on servers that are no longer the primaries.
    /// A Sentinel that stops answering counts too, so that another is found.
    pub(super) async fn has_moved(&self, session: &Session) -> bool {
        let current = match self.sentinel.as_ref().zip(session.sentinel.clone()) {
            Some((sentinel, mut asked)) => {
                self.named_primary(sentinel, &mut asked).await.map(|p| vec![p])
            }
            None if session.is_cluster() => self.cluster_primaries(&mut session.connection()).await,
            None => return false,
        };
        current.as_ref() != Ok(&session.primaries)
    }
}

impl Session {
    pub(super) fn connection(&self) -> Connection {
        self.connection.clone()
    }

    pub fn is_cluster(&self) -> bool {
        matches!(self.connection, Connection::Cluster(_))
    }
}

impl ConnectionLike for Connection {
    fn req_packed_command<'a>(&'a mut self, command: &'a redis::Cmd) -> RedisFuture<'a, Value> {
        match self {
            Self::Single(single) => single.req_packed_command(command),
            Self::Cluster(cluster) => cluster.req_packed_command(command),
        }
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a redis::Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        match self {
            Self::Single(single) => single.req_packed_commands(pipeline, offset, count),
            Self::Cluster(cluster) => cluster.req_packed_commands(pipeline, offset, count),
        }
    }

    fn get_db(&self) -> i64 {
        match self {
            Self::Single(single) => single.get_db(),
            Self::Cluster(cluster) => cluster.get_db(),
        }
    }
}
