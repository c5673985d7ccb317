//! Where a queue keeps its jobs, whether it is keywall's or another framework's.

mod presets;
mod reads;

use futures_util::future::{join_all, try_join_all};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Name, Pointer, ScoreUnit};
use crate::sources::{Common, Connections, Content, Watch};
use crate::store::KeyType::{List, Zset};
use crate::store::changes::Interest;
use crate::store::inspect::unless_denied;
use crate::store::{Cause, Key, KeyType, Keys, Result, Store};
pub use presets::WatchedQueue;
pub use reads::{Announced, QueueRead, QueueReads};

/// The most that `limits.queues` may allow, since a panel reads them all.
pub const MAX_QUEUES: usize = 1000;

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

    /// keywall's own are among the keys of all its queues.
    fn watch(&self) -> Option<Watch> {
        let types: &[KeyType] = match self {
            Self::Ours { .. } => return None,
            Self::Field(_) => &[KeyType::Hash],
            Self::Key(_) => &[KeyType::String],
        };
        Some(Watch::new(self.announced_key().clone(), types, Content::PauseMark))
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

/// A count is absent where the framework keeps no such thing in Redis.
#[derive(Clone, Copy, Default, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Depths {
    pub ready: Option<u64>,
    pub delayed: Option<u64>,
    pub active: Option<u64>,
    pub dead: Option<u64>,
}

/// A queue's counts, and whether it hands out jobs.
#[derive(Clone, Copy, Default)]
pub struct QueueState {
    pub depths: Depths,
    pub is_paused: bool,
}

impl QueueRead for QueueState {
    type Question = ();

    async fn read(store: &Store, queue: &QueueKeys, (): (), _: Option<Self>) -> Result<Self> {
        let (depths, is_paused) = tokio::try_join!(queue.depths(store), queue.is_paused(store))?;
        Ok(Self { depths, is_paused })
    }
}

/// The queues that a panel had to leave out, and why the first was.
#[derive(Default, Serialize)]
pub struct Unreadable {
    unreadable: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    unreadable_reason: Option<String>,
}

impl Unreadable {
    /// A key of the wrong type costs only its queue. Any other failure is the panel's.
    pub fn sift<T>(&mut self, read: Result<T>) -> Result<std::result::Result<T, String>> {
        match read {
            Err(error) if error.cause == Cause::WrongType => {
                self.unreadable += 1;
                self.unreadable_reason.get_or_insert_with(|| error.reason.english());
                Ok(Err(error.reason.english()))
            }
            read => read.map(Ok),
        }
    }
}

impl QueueKeys {
    pub(super) fn empty(name: &str, unit: ScoreUnit, label: Label) -> Self {
        let (connection, ready, delayed, blocked, active, dead) = Default::default();
        Self {
            name: name.to_owned(),
            is_ours: false,
            connection,
            named_connection: None,
            ready,
            delayed,
            blocked,
            active,
            dead,
            runs_from_tail: false,
            unit,
            label,
            records: Records::Inside,
            pause_mark: None,
            is_unknown: false,
        }
    }

    /// It has no keys, and so no counts.
    fn unknown(name: &str) -> Self {
        Self { is_unknown: true, ..Self::empty(name, ScoreUnit::Ms, Label::None) }
    }

    fn ours(keys: &Keys, name: &Name, common: &Common) -> Self {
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
            ..Self::empty(
                name,
                ScoreUnit::Ms,
                Label::OurType(common.type_pointers.get(name).cloned()),
            )
        }
    }

    pub fn store<'a>(&self, connections: &'a Connections) -> &'a Store {
        &connections.of(&self.connection).store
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
                    keys.push((found?.map_or(key, |(found, _)| found), kind));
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

/// A panel's `queues` option: the names to show, or all.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Selection(Vec<String>);

impl Selection {
    fn watched<'a>(&'a self, common: &'a Common) -> impl Iterator<Item = &'a QueueKeys> + Send {
        common
            .watched_queues
            .iter()
            .filter(|queue| self.0.is_empty() || self.0.contains(&queue.name))
    }

    pub fn watches(&self, keys: &Keys, common: &Common) -> Vec<Watch> {
        let any_of_ours = Interest::prefix(keys.queue_prefix(), &[List, Zset]);
        let mut watches = vec![
            Watch::ours(keys.queue_names(), &[Zset]),
            Watch { interest: any_of_ours, content: Content::Ours, connection: None },
        ];
        for queue in self.watched(common) {
            let scores = |(key, _): &(Key, _)| {
                Watch::new(key.clone(), &[Zset], Content::Scores(queue.unit)).on(&queue.connection)
            };
            watches.extend(queue.delayed.iter().map(scores));
            let pause = queue.pause_mark.as_ref().and_then(PauseMark::watch);
            watches.extend(pause.map(|watch| watch.on(&queue.connection)));
            let counted = [&queue.ready, &queue.blocked, &queue.active, &queue.dead];
            for (key, kind) in counted.into_iter().flatten() {
                let types: &[KeyType] = if *kind == List { &[List] } else { &[Zset] };
                watches.push(Watch::new(key.clone(), types, Content::Length).on(&queue.connection));
            }
        }
        watches
    }

    /// Another program's keys are not yet `located`.
    pub async fn queues(
        &self,
        connections: &Connections,
        common: &Common,
    ) -> Result<Vec<QueueKeys>> {
        let store = &connections.home.store;
        let is_watched =
            |name: &&String| common.watched_queues.iter().any(|queue| queue.name == **name);
        // A panel of another server's queues alone must not go stale with keywall's own Redis.
        let is_all_watched = !self.0.is_empty() && self.0.iter().all(|name| is_watched(&name));
        let registered = match is_all_watched {
            true => Vec::new(),
            false => store.registered(store.keys().queue_names(), MAX_QUEUES).await?,
        };
        let mut queues = Vec::new();
        if self.0.is_empty() {
            queues
                .extend(registered.iter().map(|name| QueueKeys::ours(store.keys(), name, common)));
        }
        for name in self.0.iter().filter(|name| !is_watched(name)) {
            queues.push(match name.parse() {
                // A queue that is past `limits.queues` has jobs, and yet is not registered.
                Ok(name) if registered.contains(&name) || store.queue(&name).has_jobs().await? => {
                    QueueKeys::ours(store.keys(), &name, common)
                }
                _ => QueueKeys::unknown(name),
            });
        }
        queues.extend(self.watched(common).cloned());
        queues.sort_by_key(|queue| self.0.iter().position(|name| *name == queue.name));
        Ok(queues)
    }
}
