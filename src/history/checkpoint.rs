//! A series' head as Redis holds it, and how the journal's later samples bring it up to date. Pure.

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::SeriesId;
use super::head::{Effect, Head};
use super::journal::{Position, Segments};

/// A head, and how much of the journal is in it. The names are the stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    #[serde(flatten)]
    pub head: Head,
    /// The last entry that it has taken. `None` for a head that an earlier release stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub journal: Option<Position>,
}

/// What a replay goes by.
#[derive(Clone, Copy)]
pub struct Replay<'a> {
    pub id: SeriesId,
    pub segments: &'a Segments,
    /// For samples whose own zone has no name.
    pub zone: &'a TimeZone,
    pub now: i64,
}

impl Checkpoint {
    /// An empty head gives a new series, and so does a damaged one.
    pub fn parse(stored: &[u8]) -> Self {
        serde_json::from_slice(stored).unwrap_or_default()
    }

    pub fn is_damaged(stored: &[u8]) -> bool {
        !stored.is_empty() && serde_json::from_slice::<Self>(stored).is_err()
    }

    pub fn covers(&self, entry: Position) -> bool {
        self.journal.is_some_and(|position| position.covers(entry))
    }

    pub fn is_past(&self, entry: Position) -> bool {
        self.covers(entry) && self.journal != Some(entry)
    }

    /// Whether it has a place in the journal that this entry is of.
    pub fn shares_journal_with(&self, entry: Position) -> bool {
        self.journal.is_some_and(|position| position.lineage == entry.lineage)
    }

    /// Folds in the samples that it has yet to take. Returns whether any was of a full series.
    pub fn replay(&mut self, replay: Replay, mut effect: impl FnMut(Effect)) -> bool {
        let Some(end) = replay.segments.end().filter(|end| !self.covers(*end)) else {
            return false;
        };
        // With no place in this journal it goes by the samples' times alone. An early sample may then
        // be one that it holds already, and is no sign of a wrong clock.
        let has_place = self.shares_journal_with(end);
        let head = &mut self.head;
        if !has_place {
            head.rewind(replay.now);
        }
        let mut is_full = false;
        replay.segments.each_save(replay.id, self.journal, |saved| {
            is_full |= saved.rules.is_full;
            if has_place && !saved.samples.is_empty() {
                head.rewind(saved.at);
            }
            let rules = saved.rules.for_folding(replay.zone);
            let known = saved.samples.partition_point(|sample| !head.lacks(sample));
            for sample in &saved.samples[known..] {
                head.add(*sample, &rules, &mut effect);
            }
        });
        self.journal = Some(end);
        is_full
    }
}
