//! Where a queue keeps its jobs, whether it is keywall's or another framework's.

use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};

use super::{Common, Content, Watch};
use crate::model::{Name, Pointer, ScoreUnit};
use crate::store::KeyType::{self, List, Zset};
use crate::store::changes::Interest;
use crate::store::{Cause, Key, Keys, Result, Store};

/// The most that `limits.queues` may allow, since a panel reads them all.
pub const MAX_QUEUES: usize = 1000;
/// What an application that keeps Laravel's own name puts before its keys: now, earlier, and at first.
const LARAVEL_PREFIXES: [&str; 3] = ["laravel-database-", "laravel_database_", ""];

#[derive(Clone)]
pub struct QueueKeys {
    pub name: String,
    pub is_ours: bool,
    pub ready: Vec<(Key, KeyType)>,
    pub delayed: Vec<(Key, KeyType)>,
    pub active: Vec<(Key, KeyType)>,
    pub dead: Vec<(Key, KeyType)>,
    pub unit: ScoreUnit,
    pub label: Label,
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
#[derive(Clone, Copy, Default, Hash, Serialize)]
pub struct Depths {
    pub ready: Option<u64>,
    pub delayed: Option<u64>,
    pub active: Option<u64>,
    pub dead: Option<u64>,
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
                self.unreadable_reason.get_or_insert_with(|| error.reason.clone());
                Ok(Err(error.reason))
            }
            read => read.map(Ok),
        }
    }
}

/// A `[[watch]]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WatchedQueue {
    name: Option<String>,
    preset: Option<Preset>,
    queue: Option<String>,
    prefix: Option<String>,
    list: Option<Key>,
    zset: Option<Key>,
    score: Option<ScoreUnit>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Preset {
    Bullmq,
    Sidekiq,
    Rq,
    Laravel,
    Asynq,
    Celery,
    Redisson,
}

impl WatchedQueue {
    pub fn resolve(self) -> std::result::Result<Vec<QueueKeys>, &'static str> {
        let mut queues = match (self.preset, self.queue, self.list.as_ref().or(self.zset.as_ref()))
        {
            (Some(preset), Some(queue), None) => preset.queues(&queue, self.prefix.as_deref()),
            (None, None, Some(_)) if self.zset.is_some() && self.score.is_none() => {
                return Err("a zset needs `score`: \"seconds\", \"ms\" or \"us\"");
            }
            (None, None, Some(key)) => vec![QueueKeys {
                ready: self.list.iter().map(|list| (list.clone(), List)).collect(),
                delayed: self.zset.iter().map(|zset| (zset.clone(), Zset)).collect(),
                ..QueueKeys::empty(
                    &key.to_string(),
                    self.score.unwrap_or(ScoreUnit::Ms),
                    Label::None,
                )
            }],
            _ => return Err("a watch needs `preset` and `queue`, or else `list`, `zset` or both"),
        };
        if let Some(name) = self.name {
            queues[0].name = name;
        }
        Ok(queues)
    }
}

impl Preset {
    fn queues(self, q: &str, prefix: Option<&str>) -> Vec<QueueKeys> {
        let prefixes = match (self, prefix) {
            (Self::Bullmq, _) => {
                vec![format!("{}:", prefix.unwrap_or("bull").trim_end_matches(':'))]
            }
            (Self::Laravel, None) => LARAVEL_PREFIXES.map(String::from).into(),
            _ => vec![prefix.unwrap_or_default().to_owned()],
        };
        let prefix = &prefixes[0];
        let keys = |kind, names: &[&str]| -> Vec<(Key, KeyType)> {
            let key =
                |prefix, name: &str| (format!("{prefix}{}", name.replace('Q', q)).into(), kind);
            names.iter().flat_map(|name| prefixes.iter().map(|prefix| key(prefix, name))).collect()
        };
        let seconds = |label| QueueKeys::empty(q, ScoreUnit::Seconds, label);
        vec![match self {
            Self::Bullmq => QueueKeys {
                ready: [keys(List, &["Q:wait", "Q:paused"]), keys(Zset, &["Q:prioritized"])]
                    .concat(),
                delayed: keys(Zset, &["Q:delayed"]),
                active: keys(List, &["Q:active"]),
                dead: keys(Zset, &["Q:failed"]),
                ..QueueKeys::empty(
                    q,
                    ScoreUnit::Bullmq,
                    Label::Beside(format!("{prefix}{q}:"), "name"),
                )
            },
            // All of Sidekiq's queues share its zsets, so those make a row of their own.
            Self::Sidekiq => {
                let shared = QueueKeys {
                    name: format!("{prefix}sidekiq"),
                    delayed: keys(Zset, &["schedule", "retry"]),
                    dead: keys(Zset, &["dead"]),
                    // For an ActiveJob job, `class` is only the adapter's wrapper.
                    ..seconds(Label::Inside(&["/display_class", "/wrapped", "/class"]))
                };
                return vec![
                    QueueKeys { ready: keys(List, &["queue:Q"]), ..seconds(Label::None) },
                    shared,
                ];
            }
            Self::Rq => QueueKeys {
                ready: keys(List, &["rq:queue:Q"]),
                delayed: keys(Zset, &["rq:scheduled:Q"]),
                active: keys(Zset, &["rq:wip:Q"]),
                dead: keys(Zset, &["rq:failed:Q"]),
                ..seconds(Label::Beside(format!("{prefix}rq:job:"), "description"))
            },
            Self::Laravel => QueueKeys {
                ready: keys(List, &["queues:Q"]),
                delayed: keys(Zset, &["queues:Q:delayed"]),
                active: keys(Zset, &["queues:Q:reserved"]),
                ..seconds(Label::Inside(&["/displayName"]))
            },
            Self::Asynq => QueueKeys {
                ready: keys(List, &["asynq:{Q}:pending"]),
                delayed: keys(Zset, &["asynq:{Q}:scheduled", "asynq:{Q}:retry"]),
                active: keys(List, &["asynq:{Q}:active"]),
                dead: keys(Zset, &["asynq:{Q}:archived"]),
                ..seconds(Label::None)
            },
            Self::Celery => QueueKeys {
                ready: keys(List, &["Q", "Q\x06\x163", "Q\x06\x166", "Q\x06\x169"]),
                ..seconds(Label::None)
            },
            Self::Redisson => QueueKeys {
                ready: keys(List, &["Q"]),
                delayed: vec![(redisson_timeouts(&format!("{prefix}{q}")), Zset)],
                ..QueueKeys::empty(q, ScoreUnit::Ms, Label::None)
            },
        }]
    }
}

/// Redisson braces the queue's whole name, unless that has a hash tag already.
fn redisson_timeouts(name: &str) -> Key {
    let tagged = if name.contains('{') { name.to_owned() } else { format!("{{{name}}}") };
    format!("redisson_delay_queue_timeout:{tagged}").into()
}

impl QueueKeys {
    fn empty(name: &str, unit: ScoreUnit, label: Label) -> Self {
        let (ready, delayed, active, dead) = Default::default();
        Self { name: name.to_owned(), is_ours: false, ready, delayed, active, dead, unit, label }
    }

    fn ours(keys: &Keys, name: &Name, common: &Common) -> Self {
        let part = |part, kind| vec![(keys.queue(name, part), kind)];
        Self {
            is_ours: true,
            ready: part("ready", List),
            delayed: part("delayed", Zset),
            active: part("leases", Zset),
            dead: part("dead", Zset),
            ..Self::empty(
                name,
                ScoreUnit::Ms,
                Label::OurType(common.type_pointers.get(name).cloned()),
            )
        }
    }

    pub async fn depths(&self, store: &Store) -> Result<Depths> {
        let (ready, delayed, active, dead) = tokio::try_join!(
            count(store, &self.ready),
            count(store, &self.delayed),
            count(store, &self.active),
            count(store, &self.dead),
        )?;
        Ok(Depths { ready, delayed, active, dead })
    }

    /// Swaps in the Java-serialized name of each key that exists only under it.
    pub async fn located(mut self, store: &Store) -> Result<Self> {
        for (key, _) in self.ready.iter_mut().chain(&mut self.delayed) {
            if let Some((found, _)) = store.locate(key).await? {
                *key = found;
            }
        }
        Ok(self)
    }
}

async fn count(store: &Store, keys: &[(Key, KeyType)]) -> Result<Option<u64>> {
    let lengths = try_join_all(keys.iter().map(|(key, kind)| store.length(key, *kind))).await?;
    Ok(lengths.into_iter().reduce(|sum, length| sum + length))
}

/// A panel's `queues` option: the names to show, or all.
#[derive(Default, Deserialize)]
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
            Watch { interest: any_of_ours, content: Content::Ours },
        ];
        for queue in self.watched(common) {
            let scores =
                |(key, _): &(Key, _)| Watch::new(key.clone(), &[Zset], Content::Scores(queue.unit));
            watches.extend(queue.delayed.iter().map(scores));
            for (key, kind) in queue.ready.iter().chain(&queue.active).chain(&queue.dead) {
                let types: &[KeyType] = if *kind == List { &[List] } else { &[Zset] };
                watches.push(Watch::new(key.clone(), types, Content::Length));
            }
        }
        watches
    }

    pub async fn queues(&self, store: &Store, common: &Common) -> Result<Vec<QueueKeys>> {
        let is_watched =
            |name: &&String| common.watched_queues.iter().any(|queue| queue.name == **name);
        let ours = if self.0.is_empty() {
            store.registered(store.keys().queue_names(), MAX_QUEUES).await?
        } else {
            self.0
                .iter()
                .filter(|name| !is_watched(name))
                .filter_map(|name| name.parse().ok())
                .collect()
        };
        let mut queues: Vec<_> =
            ours.iter().map(|name| QueueKeys::ours(store.keys(), name, common)).collect();
        for queue in self.watched(common) {
            queues.push(queue.clone().located(store).await?);
        }
        queues.sort_by_key(|queue| self.0.iter().position(|name| *name == queue.name));
        Ok(queues)
    }
}
