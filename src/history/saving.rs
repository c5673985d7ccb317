//! A series' part in each save: what it offers the journal, and how it then keeps in step with Redis.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Tier;
use super::checkpoint::{Checkpoint, Replay};
use super::folding::fold;
use super::journal::{Offer, Position, Rules, Standing};
use super::local::append;
use super::rewriting::no_changes;
use super::series::{Series, StoredHead, json};
use crate::base::now_ms;
use crate::store::Result;

/// While another instance stores the series too, its buckets replace this one's so often.
const REREAD_EVERY: Duration = Duration::from_secs(60);

/// How soon samples must be stored.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Urgency {
    /// Only the seconds that have ended, and they may wait for another instance's.
    Routine,
    Now,
}

impl Series {
    /// Whether it has ever been sampled, here or elsewhere.
    pub(super) fn has_past(&self) -> bool {
        self.local.lock().head.at > 0
    }

    /// Whether the journal has samples of it, and the head that was last read has no place there.
    pub(super) async fn may_lack_head(&self) -> bool {
        let Some(Standing { end, .. }) = self.journal.standing(self.id).await else { return false };
        let stored = self.stored_head.lock().await;
        stored.head.is_empty() || stored.placed_in.is_none_or(|seen| seen.lineage != end.lineage)
    }

    pub(super) fn has_second_to_save(&self) -> bool {
        self.local.lock().unsaved.front().is_some_and(|oldest| oldest.at / 1000 != now_ms() / 1000)
    }

    pub(super) fn offer(&self, urgency: Urgency) -> Offer {
        let local = self.local.lock();
        let second = now_ms() / 1000;
        let samples = local.unsaved.iter().copied();
        Offer {
            id: self.id,
            rules: Rules::of(&local.rules, self.is_full.load(Relaxed)),
            samples: samples
                .filter(|one| urgency == Urgency::Now || one.at / 1000 < second)
                .collect(),
            can_wait: urgency == Urgency::Routine,
        }
    }

    /// Follows a save. It forgets the samples that Redis has, makes sure of a head there, and takes
    /// in other instances' samples and corrections.
    pub(super) async fn follow_redis(&self) -> Result<()> {
        let mut stored_head = self.stored_head.lock().await;
        if self.journal.gives_way().await {
            // The other instance stores these seconds, under other times.
            self.local.lock().unsaved.clear();
        }
        let standing = self.journal.standing(self.id).await;
        if let Some(Standing { progress, .. }) = standing {
            let now = now_ms();
            self.local.lock().unsaved.retain(|sample| progress.lacks(sample, now));
        }
        stored_head.set_head(self.stored().head().await?);
        let stored = Checkpoint::parse(stored_head.last_head());
        if let Some(Standing { end, .. }) = standing {
            if stored_head.head.is_empty() || !stored.shares_journal_with(end) {
                self.place_head(&mut stored_head, &stored, end).await?;
            } else if stored.is_past(end) {
                self.bring_head_back(&stored_head.head, &stored).await?;
            }
            stored_head.placed_in = Some(end);
        }
        let was_corrected = stored.head.corrections != self.local.lock().head.corrections;
        let from_others = standing.and_then(|standing| standing.progress.from_others);
        let has_news = from_others
            .is_some_and(|entry| !stored_head.loaded_through.is_some_and(|end| end.covers(entry)));
        if was_corrected {
            self.load(&mut stored_head).await?;
        } else if has_news
            && stored_head.reread.as_ref().is_none_or(|last| last.at.elapsed() > REREAD_EVERY)
        {
            self.reread(&mut stored_head).await?;
        }
        Ok(())
    }

    /// Stores a head that has a place in the journal: for a series that is new, that an earlier
    /// release stored, or whose head or journal Redis has lost.
    async fn place_head(
        &self,
        stored_head: &mut StoredHead,
        last: &Checkpoint,
        end: Position,
    ) -> Result<()> {
        if last.journal.is_some() && !last.shares_journal_with(end) {
            self.journal.report_loss(end).await;
        }
        let has_lost = |seen: Position| stored_head.head.is_empty() || seen.lineage != end.lineage;
        if stored_head.placed_in.is_some_and(has_lost) && self.is_loaded() {
            self.store_own_head(&stored_head.head, last, end).await?;
        } else {
            self.fold_all().await?;
        }
        stored_head.set_placed_head(self.stored().head().await?);
        Ok(())
    }

    /// A journal that comes from a backup or a replica may end before the place of a head, which
    /// would then pass over the new entries up to there.
    async fn bring_head_back(&self, old: &[u8], stored: &Checkpoint) -> Result<()> {
        if self.journal.read().await?.end().is_some_and(|end| stored.is_past(end)) {
            let unplaced = Checkpoint { head: stored.head.clone(), journal: None };
            self.stored().advance(old, &json(unplaced), &no_changes()).await?;
            self.fold_all().await?;
        }
        Ok(())
    }

    /// Makes the stored head and buckets hold all that the journal has.
    pub(super) async fn fold_all(&self) -> Result<()> {
        let segments = &self.journal.read().await?;
        let zone = &self.local.lock().rules.zone.clone();
        fold(&self.store, Replay { id: self.id, segments, zone, now: now_ms() }).await
    }

    /// Replaces the head `old` by this instance's, so that a loss does not start today's total
    /// again. The hours and days that have ended since `last` are stored as far as they are known.
    async fn store_own_head(&self, old: &[u8], last: &Checkpoint, end: Position) -> Result<()> {
        let mut changes = no_changes();
        let own = {
            let local = self.local.lock();
            for tier in [Tier::FIVE_MINUTES, Tier::HOUR, Tier::DAY] {
                let Some(then_open) = last.head.open[tier.0] else { continue };
                let mut since = [then_open].into();
                let known = local.buckets(tier, then_open.start);
                known.into_iter().for_each(|bucket| append(&mut since, bucket));
                // The last is the one that is open now.
                since.pop_back();
                changes[tier.0].added = since.into_iter().map(json).collect();
            }
            Checkpoint { head: local.head.clone(), journal: Some(end) }
        };
        self.stored().advance(old, &json(own), &changes).await?;
        Ok(())
    }
}
