//! Learns how large something is before fetching it, with no script, so also as a read-only user.

use std::{collections::HashMap, time::Duration};

use parking_lot::Mutex;
use redis::{cmd, pipe};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use crate::base::message;
use crate::store::{Cause, Error, Key, KeyType, Listing, Result, Store};

/// What one command should carry, when there is more to move.
pub const STEP_BYTES: usize = 2 << 20;
/// The most that a panel fetches of one key at a time.
pub const MAX_READ_BYTES: usize = 16 << 20;
/// How many of a list's blocks of 8 KiB, or of another key's members, Redis samples for its size.
const LIST_SAMPLES: usize = 4096;
const MEMBER_SAMPLES: usize = 64;
const REFUSAL_STANDS_FOR: Duration = Duration::from_secs(60);
const REFUSAL_KEPT_FOR: Duration = Duration::from_secs(3600);
const MAX_REFUSALS: usize = 1000;
const LARGE_TRANSFER_BYTES: usize = 256 << 10;
const LARGE_TRANSFERS_AT_ONCE: usize = 2;

/// How many elements a key has, and about how much memory it takes.
#[derive(Clone, Copy, PartialEq)]
pub struct KeySize {
    pub length: u64,
    /// Unknown where `MEMORY USAGE` is denied or missing.
    pub bytes: Option<usize>,
}

impl KeySize {
    pub fn mean_item_bytes(self) -> usize {
        self.bytes.unwrap_or(0) / self.length.max(1) as usize
    }
}

/// What keeps large reads from holding up the shared connection.
pub(in crate::store) struct ReadLimits {
    /// Runs of items that proved too large only when fetched, so that they are not fetched again.
    refusals: Mutex<HashMap<(Key, i64), Refusal>>,
    large_transfers: Semaphore,
    /// Held while an item is fetched to learn its size, so that other readers of its list hear of
    /// a refusal without fetching the same huge item.
    measuring: tokio::sync::Mutex<()>,
}

impl Default for ReadLimits {
    fn default() -> Self {
        Self {
            refusals: Mutex::default(),
            large_transfers: Semaphore::new(LARGE_TRANSFERS_AT_ONCE),
            measuring: tokio::sync::Mutex::default(),
        }
    }
}

/// A read that proved too large, and is not tried again for a while.
struct Refusal {
    made_at: Instant,
    /// While the key is just as it was, the refusal stands for longer.
    size: KeySize,
    /// It no longer stands once the key is lighter than this.
    key_bytes: usize,
}

impl Refusal {
    fn applies_to(&self, size: KeySize) -> bool {
        let is_as_heavy = size.bytes.is_none_or(|bytes| bytes >= self.key_bytes);
        (size == self.size && size.bytes.is_some())
            || (is_as_heavy && self.made_at.elapsed() < REFUSAL_STANDS_FOR)
    }
}

impl Store {
    /// All commands share a connection. Large ones take turns, so that a panel's read never
    /// waits behind a crowd of them.
    pub async fn transfer_permit(&self, bytes: usize) -> Option<SemaphorePermit<'_>> {
        if bytes < LARGE_TRANSFER_BYTES {
            return None;
        }
        self.0.limits.large_transfers.acquire().await.ok()
    }

    pub async fn key_size(&self, key: &Key, kind: KeyType) -> Result<KeySize> {
        let samples = if kind == KeyType::List { LIST_SAMPLES } else { MEMBER_SAMPLES };
        let (length, bytes) =
            tokio::try_join!(self.length(key, kind), self.memory_usage(key, samples))?;
        Ok(KeySize { length, bytes })
    }

    pub(in crate::store) async fn memory_usage(
        &self,
        key: &Key,
        samples: usize,
    ) -> Result<Option<usize>> {
        match self.query(cmd("MEMORY").arg("USAGE").arg(key).arg("SAMPLES").arg(samples)).await {
            Err(error) if error.is_outage() => Err(error),
            bytes => Ok(bytes.ok().map(Option::unwrap_or_default)),
        }
    }

    /// Refuses to read `count` of a key's items if, at their mean size, they are over the limit.
    pub async fn check_read_size(&self, key: &Key, kind: KeyType, count: u64) -> Result<()> {
        let size = self.key_size(key, kind).await?;
        match size.mean_item_bytes() * count.min(size.length) as usize {
            ..=MAX_READ_BYTES => Ok(()),
            _ => Err(too_large(key, MAX_READ_BYTES)),
        }
    }

    /// Reads `count` of a list's items from the index `first` on, which may count from the end.
    pub async fn list_run(&self, key: &Key, first: i64, count: u64) -> Result<Listing<Vec<u8>>> {
        let size = self.key_size(key, KeyType::List).await?;
        if count >= size.length && size.bytes > Some(MAX_READ_BYTES) {
            return Err(too_large(key, MAX_READ_BYTES));
        }
        if size.length == 0 {
            return Ok(Listing::default());
        }
        let last = first + count as i64 - 1;
        self.check_refusals(key, first, size)?;
        // A long list may hide a few huge items among small ones.
        if size.bytes.is_none_or(|bytes| bytes > MAX_READ_BYTES) {
            let mut bytes = 0;
            for index in first..=last {
                let _measuring = self.0.limits.measuring.lock().await;
                self.check_refusals(key, first, size)?;
                let item: Option<Vec<u8>> = self.query(cmd("LINDEX").arg(key).arg(index)).await?;
                bytes += item.map_or(0, |item| item.len());
                self.refuse_if_over(key, first, size, bytes)?;
            }
        }
        let mut reads = pipe();
        reads.cmd("LLEN").arg(key).cmd("LRANGE").arg(key).arg(first).arg(last);
        let (length, items): (u64, Vec<Vec<u8>>) = match self.pipeline(&reads).await {
            Err(error) => return Err(self.explain(error, key, KeyType::List).await),
            Ok(run) => run,
        };
        self.refuse_if_over(key, first, size, items.iter().map(Vec::len).sum())?;
        Ok(Listing { total: length, items })
    }

    /// The bytes in each of a hash's fields.
    pub(in crate::store) async fn field_sizes(
        &self,
        key: &Key,
        fields: &[&[u8]],
    ) -> Result<Vec<usize>> {
        if fields.is_empty() {
            return Ok(Vec::new());
        }
        let mut reads = pipe();
        for field in fields {
            reads.cmd("HSTRLEN").arg(key).arg(field);
        }
        match self.pipeline(&reads).await {
            Err(error) => Err(self.explain(error, key, KeyType::Hash).await),
            sizes => sizes,
        }
    }

    pub(super) fn check_refusals(&self, key: &Key, first: i64, size: KeySize) -> Result<()> {
        let mut refusals = self.0.limits.refusals.lock();
        refusals.retain(|_, refusal| refusal.made_at.elapsed() < REFUSAL_KEPT_FOR);
        match refusals.get(&(key.clone(), first)) {
            Some(refusal) if refusal.applies_to(size) => Err(too_large(key, MAX_READ_BYTES)),
            _ => Ok(()),
        }
    }

    pub(super) fn refuse_if_over(
        &self,
        key: &Key,
        first: i64,
        size: KeySize,
        bytes: usize,
    ) -> Result<()> {
        if bytes <= MAX_READ_BYTES {
            return Ok(());
        }
        let mut refusals = self.0.limits.refusals.lock();
        if refusals.len() < MAX_REFUSALS {
            let key_bytes = size.bytes.unwrap_or(0).max(bytes) - bytes / 4;
            refusals
                .insert((key.clone(), first), Refusal { made_at: Instant::now(), size, key_bytes });
        }
        Err(too_large(key, MAX_READ_BYTES))
    }
}

pub(super) fn too_large(key: &Key, limit_bytes: usize) -> Error {
    let limit = limit_bytes >> 20;
    let reason =
        message!("the items to show from {key} are over the limit of {limit} MiB", key, limit);
    Error::new(Cause::Limit, reason)
}
