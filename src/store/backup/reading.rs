//! Reads a group of keys that change together.
//!
//! Redis holds a whole answer in memory until it is sent, and that counts against `maxmemory`. So
//! a group is read at one instant only where Redis has room for a second copy of it.

use std::collections::BTreeMap;

use redis::{Cmd, Value, cmd, from_redis_value, pipe};

use super::{Backup, DataKey, Expiries, Piece, WEIGHED_ITEMS, never_stored};
use crate::base::{message, now_ms};
use crate::store::{Cause, Error, Key, KeyType, Result};

const MAX_GROUP_BYTES: usize = 1 << 30;
/// The size of one answer, where a group is read in steps.
const STEP_BYTES: usize = 256 << 10;
const MOST_ITEMS_A_STEP: usize = 1000;

/// The contents of keys that change together.
pub struct Group {
    pub pieces: Vec<Piece>,
    /// It was not read at one instant, so what moved between its keys meanwhile may be missing.
    pub was_read_in_steps: bool,
}

impl Backup<'_> {
    pub async fn read(
        self,
        keys: BTreeMap<DataKey, KeyType>,
        expiries: &Expiries,
    ) -> Result<Group> {
        let mut bytes = 0;
        for key in keys.keys() {
            let name = self.name(key);
            bytes += self.store.memory_usage(&name, WEIGHED_ITEMS).await?.unwrap_or(0);
            if bytes > MAX_GROUP_BYTES {
                let reason = message!("{name} and the keys that go with it hold over 1 GiB", name);
                return Err(Error::new(Cause::Limit, reason));
            }
        }
        let was_read_in_steps = bytes > STEP_BYTES
            && self.store.free_memory().await?.is_some_and(|free| free < bytes as u64 * 5 / 4);
        let contents = match was_read_in_steps {
            true => self.read_in_steps(&keys).await?,
            false => self.read_at_once(&keys).await?,
        };
        let mut pieces = Vec::new();
        for ((key, kind), items) in
            keys.into_iter().zip(contents).filter(|(_, items)| !items.is_empty())
        {
            let name = self.name(&key);
            let expires_in_ms = match self.store.query::<i64>(cmd("PTTL").arg(&name)).await? {
                ms @ 0.. => ms.max(1),
                _ => expiries.0.get(&name).map_or(0, |at| (at - now_ms()).max(1)),
            };
            pieces.push(Piece { key, kind, expires_in_ms: expires_in_ms as u64, items });
        }
        Ok(Group { pieces, was_read_in_steps })
    }

    /// Reads in one transaction, so that no job is missed as it moves between two keys.
    async fn read_at_once(self, keys: &BTreeMap<DataKey, KeyType>) -> Result<Vec<Vec<Vec<u8>>>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let mut reads = pipe();
        for (key, kind) in keys {
            reads.add_command(read_of(&self.name(key), *kind, 0, -1)?);
        }
        let replies: Vec<Value> = self.store.read_together(&reads).await?;
        keys.values().zip(replies).map(|(kind, reply)| Ok(items_of(*kind, reply)?)).collect()
    }

    async fn read_in_steps(self, keys: &BTreeMap<DataKey, KeyType>) -> Result<Vec<Vec<Vec<u8>>>> {
        let mut contents = Vec::new();
        for (key, kind) in keys {
            contents.push(self.read_one_in_steps(&self.name(key), *kind).await?);
        }
        Ok(contents)
    }

    async fn read_one_in_steps(self, name: &Key, kind: KeyType) -> Result<Vec<Vec<u8>>> {
        let item_bytes = self.store.key_size(name, kind).await?.mean_item_bytes().max(1);
        let count = (STEP_BYTES / item_bytes).clamp(1, MOST_ITEMS_A_STEP) as i64;
        let mut items = Vec::new();
        let mut first = 0;
        let mut cursor = 0_u64;
        loop {
            let (step, is_last): (Vec<Vec<u8>>, bool) = if kind == KeyType::Hash {
                let scan = cmd("HSCAN").arg((name, cursor, "COUNT", count)).take();
                let (next, step) = self.store.query(&scan).await?;
                cursor = next;
                (step, cursor == 0)
            } else {
                let reply =
                    self.store.query(&read_of(name, kind, first, first + count - 1)?).await?;
                let step = items_of(kind, reply)?;
                let is_last = step.is_empty() || kind == KeyType::String;
                (step, is_last)
            };
            items.extend(step);
            first += count;
            if is_last {
                return Ok(items);
            }
        }
    }
}

/// Makes the command that reads a key: of a list or a zset, the places from `first` to `last`.
fn read_of(name: &Key, kind: KeyType, first: i64, last: i64) -> Result<Cmd> {
    Ok(match kind {
        KeyType::String => cmd("GET").arg(name).take(),
        KeyType::List => cmd("LRANGE").arg((name, first, last)).take(),
        KeyType::Hash => cmd("HGETALL").arg(name).take(),
        KeyType::Zset => cmd("ZRANGE").arg((name, first, last, "WITHSCORES")).take(),
        KeyType::Set | KeyType::Stream => return Err(never_stored(name, kind)),
    })
}

fn items_of(kind: KeyType, reply: Value) -> redis::RedisResult<Vec<Vec<u8>>> {
    Ok(match kind {
        KeyType::String => from_redis_value::<Option<Vec<u8>>>(reply)?.into_iter().collect(),
        KeyType::Zset => {
            let members: Vec<(Vec<u8>, f64)> = from_redis_value(reply)?;
            let pair = |(member, score): (_, f64)| [score.to_string().into_bytes(), member];
            members.into_iter().flat_map(pair).collect()
        }
        _ => from_redis_value(reply)?,
    })
}
