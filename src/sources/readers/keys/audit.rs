//! Looks for changes to a pattern's keys that Redis did not announce: a flush, or anything at all
//! behind a proxy that drops notifications. Each round sends a few commands, and the next goes on
//! from there. It mostly scans, which neither keeps a key from being evicted nor counts as a cache hit.

use std::collections::HashSet;

use super::Pattern;
use crate::base::digest;
use crate::store::inspect::{Cursor, ScanStep};
use crate::store::{Key, Result, Store};

const VALUES_A_ROUND: usize = 10;
const SCAN_STEPS_A_ROUND: usize = 5;

/// How far the checks of one pattern have come.
#[derive(Default)]
pub struct Audit {
    round: usize,
    cursor: Cursor,
    /// The digests of the known keys that the scan has met since it began.
    met: HashSet<u64>,
}

/// The keys that one round wants read.
#[derive(Default)]
pub struct KeysToCheck {
    /// Known keys whose turn it is.
    pub sampled: Vec<Key>,
    /// Keys that the scan met, and that are not known.
    pub unknown: Vec<Key>,
    /// Known keys that a whole scan did not meet.
    pub unmet: Vec<Key>,
}

impl Audit {
    pub async fn next_round(
        &mut self,
        store: &Store,
        pattern: &Pattern,
        known: &[&Key],
    ) -> Result<KeysToCheck> {
        self.round += 1;
        let first = (self.round * VALUES_A_ROUND).checked_rem(known.len()).unwrap_or(0);
        let sampled = known.iter().cycle().skip(first).take(VALUES_A_ROUND.min(known.len()));
        let mut to_check = KeysToCheck {
            sampled: sampled.map(|key| (*key).clone()).collect(),
            ..KeysToCheck::default()
        };
        let is_known = HashSet::<&Key>::from_iter(known.iter().copied());
        for _ in 0..SCAN_STEPS_A_ROUND {
            let cursor = std::mem::take(&mut self.cursor);
            let ScanStep { keys, next } = store.scan(&pattern.scanned_prefix(), cursor).await?;
            for key in keys {
                if is_known.contains(&key) {
                    self.met.insert(digest(&key));
                } else {
                    to_check.unknown.push(key);
                }
            }
            let Some(next) = next else {
                let met = std::mem::take(&mut self.met);
                let unmet = known.iter().filter(|key| !met.contains(&digest(key)));
                to_check.unmet = unmet.map(|key| (*key).clone()).collect();
                break;
            };
            self.cursor = next;
        }
        Ok(to_check)
    }
}
