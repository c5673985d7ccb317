//! Empties one receiver's queue, a digest at a time and in order. Instances take turns, so the
//! service's rate holds for all of them together.

use std::{sync::Arc, time::Duration};

use tokio::sync::{Notify, broadcast};
use tokio::time::{Instant, sleep};
use tracing::{info, warn};

use super::receiver::{Failure, TIMEOUT};
use super::{Message, Notifier, Receiver};
use crate::alarms::Event;
use crate::metrics::METRICS;
use crate::model::{now_ms, random_id};
use crate::store::Result;
use crate::store::queues::{Queue, Retry};

/// Finds what another instance queued, and did not send.
const CHECK_EVERY: Duration = Duration::from_secs(2);
/// Alarms that come together go together: a digest waits for a pause this long, a few times at most.
const GATHER: Duration = Duration::from_millis(700);
const MOST_GATHERINGS: usize = 4;
const JOBS_A_DIGEST: usize = 200;
const LEASE: Duration = Duration::from_secs(TIMEOUT.as_secs() + 3);
/// Longer than the lease, so that a dead instance's jobs are back before the next digest.
const TURN: Duration = Duration::from_secs(LEASE.as_secs() + 1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(120);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(900);
const GIVE_UP_AFTER_MS: i64 = 24 * 3_600_000;
const MAX_WAITING: u64 = 10_000;
const MAX_DEAD: u64 = 1000;
const MAX_UNQUEUED: usize = 64;

pub struct Courier {
    notifier: Arc<Notifier>,
    receiver: Receiver,
    bell: Arc<Notify>,
    outages: broadcast::Receiver<Event>,
    /// What Redis could not queue.
    unqueued: Vec<Event>,
    /// Its own, so that one which replaces it waits for the jobs that it held.
    name: String,
    /// The last digest had no room for all that waited.
    is_behind: bool,
    failures: u32,
    next_send: Instant,
}

impl Courier {
    pub fn new(notifier: Arc<Notifier>, receiver: Receiver, bell: Arc<Notify>) -> Self {
        let outages = notifier.alarms.unqueued();
        Self {
            notifier,
            receiver,
            bell,
            outages,
            unqueued: Vec::new(),
            name: random_id(),
            is_behind: false,
            failures: 0,
            next_send: Instant::now(),
        }
    }

    fn queue(&self) -> Queue<'_> {
        self.notifier.store.queue(&self.receiver.queue)
    }

    /// A post that is under way at a stop is finished, so that it is not sent again.
    pub async fn run(mut self) {
        let stop = self.notifier.stop.clone();
        METRICS.notify_up.get_or_create(&self.label()).set(1);
        while let Some(has_turn) = stop.run_until_cancelled(self.wait_for_work()).await {
            self.deliver(has_turn).await;
        }
    }

    fn label(&self) -> [(&'static str, String); 1] {
        [("receiver", self.receiver.name.to_string())]
    }

    /// Returns whether it has the turn. With none to be had, only what is in memory can go.
    async fn wait_for_work(&mut self) -> bool {
        loop {
            tokio::time::sleep_until(self.next_send).await;
            while let Ok(event) = self.outages.try_recv() {
                self.unqueued.push(event);
            }
            self.unqueued.drain(..self.unqueued.len().saturating_sub(MAX_UNQUEUED));
            match self.take_turn().await {
                Ok(true) => return true,
                Err(_) if !self.unqueued.is_empty() => return false,
                _ => {}
            }
            tokio::select! {
                () = self.bell.notified() => {}
                Ok(event) = self.outages.recv() => self.unqueued.push(event),
                () = sleep(CHECK_EVERY) => {}
            }
        }
    }

    /// Only if there is something to send.
    async fn take_turn(&mut self) -> Result<bool> {
        let mut waiting = self.queue().counts().await?.ready;
        METRICS.notify_waiting.get_or_create(&self.label()).set(waiting as i64);
        if waiting == 0 && self.unqueued.is_empty() {
            return Ok(false);
        }
        for _ in (0..MOST_GATHERINGS).filter(|_| !self.is_behind) {
            sleep(GATHER).await;
            if std::mem::replace(&mut waiting, self.queue().counts().await?.ready) >= waiting {
                break;
            }
        }
        Ok(self.hold_turn(TURN).await?.is_none())
    }

    async fn hold_turn(&self, hold: Duration) -> Result<Option<Duration>> {
        self.notifier.store.alarms().take_turn_to_send(&self.receiver.name, &self.name, hold).await
    }

    async fn deliver(&mut self, has_turn: bool) {
        let mut messages = match has_turn {
            true => self
                .notifier
                .claim(&self.receiver.queue, JOBS_A_DIGEST, LEASE)
                .await
                .unwrap_or_default(),
            false => Vec::new(),
        };
        let mut room = self.receiver.format.most_events();
        let has_room = |message: &&Message| {
            room.checked_sub(message.events.len()).map(|left| room = left).is_some()
        };
        let later = messages
            .split_off(messages.iter().take_while(has_room).count().max(1).min(messages.len()));
        self.is_behind = !later.is_empty() || messages.len() == JOBS_A_DIGEST;
        self.give_back(&later).await;
        // Its `level` may have been raised since they were queued.
        let queued = messages
            .iter()
            .flat_map(|message| &message.events)
            .filter(|event| event.alarm.level >= self.receiver.level);
        let events: Vec<_> = self.unqueued.iter().chain(queued).cloned().collect();
        let wording = self.notifier.settings.borrow().wording.clone();
        let outcome = if events.is_empty() {
            None
        } else {
            Some(self.receiver.send(&events, &wording).await)
        };
        let (mut rest, mut backoff) = (self.receiver.format.gap(), Duration::ZERO);
        match &outcome {
            Some(Err(Failure { reason, retry_after })) => {
                backoff = Duration::from_secs(2 << self.failures.min(10)).min(LONGEST_BACKOFF);
                rest = rest.max(LONGEST_RETRY_AFTER.min(*retry_after));
                let _ = self.give_up_on_the_oldest(&mut messages, reason).await;
                self.give_back(&messages).await;
            }
            _ => {
                self.unqueued.clear();
                self.notifier.finish(&self.receiver.queue, &messages, LEASE).await;
            }
        }
        self.next_send = Instant::now() + rest.max(backoff);
        let _ = self.hold_turn(rest).await;
        if let Some(outcome) = outcome {
            self.report(outcome.err().map(|failure| failure.reason)).await;
        }
    }

    /// To the head of the queue, in their order.
    async fn give_back(&self, messages: &[Message]) {
        for message in messages.iter().rev() {
            let _ = self.queue().release(message.lease()).await;
        }
    }

    async fn give_up_on_the_oldest(&self, messages: &mut Vec<Message>, reason: &str) -> Result<()> {
        let (counts, now) = (self.queue().counts().await?, now_ms());
        let is_hopeless = |message: &mut Message| {
            counts.ready > MAX_WAITING || now - message.queued_at > GIVE_UP_AFTER_MS
        };
        for message in Vec::from_iter(messages.extract_if(.., is_hopeless)) {
            self.queue().fail(message.lease(), reason, Retry::Never).await?;
        }
        for _ in (MAX_WAITING..counts.ready).step_by(JOBS_A_DIGEST).skip(1) {
            for message in self.notifier.claim(&self.receiver.queue, JOBS_A_DIGEST, LEASE).await? {
                self.queue().fail(message.lease(), reason, Retry::Never).await?;
            }
        }
        for _ in (MAX_DEAD..self.queue().counts().await?.dead).step_by(100) {
            self.queue().purge(None, i64::MAX).await?;
        }
        Ok(())
    }

    async fn report(&mut self, failure: Option<String>) {
        let (name, label) = (&self.receiver.name, self.label());
        match &failure {
            Some(reason) if self.failures == 0 => {
                warn!("the receiver {name} fails, and is tried again: {reason}")
            }
            None if self.failures > 0 => info!("the receiver {name} takes messages again"),
            _ => {}
        }
        let counter =
            if failure.is_some() { &METRICS.notify_failures } else { &METRICS.notify_sent };
        counter.get_or_create(&label).inc();
        METRICS.notify_up.get_or_create(&label).set(failure.is_none().into());
        self.failures = if failure.is_some() { self.failures.saturating_add(1) } else { 0 };
        let _ = self.notifier.store.alarms().note_failure(name, failure.as_deref()).await;
    }
}
