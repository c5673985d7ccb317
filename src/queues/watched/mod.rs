//! Where a queue keeps its jobs, whether it is keywall's or another framework's.

mod presets;

use std::collections::BTreeMap;

use futures_util::future::{join_all, try_join_all};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Name, Pointer, ScoreUnit};
use crate::store::KeyType::{List, Zset};
use crate::store::inspect::unless_denied;
use crate::store::{Cause, Key, KeyType, Keys, Result, Store};
pub use presets::WatchedQueue;

/// The most that `limits.queues` may allow, since a panel reads them all.
pub const MAX_QUEUES: usize = 1000;

/// The keys of one queue, and how to read them.
#[derive(Clone)]
pub struct QueueKeys {
    pub name: String,
    pub is_ours: bool,
    pub connection: Option<Name>,
    /// As the settings have it, for the id of its history.
    pub named_connection: Option<Name>,
    pub ready: Vec<(Key, KeyType)>,
    pub delayed: Vec<(Key, KeyType)>,
    /// Jobs that wait for other jobs. They count as delayed, and have no time.
    pub blocked: Vec<(Key, KeyType)>,
    pub active: Vec<(Key, KeyType)>,
    pub dead: Vec<(Key, KeyType)>,
    /// New jobs go to the head of its lists, and workers take them from the tail.
    pub runs_from_tail: bool,
    pub unit: ScoreUnit,
    pub label: Label,
    pub records: Records,
    /// `None` where the framework keeps no such thing in Redis.
    pub pause_mark: Option<PauseMark>,
    /// A panel names it, and it is neither watched nor one of keywall's.
    pub is_unknown: bool,
}

/// Where it says that a queue is paused.
#[derive(Clone)]
pub enum PauseMark {
    /// The field `paused` of the queue's tally. The other key changes whenever that field does.
    Ours { tally: Key, resumed: Key },
    /// The field `paused` of this hash.
    Field(Key),
    /// This string exists.
    Key(Key),
}

impl PauseMark {
    /// The key whose change tells of a pause, and of its end.
    pub fn announced_key(&self) -> &Key {
        match self {
            Self::Ours { resumed: key, .. } | Self::Field(key) | Self::Key(key) => key,
        }
    }

    async fn is_set(&self, store: &Store) -> Result<bool> {
        match self {
            Self::Ours { tally: hash, .. } | Self::Field(hash) => {
                Ok(store.hash_field(hash, "paused").await?.is_some())
            }
            Self::Key(key) => Ok(store.key_type(key).await?.is_some()),
        }
    }
}

/// Where a framework keeps what is known of each job.
#[derive(Clone)]
pub enum Records {
    /// In the item itself.
    Inside,
    /// The item is an id. With this before it, it names a hash.
    Bullmq(String),
    Asynq(String),
    /// The same, with `job:` or `results:` between.
    Rq(String),
}

/// Where to find a delayed job's kind, which is all of it that the wall shows.
#[derive(Clone)]
pub enum Label {
    None,
    /// With where a raw job names its kind.
    OurType(Option<Pointer>),
    /// The member is JSON, with the kind at the first of these pointers that it has.
    Inside(&'static [&'static str]),
    /// The member is an id, and the hash of this prefix and that id has the kind in this field.
    Beside(String, &'static str),
}

/// A queue's counts. One is absent where the framework keeps no such thing in Redis.
#[derive(Clone, Copy, Default, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Depths {
    pub ready: Option<u64>,
    pub delayed: Option<u64>,
    pub active: Option<u64>,
    pub dead: Option<u64>,
}

impl QueueKeys {
    pub(super) fn empty(name: &str, unit: ScoreUnit, label: Label) -> Self {
        Self {
            name: name.to_owned(),
            is_ours: false,
            connection: None,
            named_connection: None,
            ready: Vec::new(),
            delayed: Vec::new(),
            blocked: Vec::new(),
            active: Vec::new(),
            dead: Vec::new(),
            runs_from_tail: false,
            unit,
            label,
            records: Records::Inside,
            pause_mark: None,
            is_unknown: false,
        }
    }

    /// It has no keys, and so no counts.
    pub fn unknown(name: &str) -> Self {
        Self { is_unknown: true, ..Self::empty(name, ScoreUnit::Ms, Label::None) }
    }

    /// One of keywall's own. `type_pointers` say where each queue's raw jobs name their type.
    pub fn ours(keys: &Keys, name: &Name, type_pointers: &BTreeMap<Name, Pointer>) -> Self {
        let part = |part, kind| vec![(keys.queue(name, part), kind)];
        Self {
            is_ours: true,
            ready: part("ready", List),
            delayed: part("delayed", Zset),
            active: part("leases", Zset),
            dead: part("dead", Zset),
            pause_mark: Some(PauseMark::Ours {
                tally: keys.queue(name, "tally"),
                resumed: keys.queue(name, "resumed"),
            }),
            ..Self::empty(name, ScoreUnit::Ms, Label::OurType(type_pointers.get(name).cloned()))
        }
    }

    pub async fn depths(&self, store: &Store) -> Result<Depths> {
        let (ready, delayed, blocked, active, dead) = tokio::try_join!(
            count(store, &self.ready),
            count(store, &self.delayed),
            count(store, &self.blocked),
            count(store, &self.active),
            count(store, &self.dead),
        )?;
        let delayed = delayed.map(|timed| timed + blocked.unwrap_or(0));
        Ok(Depths { ready, delayed, active, dead })
    }

    /// A Redis user that may read only the jobs' keys still gets the counts.
    pub async fn is_paused(&self, store: &Store) -> Result<bool> {
        match &self.pause_mark {
            Some(mark) => unless_denied(mark.is_set(store).await),
            None => Ok(false),
        }
    }

    /// Swaps in the Java-serialized name of each key that exists only under it. Of several keys
    /// that a framework may use, those that this Redis user may not read are left out.
    pub async fn located(mut self, store: &Store) -> Result<Self> {
        self.blocked = readable(store, self.blocked).await?;
        for keys in [&mut self.ready, &mut self.delayed, &mut self.active, &mut self.dead] {
            let found = join_all(keys.iter().map(|(key, _)| store.locate(key))).await;
            let is_denied =
                |found: &Result<_>| found.as_ref().is_err_and(|error| error.cause == Cause::Denied);
            let any_allowed = !found.iter().all(is_denied);
            for ((key, kind), found) in std::mem::take(keys).into_iter().zip(found) {
                if !(any_allowed && is_denied(&found)) {
                    keys.push((found?.map_or(key, |found| found.key), kind));
                }
            }
        }
        Ok(self)
    }
}

/// Those of `keys` that this Redis user may read.
async fn readable(store: &Store, keys: Vec<(Key, KeyType)>) -> Result<Vec<(Key, KeyType)>> {
    let mut allowed = Vec::new();
    for (key, kind) in keys {
        if unless_denied(store.key_type(&key).await.map(|_| true))? {
            allowed.push((key, kind));
        }
    }
    Ok(allowed)
}

async fn count(store: &Store, keys: &[(Key, KeyType)]) -> Result<Option<u64>> {
    let lengths = try_join_all(keys.iter().map(|(key, kind)| store.length(key, *kind))).await?;
    Ok(lengths.into_iter().reduce(|sum, length| sum + length))
}
