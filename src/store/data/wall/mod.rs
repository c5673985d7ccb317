//! The console's document, its earlier revisions and its uploads.

use redis::{cmd, pipe};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::message;
use crate::store::script::lua;
use crate::store::{Cause, Error, Key, Result, Store};

pub const KEPT_REVISIONS: usize = 50;
pub const MAX_UPLOADS: usize = 100;
pub const MAX_UPLOAD_BYTES: usize = 8 << 20;
pub const MAX_ALL_UPLOADS_BYTES: usize = 64 << 20;

/// Which publication a document is. The default stands for none yet.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// Its own, so that two with one number are told apart.
    pub stamp: String,
    /// Shared by all that follow from one first publication.
    pub lineage: String,
    pub revision: u64,
    pub at: i64,
}

/// The console's document, as it was published.
pub struct StoredDocument {
    pub head: Head,
    pub text: String,
}

/// One publication of the console's document.
#[derive(Serialize, JsonSchema)]
pub struct Revision {
    pub revision: u64,
    /// When it was published.
    pub at: i64,
}

/// A picture or map that was uploaded in the console.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Upload {
    /// A document names it as `upload:HASH`.
    pub hash: String,
    pub name: String,
    pub media_type: String,
    pub bytes: usize,
    pub at: i64,
}

/// Reads and writes the console's document and uploads.
#[derive(Clone, Copy)]
pub struct StoredWall<'a> {
    store: &'a Store,
}

impl Store {
    pub fn wall(&self) -> StoredWall<'_> {
        StoredWall { store: self }
    }
}

impl StoredWall<'_> {
    fn key(self, part: &str) -> Key {
        self.store.keys().wall(part)
    }

    /// Returns the latest publication's stamp, which is empty before the first.
    pub async fn stamp(self) -> Result<String> {
        let stamp: Option<String> =
            self.store.query(cmd("HGET").arg(self.key("head")).arg("stamp")).await?;
        Ok(stamp.unwrap_or_default())
    }

    pub async fn latest(self) -> Result<Option<StoredDocument>> {
        let read = cmd("HMGET")
            .arg(self.key("head"))
            .arg(&["stamp", "lineage", "revision", "at", "document"])
            .take();
        Ok(match self.store.query(&read).await? {
            (Some(stamp), Some(lineage), Some(revision), Some(at), Some(document)) => {
                Some(StoredDocument { head: Head { stamp, lineage, revision, at }, text: document })
            }
            _ => None,
        })
    }

    /// Stores a new publication. Returns false if the latest is no longer the one stamped
    /// `follows`.
    pub async fn publish(self, follows: &str, head: &Head, document: &str) -> Result<bool> {
        let Head { stamp, lineage, revision, at } = head;
        let arguments = (follows, stamp, lineage, revision, at, document, KEPT_REVISIONS);
        self.store
            .mark_as_writer()
            .run(lua!("publish.lua"), |part| self.key(part), |call| call.arg(arguments))
            .await
    }

    /// The latest first.
    pub async fn revisions(self) -> Result<Vec<Revision>> {
        let read =
            cmd("ZREVRANGE").arg(self.key("revisions")).arg(0).arg(KEPT_REVISIONS - 1).take();
        let entries: Vec<String> = self.store.query(&read).await?;
        let parse = |entry: &String| {
            let (revision, at) = entry.split_once(':')?;
            Some(Revision { revision: revision.parse().ok()?, at: at.parse().ok()? })
        };
        let mut revisions: Vec<_> = entries.iter().filter_map(parse).collect();
        revisions.dedup_by_key(|entry| entry.revision);
        Ok(revisions)
    }

    pub async fn document(self, revision: u64) -> Result<Option<String>> {
        self.store.query(cmd("HGET").arg(self.key("documents")).arg(revision)).await
    }

    /// The newest first.
    pub async fn uploads(self) -> Result<Vec<Upload>> {
        let records: Vec<String> = self.store.query(cmd("HVALS").arg(self.key("uploads"))).await?;
        let mut uploads: Vec<Upload> =
            records.iter().filter_map(|record| serde_json::from_str(record).ok()).collect();
        uploads.sort_by_key(|upload| -upload.at);
        Ok(uploads)
    }

    /// The hashes of the uploads that have both their bytes and their record.
    pub async fn whole_uploads(self) -> Result<Vec<String>> {
        let mut reads = pipe();
        reads.cmd("HKEYS").arg(self.key("files")).cmd("HKEYS").arg(self.key("uploads"));
        let (mut files, listed): (Vec<String>, Vec<String>) = self.store.pipeline(&reads).await?;
        files.retain(|hash| listed.contains(hash));
        Ok(files)
    }

    pub async fn file(self, hash: &str) -> Result<Option<Vec<u8>>> {
        let _permit = self.store.transfer_permit(MAX_UPLOAD_BYTES).await;
        self.store.query(cmd("HGET").arg(self.key("files")).arg(hash)).await
    }

    pub async fn add(self, upload: &Upload, bytes: &[u8]) -> Result<()> {
        let record = serde_json::to_string(upload).unwrap_or_default();
        let _permit = self.store.transfer_permit(bytes.len()).await;
        let limits = (MAX_UPLOADS, MAX_ALL_UPLOADS_BYTES);
        let script = lua!("upload.lua");
        let added = self.store.mark_as_writer().run(
            script,
            |part| self.key(part),
            |call| call.arg(&upload.hash).arg(&record).arg(bytes).arg(limits),
        );
        if added.await? {
            return Ok(());
        }
        let reason = message!(
            "there may be {MAX_UPLOADS} uploads, of {} MiB together: delete one first",
            MAX_UPLOADS,
            MAX_ALL_UPLOADS_BYTES >> 20
        );
        Err(Error::new(Cause::Limit, reason))
    }

    pub async fn discard(self, hash: &str) -> Result<bool> {
        self.store.run(lua!("discard.lua"), |part| self.key(part), |call| call.arg(hash)).await
    }
}
