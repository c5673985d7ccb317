//! All of keywall's own keys, read out and written back. Values travel as plain items, since a
//! `DUMP` fits only its own server's version and `RESTORE` needs a dangerous right.

pub mod archive;
mod data_key;
mod reading;
mod restore_guard;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures_util::future::try_join_all;
use redis::cmd;

use super::read::inspect::{Cursor, ScanStep};
use super::{Cause, Error, Key, KeyType, Result, Store};
use crate::base::{message, now_ms};
pub use data_key::DataKey;
pub use restore_guard::{Claim, RestoreGuard};

/// How many of a key's items Redis samples to estimate its size.
const WEIGHED_ITEMS: usize = 100;
const ASKED_AT_ONCE: usize = 500;

/// A key's contents, or a run of them. A hash's items are fields and values in turn, and a zset's
/// are scores and members.
pub struct Piece {
    pub key: DataKey,
    pub kind: KeyType,
    /// 0 for a key that does not expire.
    pub expires_in_ms: u64,
    pub items: Vec<Vec<u8>>,
}

impl Piece {
    /// About what it takes of Redis's memory, and rather more than less.
    pub fn memory_bytes(&self) -> u64 {
        // An allocator rounds a size up to one of four steps between two powers of two.
        let allocated = |item: &Vec<u8>| {
            let bytes = item.len() + 6;
            bytes.next_multiple_of((bytes.next_power_of_two() / 8).max(8))
        };
        let items = self.items.iter();
        let bytes: usize = match self.kind {
            // Small items are packed into blocks.
            KeyType::List => items
                .map(|item| {
                    if item.len() < 1024 { item.len() * 9 / 8 + 4 } else { allocated(item) * 5 / 4 }
                })
                .sum(),
            KeyType::Zset => items.skip(1).step_by(2).map(|member| allocated(member) + 96).sum(),
            _ => items.map(|item| allocated(item) + 20).sum(),
        };
        bytes as u64 + 200
    }
}

/// The times at which keys are to be removed.
pub struct Expiries(HashMap<Key, i64>);

/// Reads all of keywall's own keys, and writes them back.
#[derive(Clone, Copy)]
pub struct Backup<'a> {
    store: &'a Store,
}

impl Store {
    pub fn backup(&self) -> Backup<'_> {
        Backup { store: self }
    }
}

impl Backup<'_> {
    fn name(self, key: &DataKey) -> Key {
        self.store.keys().key(key)
    }

    pub async fn format(self) -> Result<Option<u32>> {
        self.store.query(cmd("GET").arg(self.store.keys().format())).await
    }

    /// Returns the data's id, which is empty if it has none.
    pub async fn data_id(self) -> Result<String> {
        let id: Option<String> =
            self.store.query(cmd("GET").arg(self.store.keys().data_id())).await?;
        Ok(id.unwrap_or_default())
    }

    pub async fn expiries(self) -> Result<Expiries> {
        self.store.expiries().await.map(Expiries)
    }

    /// What these take of Redis's memory, as far as it says.
    pub async fn memory_bytes(self, keys: &BTreeSet<DataKey>) -> Result<u64> {
        let mut bytes = 0;
        for key in keys {
            bytes +=
                self.store.memory_usage(&self.name(key), WEIGHED_ITEMS).await?.unwrap_or(0) as u64;
        }
        Ok(bytes)
    }

    /// Returns those of keywall's data keys that exist.
    pub async fn keys(self) -> Result<BTreeSet<DataKey>> {
        let prefix = self.store.keys().key("");
        let mut found = BTreeSet::new();
        let mut cursor = Some(Cursor::default());
        while let Some(position) = cursor {
            let ScanStep { keys, next } = self.store.scan(&prefix, position).await?;
            let rests = keys.iter().filter_map(|key| key.0.strip_prefix(&prefix.0[..]));
            found.extend(rests.filter_map(|rest| DataKey::parse(str::from_utf8(rest).ok()?)));
            cursor = next;
        }
        Ok(found)
    }

    /// The keys that change together, with those that a job or an alarm may move to meanwhile.
    pub async fn groups(self) -> Result<Vec<BTreeMap<DataKey, KeyType>>> {
        let existing = Vec::from_iter(self.keys().await?);
        // A scan can miss a queue whose only job moves from key to key.
        let queues: Vec<String> = self
            .store
            .query(cmd("ZRANGE").arg(self.store.keys().queue_names()).arg((0, -1)))
            .await?;
        let queues = queues.iter().filter_map(|name| DataKey::parse(&format!("queue:{{{name}}}")));
        let mut groups = BTreeMap::<String, BTreeMap<_, _>>::new();
        for key in queues.chain(existing.iter().cloned()) {
            groups.entry(key.tag().to_owned()).or_default().extend(key.companions());
        }
        for keys in existing.chunks(ASKED_AT_ONCE) {
            let names: Vec<_> = keys.iter().map(|key| self.name(key)).collect();
            let kinds = try_join_all(names.iter().map(|name| self.store.key_type(name))).await?;
            for (key, kind) in keys.iter().zip(kinds) {
                let group = groups.entry(key.tag().to_owned()).or_default();
                group.extend(kind.map(|kind| (key.clone(), kind)));
            }
        }
        // The journal first: samples that leave it meanwhile are then in their series.
        let journal = groups.remove(data_key::JOURNAL);
        Ok(journal.into_iter().chain(groups.into_values()).collect())
    }

    /// Removes all data, and says which format the data to come has.
    pub async fn clear(self, claim: &Claim<'_>, format: Option<u32>) -> Result<()> {
        claim.hold().await?;
        for key in self.keys().await? {
            claim.check().await?;
            self.store.query::<()>(cmd("UNLINK").arg(self.name(&key))).await?;
        }
        let key = self.store.keys().format();
        match format {
            Some(format) => self.store.query(cmd("SET").arg(key).arg(format)).await,
            None => self.store.query(cmd("DEL").arg(key)).await,
        }
    }

    /// Adds to what earlier pieces of the key have written.
    pub async fn write(self, Piece { key, kind, expires_in_ms, items }: Piece) -> Result<()> {
        let name = self.name(&key);
        let command = match kind {
            KeyType::String => "APPEND",
            KeyType::List => "RPUSH",
            KeyType::Hash => "HSET",
            KeyType::Zset => "ZADD",
            KeyType::Set | KeyType::Stream => return Err(never_stored(&name, kind)),
        };
        self.store.query::<()>(cmd(command).arg(&name).arg(items)).await?;
        if expires_in_ms > 0 {
            let until = now_ms().saturating_add_unsigned(expires_in_ms);
            self.store.extend_expiries(&[(name, until)]).await?;
        }
        Ok(())
    }
}

fn never_stored(key: &Key, kind: KeyType) -> Error {
    let reason = message!(
        "the key {key} is a {}, which keywall never stores: rename or delete it",
        key,
        kind.name()
    );
    Error::new(Cause::WrongType, reason)
}
