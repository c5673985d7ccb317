//! What a panel says of a period that was recorded only in part.

use serde::Serialize;

use crate::base::MINUTE_MS;
use crate::history::Measured;
use crate::sources::Coverage;

/// What the figures for a period lack of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Partial {
    /// Nothing is known of the period before this time, in epoch ms.
    pub since: Option<i64>,
    /// The zone's offset at that time, which summer time may have changed since.
    pub offset_ms: i64,
    /// How much of the rest was not recorded for any row.
    pub lacking_ms: i64,
    /// How many rows lack more than that.
    pub rows: usize,
}

impl Partial {
    /// `None` if these measures, which are of one period, lack nothing worth telling of.
    pub(super) fn of(all: &[Measured]) -> Option<Self> {
        let known = || all.iter().filter(|measured| measured.value.is_some());
        let first = known().min_by_key(|measured| measured.since)?;
        let least_ms = known().map(Measured::unrecorded_ms).min()?;
        let lacking_ms = least_ms - (first.since - first.range.start);
        let lacks_more = |one: &&Measured| one.is_noticeable(one.unrecorded_ms() - least_ms);
        let partial = Self {
            since: first.began_late().then_some(first.since),
            // In whole minutes, or the panel would be sent anew each second.
            lacking_ms: if first.is_noticeable(lacking_ms) {
                lacking_ms / MINUTE_MS * MINUTE_MS
            } else {
                0
            },
            rows: known().filter(lacks_more).count(),
            ..Self::default()
        };
        (partial != Self::default()).then_some(partial)
    }

    pub(super) fn of_dates(coverage: Coverage) -> Option<Self> {
        let partial =
            Self { since: coverage.since, lacking_ms: coverage.lacking_ms, ..Self::default() };
        (partial != Self::default()).then_some(partial)
    }

    /// For a figure that needs both.
    pub fn and(self, other: Self) -> Self {
        Self {
            since: self.since.max(other.since),
            lacking_ms: self.lacking_ms.max(other.lacking_ms),
            rows: self.rows.max(other.rows),
            ..self
        }
    }
}
