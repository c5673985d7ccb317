//! Finds a Cluster's primaries, and has the redis crate's Cluster client dial them our way.

use std::{cell::Cell, collections::BTreeSet, io, net::SocketAddr};

use futures_util::future::{FutureExt, join_all, ready};
use redis::aio::ConnectionLike;
use redis::cluster::ClusterClient;
use redis::cluster_async::{ClusterConnection, Connect};
use redis::io::AsyncDNSResolver;
use redis::{AsyncConnectionConfig, ConnectionAddr, IntoConnectionInfo, RedisFuture, Value, cmd};

use super::dial::{CONNECT_TIMEOUT, Node};
use crate::base::{lookup, message};
use crate::store::{Cause, Endpoint, Error, Result};

/// Asks a Cluster for its primaries. `entry` is the node through which it was found.
pub async fn primaries(
    via: &mut impl ConnectionLike,
    entry: &ConnectionAddr,
) -> Result<Vec<ConnectionAddr>> {
    let ranges: Vec<Vec<Value>> = cmd("CLUSTER").arg("SLOTS").query_async(via).await?;
    let primary = |range: &Vec<Value>| match (range.get(2)?.as_sequence()?, entry) {
        ([Value::BulkString(host), Value::Int(port), ..], _) if !host.is_empty() => {
            Some((String::from_utf8_lossy(host).into_owned(), u16::try_from(*port).ok()?))
        }
        // A node that has met no other does not know its own address.
        ([_, Value::Int(port), ..], ConnectionAddr::Tcp(host, _)) => {
            Some((host.clone(), u16::try_from(*port).ok()?))
        }
        _ => None,
    };
    let nodes: BTreeSet<_> = ranges.iter().filter_map(primary).collect();
    if nodes.is_empty() {
        let reason = message!("Redis is in Cluster mode, and no node has any slots");
        return Err(Error::new(Cause::NoSlots, reason));
    }
    Ok(nodes.into_iter().map(|(host, port)| ConnectionAddr::Tcp(host, port)).collect())
}

/// Looks the nodes' names up in advance, since the Cluster client's time limit would include that.
pub async fn look_up(nodes: &[ConnectionAddr]) {
    let lookups = nodes.iter().filter_map(|node| match node {
        ConnectionAddr::Tcp(host, port) => Some(lookup::addresses(host, *port)),
        _ => None,
    });
    join_all(lookups).await;
}

impl Endpoint {
    pub(super) async fn connect_cluster(
        &self,
        entry: &ConnectionAddr,
    ) -> Result<ClusterConnection<Node>> {
        let entry = entry.clone().into_connection_info()?.set_redis_settings(self.login.clone());
        let client = ClusterClient::builder([entry])
            .async_dns_resolver(EndpointResolver(self.clone()))
            .connection_timeout(CONNECT_TIMEOUT)
            .response_timeout(self.patience)
            .overall_response_timeout(Some(self.patience));
        Ok(client.build()?.get_async_generic_connection().await?)
    }

    /// The Cluster client would report a node with a bad certificate only as missing.
    pub(super) async fn check_certificates(&self, nodes: &[ConnectionAddr]) -> Result<()> {
        if self.tls.is_none() {
            return Ok(());
        }
        let attempts = nodes.iter().map(|node| self.dial(node));
        let mut errors = join_all(attempts).await.into_iter().filter_map(Result::err);
        errors.find(|error| error.cause == Cause::Certificate).map_or(Ok(()), Err)
    }
}

/// A fake resolver that passes the endpoint to `Connect`, which is given nothing of its client's
/// but the resolver, and that only inside an opaque config. Asked for an address, it stores the
/// endpoint in `ENDPOINT` and fails, so the crate itself dials nothing.
struct EndpointResolver(Endpoint);

tokio::task_local! {
    static ENDPOINT: Cell<Option<Endpoint>>;
}

impl AsyncDNSResolver for EndpointResolver {
    fn resolve<'a, 'b: 'a>(
        &'a self,
        _: &'b str,
        _: u16,
    ) -> RedisFuture<'a, Box<dyn Iterator<Item = SocketAddr> + Send + 'a>> {
        let _ = ENDPOINT.try_with(|slot| slot.set(Some(self.0.clone())));
        ready(Err(io::Error::other("keywall dials for itself").into())).boxed()
    }
}

impl Connect for Node {
    fn connect_with_config<'a, T>(info: T, config: AsyncConnectionConfig) -> RedisFuture<'a, Self>
    where
        T: IntoConnectionInfo + Send + 'a,
    {
        let connect = async move {
            let client = redis::Client::open(info)?;
            let _ = client.get_multiplexed_async_connection_with_config(&config).await;
            let endpoint = ENDPOINT.with(Cell::take);
            let endpoint =
                endpoint.ok_or(io::Error::other("the Cluster client has no endpoint"))?;
            let address = client.get_connection_info().addr();
            let node = endpoint.connect_node(address, endpoint.login.clone(), &config).await;
            Ok(node.map_err(|error| io::Error::new(io::ErrorKind::NotConnected, error))?)
        };
        ENDPOINT.scope(Cell::new(None), connect).boxed()
    }
}
