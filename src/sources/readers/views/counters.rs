//! Sums and ranks another program's counters by a paced scan.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::{PACE, Ranking, ViewTotals};
use crate::base::{Message, clip, digest, message, now_ms};
use crate::decode::{MAX_TEXT_BYTES, stored_number};
use crate::sources::{Contents, Freshness, Reader, Request, WallSettings, Watch};
use crate::store::inspect::{Cursor, ScanStep, Short};
use crate::store::views::PageTotal;
use crate::store::{Cause, Error, Key, Keys, Result};

const MAX_COUNTERS: usize = 1_000_000;
const STEPS_PER_READ: usize = 10;
const STEP_PAUSE: Duration = Duration::from_millis(10);
const REST_MS: i64 = 2000;
const SLOW_SCAN_MS: i64 = 10_000;

/// Gives the `views` kind the `ViewTotals` of the keys under a prefix.
pub struct CounterReader {
    prefix: Key,
    ranking: Ranking,
    finished: Option<FinishedScan>,
    running: Scan,
    rest_until: i64,
}

/// A scan of the prefix that is under way.
#[derive(Default)]
struct Scan {
    totals: ViewTotals,
    cursor: Cursor,
    /// A scan may return a key twice.
    seen: HashSet<u64>,
    started_at: Option<i64>,
}

/// The last whole scan.
struct FinishedScan {
    totals: ViewTotals,
    started_at: i64,
    was_slow: bool,
}

impl Reader for CounterReader {
    /// Counters may change very often, so they are scanned and not listened to.
    fn watches(&self, _: &Keys, _: &WallSettings) -> Vec<Watch> {
        Vec::new()
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(async move {
            let next_step_in = self.advance(request).await?;
            let totals = match &self.finished {
                Some(scan) => scan.totals.clone(),
                None => ViewTotals { is_partial: true, ..self.running.totals.clone() },
            };
            let freshness = self.finished.as_ref().map(FinishedScan::freshness).unwrap_or_default();
            let total = totals.total;
            Ok(Contents { freshness, ..Contents::typed(totals, total) }.expiring_in(next_step_in))
        })
    }

    fn pace(&self, _: Duration) -> Duration {
        PACE
    }
}

impl FinishedScan {
    /// The time matters if the scan was slow, or if an outage has held up the next.
    fn freshness(&self) -> Freshness {
        let is_held_up = now_ms() - self.started_at > 2 * SLOW_SCAN_MS + REST_MS;
        if self.was_slow || is_held_up {
            Freshness::AsOf(self.started_at)
        } else {
            Freshness::Current
        }
    }
}

impl CounterReader {
    pub fn new(prefix: Key, ranking: Ranking) -> Self {
        Self { prefix, ranking, finished: None, running: Scan::default(), rest_until: 0 }
    }

    /// Scans a little further, and returns the time until it should again.
    async fn advance(&mut self, request: Request<'_>) -> Result<Duration> {
        let store = request.store;
        if let Ok(rest @ 1..) = u64::try_from(self.rest_until - now_ms()) {
            return store.session().map(|_| Duration::from_millis(rest));
        }
        let started_at = *self.running.started_at.get_or_insert_with(now_ms);
        for _ in 0..STEPS_PER_READ {
            let ScanStep { keys, next } = store.scan(&self.prefix, self.running.cursor).await?;
            for (key, value) in keys.iter().zip(store.short_strings(&keys).await?) {
                self.count(key, &value, request.settings);
            }
            let pages = &mut self.running.totals.pages;
            pages.sort_by(|a, b| b.total.cmp(&a.total).then(a.id.cmp(&b.id)));
            pages.truncate(self.ranking.top);
            if self.running.seen.len() > MAX_COUNTERS {
                *self = Self::new(self.prefix.clone(), self.ranking);
                let reason = message!(
                    "over {MAX_COUNTERS} keys start with {prefix}",
                    MAX_COUNTERS,
                    self.prefix
                );
                return Err(Error::new(Cause::Limit, reason));
            }
            let Some(cursor) = next else {
                let totals = std::mem::take(&mut self.running).totals;
                let was_slow = now_ms() - started_at > SLOW_SCAN_MS;
                self.finished = Some(FinishedScan { totals, started_at, was_slow });
                self.rest_until = now_ms() + REST_MS;
                break;
            };
            self.running.cursor = cursor;
            tokio::time::sleep(STEP_PAUSE).await;
        }
        Ok(Duration::ZERO)
    }

    fn count(&mut self, key: &Key, value: &Short, settings: &WallSettings) {
        let Scan { totals, seen, .. } = &mut self.running;
        match count_in(key, value).filter(|_| seen.insert(digest(key))) {
            None => {}
            Some(Err(reason)) => {
                // A scan has no order, and the reason must not change from one to the next.
                let unreadable = &mut totals.unreadable;
                unreadable.count += 1;
                unreadable.reason = unreadable.reason.take().into_iter().chain([reason]).min();
            }
            Some(Ok(count)) => {
                let name = key.to_string();
                let id = clip(name.get(self.prefix.0.len()..).unwrap_or(&name), MAX_TEXT_BYTES);
                totals.total = totals.total.saturating_add(count);
                if !self.ranking.only_named || settings.page_names.contains_key(id) {
                    totals.pages.push(PageTotal { id: id.to_owned(), total: count });
                }
            }
        }
    }
}

/// `None` for a key that has gone. The error names the key, and says why it holds no count.
pub fn count_in(key: &Key, value: &Short) -> Option<std::result::Result<u64, Message>> {
    let count = match value {
        Short::Missing => return None,
        Short::NotAString => Err(message!("not a string")),
        Short::TooLong => Err(message!("too long for a number")),
        Short::Bytes(bytes) => stored_number(bytes).and_then(|number| {
            let count = number.as_f64().filter(|count| *count >= 0.0);
            count.map(|count| count as u64).ok_or(message!("below zero"))
        }),
    };
    let name = || clip(&key.to_string(), MAX_TEXT_BYTES).to_owned();
    Some(count.map_err(|cause| message!("{} is {cause}", name(), cause)))
}
