//! Folds the journal's samples into the heads and buckets that Redis holds.
//!
//! A write names the head that it built on, and a head names the last entry that it has taken. So
//! any instance may fold any series, at any time, and no sample is folded twice.

use jiff::tz::TimeZone;
use tracing::warn;

use super::checkpoint::{Checkpoint, Replay};
use super::head::Effect;
use super::journal::{Finished, Journal, MOST_CONFLICTS, too_many_conflicts};
use super::rewriting::{TierChanges, amended};
use super::series::json;
use super::{Bucket, Tier};
use crate::base::now_ms;
use crate::store::history::StoredSeries;
use crate::store::{Cause, Result, Store};

/// Any more wait for the next round.
const MOST_SEGMENTS_A_ROUND: usize = 100;

/// Folds each segment that is due into every series that is in it, and removes it. That includes
/// the series of an instance that has gone, and those that no panel shows any more.
pub async fn fold_finished(store: &Store, journal: &Journal, zone: &TimeZone) -> Result<()> {
    for _ in 0..MOST_SEGMENTS_A_ROUND {
        let Some(Finished { segments, is_overdue }) = journal.finished().await? else { break };
        let mut failure = None;
        for id in segments.series() {
            match fold(store, Replay { id, segments: &segments, zone, now: now_ms() }).await {
                Ok(()) => {}
                Err(error) if error.is_outage() => return Err(error),
                // Waiting would not help this one.
                Err(error) if error.cause == Cause::WrongType => {
                    warn!("a series' history cannot be stored: {}", error.reason);
                }
                Err(error) => failure = Some(error),
            }
        }
        if let Some(error) = failure.take_if(|_| !is_overdue) {
            return Err(error);
        }
        journal.remove(&segments).await?;
        if let Some(error) = failure {
            warn!("history's journal is full, so some series lose an hour: {}", error.reason);
        }
    }
    Ok(())
}

/// Makes a series' stored head and buckets hold all that these segments have of it.
pub async fn fold(store: &Store, replay: Replay<'_>) -> Result<()> {
    let stored = store.series(replay.id.0);
    let mut old = stored.head().await?;
    for _ in 0..MOST_CONFLICTS {
        let mut checkpoint = Checkpoint::parse(&old);
        if replay.segments.end().is_none_or(|end| checkpoint.covers(end)) {
            return Ok(());
        }
        let changes = changes_of(&mut checkpoint, replay, &stored).await?;
        match stored.advance(&old, &json(&checkpoint), &changes).await? {
            Some(theirs) => old = theirs,
            None => {
                if Checkpoint::is_damaged(&old) {
                    warn!("a series' head was damaged, so its present hour and day start again");
                }
                return Ok(());
            }
        }
    }
    Err(too_many_conflicts())
}

/// Replays into `checkpoint`. Returns what that changes in the stored buckets.
async fn changes_of(
    checkpoint: &mut Checkpoint,
    replay: Replay<'_>,
    stored: &StoredSeries<'_>,
) -> Result<TierChanges> {
    let mut closed = Vec::<(Tier, Bucket)>::new();
    let mut amendments = Vec::new();
    let first_second_in_reach = replay.now - Tier::SECOND.span_ms();
    let is_full = checkpoint.replay(replay, |effect| match effect {
        Effect::Closed(Tier::SECOND, bucket) if bucket.start < first_second_in_reach => {}
        Effect::Closed(tier, bucket) => closed.push((tier, bucket)),
        Effect::Amended(amendment) => amendments.push(amendment),
    });
    let mut changes = amended(stored, &amendments).await?;
    for (tier, mut bucket) in closed {
        if is_full || tier.step_ms() >= Tier::FIVE_MINUTES.step_ms() {
            for amendment in amendments.iter().filter(|amendment| amendment.tier == tier) {
                amendment.apply(&mut bucket);
            }
            changes[tier.0].added.push(json(bucket));
        }
    }
    for change in &mut changes {
        change.added.drain(..change.added.len().saturating_sub(change.length));
    }
    Ok(changes)
}
