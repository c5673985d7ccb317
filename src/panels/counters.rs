//! Sums and ranks another program's counters by a paced scan.

use std::collections::HashSet;
use std::time::Duration;

use crate::base::{clip, digest, now_ms};
use crate::decode::MAX_TEXT_BYTES;
use crate::sources::{Freshness, count_in};
use crate::store::inspect::{Cursor, Short};
use crate::store::views::PageTotal;
use crate::store::{Cause, Error, Key, Result, Store};

const MAX_COUNTERS: usize = 1_000_000;
const STEPS_PER_LOAD: usize = 10;
const STEP_PAUSE: Duration = Duration::from_millis(10);
const REST_MS: i64 = 2000;
const SLOW_PASS_MS: i64 = 10_000;

#[derive(Default)]
pub struct Counters {
    finished: Option<Tally>,
    running: Tally,
    cursor: Cursor,
    /// A scan may return a key twice.
    seen: HashSet<u64>,
    pass_started_at: Option<i64>,
    rest_until: i64,
}

#[derive(Default)]
pub struct Tally {
    pub total: u64,
    pub top: Vec<PageTotal>,
    /// How many keys hold no count, and why the first of them by name does not.
    pub unreadable: usize,
    pub unreadable_reason: Option<String>,
    /// When the pass began. `None` until it has ended.
    started_at: Option<i64>,
    was_slow: bool,
}

impl Tally {
    /// The time matters if the pass was slow, or if an outage has held up the next.
    pub fn freshness(&self, now: i64) -> Freshness {
        let is_held_up = |at: &i64| now - at > 2 * SLOW_PASS_MS + REST_MS;
        let as_of = self.started_at.filter(|at| self.was_slow || is_held_up(at));
        as_of.map_or(Freshness::Current, Freshness::AsOf)
    }
}

impl Counters {
    /// The last whole pass or, with `true`, the first one so far.
    pub fn best(&self) -> (&Tally, bool) {
        self.finished.as_ref().map_or((&self.running, true), |tally| (tally, false))
    }

    /// Scans a little further, and returns the time until it should again.
    pub async fn advance(
        &mut self,
        store: &Store,
        prefix: &Key,
        top: usize,
        is_ranked: impl Fn(&str) -> bool,
    ) -> Result<Duration> {
        if let Ok(rest @ 1..) = u64::try_from(self.rest_until - now_ms()) {
            return store.session().map(|_| Duration::from_millis(rest));
        }
        let started_at = *self.pass_started_at.get_or_insert_with(now_ms);
        for _ in 0..STEPS_PER_LOAD {
            let (keys, next) = store.scan(prefix, self.cursor).await?;
            for (key, value) in keys.iter().zip(store.short_strings(&keys).await?) {
                self.count(key, prefix, &value, &is_ranked);
            }
            self.running.top.sort_by(|a, b| b.total.cmp(&a.total).then(a.id.cmp(&b.id)));
            self.running.top.truncate(top);
            if self.seen.len() > MAX_COUNTERS {
                *self = Self::default();
                return Err(Error::new(
                    Cause::Limit,
                    format!("over {MAX_COUNTERS} keys start with {prefix}"),
                ));
            }
            let Some(cursor) = next else {
                let finished = Some(Tally {
                    started_at: Some(started_at),
                    was_slow: now_ms() - started_at > SLOW_PASS_MS,
                    ..std::mem::take(&mut self.running)
                });
                *self = Self { finished, rest_until: now_ms() + REST_MS, ..Self::default() };
                break;
            };
            self.cursor = cursor;
            tokio::time::sleep(STEP_PAUSE).await;
        }
        Ok(Duration::ZERO)
    }

    fn count(&mut self, key: &Key, prefix: &Key, value: &Short, is_ranked: impl Fn(&str) -> bool) {
        let Some(count) = count_in(key, value).filter(|_| self.seen.insert(digest(key))) else {
            return;
        };
        let count = match count {
            Ok(count) => count,
            Err(reason) => {
                let Tally { unreadable, unreadable_reason, .. } = &mut self.running;
                *unreadable += 1;
                *unreadable_reason = unreadable_reason.take().into_iter().chain([reason]).min();
                return;
            }
        };
        let name = key.to_string();
        let id = clip(name.get(prefix.0.len()..).unwrap_or(&name), MAX_TEXT_BYTES);
        self.running.total = self.running.total.saturating_add(count);
        if is_ranked(id) {
            self.running.top.push(PageTotal { id: id.to_owned(), total: count });
        }
    }
}
