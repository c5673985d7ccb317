//! One series: what panels read of it, and how it is loaded from Redis.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::warn;

use super::checkpoint::{Checkpoint, Replay};
use super::head::{FoldRules, Head};
use super::journal::{Journal, Position, Segments};
use super::local::{LocalSeries, Tails, append, apply};
use super::pauses::Sampled;
use super::{Bucket, Measure, Reach, SeriesId, Tier};
use crate::base::now_ms;
use crate::rows::counter::Skip;
use crate::store::history::StoredSeries;
use crate::store::{Result, Store};

pub const SAVE_EVERY: Duration = Duration::from_secs(10);

/// The history of one value: this instance's copy, and its exchanges with Redis.
pub struct Series {
    pub(super) id: SeriesId,
    pub(super) store: Store,
    pub(super) journal: Arc<Journal>,
    /// Some panel uses it for more than a period, so Redis gets all of its tiers.
    pub(super) is_full: AtomicBool,
    /// Some panel has room for it among those that Redis gets.
    pub(super) is_stored: AtomicBool,
    pub(super) local: Mutex<LocalSeries>,
    /// Held during each exchange with Redis.
    pub(super) stored_head: tokio::sync::Mutex<StoredHead>,

    loaded: Mutex<Loaded>,
    /// The former lists that have been looked for: one for each window of its panels.
    pub(super) imported: Mutex<HashSet<String>>,
}

/// How much of a series has been read from Redis, and when a read that failed may be tried again.
struct Loaded {
    reach: Reach,
    retry_at: Instant,
}

/// The head that Redis is known to hold.
#[derive(Default)]
pub(super) struct StoredHead {
    pub head: Vec<u8>,
    /// The last head that Redis held, while it holds none.
    lost_head: Vec<u8>,
    /// The journal's end when a head was last seen to have a place in it.
    pub placed_in: Option<Position>,
    /// The journal's end at the last load.
    pub loaded_through: Option<Position>,
    /// `None` until another instance is met, which may have had seconds unsaved at the first read.
    pub reread: Option<Reread>,
}

/// The last load of a series that another instance stores too. The next goes on from it.
pub(super) struct Reread {
    pub at: Instant,
    /// The stored head that it began from.
    head: Vec<u8>,
    replayed: Replayed,
}

/// A series as Redis holds it, with the journal's samples folded in.
#[derive(Clone)]
pub(super) struct Replayed {
    pub checkpoint: Checkpoint,
    pub tails: Tails,
    reach: Reach,
}

impl StoredHead {
    pub fn set_head(&mut self, head: Vec<u8>) {
        let old = std::mem::replace(&mut self.head, head);
        if !self.head.is_empty() {
            self.lost_head.clear();
        } else if !old.is_empty() {
            warn_of_lost_head();
            self.lost_head = old;
        }
    }

    /// For the head that is read back after one was stored. If that is gone already, no other read
    /// will ever have seen it.
    pub fn set_placed_head(&mut self, head: Vec<u8>) {
        if head.is_empty() && self.head.is_empty() {
            warn_of_lost_head();
        }
        self.set_head(head);
    }

    /// The head to go on from, so that an eviction does not start today's total again.
    pub fn last_head(&self) -> &[u8] {
        if self.head.is_empty() { &self.lost_head } else { &self.head }
    }
}

impl Replayed {
    fn of(head: &[u8], lists: &[Vec<Vec<u8>>], reach: Reach) -> Self {
        let mut tails = Tails::default();
        for (tail, list) in tails.iter_mut().zip(lists) {
            let buckets = list.iter().filter_map(|item| serde_json::from_slice(item).ok());
            buckets.for_each(|bucket| append(tail, bucket));
        }
        Self { checkpoint: Checkpoint::parse(head), tails, reach }
    }

    fn hand_to(mut self, local: &mut LocalSeries) {
        rewind_to_now(&mut self.checkpoint.head);
        local.rebase(self.checkpoint.head, self.tails);
    }
}

impl Series {
    pub(super) fn new(id: SeriesId, store: Store, journal: Arc<Journal>, rules: FoldRules) -> Self {
        let local = LocalSeries::new(rules).into();
        let loaded = Mutex::new(Loaded { reach: Reach::default(), retry_at: Instant::now() });
        Self {
            id,
            store,
            journal,
            is_full: Default::default(),
            is_stored: Default::default(),
            local,
            stored_head: Default::default(),
            loaded,
            imported: Default::default(),
        }
    }

    pub fn is_stored(&self) -> bool {
        self.is_stored.load(Relaxed)
    }

    pub(super) fn stored(&self) -> StoredSeries<'_> {
        self.store.series(self.id.0)
    }

    /// What its counter has not counted since `from`.
    pub fn skips(&self, from: i64) -> Vec<Skip> {
        self.local.lock().head.skips().filter(|skip| skip.at >= from).collect()
    }

    /// When it was sampled first and last, and its latest pauses between.
    pub fn pauses(&self) -> Sampled {
        let head = &self.local.lock().head;
        Sampled { began_at: head.began_at, last_at: head.at, pauses: head.pauses.all().to_vec() }
    }

    /// When the last revision was made that its devices' total holds.
    pub fn last_revision_at(&self) -> i64 {
        self.local.lock().latest.map_or(0, |sample| sample.revisions.made_at)
    }

    /// The buckets since `from` that are in memory, which is as many as a `Reach` has asked for.
    pub fn buckets(&self, tier: Tier, from: i64) -> Vec<Bucket> {
        self.local.lock().buckets(tier, from)
    }

    /// The buckets since `from`, read from Redis, with the samples that it has yet to get.
    pub async fn read(&self, tier: Tier, from: i64) -> Result<Vec<Bucket>> {
        let reach = Reach::of(tier, now_ms() - from);
        // Before the read, so that a save meanwhile takes none away.
        let mut copy = {
            let local = self.local.lock();
            let mut copy = LocalSeries::new(local.rules.clone());
            copy.reach = reach;
            copy.unsaved = local.unsaved.clone();
            copy
        };
        self.fetch(self.id, reach).await?.hand_to(&mut copy);
        Ok(copy.buckets(tier, from))
    }

    pub(super) fn is_loaded(&self) -> bool {
        let reach = self.local.lock().reach;
        self.loaded.lock().reach == reach
    }

    /// Loads the series as far as `reach`, and takes over any older history. If Redis cannot be
    /// read, the history starts now.
    pub(super) async fn prepare(&self, measure: &Measure, reach: Reach) {
        self.extend_to(reach).await;
        let is_new = self.is_loaded() && self.local.lock().latest.is_none();
        if let Some(predecessor) = measure.predecessor.filter(|_| is_new && self.is_stored()) {
            // Without it the series still works, and the older one stays as it is.
            let _ = self.inherit(predecessor).await;
        }
        self.import_former_list(measure).await;
    }

    async fn extend_to(&self, reach: Reach) {
        {
            let mut local = self.local.lock();
            local.reach = local.reach.and(reach);
        }
        if self.is_loaded() || self.loaded.lock().retry_at > Instant::now() {
            return;
        }
        let mut stored_head = self.stored_head.lock().await;
        if !self.is_loaded()
            && self.load(&mut stored_head).await.is_err_and(|error| !error.is_outage())
        {
            self.loaded.lock().retry_at = Instant::now() + SAVE_EVERY;
        }
    }

    pub(super) async fn load(&self, stored_head: &mut StoredHead) -> Result<()> {
        let replayed = self.replay_anew(stored_head).await?;
        self.take_over(replayed, stored_head);
        Ok(())
    }

    /// Loads what other instances have stored. While the stored head stands, only the journal's new
    /// entries are replayed.
    pub(super) async fn reread(&self, stored_head: &mut StoredHead) -> Result<()> {
        let reach = self.local.lock().reach;
        let replayed = match stored_head.reread.take() {
            Some(last) if last.head == stored_head.head && last.replayed.reach == reach => {
                self.replay(self.id, last.replayed, &self.journal.read().await?).await
            }
            _ => self.replay_anew(stored_head).await?,
        };
        self.take_over(replayed.clone(), stored_head);
        let head = stored_head.head.clone();
        stored_head.reread = Some(Reread { at: Instant::now(), head, replayed });
        Ok(())
    }

    fn take_over(&self, replayed: Replayed, stored_head: &mut StoredHead) {
        let reach = replayed.reach;
        stored_head.loaded_through = replayed.checkpoint.journal;
        replayed.hand_to(&mut self.local.lock());
        self.loaded.lock().reach = reach;
    }

    /// Like `fetch`, but it notes the head, and goes on from the last one if Redis has lost that.
    async fn replay_anew(&self, stored_head: &mut StoredHead) -> Result<Replayed> {
        let reach = self.local.lock().reach;
        let segments = self.journal.read().await?;
        let (head, lists) = self.stored().read(reach.0).await?;
        stored_head.set_head(head);
        let stored = Replayed::of(stored_head.last_head(), &lists, reach);
        Ok(self.replay(self.id, stored, &segments).await)
    }

    /// Reads this series or another.
    pub(super) async fn fetch(&self, id: SeriesId, reach: Reach) -> Result<Replayed> {
        // The journal first: what leaves it in between is then in the head, and there is no hole.
        let segments = self.journal.read().await?;
        let (head, lists) = self.store.series(id.0).read(reach.0).await?;
        Ok(self.replay(id, Replayed::of(&head, &lists, reach), &segments).await)
    }

    async fn replay(&self, id: SeriesId, mut series: Replayed, segments: &Segments) -> Replayed {
        let zone = &self.local.lock().rules.zone.clone();
        let Replayed { checkpoint, tails, reach } = &mut series;
        let replay = || {
            let replay = Replay { id, segments, zone, now: now_ms() };
            checkpoint.replay(replay, |effect| apply(effect, tails, *reach));
        };
        self.journal.in_turn(replay).await;
        series
    }
}

fn warn_of_lost_head() {
    warn!("Redis has lost a series' history; check that it evicts no keys of keywall's");
}

pub(super) fn rewind_to_now(head: &mut Head) {
    if head.rewind(now_ms()) {
        warn!("a series' history reaches into the future; check each instance's clock");
    }
}

pub(super) fn json(value: impl serde::Serialize) -> String {
    serde_json::to_string(&value).expect("a series has only string keys")
}
