//! One series between this instance and Redis.
//!
//! A save names the head that it builds on, and fails if another instance has moved it. So each
//! second is stored once, and a save whose answer was lost can be tried again.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::warn;

use super::head::{Effect, Head, Rules};
use super::track::{Tails, Track, append};
use super::{Bucket, Measure, Reach, SeriesId, Tier};
use crate::base::now_ms;
use crate::rows::counter::Skip;
use crate::store::history::{StoredSeries, TIERS};
use crate::store::{Result, Store};

pub const SAVE_EVERY: Duration = Duration::from_secs(10);
/// While another instance stores the series too, its buckets replace this one's so often.
const REREAD_EVERY: Duration = Duration::from_secs(60);
/// How long another instance may take to store seconds that this one has missed.
const OTHERS_PATIENCE_MS: i64 = 15_000;

pub struct Series {
    id: SeriesId,
    pub(super) store: Store,
    /// Some panel has room for it among those that Redis gets.
    pub(super) is_stored: AtomicBool,
    pub(super) track: Mutex<Track>,
    /// Held during each exchange with Redis.
    pub(super) known: tokio::sync::Mutex<Known>,
    /// What has been read from Redis, and when a read may next be tried.
    loaded: Mutex<(Reach, Instant)>,
    /// The former lists that have been looked for: one for each window of its panels.
    imported: Mutex<HashSet<String>>,
}

/// What Redis is known to hold.
#[derive(Default)]
pub(super) struct Known {
    pub head: String,
    /// `None` until another instance is met, which may have had seconds unsaved at the first read.
    reread_at: Option<Instant>,
    /// The last head that it held, while it holds none.
    lost_head: String,
}

impl Known {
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
    pub(super) fn new(id: SeriesId, store: Store, rules: Rules) -> Self {
        let track = Track::new(rules).into();
        let loaded = (Reach::default(), Instant::now()).into();
        let (is_stored, known, imported) = Default::default();
        Self { id, store, is_stored, track, known, loaded, imported }
    }

    pub fn is_stored(&self) -> bool {
        self.is_stored.load(Relaxed)
    }

    pub(super) fn stored(&self) -> StoredSeries<'_> {
        self.store.series(self.id.0)
    }

    /// Whether it has a past, and is not being sampled.
    pub(super) fn is_idle(&self) -> bool {
        (1..now_ms() - SAVE_EVERY.as_millis() as i64).contains(&self.track.lock().head.at)
    }

    /// What its counter has not counted since `from`.
    pub fn skips(&self, from: i64) -> Vec<Skip> {
        self.track.lock().head.skips().filter(|skip| skip.at >= from).collect()
    }

    /// When the last revision was made that its devices' total holds.
    pub fn last_revision_at(&self) -> i64 {
        self.track.lock().latest.map_or(0, |sample| sample.revisions.made_at)
    }

    /// From memory, as far as a `Reach` has asked for them.
    pub fn buckets(&self, tier: Tier, from: i64) -> Vec<Bucket> {
        self.track.lock().buckets(tier, from)
    }

    /// From Redis, and the samples that it has yet to get.
    pub async fn read(&self, tier: Tier, from: i64) -> Result<Vec<Bucket>> {
        let reach = Reach::of(tier, now_ms() - from);
        // Before the read, so that a save meanwhile takes none away.
        let mut copy = {
            let track = self.track.lock();
            let mut copy = Track::new(track.rules.clone());
            (copy.reach, copy.unsaved) = (reach, track.unsaved.clone());
            copy
        };
        let (head, tails) = self.fetch(reach).await?;
        copy.rebase(self.parsed(&head), tails);
        Ok(copy.buckets(tier, from))
    }

    fn is_loaded(&self) -> bool {
        let reach = self.track.lock().reach;
        self.loaded.lock().0 == reach
    }

    /// Without a Redis to read there is still a history, though one that starts now.
    pub(super) async fn prepare(&self, measure: &Measure, reach: Reach) {
        self.extend_to(reach).await;
        let is_new = self.is_loaded() && self.track.lock().latest.is_none();
        if let Some(predecessor) = measure.predecessor.filter(|_| is_new && self.is_stored()) {
            // Without it the series still works, and the older one stays as it is.
            let _ = self.inherit(predecessor).await;
        }
        if let Some(list) = measure.former_list.as_ref().filter(|_| measure.value.is_some())
            && self.is_loaded()
            && !self.imported.lock().contains(list)
            && !self.import(list, measure).await.is_err_and(|error| error.is_outage())
        {
            self.imported.lock().insert(list.clone());
        }
    }

    /// The samples go out with the first save, which only one instance can make. The list is left
    /// to expire, so an import that is cut short is made again.
    async fn import(&self, list: &str, measure: &Measure) -> Result<()> {
        let known = self.known.lock().await;
        if known.head.is_empty() {
            let samples = self.store.former_samples(list).await?;
            let now = now_ms();
            let past = samples.into_iter().filter(|(at, _)| *at < now);
            self.track.lock().adopt(past.filter_map(|(at, value)| measure.sample(at, value)));
        }
        Ok(())
    }

    async fn extend_to(&self, reach: Reach) {
        {
            let mut track = self.track.lock();
            track.reach = track.reach.and(reach);
        }
        if self.is_loaded() || self.loaded.lock().1 > Instant::now() {
            return;
        }
        let mut known = self.known.lock().await;
        if !self.is_loaded() && self.load(&mut known).await.is_err_and(|error| !error.is_outage()) {
            self.loaded.lock().1 = Instant::now() + SAVE_EVERY;
        }
    }

    pub(super) async fn load(&self, known: &mut Known) -> Result<()> {
        let reach = self.track.lock().reach;
        let (head, tails) = self.fetch(reach).await?;
        known.set_head(head);
        self.track.lock().rebase(self.parsed(known.last_head()), tails);
        self.loaded.lock().0 = reach;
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
        let mut known = self.known.lock().await;
        let mut is_shared = false;
        if !is_last && self.track.lock().unsaved.is_empty() {
            let (head, _) = self.stored().read([0; TIERS.len()]).await?;
            is_shared = head != known.head;
            known.set_head(head);
        }
        for _ in 0..3 {
            let mut head = self.parsed(known.last_head());
            let now = now_ms();
            let (rules, samples) = {
                let mut track = self.track.lock();
                track.unsaved.retain(|sample| head.lacks(sample));
                let ended =
                    track.unsaved.iter().filter(|one| is_last || one.at / 1000 < now / 1000);
                (track.rules.clone(), Vec::from_iter(ended.copied()))
            };
            let Some(first) = samples.first() else { break };
            if !is_last && first.at - head.at > 2000 && now - head.at < OTHERS_PATIENCE_MS {
                return Ok(false);
            }
            let mut closed = Vec::<(Tier, Bucket)>::new();
            let mut amendments = Vec::new();
            for sample in &samples {
                head.add(*sample, &rules, |effect| match effect {
                    Effect::Closed(tier, bucket) => closed.push((tier, bucket)),
                    Effect::Amended(amendment) => amendments.push(amendment),
                });
            }
            let mut changes = self.amended(&amendments).await?;
            for (tier, mut bucket) in closed {
                let of_tier = amendments.iter().filter(|amendment| amendment.tier == tier);
                of_tier.for_each(|amendment| amendment.apply(&mut bucket));
                changes[tier.0].added.push(json(bucket));
            }
            let new = json(&head);
            match self.stored().advance(&known.head, &new, &changes).await? {
                Some(theirs) => {
                    known.set_head(theirs);
                    is_shared = true;
                }
                None => {
                    known.set_head(new);
                    self.track.lock().unsaved.retain(|sample| head.lacks(sample));
                    break;
                }
            }
        }
        let was_corrected =
            self.parsed(known.last_head()).corrections != self.track.lock().head.corrections;
        let is_reread_due =
            is_shared && known.reread_at.is_none_or(|at| at.elapsed() > REREAD_EVERY);
        if !is_last && (was_corrected || is_reread_due) {
            self.load(&mut known).await?;
            known.reread_at = Some(Instant::now());
        }
        Ok(true)
    }
}

pub(super) fn json(value: impl serde::Serialize) -> String {
    serde_json::to_string(&value).expect("a series has only string keys")
}
