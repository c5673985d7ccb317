//! Lists that are replaced whole: keywall's named ones, and the rows that are pulled for panels.

mod refresh;

use redis::{cmd, pipe};

use crate::base::Name;
use crate::store::script::lua;
use crate::store::{Key, KeyType, Result, STEP_BYTES, Store};
pub use refresh::{Refresh, RefreshRecord, Shortfall, Turn, TurnEnd};

const CHUNK_ITEMS: usize = 1000;
/// A draft whose writer died removes itself.
const DRAFT_SECS: u64 = 30;

/// Identifies a list's contents. It differs after every replacement.
#[derive(Clone, Copy, PartialEq)]
pub struct Version {
    pub length: u64,
    replaced_at: Option<i64>,
}

/// Some consecutive items, and the version of the list that they are from.
pub struct Run {
    pub version: Version,
    pub items: Vec<Vec<u8>>,
}

/// Reads and writes one list.
pub struct List<'a> {
    store: &'a Store,
    key: Key,
}

impl Store {
    pub fn list(&self, name: &Name) -> List<'_> {
        List { store: self, key: self.keys().list(name) }
    }

    /// The pieces of what the fetch with this id last gave.
    pub fn pulled(&self, id: u64) -> List<'_> {
        List { store: self, key: self.keys().pulled(id) }
    }

    pub async fn delete_list(&self, name: &Name) -> Result<()> {
        let keys = [self.keys().list(name), self.keys().list(name).part("meta")];
        self.query::<()>(cmd("UNLINK").arg(&keys)).await?;
        self.unregister(self.keys().list_names(), name).await
    }
}

impl List<'_> {
    /// The key that a script calls by this name.
    fn key_named(&self, name: &str) -> Key {
        if name == "list" { self.key.clone() } else { self.key.part(name) }
    }

    pub async fn replace(&self, items: &[&str], now: i64) -> Result<()> {
        self.swap_in(items, &[("at", now.to_string())]).await
    }

    /// `replace`, for rows whose columns someone has chosen.
    pub async fn replace_table(&self, rows: &[&str], now: i64) -> Result<()> {
        self.swap_in(rows, &[("at", now.to_string()), ("table", "1".into())]).await
    }

    /// Builds the new list aside, then swaps it in, with `meta` in place of the old one's.
    async fn swap_in(&self, items: &[&str], meta: &[(&str, String)]) -> Result<()> {
        let draft = self.key.part(format_args!("draft:{:016x}", fastrand::u64(..)));
        let keys = |name: &str| if name == "draft" { draft.clone() } else { self.key_named(name) };
        let largest = items.iter().map(|item| item.len()).max().unwrap_or(1);
        let build_and_swap = async {
            for chunk in items.chunks((STEP_BYTES / largest).clamp(1, CHUNK_ITEMS)) {
                let _permit = self.store.transfer_permit(chunk.len() * largest).await;
                let mut step = pipe();
                step.atomic()
                    .cmd("RPUSH")
                    .arg(&draft)
                    .arg(chunk)
                    .cmd("EXPIRE")
                    .arg(&draft)
                    .arg(DRAFT_SECS);
                self.store.mark_as_writer().pipeline::<()>(&step).await?;
            }
            let swap = lua!("meta.lua", "swap.lua");
            self.store.run(swap, keys, |call| call.arg(items.len()).arg(meta)).await
        };
        let outcome = build_and_swap.await;
        if outcome.is_err() {
            let _ = self.store.query::<()>(cmd("UNLINK").arg(&draft)).await;
        }
        outcome
    }

    /// Reads a run of items.
    pub async fn step(&self, first: u64, count: u64) -> Result<Run> {
        let key = &self.key;
        let mut reads = pipe();
        reads.cmd("LLEN").arg(key).cmd("HGET").arg(key.part("meta")).arg("at");
        reads.cmd("LRANGE").arg(key).arg(first).arg(first + count - 1);
        match self.store.read_together(&reads).await {
            Ok((length, replaced_at, items)) => {
                Ok(Run { version: Version { length, replaced_at }, items })
            }
            Err(error) => Err(self.store.explain(error, key, KeyType::List).await),
        }
    }
}
