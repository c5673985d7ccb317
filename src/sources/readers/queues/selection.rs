//! Which queues a source covers, and which keys those have.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::Name;
use crate::queues::watched::{MAX_QUEUES, PauseMark, QueueKeys};
use crate::sources::{Expected, WallSettings, Watch};
use crate::store::KeyType::{self, Hash, List, Zset};
use crate::store::changes::Interest;
use crate::store::{Key, Keys, Result, Store};

/// A panel's `queues` option: the names to show, or all.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Selection(Vec<String>);

impl Selection {
    fn watched<'a>(&'a self, settings: &'a WallSettings) -> impl Iterator<Item = &'a QueueKeys> {
        let is_selected = |queue: &&QueueKeys| self.0.is_empty() || self.0.contains(&queue.name);
        settings.watched_queues.iter().filter(is_selected)
    }

    pub(super) fn watches(&self, keys: &Keys, settings: &WallSettings) -> Vec<Watch> {
        let mut watches = vec![
            Watch::ours(keys.queue_names(), &[Zset]),
            Watch::new(Interest::prefix(keys.queue_prefix(), &[List, Zset]), Expected::Ours),
        ];
        for queue in self.watched(settings) {
            let mut watch = |key: &Key, types: &'static [KeyType], expected| {
                let interest = Interest::key(key.clone(), types);
                watches.push(Watch::new(interest, expected).on(&queue.connection));
            };
            for (key, _) in &queue.delayed {
                watch(key, &[Zset], Expected::Scores(queue.unit));
            }
            match &queue.pause_mark {
                Some(PauseMark::Field(key)) => watch(key, &[Hash], Expected::PauseMark),
                Some(PauseMark::Key(key)) => watch(key, &[KeyType::String], Expected::PauseMark),
                Some(PauseMark::Ours { .. }) | None => {}
            }
            let counted = [&queue.ready, &queue.blocked, &queue.active, &queue.dead];
            for (key, kind) in counted.into_iter().flatten() {
                watch(key, if *kind == List { &[List] } else { &[Zset] }, Expected::Length);
            }
        }
        watches
    }

    /// `home` is keywall's own Redis. Another program's keys are not yet `located`.
    pub(super) async fn queues(
        &self,
        home: &Store,
        settings: &WallSettings,
    ) -> Result<Vec<QueueKeys>> {
        let is_watched =
            |name: &&String| settings.watched_queues.iter().any(|queue| queue.name == **name);
        let ours = |name: &Name| QueueKeys::ours(home.keys(), name, &settings.type_pointers);
        // A panel of another server's queues alone must not go stale with keywall's own Redis.
        let is_all_watched = !self.0.is_empty() && self.0.iter().all(|name| is_watched(&name));
        let registered = match is_all_watched {
            true => Vec::new(),
            false => home.registered(home.keys().queue_names(), MAX_QUEUES).await?,
        };
        let mut queues = Vec::new();
        if self.0.is_empty() {
            queues.extend(registered.iter().map(ours));
        }
        for name in self.0.iter().filter(|name| !is_watched(name)) {
            queues.push(match name.parse() {
                // A queue that is past `limits.queues` has jobs, and yet is not registered.
                Ok(name) if registered.contains(&name) || home.queue(&name).has_jobs().await? => {
                    ours(&name)
                }
                _ => QueueKeys::unknown(name),
            });
        }
        queues.extend(self.watched(settings).cloned());
        queues.sort_by_key(|queue| self.0.iter().position(|name| *name == queue.name));
        Ok(queues)
    }
}
