//! Moves delayed jobs to their list the moment they fall due.

use std::{sync::Arc, time::Duration};

use serde::Deserialize;
use tokio::sync::Notify;
use tracing::warn;

use super::Bells;
use crate::base::{Name, ScoreUnit};
use crate::store::changes::{Changes, Interest};
use crate::store::{Key, KeyType, Result, Store};

/// The longest sleep, in case a change was never announced.
const RECHECK: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(1);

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
        let (bell, _listener) =
            changes.notify_on(names.map(|key| Interest::key(key, &[KeyType::Zset])).into());
        let what = format!("promote from {} to {}", self.from, self.to);
        repeat(&what, &bell, || self.step(&store)).await;
    }

    /// A program that serializes the zset's name does the same to the list's, which may be empty.
    async fn step(&self, store: &Store) -> Result<Duration> {
        match store.locate(&self.from).await? {
            Some((twin, _)) if twin != self.from => {
                store.promote(&twin, &self.to.java_twin(), self.score).await
            }
            _ => store.promote(&self.from, &self.to, self.score).await,
        }
    }
}

pub async fn promote_queue(store: Store, name: Name, bells: Arc<Bells>) {
    let step = || async {
        let next_due = store.queue(&name).promote().await?;
        bells.ready.notify_one();
        Ok(next_due)
    };
    repeat(&format!("promote the jobs of {name}"), &bells.delayed, step).await;
}

/// Runs `step` again when `bell` rings or the time that it returned has passed.
pub async fn repeat<F: Future<Output = Result<Duration>>>(
    what: &str,
    bell: &Notify,
    step: impl Fn() -> F,
) {
    let mut last_error = None;
    loop {
        let outcome = step().await;
        if let Err(error) = &outcome
            && !error.is_outage()
            && last_error.as_ref() != Some(error)
        {
            warn!("cannot {what}: {error}");
        }
        let wait = outcome.as_ref().map_or(RETRY, |wait| RECHECK.min(*wait));
        last_error = outcome.err();
        if !wait.is_zero() {
            let _ = tokio::time::timeout(wait, bell.notified()).await;
        }
    }
}
