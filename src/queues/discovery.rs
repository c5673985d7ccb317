//! Finds every queue, whichever instance or program made it, and wakes its tasks when it changes.

use std::{collections::HashSet, sync::Arc, time::Duration};

use tokio::time::sleep;

use super::repeat::repeat;
use super::{Jobs, RunningQueue};
use crate::base::Name;
use crate::store::KeyType::{List, Zset};
use crate::store::Result;
use crate::store::changes::{Changes, Interest};
use crate::store::inspect::{Cursor, ScanStep};
use crate::store::queues::Counts;

const SCAN_PAUSE: Duration = Duration::from_millis(50);
const RESCAN: Duration = Duration::from_secs(2);
/// The map and the two tasks each hold a queue's signals. Any more holders are requests under way.
const IDLE_HOLDERS: usize = 3;

impl Jobs {
    pub async fn keep_discovering(self: Arc<Self>, changes: Changes) {
        let keys = self.store.keys();
        let interests = vec![
            Interest::key(keys.queue_names(), &[Zset]),
            Interest::prefix(keys.queue_prefix(), &[List, Zset]),
        ];
        let jobs = self.clone();
        let may_have_missed = Arc::new(tokio::sync::Notify::new());
        let ask_for_scan = may_have_missed.clone();
        let _listener = changes.listen(interests, move |key| match key {
            Some(key) => jobs.on_key_changed(key),
            None => {
                jobs.on_anything_changed();
                ask_for_scan.notify_one();
            }
        });
        let scans = async {
            loop {
                may_have_missed.notified().await;
                let _ = self.scan().await;
                sleep(RESCAN).await;
            }
        };
        tokio::join!(repeat("list the queues", &self.names_changed, || self.sync()), scans);
    }

    fn on_key_changed(&self, key: &[u8]) {
        let Some((name, part)) = self.store.keys().queue_and_part(key) else {
            return self.names_changed.notify_one();
        };
        match (self.running.lock().get(name), part) {
            (Some(queue), "ready" | "resumed") => queue.signals.ready.notify_one(),
            (Some(queue), "delayed") => queue.signals.delayed.notify_one(),
            (Some(queue), "leases") => queue.signals.leases.notify_one(),
            (Some(_), _) | (None, "tally") => {}
            (None, _) => {
                let mut discovered = self.discovered.lock();
                if discovered.len() < self.max_queues {
                    discovered.extend(name.parse());
                }
                self.names_changed.notify_one();
            }
        }
    }

    fn on_anything_changed(&self) {
        for queue in self.running.lock().values() {
            queue.signals.delayed.notify_one();
            queue.signals.leases.notify_one();
        }
        self.names_changed.notify_one();
    }

    /// Finds queues that were written while no keywall listened.
    async fn scan(&self) -> Result<()> {
        let prefix = self.store.keys().queue_prefix();
        let mut next = Some(Cursor::default());
        while let Some(cursor) = next {
            let ScanStep { keys, next: after } = self.store.scan(&prefix, cursor).await?;
            next = after;
            keys.iter().for_each(|key| self.on_key_changed(&key.0));
            sleep(SCAN_PAUSE).await;
        }
        Ok(())
    }

    /// Starts every registered queue's tasks. A queue that is not registered, being new or flushed
    /// or deleted, is registered if it is in use, and otherwise stopped.
    async fn sync(&self) -> Result<Duration> {
        let mut unregistered: HashSet<Name> = self.running.lock().keys().cloned().collect();
        let registered = self.names().await?;
        unregistered.extend(self.discovered.lock().drain());
        unregistered.extend(self.options.keys().cloned());
        for name in &registered {
            self.start(name);
            unregistered.remove(name);
        }
        let mut outcome = Ok(Duration::MAX);
        for name in &unregistered {
            if let Err(error) = self.register_or_stop(name).await {
                outcome = Err(error);
            }
        }
        if !unregistered.is_empty() {
            sleep(SCAN_PAUSE).await;
        }
        outcome
    }

    async fn register_or_stop(&self, name: &Name) -> Result<()> {
        let has_requests = |queue: &RunningQueue| Arc::strong_count(&queue.signals) > IDLE_HOLDERS;
        let is_wanted = {
            let mut running = self.running.lock();
            let is_wanted =
                self.options.contains_key(name) || running.get(name).is_some_and(has_requests);
            if !is_wanted {
                // Before the count, so that a request from now on registers the queue itself.
                running.remove(name);
            }
            is_wanted
        };
        if !is_wanted && self.store.queue(name).counts().await? == Counts::default() {
            return Ok(());
        }
        self.register(name).await?;
        self.start(name);
        Ok(())
    }
}
