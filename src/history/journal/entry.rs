//! The stored form of the journal's items. Pure.

use serde::{Deserialize, Serialize};

use super::bytes::{Reader, Writer, signed, unsigned};
use crate::history::SeriesId;

/// The first number of an opening. That of a save is even.
const OPENING: u64 = 1;

/// Names one entry for good. The names are the stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// Random. A journal that Redis has lost begins again under another.
    pub lineage: u32,
    pub entry: u64,
}

/// One item of the journal.
pub enum Entry<'a> {
    /// Begins a segment, in which nothing refers to an earlier one.
    Opening { position: Position, second: i64 },
    /// One instance's save, so many seconds after the entry before by its clock.
    Save { wait: i64, runs: Vec<Run<'a>> },
}

/// One series' part in a save.
pub struct Run<'a> {
    pub track: TrackName,
    pub steps: &'a [u8],
}

/// Which series a run is of.
#[derive(Clone, Copy, PartialEq)]
pub enum TrackName {
    /// Its first run in the segment, which gives it the next place.
    New(SeriesId),
    Place(usize),
}

impl Position {
    /// Whether `other` is this entry or an earlier one.
    pub fn covers(self, other: Self) -> bool {
        self.lineage == other.lineage && self.entry >= other.entry
    }

    pub(super) fn plus(self, entries: usize) -> Self {
        Self { entry: self.entry.saturating_add(entries as u64), ..self }
    }
}

impl<'a> Entry<'a> {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer::default();
        match self {
            Self::Opening { position, second } => {
                out.number(OPENING).number(position.lineage.into()).number(position.entry);
                out.number(unsigned(*second));
            }
            Self::Save { wait, runs } => {
                out.number(unsigned(*wait) << 1);
                for Run { track, steps } in runs {
                    match track {
                        TrackName::New(id) => out.number(0).eight_bytes(id.0),
                        TrackName::Place(place) => out.number(*place as u64 + 1),
                    };
                    out.number(steps.len() as u64).bytes(steps);
                }
            }
        }
        out.0
    }

    /// `None` if it is damaged.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut input = Reader(bytes);
        let start = input.number()?;
        if start == OPENING {
            let lineage = input.number()?.try_into().ok()?;
            let position = Position { lineage, entry: input.number()? };
            return Some(Self::Opening { position, second: signed(input.number()?) });
        }
        let mut runs = Vec::new();
        while !input.is_empty() {
            let track = match input.number()?.checked_sub(1) {
                None => TrackName::New(SeriesId(input.eight_bytes()?)),
                Some(place) => TrackName::Place(place.try_into().ok()?),
            };
            let length = input.number()?;
            runs.push(Run { track, steps: input.bytes(length)? });
        }
        (start & 1 == 0).then_some(Self::Save { wait: signed(start >> 1), runs })
    }
}
