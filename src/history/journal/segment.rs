//! A stretch of the journal that can be read, and removed, by itself. Pure.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;

use super::entry::Position;
use super::step::Rules;
use super::track::Track;
use crate::history::SeriesId;
use crate::history::head::SeriesSample;

/// An opening, and the saves up to the next, which is about an hour of them.
#[derive(Clone, Default)]
pub struct Segment {
    /// Where its opening is. The lineage is 0 if that is lost.
    pub(super) start: Position,
    /// In epoch ms, like every time below.
    pub(super) opened_at: i64,
    /// Every item, the opening first.
    pub(super) items: Vec<Item>,
    pub(super) size: usize,
    /// One of its items could not be read, and so no later one can.
    pub(super) is_damaged: bool,
    /// Each series' place among the tracks.
    pub(super) places: HashMap<SeriesId, usize>,
    /// For each track, where its runs lie.
    pub(super) runs: Vec<Vec<RunPlace>>,
}

/// One item as Redis holds it, and when it was saved by its writer's clock.
#[derive(Clone)]
pub(super) struct Item {
    pub bytes: Bytes,
    pub saved_at: i64,
}

/// Where a run's steps lie in a segment.
#[derive(Clone, Copy)]
pub(super) struct RunPlace {
    pub item: u32,
    pub from: u32,
    pub to: u32,
}

/// The samples of one series in one save.
pub struct Saved<'a> {
    pub at: i64,
    pub rules: &'a Rules,
    pub samples: Vec<SeriesSample>,
}

/// The journal, or its oldest part, as it stood at one moment.
#[derive(Clone, Default)]
pub struct Segments(pub(super) Vec<Arc<Segment>>);

impl Segment {
    pub(super) fn end(&self) -> Position {
        self.start.plus(self.items.len().saturating_sub(1))
    }

    pub(super) fn last_saved_at(&self) -> i64 {
        self.items.last().map_or(self.opened_at, |item| item.saved_at)
    }

    fn each_save(&self, id: SeriesId, after: Option<Position>, take: &mut impl FnMut(Saved)) {
        let is_known = |position| after.is_some_and(|after| after.covers(position));
        let Some(place) = self.places.get(&id).filter(|_| !is_known(self.end())) else { return };
        let mut track = Track::default();
        for run in &self.runs[*place] {
            let item = &self.items[run.item as usize];
            let steps = &item.bytes[run.from as usize..run.to as usize];
            let Some(samples) = track.read(steps) else { return };
            if !is_known(self.start.plus(run.item as usize)) {
                take(Saved { at: item.saved_at, rules: &track.rules, samples });
            }
        }
    }
}

impl Segments {
    /// The last entry. `None` for an empty journal.
    pub fn end(&self) -> Option<Position> {
        self.0.last().map(|segment| segment.end())
    }

    /// When the last entry was saved, by its writer's clock.
    pub(super) fn last_saved_at(&self) -> Option<i64> {
        self.0.last().map(|segment| segment.last_saved_at())
    }

    /// A series that is in several segments comes once for each.
    pub fn series(&self) -> impl Iterator<Item = SeriesId> {
        self.0.iter().flat_map(|segment| segment.places.keys().copied())
    }

    /// Gives a series' saves in their order, leaving out those that `after` covers.
    pub fn each_save(&self, id: SeriesId, after: Option<Position>, mut take: impl FnMut(Saved)) {
        self.0.iter().for_each(|segment| segment.each_save(id, after, &mut take));
    }
}
