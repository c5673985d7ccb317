//! Moves counts from memory to Redis's inbox, and from the inbox into the totals.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{error, warn};

use super::{Counter, Waiting};
use crate::base::metrics::METRICS;
use crate::base::throttle::Throttle;
use crate::store::views::{Batch, PageLimit};
use crate::store::{KeyType, Result, Store};

/// Small enough that folding a batch holds Redis for a millisecond or two.
const PAGES_PER_BATCH: usize = 250;
const BYTES_PER_BATCH: usize = 64 << 10;
/// The inbox may take the memory limit of the pages, divided by this.
const INBOX_PARTS: u64 = 8;
const MINUTES_PER_BATCH: usize = 60;
/// While idle, every so many seconds look for batches that a dead instance left.
const CHECK_INBOX_EVERY: u64 = 3;
const LAST_FLUSH_TIMEOUT: Duration = Duration::from_millis(1500);

/// Pushes the counter's views to an inbox in Redis, and folds that inbox into the totals.
pub struct Flusher {
    store: Store,
    counter: Arc<Counter>,
    limit: PageLimit,
    /// With a batch's number, this lets Redis recognise a retry.
    writer: String,
    next_number: u64,
    /// Never altered once tried, since the try may have reached Redis.
    unsent: VecDeque<Batch>,
    /// What it has pushed since the inbox was last empty.
    unfolded_bytes: u64,
    /// The log has said that pages have no room.
    has_overflowed: bool,
}

impl Flusher {
    pub fn new(store: Store, counter: Arc<Counter>, limit: PageLimit) -> Self {
        // After a restore, what the last run could not store is gone with it.
        METRICS.views_waiting.set(0);
        let writer = format!("{:016x}", fastrand::u64(..));
        Self {
            store,
            counter,
            limit,
            writer,
            next_number: 1,
            unsent: VecDeque::new(),
            unfolded_bytes: 0,
            has_overflowed: false,
        }
    }

    /// After `stop`, flushes what is left before it returns.
    pub async fn run(mut self, stop: CancellationToken) {
        stop.run_until_cancelled(self.flush_each_second()).await;
        let _ = timeout(LAST_FLUSH_TIMEOUT, self.flush_all()).await;
        if let lost @ 1.. = METRICS.views_waiting.get() {
            error!(
                "{lost} page views were lost, because Redis did not take them before keywall stopped"
            );
        }
    }

    async fn flush_each_second(&mut self) {
        let mut ticks = interval(Duration::from_secs(1));
        let warnings = Throttle::default();
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        for second in 0.. {
            ticks.tick().await;
            if let Err(error) = self.flush(second % CHECK_INBOX_EVERY == 0).await
                && !error.is_outage()
                && METRICS.views_accepted.get() > 0
                && warnings.allows()
            {
                warn!("page views are waiting: {error}");
            }
        }
    }

    async fn flush_all(&mut self) {
        if METRICS.views_accepted.get() == 0 {
            return;
        }
        while METRICS.views_waiting.get() > 0 {
            if self.flush(false).await.is_err() && self.store.connect().await.is_err() {
                sleep(Duration::from_millis(100)).await;
            }
        }
        let _ = self.flush(true).await;
    }

    /// With `checks_inbox`, it folds though it has nothing to push.
    async fn flush(&mut self, checks_inbox: bool) -> Result<()> {
        self.store.session()?;
        if self.unsent.is_empty() {
            self.unsent = batches(std::mem::take(&mut *self.counter.waiting.lock()));
        }
        let mut has_work =
            !self.unsent.is_empty() || (checks_inbox && self.inbox_length().await? > 0);
        while has_work {
            let limit = self.store.views().within_free_memory(self.limit).await?;
            let pushed = self.push(limit.bytes / INBOX_PARTS).await;
            let folded = self.fold(limit).await;
            pushed.and(folded)?;
            has_work = !self.unsent.is_empty();
        }
        Ok(())
    }

    async fn push(&mut self, inbox_bytes: u64) -> Result<()> {
        while let Some(batch) = self.unsent.front().filter(|_| self.unfolded_bytes <= inbox_bytes) {
            self.store.views().push(&self.writer, self.next_number, batch).await?;
            METRICS.views_waiting.dec_by(batch.pages.iter().map(|(_, count)| *count as i64).sum());
            self.unfolded_bytes +=
                batch.pages.iter().map(|(id, _)| entry_bytes(id) as u64).sum::<u64>();
            self.unsent.pop_front();
            self.next_number += 1;
        }
        Ok(())
    }

    async fn inbox_length(&self) -> Result<u64> {
        self.store.length(&self.store.keys().views("inbox"), KeyType::List).await
    }

    /// Stops after a second's worth, so that a long inbox does not hold up the next push.
    async fn fold(&mut self, limit: PageLimit) -> Result<()> {
        let started = std::time::Instant::now();
        let mut remaining = self.inbox_length().await?;
        while remaining > 0 && started.elapsed() < Duration::from_secs(1) {
            let folded = self.store.views().fold(limit).await?;
            if folded.has_overflowed && !std::mem::replace(&mut self.has_overflowed, true) {
                warn!(
                    "new pages have no room, so their views count as `other`: raise limits.pages, \
                     limits.pages_mib or Redis's maxmemory"
                );
            }
            remaining = folded.remaining;
        }
        if remaining == 0 {
            self.unfolded_bytes = 0;
        }
        Ok(())
    }
}

/// About what a page takes in a batch, with its count and JSON's punctuation.
fn entry_bytes(id: &str) -> usize {
    id.len() + 8
}

fn batches(waiting: Waiting) -> VecDeque<Batch> {
    let mut pages = waiting.pages.into_iter();
    let mut minutes = waiting.minutes.into_iter();
    let next = || {
        let mut batch = Batch {
            pages: Vec::new(),
            minutes: minutes.by_ref().take(MINUTES_PER_BATCH).collect(),
        };
        let mut bytes = 0;
        while batch.pages.len() < PAGES_PER_BATCH
            && bytes < BYTES_PER_BATCH
            && let Some((id, count)) = pages.next()
        {
            bytes += entry_bytes(&id);
            batch.pages.push((id, count));
        }
        (!batch.pages.is_empty() || !batch.minutes.is_empty()).then_some(batch)
    };
    std::iter::from_fn(next).collect()
}
