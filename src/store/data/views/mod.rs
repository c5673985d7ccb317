//! Page views: batches in, totals out.

use std::{collections::BTreeMap, fmt::Display};

use redis::cmd;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::now_ms;
use crate::store::script::lua;
use crate::store::{Key, Result, Store};

const MINUTES_A_DAY: i64 = 24 * 60;
/// Enough for "today" in any zone.
const MINUTES_KEPT_MS: i64 = 3 * 86_400_000;
/// How long an instance may be cut off and still have its retry recognised.
const WRITER_KEPT_MS: i64 = 30 * 86_400_000;
const EXPORT_STEP: usize = 1000;
/// Pages take at most one of this many parts of Redis's free memory.
const FREE_MEMORY_PARTS: u64 = 2;
/// The id under which the fold counts the views of pages that have no room.
pub const OTHER_PAGES: &str = "other";

/// How many pages are counted, and in how much memory. Past either limit, a new page's views count
/// as those of the page `other`.
#[derive(Clone, Copy)]
pub struct PageLimit {
    pub pages: usize,
    pub bytes: u64,
}

/// What came of folding one batch.
pub struct Folded {
    /// How many batches are still in the inbox.
    pub remaining: u64,
    /// Some new page had no room.
    pub has_overflowed: bool,
}

/// Views that are written together: by page and, apart from that, by the minute they came in.
#[derive(Default, Serialize)]
pub struct Batch {
    pub pages: Vec<(String, u64)>,
    pub minutes: BTreeMap<i64, u64>,
}

/// How often one page has been viewed.
#[derive(Clone, Serialize, JsonSchema)]
pub struct PageTotal {
    pub id: String,
    pub total: u64,
}

fn page_totals(totals: Vec<(String, u64)>) -> Vec<PageTotal> {
    totals.into_iter().map(|(id, total)| PageTotal { id, total }).collect()
}

/// Reads and writes the page views.
#[derive(Clone, Copy)]
pub struct Views<'a> {
    store: &'a Store,
}

impl Store {
    pub fn views(&self) -> Views<'_> {
        Views { store: self }
    }
}

impl Views<'_> {
    fn key(self, part: impl Display) -> Key {
        self.store.keys().views(part)
    }

    /// Queues a batch, unless this writer's batch of this number or a later one is already in.
    pub async fn push(self, writer: &str, number: u64, batch: &Batch) -> Result<()> {
        let keys = |name: &str| match name {
            "writer" => self.key(format_args!("writer:{writer}")),
            _ => self.key(name),
        };
        let batch = serde_json::to_vec(batch).unwrap_or_default();
        self.store
            .mark_as_writer()
            .run::<()>(lua!("push.lua"), keys, |call| call.arg(number).arg(&batch))
            .await?;
        self.store.keep_for(&keys("writer"), WRITER_KEPT_MS);
        Ok(())
    }

    /// Lowers `limit` to a share of what Redis has free, the pages' own bytes counted as free.
    pub async fn within_free_memory(self, limit: PageLimit) -> Result<PageLimit> {
        let Some(free) = self.store.free_memory().await? else { return Ok(limit) };
        let read = cmd("GET").arg(self.key("bytes")).take();
        let stored: Option<u64> = match self.store.query(&read).await {
            Err(error) if error.is_outage() => return Err(error),
            stored => stored.unwrap_or_default(),
        };
        let share = (free + stored.unwrap_or(0)) / FREE_MEMORY_PARTS;
        Ok(PageLimit { bytes: limit.bytes.min(share), ..limit })
    }

    /// Folds the oldest queued batch into the totals.
    pub async fn fold(self, limit: PageLimit) -> Result<Folded> {
        let mut has_overflowed = false;
        let mut day = now_ms() / 60_000 / MINUTES_A_DAY;
        loop {
            let keys = |name: &str| match name {
                "minutes" => self.key(format_args!("minutes:{day}")),
                _ => self.key(name),
            };
            let (remaining, next_day, overflows): (u64, i64, u64) = self
                .store
                .run(lua!("size.lua", "fold.lua"), keys, |call| {
                    call.arg((limit.pages, limit.bytes, day))
                })
                .await?;
            self.store.keep_for(&keys("minutes"), MINUTES_KEPT_MS);
            has_overflowed |= overflows > 0;
            if next_day == day {
                return Ok(Folded { remaining, has_overflowed });
            }
            day = next_day;
        }
    }

    pub async fn delete(self, id: &str) -> Result<bool> {
        self.store
            .run(lua!("size.lua", "delete.lua"), |part| self.key(part), |call| call.arg(id))
            .await
    }

    pub async fn total(self) -> Result<u64> {
        let total: Option<u64> = self.store.query(cmd("GET").arg(self.key("total"))).await?;
        Ok(total.unwrap_or(0))
    }

    pub async fn top(self, count: usize) -> Result<Vec<PageTotal>> {
        let read = cmd("ZREVRANGE")
            .arg(self.key("ranking"))
            .arg(0)
            .arg(count - 1)
            .arg("WITHSCORES")
            .take();
        self.store.query(&read).await.map(page_totals)
    }

    pub async fn of(self, ids: Vec<String>) -> Result<Vec<PageTotal>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let read = cmd("HMGET").arg(self.key("pages")).arg(&ids).take();
        let totals: Vec<Option<u64>> = self.store.query(&read).await?;
        Ok(page_totals(
            ids.into_iter().zip(totals.into_iter().map(Option::unwrap_or_default)).collect(),
        ))
    }

    /// One step through all pages. The cursor starts and ends at 0; a page may come twice.
    pub async fn scan(self, cursor: u64) -> Result<(u64, Vec<PageTotal>)> {
        let step =
            cmd("HSCAN").arg(self.key("pages")).arg(cursor).arg("COUNT").arg(EXPORT_STEP).take();
        let (cursor, pages) = self.store.query(&step).await?;
        Ok((cursor, page_totals(pages)))
    }

    /// Views in each minute of the range, which counts minutes since the epoch.
    pub async fn by_minute(self, minutes: std::ops::RangeInclusive<i64>) -> Result<Vec<u64>> {
        let minutes: Vec<i64> = minutes.collect();
        let mut counts = Vec::new();
        for one_day in minutes.chunk_by(|a, b| a / MINUTES_A_DAY == b / MINUTES_A_DAY) {
            let key = self.key(format_args!("minutes:{}", one_day[0] / MINUTES_A_DAY));
            let stored: Vec<Option<u64>> =
                self.store.query(cmd("HMGET").arg(key).arg(one_day)).await?;
            counts.extend(stored.into_iter().map(Option::unwrap_or_default));
        }
        Ok(counts)
    }
}
