//! The list that holds the latest samples of every series.

use redis::pipe;

use super::LONGEST_UNUSED_MS;
use crate::store::script::lua;
use crate::store::{Key, Result, Store};

const ITEMS_A_READ: usize = 64;

/// Reads and writes the journal.
pub struct StoredJournal<'a> {
    store: &'a Store,
    key: Key,
}

/// What an instance has read of the journal. Both items are empty if that is nothing.
#[derive(Clone, Copy)]
pub struct JournalExtent<'a> {
    pub first: &'a [u8],
    pub last: &'a [u8],
    pub length: usize,
}

/// Some of the journal's items, in their order.
pub struct JournalPage {
    pub items: Vec<Vec<u8>>,
    pub is_last: bool,
}

impl Store {
    pub fn journal(&self) -> StoredJournal<'_> {
        StoredJournal { store: self, key: self.keys().journal() }
    }
}

impl StoredJournal<'_> {
    /// The next items. `None` if the journal no longer begins with what is known of it.
    pub async fn read_after(&self, known: JournalExtent<'_>) -> Result<Option<JournalPage>> {
        let from = known.length.saturating_sub(1);
        let mut reads = pipe();
        reads.cmd("LINDEX").arg((&self.key, 0));
        reads.cmd("LRANGE").arg((&self.key, from, from + ITEMS_A_READ - 1));
        let (first, mut items): (Option<Vec<u8>>, Vec<Vec<u8>>) =
            self.store.read_together(&reads).await?;
        let is_last = items.len() < ITEMS_A_READ;
        if known.length > 0 {
            let has_same_last = items.first().is_some_and(|item| item == known.last);
            if first.as_deref() != Some(known.first) || !has_same_last {
                return Ok(None);
            }
            items.remove(0);
        }
        Ok(Some(JournalPage { items, is_last }))
    }

    /// Returns false, and adds nothing, if the journal is no longer what is known of it.
    pub async fn append(&self, known: JournalExtent<'_>, items: &[Vec<u8>]) -> Result<bool> {
        let key = |_: &str| self.key.clone();
        let appending = self.store.run(lua!("append.lua"), key, |call| {
            call.arg(known.first).arg(known.length).arg(items)
        });
        let was_added = appending.await?;
        self.store.mark_as_writer().keep_for(&self.key, LONGEST_UNUSED_MS);
        Ok(was_added)
    }

    /// Removes so many of the oldest items. Returns false if it no longer begins with `first`.
    pub async fn trim(&self, first: &[u8], count: usize) -> Result<bool> {
        let key = |_: &str| self.key.clone();
        self.store.run(lua!("trim.lua"), key, |call| call.arg(first).arg(count)).await
    }
}
