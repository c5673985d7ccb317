//! How far keywall has followed another program's list of readings.

use redis::cmd;

use crate::base::{fingerprint, random_id};
use crate::store::script::lua;
use crate::store::{Key, ReadingsList, Result, Store};

/// A bookmark's bytes, and the version that a save must name. Both are empty if none is stored.
pub struct StoredBookmark {
    pub version: String,
    pub bytes: Vec<u8>,
}

impl Store {
    fn bookmark_key(&self, list: &ReadingsList) -> Key {
        let name = fingerprint(&[&list.key.0[..], &[list.newest as u8]].concat());
        self.keys().devices(&format!("bookmark:{name}"))
    }

    pub async fn bookmark(&self, list: &ReadingsList) -> Result<StoredBookmark> {
        let key = self.bookmark_key(list);
        let (version, bytes): (Option<String>, Option<Vec<u8>>) =
            self.query(cmd("HMGET").arg(key).arg(("version", "bookmark"))).await?;
        Ok(StoredBookmark {
            version: version.unwrap_or_default(),
            bytes: bytes.unwrap_or_default(),
        })
    }

    /// Returns the new version, or `None` if another instance has moved it from `base`.
    pub async fn save_bookmark(
        &self,
        list: &ReadingsList,
        base: &str,
        bytes: &[u8],
    ) -> Result<Option<String>> {
        let version = random_id();
        let saving = self.run(
            lua!("save_bookmark.lua"),
            |_| self.bookmark_key(list),
            |call| call.arg(base).arg(&version).arg(bytes),
        );
        let is_saved: bool = saving.await?;
        self.mark_as_writer();
        Ok(is_saved.then_some(version))
    }
}
