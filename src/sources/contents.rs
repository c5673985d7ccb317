//! What panels ask of a source, and what it gives.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::Freshness;
use super::parser::Parsed;
use crate::base::digest;
use crate::rows::{Row, Rows};
use crate::store::{Error, KeyType};

/// The most rows that are read of one source, and the most memory that they take.
pub const MAX_ROWS: u64 = 50_000;
pub const MAX_WEIGHT: usize = 64 << 20;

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
    /// By `value`.
    Highest(u64),
    Lowest(u64),
    /// Of a stream or a zset. Other sources give `Most`.
    Newest(u64),
    /// A hash's field of this name, or else the first row.
    Field(String),
    Length,
}

#[derive(Default)]
pub struct Contents {
    /// `None` for a missing key, and for a source that is not one key.
    pub holds: Option<KeyType>,
    pub exists: bool,
    /// A string that is not a JSON array.
    pub is_one_value: bool,
    /// How many rows there are, as far as that is known.
    pub length: u64,
    pub parts: BTreeMap<Want, Part>,
    pub freshness: Freshness,
    /// Of one of keywall's lists, in epoch ms.
    pub replaced_at: Option<i64>,
    /// Of every part, so it also changes with what is wanted.
    pub digest: u64,
    /// When it will change with no write.
    pub expires_in: Option<Duration>,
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
    pub unreadable_reason: Option<String>,
    /// Why these rows could not be read, though others of the source may have been.
    pub refusal: Option<Error>,
    pub digest: u64,
}

impl Contents {
    /// For a source that is always read whole.
    pub fn whole<'a>(part: Part, wants: impl IntoIterator<Item = &'a Want>, digest: u64) -> Self {
        let length = (part.rows.len() + part.lost_rows) as u64;
        let part = Part { digest, ..part };
        let parts = wants.into_iter().map(|want| (want.clone(), part.clone())).collect();
        Self { exists: length > 0, length, parts, digest, ..Self::default() }
    }

    /// Changes with the source as `want` sees it, whatever other panels want.
    pub fn witness(&self, want: &Want) -> u64 {
        let part = self.parts.get(want).map(|part| part.digest);
        // Stored notes hold this digest, so its parts and their order are fixed, with one unused.
        digest((self.holds, self.length, self.replaced_at, false, part))
    }
}

impl Part {
    pub fn of(rows: impl IntoIterator<Item = Row>) -> Self {
        Self { rows: Arc::new(rows.into_iter().map(Arc::new).collect()), ..Self::default() }
    }

    pub fn add(&mut self, Parsed { row, lost_fields }: &Parsed) {
        match row {
            Ok(row) => Arc::make_mut(&mut self.rows).push(row.clone()),
            Err(reason) => {
                self.lost_rows += 1;
                self.note_unreadable(1, reason);
            }
        }
        if let Some((count, reason)) = lost_fields {
            self.note_unreadable(*count, &format!("in a row's field, {reason}"));
        }
    }

    fn note_unreadable(&mut self, count: usize, reason: &str) {
        self.unreadable += count;
        self.unreadable_reason.get_or_insert_with(|| reason.to_owned());
    }
}
