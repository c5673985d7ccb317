//! One series between this instance and Redis.
//!
//! A save names the head that it builds on, and fails if another instance has moved it. So each
//! second is stored once, and a save whose answer was lost can be tried again.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::warn;

use super::head::{Effect, FoldRules, Head, SeriesSample};
use super::local::{LocalSeries, Tails, append};
use super::pauses::Sampled;
use super::rewriting::TierChanges;
use super::{Bucket, Measure, Reach, SeriesId, Tier};
use crate::base::now_ms;
use crate::rows::counter::Skip;
use crate::store::history::{StoredSeries, TIERS};
use crate::store::{Result, Store};

pub const SAVE_EVERY: Duration = Duration::from_secs(10);
/// While another instance stores the series too, its buckets replace this one's so often.
const REREAD_EVERY: Duration = Duration::from_secs(60);
/// How long another instance may take to store seconds that this one has missed.
const WAIT_FOR_OTHERS_MS: i64 = 15_000;

/// The history of one value: this instance's copy, and its exchanges with Redis.
pub struct Series {
    id: SeriesId,
    pub(super) store: Store,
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
    pub head: String,
    /// `None` until another instance is met, which may have had seconds unsaved at the first read.
    reread_at: Option<Instant>,
    /// The last head that Redis held, while it holds none.
    lost_head: String,
}

impl StoredHead {
    fn set_head(&mut self, head: String) {
        let old = std::mem::replace(&mut self.head, head);
        if !self.head.is_empty() {
            self.lost_head.clear();
        } else if !old.is_empty() {
            warn!("Redis has lost a series' history; check that it evicts no keys of keywall's");
            self.lost_head = old;
        }
    }

    /// The head to go on from, so that an eviction does not start today's total again.
    fn last_head(&self) -> &str {
        if self.head.is_empty() { &self.lost_head } else { &self.head }
    }
}

impl Series {
    pub(super) fn new(id: SeriesId, store: Store, rules: FoldRules) -> Self {
        let local = LocalSeries::new(rules).into();
        let loaded = Mutex::new(Loaded { reach: Reach::default(), retry_at: Instant::now() });
        Self {
            id,
            store,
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

    /// Whether it has a past, and is not being sampled.
    pub(super) fn is_idle(&self) -> bool {
        (1..now_ms() - SAVE_EVERY.as_millis() as i64).contains(&self.local.lock().head.at)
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
        let (head, tails) = self.fetch(reach).await?;
        copy.rebase(self.parsed(&head), tails);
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
        let reach = self.local.lock().reach;
        let (head, tails) = self.fetch(reach).await?;
        stored_head.set_head(head);
        self.local.lock().rebase(self.parsed(stored_head.last_head()), tails);
        self.loaded.lock().reach = reach;
        Ok(())
    }

    async fn fetch(&self, reach: Reach) -> Result<(String, Tails)> {
        let (head, lists) = self.stored().read(reach.0).await?;
        let mut tails = Tails::default();
        for (tail, list) in tails.iter_mut().zip(lists) {
            let buckets = list.iter().filter_map(|item| serde_json::from_slice(item).ok());
            buckets.for_each(|bucket| append(tail, bucket));
        }
        Ok((head, tails))
    }

    pub(super) fn parsed(&self, head: &str) -> Head {
        let mut head: Head = serde_json::from_str(head).unwrap_or_default();
        if head.rewind(now_ms()) {
            warn!("a series' history reaches into the future; check each instance's clock");
        }
        head
    }

    /// Stores the seconds that have ended or, at a stop, all. Returns false if it chose to wait.
    pub(super) async fn save(&self, is_last: bool) -> Result<bool> {
        let mut stored_head = self.stored_head.lock().await;
        let mut is_shared = false;
        if !is_last && self.local.lock().unsaved.is_empty() {
            let (head, _) = self.stored().read([0; TIERS.len()]).await?;
            is_shared = head != stored_head.head;
            stored_head.set_head(head);
        }
        for _ in 0..3 {
            let mut head = self.parsed(stored_head.last_head());
            let now = now_ms();
            let (rules, samples) = {
                let mut local = self.local.lock();
                local.unsaved.retain(|sample| head.lacks(sample));
                let ended =
                    local.unsaved.iter().filter(|one| is_last || one.at / 1000 < now / 1000);
                (local.rules.clone(), Vec::from_iter(ended.copied()))
            };
            let Some(first) = samples.first() else { break };
            if !is_last && first.at - head.at > 2000 && now - head.at < WAIT_FOR_OTHERS_MS {
                return Ok(false);
            }
            let changes = self.fold(&mut head, &samples, &rules).await?;
            let new = json(&head);
            match self.stored().advance(&stored_head.head, &new, &changes).await? {
                Some(theirs) => {
                    stored_head.set_head(theirs);
                    is_shared = true;
                }
                None => {
                    stored_head.set_head(new);
                    self.local.lock().unsaved.retain(|sample| head.lacks(sample));
                    break;
                }
            }
        }
        let was_corrected =
            self.parsed(stored_head.last_head()).corrections != self.local.lock().head.corrections;
        let is_reread_due =
            is_shared && stored_head.reread_at.is_none_or(|at| at.elapsed() > REREAD_EVERY);
        if !is_last && (was_corrected || is_reread_due) {
            self.load(&mut stored_head).await?;
            stored_head.reread_at = Some(Instant::now());
        }
        Ok(true)
    }

    /// Folds samples into `head`. Returns what that changes in the stored buckets.
    async fn fold(
        &self,
        head: &mut Head,
        samples: &[SeriesSample],
        rules: &FoldRules,
    ) -> Result<TierChanges> {
        let mut closed = Vec::new();
        let mut amendments = Vec::new();
        for sample in samples {
            head.add(*sample, rules, |effect| match effect {
                Effect::Closed(tier, bucket) => closed.push((tier, bucket)),
                Effect::Amended(amendment) => amendments.push(amendment),
            });
        }
        let mut changes = self.amended(&amendments).await?;
        for (tier, mut bucket) in closed {
            for amendment in amendments.iter().filter(|amendment| amendment.tier == tier) {
                amendment.apply(&mut bucket);
            }
            changes[tier.0].added.push(json(bucket));
        }
        Ok(changes)
    }
}

pub(super) fn json(value: impl serde::Serialize) -> String {
    serde_json::to_string(&value).expect("a series has only string keys")
}
