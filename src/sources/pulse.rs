//! When to read again: on a hint, on a change of the link, or after a while regardless.

use std::{sync::Arc, time::Duration};

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, sleep_until};

use super::Connection;
use crate::store::{Link, changes::Changes};

/// One unannounced change is a flush or a race. A run of them is a broken subscription.
const MISSES_TO_REPORT: u32 = 2;

pub struct Pulse {
    pub bell: Arc<Notify>,
    pub was_hinted: bool,
    link: watch::Receiver<Link>,
    changes: Changes,
    started: Instant,
    witness: Option<u64>,
    misses: u32,
}

impl Pulse {
    pub fn new(connection: &Connection, bell: Arc<Notify>) -> Self {
        let link = connection.store.link();
        let changes = connection.changes.clone();
        Self {
            bell,
            was_hinted: true,
            link,
            changes,
            started: Instant::now(),
            witness: None,
            misses: 0,
        }
    }

    /// `None` if the link changed first: a load of several commands need not time out once for each.
    pub async fn during<T>(&mut self, load: impl Future<Output = T>) -> Option<T> {
        self.started = Instant::now();
        self.link.mark_unchanged();
        tokio::select! {
            biased;
            loaded = load => Some(loaded),
            _ = self.link.changed() => None,
        }
    }

    /// `witness` changes only when a watched key does. Returns whether it has.
    pub fn saw(&mut self, witness: u64) -> bool {
        let has_changed = self.witness.replace(witness).is_some_and(|earlier| earlier != witness);
        self.misses = if self.was_hinted { 0 } else { self.misses + u32::from(has_changed) };
        if self.misses >= MISSES_TO_REPORT {
            self.changes.report_missed();
            self.misses = 0;
        }
        has_changed
    }

    pub fn load_time(&self) -> Duration {
        self.started.elapsed()
    }

    /// Loads start at least `pace` apart.
    pub async fn rest(&mut self, longest: Duration, pace: Duration) {
        self.was_hinted = tokio::select! {
            biased;
            () = self.bell.notified() => true,
            _ = self.link.changed() => true,
            () = sleep(longest) => false,
        };
        if self.started.elapsed() < pace {
            sleep_until(self.started + pace).await;
        }
    }
}
