//! One series between this instance and Redis.
//!
//! A save names the head that it builds on, and fails if another instance has moved it. So each
//! second is stored once, and a save whose answer was lost can be tried again.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::warn;

use super::head::{Head, Rules};
use super::track::{Tails, Track, append};
use super::{Bucket, Measure, Reach, SeriesId, Tier};
use crate::model::now_ms;
use crate::store::history::Closed;
use crate::store::{Result, Store};

pub const SAVE_EVERY: Duration = Duration::from_secs(10);
/// While another instance stores the series too, its buckets replace this one's so often.
const REREAD_EVERY: Duration = Duration::from_secs(60);
/// How long another instance may take to store seconds that this one has missed.
const OTHERS_PATIENCE_MS: i64 = 15_000;

pub struct Series {
    id: SeriesId,
    store: Store,
    /// Some panel has room for it among those that Redis gets.
    pub(super) is_stored: AtomicBool,
    pub(super) track: Mutex<Track>,
    /// Held during each exchange with Redis.
    known: tokio::sync::Mutex<Known>,
    /// What has been read from Redis, and when a read may next be tried.
    loaded: Mutex<(Reach, Instant)>,
    /// The former lists that have been looked for: one for each window of its panels.
    imported: Mutex<HashSet<String>>,
}

/// What Redis is known to hold.
#[derive(Default)]
struct Known {
    head: String,
    /// `None` until another instance is met, which may have had seconds unsaved at the first read.
    reread_at: Option<Instant>,
}

impl Series {
    pub(super) fn new(id: SeriesId, store: Store, rules: Rules) -> Self {
        let (track, loaded) = (Track::new(rules).into(), (Reach::default(), Instant::now()).into());
        let (is_stored, known, imported) = Default::default();
        Self { id, store, is_stored, track, known, loaded, imported }
    }

    pub fn is_stored(&self) -> bool {
        self.is_stored.load(Relaxed)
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
            let (samples, now) = (self.store.former_samples(list).await?, now_ms());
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

    async fn load(&self, known: &mut Known) -> Result<()> {
        let reach = self.track.lock().reach;
        let (head, tails) = self.fetch(reach).await?;
        self.track.lock().rebase(self.parsed(&head), tails);
        self.loaded.lock().0 = reach;
        known.head = head;
        Ok(())
    }

    async fn fetch(&self, reach: Reach) -> Result<(String, Tails)> {
        let (head, lists) = self.store.series(self.id.0).read(reach.0).await?;
        let mut tails = Tails::default();
        for (tail, list) in tails.iter_mut().zip(lists) {
            let buckets = list.iter().filter_map(|item| serde_json::from_slice(item).ok());
            buckets.for_each(|bucket| append(tail, bucket));
        }
        Ok((head, tails))
    }

    fn parsed(&self, head: &str) -> Head {
        let mut head: Head = serde_json::from_str(head).unwrap_or_default();
        if head.rewind(now_ms()) {
            warn!("a series' history reaches into the future; check each instance's clock");
        }
        head
    }

    /// Stores the seconds that have ended or, at a stop, all. Returns false if it chose to wait.
    pub(super) async fn save(&self, is_last: bool) -> Result<bool> {
        let (mut known, mut is_shared) = (self.known.lock().await, false);
        for _ in 0..3 {
            let (mut head, now) = (self.parsed(&known.head), now_ms());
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
            let mut closed = Vec::from_iter(Tier::all().map(|tier| Closed {
                buckets: Vec::new(),
                length: tier.length(),
                span_ms: tier.span_ms(),
            }));
            for sample in &samples {
                head.add(*sample, &rules, |tier, bucket| closed[tier.0].buckets.push(json(bucket)));
            }
            let new = json(&head);
            match self.store.series(self.id.0).advance((&known.head, &new), &closed).await? {
                Some(theirs) => (known.head, is_shared) = (theirs, true),
                None => {
                    known.head = new;
                    self.track.lock().unsaved.retain(|sample| head.lacks(sample));
                    break;
                }
            }
        }
        if is_shared && !is_last && known.reread_at.is_none_or(|at| at.elapsed() > REREAD_EVERY) {
            self.load(&mut known).await?;
            known.reread_at = Some(Instant::now());
        }
        Ok(true)
    }
}

fn json(value: impl serde::Serialize) -> String {
    serde_json::to_string(&value).expect("a series has only string keys")
}
