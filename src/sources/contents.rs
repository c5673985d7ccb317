//! What panels ask of a source, and what it gives.

use std::{any::Any, collections::BTreeMap, hash::Hash, sync::Arc, time::Duration};

use serde::Serialize;

use super::pull::{Hold, freshness_of};
use super::{Coverage, Freshness};
use crate::base::{Message, digest, now_ms};
use crate::history::ReadOrder;
use crate::rows::{Row, Rows};
use crate::store::lists::{RefreshRecord, Shortfall};
use crate::store::{Error, KeyType};

/// The most rows that are read of one source, and the most memory that they take.
pub const MAX_ROWS: u64 = 50_000;
pub const MAX_WEIGHT: usize = 64 << 20;

/// Which of a source's rows a panel needs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Want {
    /// Every row, or none if there are too many.
    All,
    /// Every row, or as many as can be read.
    Most,
    /// In the source's own order.
    First(u64),
    /// The first row and how many, where the source can start past its first.
    Block(u64, u64),
    /// The first so many by `value`.
    Highest(u64),
    Lowest(u64),
    /// The latest of a stream or a zset. Other sources give `Most`.
    Newest(u64),
    /// A hash's field of this name, or else the first row.
    Field(String),
    Length,
}

/// What one read of a source gave: rows, or a typed value.
#[derive(Default)]
pub struct Contents {
    /// `None` for a missing key, and for a source that is not one key.
    pub holds: Option<KeyType>,
    pub exists: bool,
    /// A string that is not a JSON array.
    pub is_one_value: bool,
    /// Someone has chosen its columns and their order, as in a query or a spreadsheet.
    pub is_table: bool,
    /// A query, a request or a command gave it.
    pub is_pulled: bool,
    /// How many rows there are, as far as that is known.
    pub length: u64,
    /// The answer to each want.
    pub parts: BTreeMap<Want, Part>,
    /// What a typed source gives in place of rows.
    pub value: Option<Box<dyn Any + Send + Sync>>,
    pub freshness: Freshness,
    /// The source has more rows than were pulled from it.
    pub shortfall: Option<Shortfall>,
    /// The time between pulls, where their slowness has made it longer than was asked for.
    pub slowed_to: Option<Duration>,
    /// What it lacks of a period that it adds up.
    pub coverage: Coverage,
    /// When the numbers of these dated keys began from 0, in epoch ms.
    pub counts_from: Option<i64>,
    /// Nothing has been read of the present period yet, so its rows are unknown, and not missing.
    pub is_unknown: bool,
    /// When one of keywall's lists was last replaced, in epoch ms.
    pub replaced_at: Option<i64>,
    /// Covers every part, so it also changes with what is wanted. A typed source's changes only
    /// when a watched key does.
    pub digest: u64,
    /// When it will change with no write.
    pub expires_in: Option<Duration>,
    /// `None` unless a watcher has read it.
    pub read: Option<ReadOrder>,
}

/// The rows that answer one want. There may be more than it asked for.
#[derive(Clone, Default)]
pub struct Part {
    pub rows: Arc<Rows>,
    /// The place of the first in the source.
    pub first: u64,
    /// A limit left out rows that were wanted.
    pub is_cut: bool,
    /// Rows that are left out, and fields that rows lack.
    pub unreadable: usize,
    pub lost_rows: usize,
    pub unreadable_reason: Option<Message>,
    /// Why these rows could not be read, though others of the source may have been.
    pub refusal: Option<Error>,
    pub digest: u64,
}

/// The items that a typed source had to leave out, and why it left out the first.
#[derive(Clone, Default, Serialize)]
pub struct Unreadable {
    #[serde(rename = "unreadable")]
    pub count: usize,
    #[serde(flatten, serialize_with = "crate::base::message::unreadable_reason")]
    pub reason: Option<Message>,
}

impl Contents {
    /// For a source that is always read whole.
    pub fn whole<'a>(part: Part, wants: impl IntoIterator<Item = &'a Want>, digest: u64) -> Self {
        let length = (part.rows.len() + part.lost_rows) as u64;
        let part = Part { digest, ..part };
        let parts = wants.into_iter().map(|want| (want.clone(), part.clone())).collect();
        Self { exists: length > 0, length, parts, digest, ..Self::default() }
    }

    /// In place of an error, with which panels would keep the rows of a period that is over.
    pub(super) fn unknown<'a>(error: Error, wants: impl IntoIterator<Item = &'a Want>) -> Self {
        let freshness = Freshness::Stale { known_at: None, error };
        Self { is_unknown: true, freshness, ..Self::whole(Part::default(), wants, 0) }
    }

    /// For a typed source. `stored` is any part of the value that changes only with a write.
    pub fn typed(value: impl Any + Send + Sync, stored: impl Hash) -> Self {
        Self { value: Some(Box::new(value)), digest: digest(stored), ..Self::default() }
    }

    pub fn expiring_in(self, wait: Duration) -> Self {
        Self { expires_in: Some(wait), ..self }
    }

    /// For rows that a pull may have stored. `hold` is this instance's on that pull.
    pub fn into_pulled(self, record: &RefreshRecord, hold: Option<&Hold>) -> Self {
        let now = now_ms();
        let time_left = record.deadline.and_then(|deadline| u64::try_from(deadline - now).ok());
        Self {
            freshness: hold
                .map_or_else(|| freshness_of(record, now), |hold| hold.freshness(record, now)),
            shortfall: record.shortfall.or(self.shortfall),
            slowed_to: record.slowed_to,
            is_table: record.is_table,
            is_one_value: self.is_one_value || record.is_one_value,
            is_pulled: record.tried_at.is_some(),
            expires_in: time_left.map(Duration::from_millis),
            ..self
        }
    }

    /// What a typed source gave.
    pub fn value<T: Any>(&self) -> &T {
        let value = self.value.as_ref().and_then(|value| value.downcast_ref());
        value.expect("a kind asks for the type that its source gives")
    }

    /// Changes with the source as `want` sees it, whatever other panels want.
    pub fn content_hash(&self, want: &Want) -> u64 {
        if self.value.is_some() {
            return self.digest;
        }
        let part = self.parts.get(want).map(|part| part.digest);
        // Stored notes hold this hash, so its form is fixed, with one unused part and two rounds.
        digest(digest((self.holds, self.length, self.replaced_at, false, part)))
    }

    pub(super) fn answers(&self, want: &Want) -> bool {
        self.value.is_some() || self.parts.contains_key(want)
    }

    /// A typed value never counts as the same, since its digest covers only a part of it.
    pub(super) fn has_same_rows_as(&self, other: &Self) -> bool {
        self.value.is_none()
            && self.digest == other.digest
            && self.counts_from == other.counts_from
            && self.freshness == other.freshness
            && self.shortfall == other.shortfall
    }

    /// If so, a change in it that Redis has not announced is no sign of a broken subscription.
    pub(super) fn digest_changes_with_time(&self) -> bool {
        self.value.is_none() && self.expires_in.is_some()
    }
}

impl Part {
    pub fn of(rows: impl IntoIterator<Item = Row>) -> Self {
        Self { rows: Arc::new(rows.into_iter().map(Arc::new).collect()), ..Self::default() }
    }

    pub(super) fn note_unreadable(&mut self, count: usize, reason: impl FnOnce() -> Message) {
        self.unreadable += count;
        self.unreadable_reason.get_or_insert_with(reason);
    }
}

impl Unreadable {
    pub fn note(&mut self, reason: &Message) {
        self.count += 1;
        self.reason.get_or_insert_with(|| reason.clone());
    }
}
