//! Changes to a series' closed buckets in Redis. Each goes with a change of the head, so it fails
//! if another instance has moved the series meanwhile.

use std::collections::HashSet;

use super::checkpoint::Checkpoint;
use super::correction::{Correction, Slots};
use super::head::Amendment;
use super::journal::{MOST_CONFLICTS, too_many_conflicts};
use super::saving::Urgency;
use super::series::{Replayed, Series, json, rewind_to_now};
use super::{Bucket, Reach, SeriesId, Tier};
use crate::base::now_ms;
use crate::store::Result;
use crate::store::history::{StoredSeries, TIERS, TierChange};

/// In the place of a bucket that was blanked. Readers pass over it.
const BLANK: &str = "-";

/// What one save adds to and replaces in the list of each tier.
pub(super) type TierChanges = [TierChange; TIERS.len()];

impl Series {
    /// Returns false if that hour or day is not stored.
    pub async fn correct(&self, correction: &Correction) -> Result<bool> {
        // The admin has seen the samples that wait too.
        self.journal.add(&[self.offer(Urgency::Now)]).await?;
        self.follow_redis().await?;
        self.fold_all().await?;
        let mut stored_head = self.stored_head.lock().await;
        let zone = self.local.lock().rules.zone.clone();
        let whole = Reach(std::array::from_fn(|tier| Tier(tier).length()));
        for _ in 0..MOST_CONFLICTS {
            let (old_head, lists) = self.stored().read(whole.0).await?;
            let mut checkpoint = Checkpoint::parse(&old_head);
            let head = &mut checkpoint.head;
            rewind_to_now(head);
            let before: Slots = std::array::from_fn(|tier| slots_of(&lists[tier]));
            let mut after = before.clone();
            for (slots, open) in after.iter_mut().zip(head.open) {
                slots.push(open);
                drop_replaced(slots);
            }
            if !correction.apply(&mut after, &zone, now_ms()) {
                return Ok(false);
            }
            if correction.values.is_none_or(|values| values.increase.is_some()) {
                head.settle(&(correction.start..correction.tier.end(correction.start, &zone)));
            }
            let mut changes = no_changes();
            for tier in 0..TIERS.len() {
                head.open[tier] = after[tier].pop().flatten();
                changes[tier].replaced = differences(&before[tier], &after[tier]);
            }
            head.corrections = head.corrections.wrapping_add(1);
            if self.stored().advance(&old_head, &json(&checkpoint), &changes).await?.is_none() {
                self.load(&mut stored_head).await?;
                return Ok(true);
            }
        }
        Err(too_many_conflicts())
    }

    /// Starts a series of which nothing is stored with the hours and days of another.
    pub(super) async fn inherit(&self, predecessor: SeriesId) -> Result<()> {
        let mut stored_head = self.stored_head.lock().await;
        if !stored_head.head.is_empty() {
            return Ok(());
        }
        let reaches = [Tier::HOUR, Tier::DAY].map(|tier| Reach::of(tier, tier.span_ms()));
        let reach = reaches[0].and(reaches[1]);
        let Replayed { checkpoint, tails, .. } = self.fetch(predecessor, reach).await?;
        if checkpoint.head.at == 0 {
            return Ok(());
        }
        let mut changes = no_changes();
        for (change, tail) in changes.iter_mut().zip(tails) {
            change.added = tail.into_iter().map(json).collect();
        }
        self.stored().advance(&[], &json(checkpoint), &changes).await?;
        self.load(&mut stored_head).await
    }
}

/// The stored buckets that these amendments change, as they are to be.
pub(super) async fn amended(
    stored: &StoredSeries<'_>,
    amendments: &[Amendment],
) -> Result<TierChanges> {
    let mut changes = no_changes();
    if amendments.is_empty() {
        return Ok(changes);
    }
    let reaches = amendments.iter().map(|one| Reach::of(one.tier, now_ms() - one.start));
    let (_, lists) = stored.read(reaches.fold(Reach::default(), Reach::and).0).await?;
    for (tier, list) in Tier::all().zip(&lists) {
        let before = slots_of(list);
        let mut after = before.clone();
        for amendment in amendments.iter().filter(|amendment| amendment.tier == tier) {
            after.iter_mut().flatten().for_each(|bucket| amendment.apply(bucket));
        }
        changes[tier.0].replaced = differences(&before, &after);
    }
    Ok(changes)
}

pub(super) fn no_changes() -> TierChanges {
    std::array::from_fn(|tier| TierChange {
        added: Vec::new(),
        replaced: Vec::new(),
        length: Tier(tier).length(),
        span_ms: Tier(tier).span_ms(),
    })
}

fn slots_of(list: &[Vec<u8>]) -> Vec<Option<Bucket>> {
    list.iter().map(|item| serde_json::from_slice(item).ok()).collect()
}

/// Empties the places of buckets that a later one replaces, as `local::append` passes over them.
fn drop_replaced(slots: &mut [Option<Bucket>]) {
    let mut later_starts = HashSet::new();
    for slot in slots.iter_mut().rev() {
        slot.take_if(|bucket| !later_starts.insert(bucket.start));
    }
}

/// Each with its place, counted back from the list's end.
fn differences(before: &[Option<Bucket>], after: &[Option<Bucket>]) -> Vec<(i64, String)> {
    let places = -(before.len() as i64)..0;
    let changed = places.zip(before.iter().zip(after)).filter(|(_, (old, new))| old != new);
    changed.map(|(place, (_, new))| (place, new.map_or(BLANK.into(), json))).collect()
}
