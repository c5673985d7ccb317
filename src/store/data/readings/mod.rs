//! The capped list of readings, and the ends of any list.

use redis::cluster_routing::Slot;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::{Encoding, Name, message};
use crate::store::read::inspect::unless_denied;
use crate::store::script::lua;
use crate::store::{Cause, Error, Key, KeyType, Keys, Listing, Result, Store};

/// How long an instance may be cut off and still have its retry recognised.
const WRITER_KEPT_MS: i64 = 7 * 86_400_000;

/// One end of a Redis list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, clap::ValueEnum, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum End {
    /// Where LPUSH adds.
    #[default]
    #[serde(alias = "left")]
    #[value(alias = "left")]
    Head,
    /// Where RPUSH adds.
    #[serde(alias = "right")]
    #[value(alias = "right")]
    Tail,
}

/// The Redis list that holds the latest readings.
#[derive(Clone, Debug)]
pub struct ReadingsList {
    /// `None` for keywall's own Redis.
    pub connection: Option<Name>,
    pub key: Key,
    pub newest: End,
    pub length: usize,
    /// False for another program's list, unless the user opted in.
    pub writable: bool,
    pub encoding: Encoding,
}

impl ReadingsList {
    /// Whether it is keywall's own list, and not another program's.
    pub fn is_own(&self, keys: &Keys) -> bool {
        self.connection.is_none() && self.key == keys.readings()
    }
}

/// One write of readings.
pub struct Push<'a> {
    /// Oldest first, each with its rising number.
    pub items: &'a [(u64, String)],
    /// Where the writer's last number is kept.
    pub writer: &'a Key,
    /// Whether the write will be tried again if it seems to fail.
    pub may_recur: bool,
    /// A key in the list's slot, and what it is to hold from this write on.
    pub note: Option<(&'a Key, Vec<u8>)>,
}

impl Store {
    /// Where a writer's last number is kept: on Cluster, in the list's slot.
    pub fn writer_key(&self, list: &ReadingsList, writer: &str) -> Key {
        let in_slot = |key: &Key| Slot::for_key(&key.0) == Slot::for_key(&list.key.0);
        let tags = std::iter::once("readings".to_owned()).chain((0_u32..).map(|n| n.to_string()));
        let mut keys = tags.map(|tag| self.keys().readings_writer(&tag, writer)).take(1 << 20);
        keys.find(in_slot).unwrap_or_else(|| self.keys().readings_writer("readings", writer))
    }

    /// Pushes and trims in one step. An item whose number Redis has seen from this writer is not
    /// pushed again.
    pub async fn push_capped(&self, list: &ReadingsList, push: Push<'_>) -> Result<()> {
        let Push { items, writer, may_recur, note } = push;
        if may_recur {
            self.keep_for(writer, WRITER_KEPT_MS);
        }
        if let Some((note_key, _)) = &note {
            self.keep_for(note_key, WRITER_KEPT_MS);
        }
        let (note_key, note) = note.unwrap_or((writer, Vec::new()));
        if !list.is_own(self.keys()) {
            self.check_no_java_twin(&list.key).await?;
        }
        let keys = |name: &str| match name {
            "list" => list.key.clone(),
            "note" => note_key.clone(),
            _ => writer.clone(),
        };
        let end = if list.newest == End::Head { "head" } else { "tail" };
        let pushed = self.mark_as_writer().run(lua!("push.lua"), keys, |call| {
            call.arg((end, list.length, may_recur)).arg(&note[..]).arg(items)
        });
        match pushed.await {
            Err(error) => Err(self.explain(error, &list.key, KeyType::List).await),
            done => done,
        }
    }

    /// What the last push left under `key`, or nothing.
    pub async fn writers_note(&self, key: &Key) -> Result<Vec<u8>> {
        let note: Option<Vec<u8>> = self.query(redis::cmd("GET").arg(key)).await?;
        Ok(note.unwrap_or_default())
    }

    pub async fn remove_writers_note(&self, key: &Key) -> Result<()> {
        self.query(redis::cmd("DEL").arg(key)).await
    }

    /// A list under the plain name would hide the application's, whose value format is unknown.
    async fn check_no_java_twin(&self, key: &Key) -> Result<()> {
        if unless_denied(self.key_type(&key.java_twin()).await)?.is_none() {
            return Ok(());
        }
        let reason = message!(
            "{key} has a Java-serialized name, and keywall only reads such lists: \
             set the application's key serializer to StringRedisSerializer",
            key
        );
        Err(Error::new(Cause::WrongType, reason))
    }

    pub async fn remove_items(&self, list: &ReadingsList, items: &[Vec<u8>]) -> Result<()> {
        if items.is_empty() {
            return Ok(());
        }
        let mut removals = redis::pipe();
        for item in items {
            removals.cmd("LREM").arg(&list.key).arg(0).arg(item).ignore();
        }
        self.pipeline(&removals).await
    }

    /// The newest items, newest first.
    pub async fn newest(&self, list: &ReadingsList) -> Result<Vec<Vec<u8>>> {
        Ok(self.length_and_newest(list).await?.items)
    }

    /// How many items there are in all, and the newest, newest first.
    pub async fn length_and_newest(&self, list: &ReadingsList) -> Result<Listing<Vec<u8>>> {
        let first = if list.newest == End::Head { 0 } else { -(list.length as i64) };
        let mut newest = self.list_run(&list.key, first, list.length as u64).await?;
        if list.newest == End::Tail {
            newest.items.reverse();
        }
        Ok(newest)
    }
}
