//! Finds every queue, whichever instance or program made it, and rings its bells.

use std::{collections::HashSet, sync::Arc, time::Duration};

use tokio::time::sleep;

use super::Jobs;
use super::promoter::repeat;
use crate::base::Name;
use crate::store::KeyType::{List, Zset};
use crate::store::Result;
use crate::store::changes::{Changes, Interest};
use crate::store::inspect::Cursor;
use crate::store::queues::Counts;

const SCAN_PAUSE: Duration = Duration::from_millis(50);
const RESCAN: Duration = Duration::from_secs(2);
/// The map and the two roles each hold a queue's bells. Any more are requests under way.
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
            Some(key) => jobs.hear(key),
            None => {
                jobs.ring_all();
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
        tokio::join!(repeat("list the queues", &self.roster_changed, || self.sync()), scans);
    }

    fn hear(&self, key: &[u8]) {
        let Some((name, part)) = self.store.keys().queue_and_part(key) else {
            return self.roster_changed.notify_one();
        };
        match (self.tended.lock().get(name), part) {
            (Some(queue), "ready" | "resumed") => queue.bells.ready.notify_one(),
            (Some(queue), "delayed") => queue.bells.delayed.notify_one(),
            (Some(queue), "leases") => queue.bells.leases.notify_one(),
            (Some(_), _) | (None, "tally") => {}
            (None, _) => {
                let mut heard_of = self.heard_of.lock();
                if heard_of.len() < self.max_queues {
                    heard_of.extend(name.parse());
                }
                self.roster_changed.notify_one();
            }
        }
    }

    fn ring_all(&self) {
        for queue in self.tended.lock().values() {
            queue.bells.delayed.notify_one();
            queue.bells.leases.notify_one();
        }
        self.roster_changed.notify_one();
    }

    /// Finds queues that were written while no keywall listened.
    async fn scan(&self) -> Result<()> {
        let prefix = self.store.keys().queue_prefix();
        let mut next = Some(Cursor::default());
        while let Some(cursor) = next {
            let keys;
            (keys, next) = self.store.scan(&prefix, cursor).await?;
            keys.iter().for_each(|key| self.hear(&key.0));
            sleep(SCAN_PAUSE).await;
        }
        Ok(())
    }

    /// Tends every registered queue. One that is not registered, being new or flushed or deleted,
    /// is registered if it is in use and otherwise let go.
    async fn sync(&self) -> Result<Duration> {
        let mut unlisted: HashSet<Name> = self.tended.lock().keys().cloned().collect();
        let registered = self.names().await?;
        unlisted.extend(self.heard_of.lock().drain());
        unlisted.extend(self.options.keys().cloned());
        for name in &registered {
            self.tend(name);
            unlisted.remove(name);
        }
        let mut outcome = Ok(Duration::MAX);
        for name in &unlisted {
            if let Err(error) = self.list_or_let_go(name).await {
                outcome = Err(error);
            }
        }
        if !unlisted.is_empty() {
            sleep(SCAN_PAUSE).await;
        }
        outcome
    }

    async fn list_or_let_go(&self, name: &Name) -> Result<()> {
        let has_requests =
            |queue: &crate::queues::Tended| Arc::strong_count(&queue.bells) > IDLE_HOLDERS;
        let is_wanted = {
            let mut tended = self.tended.lock();
            let is_wanted =
                self.options.contains_key(name) || tended.get(name).is_some_and(has_requests);
            if !is_wanted {
                // Before the count, so that a request from now on registers the queue itself.
                tended.remove(name);
            }
            is_wanted
        };
        if !is_wanted && self.store.queue(name).counts().await? == Counts::default() {
            return Ok(());
        }
        self.register(name).await?;
        self.tend(name);
        Ok(())
    }
}
