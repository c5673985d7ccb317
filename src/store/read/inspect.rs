//! Bounded, read-only looks at any key, and the search for keys.

use futures_util::future::try_join_all;
use redis::cluster_routing::{RoutingInfo, SingleNodeRoutingInfo};
use redis::{ConnectionAddr, FromRedisValue, cmd, pipe};

use super::sizes::{MAX_READ_BYTES, too_large};
use crate::base::{Encoding, ToMessage, java, message};
use crate::store::connect::session::Connection;
use crate::store::{Cause, Error, Key, KeyType, Result, Store};

/// More than any number takes, so that a huge string is never fetched whole. Java's `BigDecimal`
/// takes about 300.
const NUMBER_BYTES: usize = 512;
const SCAN_STEP: usize = 1000;

/// A position in a scan of every primary.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    node: usize,
    position: u64,
}

/// The keys that one step of a scan has found.
pub struct ScanStep {
    pub keys: Vec<Key>,
    /// `None` after the last step.
    pub next: Option<Cursor>,
}

/// A key under the name that it really has, with its type.
pub struct Located {
    pub key: Key,
    pub kind: KeyType,
}

/// What a key that should be a counter holds.
pub enum Short {
    Bytes(Vec<u8>),
    TooLong,
    NotAString,
    Missing,
}

impl Store {
    /// Returns the key's type, or `None` for a missing key.
    pub async fn key_type(&self, key: &Key) -> Result<Option<KeyType>> {
        let name: String = self.query(cmd("TYPE").arg(key)).await?;
        match KeyType::ALL.iter().find(|kind| kind.name() == name) {
            None if name != "none" => {
                Err(Error::new(Cause::WrongType, message!("{key} is a {name}", key, name)))
            }
            kind => Ok(kind.copied()),
        }
    }

    /// Finds `key`, or its Java-serialized twin if only that exists.
    pub async fn locate(&self, key: &Key) -> Result<Option<Located>> {
        if let Some(kind) = self.key_type(key).await? {
            return Ok(Some(Located { key: key.clone(), kind }));
        }
        let twin = key.java_twin();
        Ok(unless_denied(self.key_type(&twin).await)?.map(|kind| Located { key: twin, kind }))
    }

    /// `locate`, which first looks for the name in `encoding`.
    pub async fn locate_in(&self, key: &Key, encoding: Encoding) -> Result<Option<Located>> {
        if let Some(respelled) = key.respelled(encoding)
            && let Some(kind) = unless_denied(self.key_type(&respelled).await)?
        {
            return Ok(Some(Located { key: respelled, kind }));
        }
        self.locate(key).await
    }

    /// Adds to a wrong-type error which key it is about, and what that holds.
    pub async fn explain(&self, error: Error, key: &Key, wanted: KeyType) -> Error {
        if error.cause != Cause::WrongType {
            return error;
        }
        let found = self
            .key_type(key)
            .await
            .ok()
            .flatten()
            .map_or(message!("different type"), |found| found.name().to_message());
        let reason = message!(
            "the key {key} has the wrong type: a {found}, not a {}",
            key,
            found,
            wanted.name()
        );
        Error::new(error.cause, reason)
    }

    pub async fn length(&self, key: &Key, kind: KeyType) -> Result<u64> {
        self.query_key(cmd(kind.length_command()).arg(key), key, kind).await
    }

    /// `query`, for a command on one key that may have the wrong type.
    pub(super) async fn query_key<T: FromRedisValue>(
        &self,
        command: &redis::Cmd,
        key: &Key,
        kind: KeyType,
    ) -> Result<T> {
        match self.query(command).await {
            Err(error) => Err(self.explain(error, key, kind).await),
            reply => reply,
        }
    }

    async fn short_string(&self, key: &Key) -> Result<Short> {
        match self.query::<Vec<u8>>(cmd("GETRANGE").arg(key).arg(0).arg(NUMBER_BYTES)).await {
            Err(error) if error.cause == Cause::WrongType => Ok(Short::NotAString),
            Ok(bytes) if bytes.len() > NUMBER_BYTES => Ok(Short::TooLong),
            Ok(bytes) if bytes.is_empty() => {
                match self.query::<String>(cmd("TYPE").arg(key)).await? {
                    kind if kind == "none" => Ok(Short::Missing),
                    _ => Ok(Short::Bytes(bytes)),
                }
            }
            bytes => bytes.map(Short::Bytes),
        }
    }

    pub async fn short_strings(&self, keys: &[Key]) -> Result<Vec<Short>> {
        try_join_all(keys.iter().map(|key| self.short_string(key))).await
    }

    /// Reads one field of a hash, also if Java serialized the field's name.
    pub async fn hash_field(&self, key: &Key, field: &str) -> Result<Option<Vec<u8>>> {
        self.hash_field_in(key, field, Encoding::default()).await
    }

    /// `hash_field`, which first looks for the name in `encoding`.
    pub async fn hash_field_in(
        &self,
        key: &Key,
        field: &str,
        encoding: Encoding,
    ) -> Result<Option<Vec<u8>>> {
        let respelled = encoding.respelled(field);
        let serialized = java::field_names(field);
        let plain = respelled.as_deref().into_iter().chain([field.as_bytes()]);
        let names: Vec<_> = plain.chain(serialized.iter().map(Vec::as_slice)).collect();
        if self.field_sizes(key, &names).await?.into_iter().sum::<usize>() > MAX_READ_BYTES {
            return Err(too_large(key, MAX_READ_BYTES));
        }
        let read = cmd("HMGET").arg(key).arg(&names).take();
        let values: Vec<Option<Vec<u8>>> = self.query_key(&read, key, KeyType::Hash).await?;
        Ok(values.into_iter().flatten().next())
    }

    pub async fn list_item(&self, key: &Key, index: i64) -> Result<Option<Vec<u8>>> {
        Ok(self.list_run(key, index, 1).await?.items.pop())
    }

    /// A zset's first members, with their scores.
    pub async fn lowest<T: FromRedisValue>(
        &self,
        key: &Key,
        count: usize,
    ) -> Result<Vec<(T, f64)>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        self.query(cmd("ZRANGE").arg(key).arg(0).arg(count - 1).arg("WITHSCORES")).await
    }

    /// A zset's members from the rank `first` on, with their scores.
    pub async fn ranked(&self, key: &Key, first: u64, count: u64) -> Result<Vec<(Vec<u8>, f64)>> {
        self.check_read_size(key, KeyType::Zset, count).await?;
        self.query(cmd("ZRANGE").arg(key).arg(first).arg(first + count - 1).arg("WITHSCORES")).await
    }

    /// Counts, for each bound, how many of a zset's scores lie below it.
    pub async fn counts_below(&self, key: &Key, bounds: &[f64]) -> Result<Vec<u64>> {
        let mut reads = pipe();
        for bound in bounds {
            reads.cmd("ZCOUNT").arg(key).arg("-inf").arg(format!("({bound}"));
        }
        self.read_together(&reads).await
    }

    /// Takes one step through the keys that start with `prefix`, plain or Java-serialized.
    pub async fn scan(&self, prefix: &Key, cursor: Cursor) -> Result<ScanStep> {
        let session = self.session()?;
        let pattern = [b"*", &prefix.escaped()[..], b"*"].concat();
        let step = cmd("SCAN")
            .arg(cursor.position)
            .arg("MATCH")
            .arg(pattern)
            .arg("COUNT")
            .arg(SCAN_STEP)
            .take();
        let (position, names): (u64, Vec<Vec<u8>>) =
            match (session.connection(), session.primaries.get(cursor.node)) {
                (
                    Connection::Cluster(mut cluster),
                    Some(
                        ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. },
                    ),
                ) => {
                    let node = SingleNodeRoutingInfo::ByAddress { host: host.clone(), port: *port };
                    let reply = cluster.route_command(step, RoutingInfo::SingleNode(node)).await?;
                    redis::from_redis_value(reply.extract_error()?)
                        .map_err(redis::RedisError::from)?
                }
                _ => self.query(&step).await?,
            };
        let has_prefix = |name: &Vec<u8>| {
            java::string_in(name).as_deref().map_or(&name[..], str::as_bytes).starts_with(&prefix.0)
        };
        let node = cursor.node + usize::from(position == 0);
        let next = (node < session.primaries.len()).then_some(Cursor { node, position });
        Ok(ScanStep { keys: names.into_iter().filter(has_prefix).map(Key).collect(), next })
    }
}

/// A user limited to some keys may not look for their Java twins, and then has none.
pub fn unless_denied<T: Default>(outcome: Result<T>) -> Result<T> {
    match outcome {
        Err(error) if error.cause == Cause::Denied => Ok(T::default()),
        other => other,
    }
}
