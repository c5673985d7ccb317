//! Recorded series, and notes on other programs' keys, that every instance shares.

mod journal;

use redis::{RedisError, Value, cmd, from_redis_value, pipe};

pub use journal::JournalExtent;

use crate::store::script::lua;
use crate::store::{Key, Result, Store};

const LONGEST_UNUSED_MS: i64 = 400 * 86_400_000;

/// A series has a list of closed buckets for each of these, in the script's order.
pub const TIERS: [&str; 6] = ["1s", "10s", "1m", "5m", "1h", "1d"];

/// Reads and writes one series: its head, and a list of closed buckets for each tier.
pub struct StoredSeries<'a> {
    store: &'a Store,
    head: Key,
}

/// What a save does to one tier, and how much that keeps. No bucket has a space in it.
pub struct TierChange {
    pub added: Vec<String>,
    /// Each with its place, counted back from the end before any is added.
    pub replaced: Vec<(i64, String)>,
    pub length: usize,
    pub span_ms: i64,
}

impl Store {
    /// Returns a note on what keywall has seen of a source, and cannot learn again after a restart.
    pub async fn note(&self, subject: u64) -> Result<Option<String>> {
        self.query(cmd("GET").arg(self.keys().note(subject))).await
    }

    pub async fn set_note(&self, subject: u64, note: &str) -> Result<()> {
        let key = self.keys().note(subject);
        self.query::<()>(cmd("SET").arg(&key).arg(note)).await?;
        self.keep_for(&key, LONGEST_UNUSED_MS);
        Ok(())
    }

    pub fn series(&self, id: u64) -> StoredSeries<'_> {
        StoredSeries { store: self, head: self.keys().series(id) }
    }
}

impl StoredSeries<'_> {
    fn tier(&self, name: &str) -> Key {
        Key([&self.head.0, &b":"[..], name.as_bytes()].concat())
    }

    /// Empty for a new series. It is bytes, since a damaged one must still be named to replace it.
    pub async fn head(&self) -> Result<Vec<u8>> {
        let head: Option<Vec<u8>> = self.store.query(cmd("GET").arg(&self.head)).await?;
        Ok(head.unwrap_or_default())
    }

    /// The head, and the last so many buckets of each tier, as they are at one instant.
    pub async fn read(&self, counts: [usize; TIERS.len()]) -> Result<(Vec<u8>, Vec<Vec<Vec<u8>>>)> {
        let mut reads = pipe();
        reads.cmd("GET").arg(&self.head);
        let wanted = Vec::from_iter((0..TIERS.len()).filter(|tier| counts[*tier] > 0));
        for tier in &wanted {
            reads.cmd("LRANGE").arg((self.tier(TIERS[*tier]), -(counts[*tier] as i64), -1));
        }
        let mut replies = self.store.read_together::<Vec<Value>>(&reads).await?.into_iter();
        let head: Option<Vec<u8>> =
            from_redis_value(replies.next().unwrap_or(Value::Nil)).map_err(RedisError::from)?;
        let mut lists = vec![Vec::new(); TIERS.len()];
        for (tier, reply) in wanted.into_iter().zip(replies).filter(|_| head.is_some()) {
            lists[tier] = from_redis_value(reply).map_err(RedisError::from)?;
        }
        Ok((head.unwrap_or_default(), lists))
    }

    /// Replaces the head `old` by `new`, and changes the tiers. If the head is no longer `old`, it
    /// changes nothing and returns the stored head.
    pub async fn advance(
        &self,
        old: &[u8],
        new: &str,
        tiers: &[TierChange],
    ) -> Result<Option<Vec<u8>>> {
        let key =
            |name: &str| name.strip_prefix("every-").map_or(self.head.clone(), |t| self.tier(t));
        let saving = self.store.run(lua!("advance.lua"), key, |call| {
            call.arg(old).arg(new);
            for tier in tiers {
                let replaced = tier.replaced.iter().map(|(at, bucket)| format!("{at} {bucket}"));
                let replaced = Vec::from_iter(replaced).join(" ");
                call.arg(tier.length).arg(tier.added.join(" ")).arg(replaced);
            }
            call
        });
        let theirs = saving.await?;
        self.store.mark_as_writer().keep_for(&self.head, LONGEST_UNUSED_MS);
        for (name, tier) in TIERS.iter().zip(tiers) {
            self.store.keep_for(&self.tier(name), tier.span_ms.min(LONGEST_UNUSED_MS));
        }
        Ok(theirs)
    }
}
