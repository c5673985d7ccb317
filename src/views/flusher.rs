//! Moves counts from memory to Redis's inbox, and from the inbox into the totals.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{error, warn};

use super::{Counter, Waiting};
use crate::store::views::Batch;
use crate::store::{KeyType, Result, Store};
use crate::{metrics::METRICS, throttle::Throttle};

/// Small enough that folding a batch holds Redis for a millisecond or two.
const PAGES_PER_BATCH: usize = 250;
const MINUTES_PER_BATCH: usize = 60;
/// While idle, every so many seconds look for batches that a dead instance left.
const LOOK_EVERY: u64 = 3;
const LAST_FLUSH_PATIENCE: Duration = Duration::from_millis(1500);

pub struct Flusher {
    store: Store,
    counter: Arc<Counter>,
    max_pages: usize,
    /// With a batch's number, this lets Redis recognise a retry.
    writer: String,
    next_number: u64,
    /// Never altered once tried, since the try may have reached Redis.
    unsent: VecDeque<Batch>,
}

impl Flusher {
    pub fn new(store: Store, counter: Arc<Counter>, max_pages: usize) -> Self {
        // After a restore, what the last run could not store is gone with it.
        METRICS.views_waiting.set(0);
        let writer = format!("{:016x}", fastrand::u64(..));
        Self { store, counter, max_pages, writer, next_number: 1, unsent: VecDeque::new() }
    }

    /// After `stop`, flushes what is left before it returns.
    pub async fn run(mut self, stop: CancellationToken) {
        stop.run_until_cancelled(self.flush_each_second()).await;
        let _ = timeout(LAST_FLUSH_PATIENCE, self.flush_for_good()).await;
        if let lost @ 1.. = METRICS.views_waiting.get() {
            error!(
                "{lost} page views were lost, because Redis did not take them before keywall stopped"
            );
        }
    }

    async fn flush_each_second(&mut self) {
        let (mut ticks, complaints) = (interval(Duration::from_secs(1)), Throttle::default());
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        for second in 0.. {
            ticks.tick().await;
            let number_before = self.next_number;
            let pushed = self.push().await;
            let may_be_waiting = self.next_number > number_before || second % LOOK_EVERY == 0;
            let folded = if may_be_waiting { self.fold().await } else { Ok(()) };
            if let Err(error) = pushed.and(folded)
                && !error.is_outage()
                && METRICS.views_accepted.get() > 0
                && complaints.allows()
            {
                warn!("page views are waiting: {error}");
            }
        }
    }

    async fn flush_for_good(&mut self) {
        if METRICS.views_accepted.get() == 0 {
            return;
        }
        while METRICS.views_waiting.get() > 0 {
            if self.push().await.is_err() && self.store.connect().await.is_err() {
                sleep(Duration::from_millis(100)).await;
            }
        }
        let _ = self.fold().await;
    }

    async fn push(&mut self) -> Result<()> {
        self.store.session()?;
        if self.unsent.is_empty() {
            self.unsent = batches(std::mem::take(&mut *self.counter.waiting.lock()));
        }
        while let Some(batch) = self.unsent.front() {
            self.store.views().push(&self.writer, self.next_number, batch).await?;
            METRICS.views_waiting.dec_by(batch.pages.iter().map(|(_, count)| *count as i64).sum());
            self.unsent.pop_front();
            self.next_number += 1;
        }
        Ok(())
    }

    /// Stops after a second's worth, so that a long inbox does not hold up the next push.
    async fn fold(&self) -> Result<()> {
        let started = std::time::Instant::now();
        let mut remaining =
            self.store.length(&self.store.keys().views("inbox"), KeyType::List).await?;
        while remaining > 0 && started.elapsed() < Duration::from_secs(1) {
            remaining = self.store.views().fold(self.max_pages).await?;
        }
        Ok(())
    }
}

fn batches(waiting: Waiting) -> VecDeque<Batch> {
    let (mut pages, mut minutes) = (waiting.pages.into_iter(), waiting.minutes.into_iter());
    let next = || {
        let batch = Batch {
            pages: pages.by_ref().take(PAGES_PER_BATCH).collect(),
            minutes: minutes.by_ref().take(MINUTES_PER_BATCH).collect(),
        };
        (!batch.pages.is_empty() || !batch.minutes.is_empty()).then_some(batch)
    };
    std::iter::from_fn(next).collect()
}
