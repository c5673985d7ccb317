//! Which read of a source a value was drawn from. Panels share a series, but each draws at its own
//! pace, so an older value can arrive after a newer one. A counter would take that for a fall.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A read's place among all of this instance's, since two watchers may read one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReadOrder(u64);

impl ReadOrder {
    /// For a read that is about to begin.
    pub fn next() -> Self {
        static READS: AtomicU64 = AtomicU64::new(0);
        Self(READS.fetch_add(1, Relaxed))
    }
}
