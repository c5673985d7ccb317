//! Connects to the primary or primaries behind an endpoint.

use std::{collections::HashMap, sync::atomic::AtomicBool};

use futures_util::stream::{FuturesUnordered, StreamExt};
use redis::aio::ConnectionLike;
use redis::cluster_async::ClusterConnection;
use redis::{AsyncConnectionConfig, ConnectionAddr, RedisFuture, Value, cmd};

use super::dial::{Node, RESPONSE_TIMEOUT};
use super::wait_for_replicas::Replicas;
use super::{cluster, proxy};
use crate::base::message;
use crate::store::{Cause, Endpoint, Error, Result};

/// One established connection to Redis, with what was learned about the server.
pub struct Session {
    connection: Connection,
    /// The node that was dialled first.
    entry: ConnectionAddr,
    pub(in crate::store) primaries: Vec<ConnectionAddr>,
    pub(in crate::store) server: Server,
    /// Present when writes must wait for replicas.
    pub(in crate::store) replicas: Option<Replicas>,
    /// The server has refused the script that tests whether it takes writes.
    pub(super) refuses_probe: AtomicBool,
    pub(in crate::store) refuses_info: AtomicBool,
}

/// The client for a single server or for a Cluster.
#[derive(Clone)]
pub(in crate::store) enum Connection {
    Single(Node),
    Cluster(ClusterConnection<Node>),
}

/// What a server says of itself. A proxy may say nothing, and is then a single server to us.
#[derive(Default)]
pub(in crate::store) struct Server {
    mode: String,
    pub is_replica: bool,
    pub major_version: Option<u32>,
    has_hello: bool,
    hangs_up_at_hello: bool,
}

pub(in crate::store) fn timeouts() -> AsyncConnectionConfig {
    AsyncConnectionConfig::new().set_response_timeout(Some(RESPONSE_TIMEOUT))
}

impl Endpoint {
    /// Tries every seed at once, so that a dead one delays nothing.
    pub(super) async fn connect_any(&self) -> Result<Session> {
        let mut attempts: FuturesUnordered<_> =
            self.seeds.iter().map(|seed| self.connect_through(seed)).collect();
        let mut errors = Vec::new();
        while let Some(attempt) = attempts.next().await {
            match attempt {
                Ok(session) => return Ok(session),
                Err(error) => errors.push(error),
            }
        }
        Err(Error::most_telling(errors))
    }

    pub(super) async fn connect_through(&self, entry: &ConnectionAddr) -> Result<Session> {
        let config = timeouts().set_response_timeout(Some(self.patience));
        let mut node = self.connect_node(entry, self.login.clone(), &config).await?;
        let server = match Server::by_hello(&mut node).await {
            Ok(server) => server,
            Err(error) if proxy::is_hang_up(&error) => {
                node = self.connect_to_proxy(entry, &config).await?;
                Server { hangs_up_at_hello: true, ..Server::by_info(&mut node).await? }
            }
            Err(error) if error.is_io_error() => return Err(error.into()),
            Err(_) => Server::by_info(&mut node).await?,
        };
        if self.sentinel.is_some() && server.is_replica {
            return Err(Error::new(
                Cause::Unreachable,
                message!("Sentinel has not yet named a new primary"),
            ));
        }
        let nodes = match server.mode.as_str() {
            "cluster" => match cluster::primaries(&mut node, entry).await {
                // A proxy may pass on the INFO of a node behind it.
                Err(error) if !server.has_hello && error.cause == Cause::Other => None,
                nodes => Some(nodes?),
            },
            "sentinel" => {
                let reason =
                    message!("this is a Sentinel, not Redis: write redis+sentinel://HOSTS/NAME");
                return Err(Error::new(Cause::Misdirected, reason));
            }
            _ => None,
        };
        let (connection, primaries) = match nodes {
            Some(nodes) => {
                cluster::look_up(&nodes).await;
                self.check_certificates(&nodes).await?;
                (Connection::Cluster(self.connect_cluster(entry).await?), nodes)
            }
            None => (Connection::Single(node), vec![entry.clone()]),
        };
        let replicas = match self.wait_replicas {
            0 => None,
            count => Some(Replicas::new(self.connect_again(&connection, entry).await?, count)),
        };
        Ok(Session {
            connection,
            entry: entry.clone(),
            primaries,
            server,
            replicas,
            refuses_probe: AtomicBool::new(false),
            refuses_info: AtomicBool::new(false),
        })
    }

    async fn connect_again(&self, like: &Connection, entry: &ConnectionAddr) -> Result<Connection> {
        Ok(match like {
            Connection::Cluster(_) => Connection::Cluster(self.connect_cluster(entry).await?),
            Connection::Single(_) => {
                Connection::Single(self.connect_node(entry, self.login.clone(), &timeouts()).await?)
            }
        })
    }
}

impl Server {
    /// `HELLO` needs no permission, but came with Redis 6.0, where it needs its argument.
    async fn by_hello(node: &mut Node) -> redis::RedisResult<Self> {
        let hello: HashMap<String, Value> = cmd("HELLO").arg(2).query_async(node).await?;
        let text = |name: &str| redis::from_redis_value_ref(hello.get(name)?).ok();
        Ok(Self { has_hello: true, ..Self::new(text("mode"), text("role"), text("version")) })
    }

    async fn by_info(node: &mut Node) -> Result<Self> {
        match cmd("INFO").query_async::<redis::InfoDict>(node).await {
            Ok(info) => {
                Ok(Self::new(info.get("redis_mode"), info.get("role"), info.get("redis_version")))
            }
            // A missing password must show here: the redis crate miscounts a refused `MULTI`.
            Err(error) if error.is_io_error() || error.code() == Some("NOAUTH") => {
                Err(error.into())
            }
            Err(_) => Ok(Self::default()),
        }
    }

    /// Whether to try `CLIENT TRACKING`, which needs `HELLO`. A server that lacks that would quote
    /// it in its error, with the password.
    pub fn may_track(&self) -> bool {
        self.has_hello || (self.major_version >= Some(6) && !self.hangs_up_at_hello)
    }

    fn new(mode: Option<String>, role: Option<String>, version: Option<String>) -> Self {
        Self {
            mode: mode.unwrap_or_default(),
            is_replica: matches!(role.as_deref(), Some("replica" | "slave")),
            major_version: version.and_then(|version| version.split('.').next()?.parse().ok()),
            has_hello: false,
            hangs_up_at_hello: false,
        }
    }
}

impl Session {
    pub(in crate::store) fn connection(&self) -> Connection {
        self.connection.clone()
    }

    pub fn is_cluster(&self) -> bool {
        matches!(self.connection, Connection::Cluster(_))
    }

    /// Whether a Cluster's primaries are no longer those that this session found.
    pub(super) async fn has_other_primaries(&self) -> bool {
        cluster::primaries(&mut self.connection(), &self.entry).await.as_ref()
            != Ok(&self.primaries)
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
