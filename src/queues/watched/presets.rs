//! Where other frameworks keep their queues.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Label, PauseMark, QueueKeys, Records};
use crate::base::{Message, Name, ScoreUnit, message};
use crate::store::KeyType::{List, Zset};
use crate::store::{Key, KeyType};

/// What an application that keeps Laravel's own name puts before its keys: now, earlier, and at first.
const LARAVEL_PREFIXES: [&str; 3] = ["laravel-database-", "laravel_database_", ""];

/// A `[[watch]]` table.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WatchedQueue {
    name: Option<String>,
    #[schemars(extend("format" = "connection"))]
    pub connection: Option<Name>,
    preset: Option<Preset>,
    queue: Option<String>,
    prefix: Option<String>,
    list: Option<Key>,
    zset: Option<Key>,
    score: Option<ScoreUnit>,
}

/// A framework whose keys are known.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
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
    pub fn resolve(self, default_connection: &Option<Name>) -> Result<Vec<QueueKeys>, Message> {
        let mut queues = match (self.preset, self.queue, self.list.as_ref().or(self.zset.as_ref()))
        {
            (Some(preset), Some(queue), None) => preset.queues(&queue, self.prefix.as_deref()),
            (None, None, Some(_)) if self.zset.is_some() && self.score.is_none() => {
                return Err(message!("a zset needs `score`: \"seconds\", \"ms\" or \"us\""));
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
            _ => {
                return Err(message!(
                    "a watch needs `preset` and `queue`, or else `list`, `zset` or both"
                ));
            }
        };
        if let Some(name) = self.name {
            queues[0].name = name;
        }
        for queue in &mut queues {
            queue.named_connection = self.connection.clone();
            queue.connection = self.connection.clone().or(default_connection.clone());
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
                blocked: keys(Zset, &["Q:waiting-children"]),
                active: keys(List, &["Q:active"]),
                runs_from_tail: true,
                dead: keys(Zset, &["Q:failed"]),
                pause_mark: Some(PauseMark::Field(format!("{prefix}{q}:meta").into())),
                records: Records::Bullmq(format!("{prefix}{q}:")),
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
                    QueueKeys {
                        ready: keys(List, &["queue:Q"]),
                        runs_from_tail: true,
                        ..seconds(Label::None)
                    },
                    shared,
                ];
            }
            Self::Rq => QueueKeys {
                ready: keys(List, &["rq:queue:Q"]),
                delayed: keys(Zset, &["rq:scheduled:Q"]),
                blocked: keys(Zset, &["rq:deferred:Q"]),
                active: keys(Zset, &["rq:wip:Q"]),
                dead: keys(Zset, &["rq:failed:Q"]),
                pause_mark: Some(PauseMark::Key(format!("{prefix}rq:suspended").into())),
                records: Records::Rq(format!("{prefix}rq:")),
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
                runs_from_tail: true,
                dead: keys(Zset, &["asynq:{Q}:archived"]),
                pause_mark: Some(PauseMark::Key(format!("{prefix}asynq:{{{q}}}:paused").into())),
                records: Records::Asynq(format!("{prefix}asynq:{{{q}}}:t:")),
                ..seconds(Label::None)
            },
            Self::Celery => QueueKeys {
                ready: keys(List, &["Q", "Q\x06\x163", "Q\x06\x166", "Q\x06\x169"]),
                runs_from_tail: true,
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
