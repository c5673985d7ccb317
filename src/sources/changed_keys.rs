//! Which watched keys Redis has announced, so that a reader of many keys can read only those.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use super::MAX_ROWS;
use crate::store::Key;

/// The keys that Redis has announced since they were last taken.
#[derive(Default)]
pub struct ChangedKeys(Mutex<KeySet>);

/// Some keys, or every key.
#[derive(Default)]
pub struct KeySet {
    pub keys: BTreeSet<Vec<u8>>,
    pub has_every_key: bool,
}

impl ChangedKeys {
    /// `None` means that any key may have changed. So do more keys than a source may have rows.
    pub fn note(&self, key: Option<&[u8]>) {
        let mut changed = self.0.lock();
        match key {
            Some(key) if changed.keys.contains(key) => {}
            Some(key) if changed.keys.len() < MAX_ROWS as usize => {
                changed.keys.insert(key.to_vec());
            }
            _ => changed.has_every_key = true,
        }
    }

    pub fn take(&self) -> KeySet {
        std::mem::take(&mut self.0.lock())
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.0.lock().contains(key)
    }
}

impl KeySet {
    pub fn contains(&self, key: &Key) -> bool {
        self.has_every_key || self.keys.contains(&key.0)
    }
}
