//! Moves delayed jobs to their list the moment they fall due.

use std::{sync::Arc, time::Duration};

use serde::Deserialize;

use super::Signals;
use super::repeat::repeat;
use crate::base::{Name, ScoreUnit};
use crate::store::changes::{Changes, Interest};
use crate::store::{Key, KeyType, Result, Store};

/// A `[[promote]]` table: another program's zset and list.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Promotion {
    from: Key,
    to: Key,
    score: ScoreUnit,
}

impl Promotion {
    pub async fn check(&self, store: &Store) -> Result<()> {
        store.check_same_slot(&self.from, &self.to)?;
        store.length(&self.from, KeyType::Zset).await?;
        store.length(&self.to, KeyType::List).await.map(drop)
    }

    pub async fn run(self, store: Store, changes: Changes) {
        let names = [self.from.clone(), self.from.java_twin()];
        let (changed, _listener) =
            changes.notify_on(names.map(|key| Interest::key(key, &[KeyType::Zset])).into());
        let what = format!("promote from {} to {}", self.from, self.to);
        repeat(&what, &changed, || self.step(&store)).await;
    }

    /// A program that serializes the zset's name does the same to the list's, which may be empty.
    async fn step(&self, store: &Store) -> Result<Duration> {
        match store.locate(&self.from).await? {
            Some(twin) if twin.key != self.from => {
                store.promote(&twin.key, &self.to.java_twin(), self.score).await
            }
            _ => store.promote(&self.from, &self.to, self.score).await,
        }
    }
}

pub async fn promote_queue(store: Store, name: Name, signals: Arc<Signals>) {
    let step = || async {
        let next_due = store.queue(&name).promote().await?;
        signals.ready.notify_one();
        Ok(next_due)
    };
    repeat(&format!("promote the jobs of {name}"), &signals.delayed, step).await;
}
