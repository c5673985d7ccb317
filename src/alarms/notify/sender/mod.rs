//! Empties one receiver's queue into its schedule, and sends what is due, a digest at a time.
//! Instances take turns, so the service's rate holds for all of them together.

mod dead;

use std::{sync::Arc, time::Duration};

use tokio::sync::{Notify, broadcast};
use tokio::time::{Instant, sleep};
use tracing::{info, warn};

use super::receiver::{Failure, TIMEOUT};
use super::refusal::{FailureCause, Form};
use super::schedule::{DueMessage, Schedule};
use super::{Digest, Notifier, QueuedMessage, Receiver};
use crate::alarms::Event;
use crate::base::metrics::METRICS;
use crate::base::{Message, message, now_ms, random_id};
use crate::store::Result;
use crate::store::queues::Queue;

/// How often to look for messages that another instance queued, and did not send.
const CHECK_EVERY: Duration = Duration::from_secs(2);
/// Alarms that come together go together: a digest waits for a pause this long, a few times at most.
const BATCH_PAUSE: Duration = Duration::from_millis(700);
const MOST_BATCH_PAUSES: usize = 4;
const JOBS_A_DIGEST: usize = 200;
const LEASE: Duration = Duration::from_secs(TIMEOUT.as_secs() + 3);
/// Longer than the lease, so that a dead instance's jobs are back before the next digest.
const TURN: Duration = Duration::from_secs(LEASE.as_secs() + 1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(120);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(900);
const GIVE_UP_AFTER_MS: i64 = 24 * 3_600_000;
const MAX_UNQUEUED: usize = 64;
/// After this many failures of unknown cause, a bare message shows whether the content is to blame.
const FAILURES_BEFORE_PROBE: u32 = 4;
/// New alarms go before refused ones, but no more than this many messages in a row.
const MOST_NEW_IN_A_ROW: u32 = 5;
/// The pause after a turn in which nothing was due.
const SHORT_REST: Duration = Duration::from_millis(100);

/// What came of a post.
enum Outcome {
    Taken,
    /// For good, with why.
    Refused(Message),
    /// It is to be tried again as it is.
    Failed(Failure),
}

/// Posts to one receiver, and remembers how that has gone.
pub struct Sender {
    notifier: Arc<Notifier>,
    receiver: Receiver,
    wake: Arc<Notify>,
    outages: broadcast::Receiver<Event>,
    /// What Redis could not queue.
    unqueued: Vec<Event>,
    /// Its name as the holder of the turn. Each sender has its own, so that one which replaces it
    /// waits for the jobs that it held.
    name: String,
    /// The last digest had no room for all that waited.
    is_behind: bool,
    failures: u32,
    /// The latest failures in a row whose cause is unknown.
    unexplained_failures: u32,
    /// The posts since a refused alarm was last tried.
    new_in_a_row: u32,
    next_send: Instant,
}

impl Sender {
    pub fn new(notifier: Arc<Notifier>, receiver: Receiver, wake: Arc<Notify>) -> Self {
        let outages = notifier.alarms.unqueued();
        Self {
            notifier,
            receiver,
            wake,
            outages,
            unqueued: Vec::new(),
            name: random_id(),
            is_behind: false,
            failures: 0,
            unexplained_failures: 0,
            new_in_a_row: 0,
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
                () = self.wake.notified() => {}
                Ok(event) = self.outages.recv() => self.unqueued.push(event),
                () = sleep(CHECK_EVERY) => {}
            }
        }
    }

    /// Takes the turn to send, if there is something to send and no other instance has it.
    async fn take_turn(&mut self) -> Result<bool> {
        let mut waiting = self.queue().counts().await?.ready;
        METRICS.notify_waiting.get_or_create(&self.label()).set(waiting as i64);
        let has_new = waiting > 0 || !self.unqueued.is_empty();
        if !has_new {
            let due_at = self.notifier.store.alarms().schedule_due_at(&self.receiver.name).await?;
            if due_at.is_none_or(|at| at > now_ms()) {
                return Ok(false);
            }
        }
        for _ in (0..MOST_BATCH_PAUSES).filter(|_| has_new && !self.is_behind) {
            sleep(BATCH_PAUSE).await;
            let now_waiting = self.queue().counts().await?.ready;
            if now_waiting <= waiting {
                break;
            }
            waiting = now_waiting;
        }
        Ok(self.hold_turn(TURN).await?.is_none())
    }

    async fn hold_turn(&self, hold: Duration) -> Result<Option<Duration>> {
        self.notifier.store.alarms().take_turn_to_send(&self.receiver.name, &self.name, hold).await
    }

    async fn deliver(&mut self, has_turn: bool) {
        let stored = match has_turn {
            true => self.notifier.store.alarms().schedule(&self.receiver.name).await.ok(),
            false => None,
        };
        let outcome = match stored {
            Some(json) => self.deliver_scheduled(json).await,
            None => self.deliver_from_memory().await,
        };
        let mut rest = if outcome.is_some() { self.receiver.format.gap() } else { SHORT_REST };
        let mut backoff = Duration::ZERO;
        if let Some(Outcome::Failed(failure)) = &outcome {
            rest = rest.max(LONGEST_RETRY_AFTER.min(failure.retry_after));
            if !self.probes_next() {
                backoff = backoff_after(self.failures);
            }
        }
        self.next_send = Instant::now() + rest.max(backoff);
        let _ = self.hold_turn(rest).await;
        match outcome {
            Some(Outcome::Taken) => self.report(None).await,
            Some(Outcome::Refused(reason)) => self.report_refusal(&reason).await,
            Some(Outcome::Failed(failure)) => self.report(Some(failure.reason)).await,
            None => {}
        }
    }

    /// Sends the loss of Redis, which no queue can hold. All of its message but the title is
    /// keywall's own words.
    async fn deliver_from_memory(&mut self) -> Option<Outcome> {
        if self.unqueued.is_empty() {
            return None;
        }
        let mut digest = Digest::of(&self.unqueued);
        let mut outcome = self.post(&digest, false).await;
        if let Outcome::Refused(reason) = &outcome {
            self.report_refusal(reason).await;
            sleep(self.receiver.format.gap()).await;
            digest.form = Form::Bare;
            outcome = self.post(&digest, true).await;
        }
        if !matches!(outcome, Outcome::Failed(_)) {
            self.unqueued.clear();
        }
        Some(outcome)
    }

    /// Jobs leave the queue only once the schedule that holds their events is stored.
    async fn deliver_scheduled(&mut self, stored: Option<Vec<u8>>) -> Option<Outcome> {
        let read = stored.as_deref().map(serde_json::from_slice::<Schedule>).transpose();
        let mut schedule = read.ok().flatten().unwrap_or_default();
        let mut messages = if schedule.is_full() { Vec::new() } else { self.claim().await };
        self.add_to_schedule(&messages, &mut schedule);

        let most_events = self.receiver.format.most_events();
        let refused_first = self.new_in_a_row >= MOST_NEW_IN_A_ROW;
        let outcome = match schedule.due(most_events, refused_first, now_ms()) {
            Some(due) => Some(self.send(&due, &mut schedule).await),
            None => None,
        };
        if let Some(Outcome::Failed(failure)) = &outcome {
            let _ = self.give_up_on_the_oldest(&mut messages, &failure.reason).await;
            self.release(&messages).await;
        } else if self.save(schedule, stored.is_some()).await.is_ok() {
            self.unqueued.clear();
            self.notifier.finish(&self.receiver.queue, &messages, LEASE).await;
        } else {
            self.release(&messages).await;
        }
        outcome
    }

    /// Claims as many jobs as one digest can hold.
    async fn claim(&mut self) -> Vec<QueuedMessage> {
        let claimed = self.notifier.claim(&self.receiver.queue, JOBS_A_DIGEST, LEASE).await;
        let mut messages = claimed.unwrap_or_default();
        let sizes = messages.iter().map(|message| message.events.len());
        let fitting = count_fitting(sizes, self.receiver.format.most_events());
        let later = messages.split_off(fitting);
        self.is_behind = !later.is_empty() || messages.len() == JOBS_A_DIGEST;
        self.release(&later).await;
        messages
    }

    fn add_to_schedule(&self, messages: &[QueuedMessage], schedule: &mut Schedule) {
        let ids = messages.iter().map(|message| message.id.clone()).collect();
        let taken_before = std::mem::replace(&mut schedule.taken_jobs, ids);
        // Its `level` may have been raised since they were queued.
        let queued = messages
            .iter()
            .filter(|message| !taken_before.contains(&message.id))
            .flat_map(|message| &message.events)
            .filter(|event| event.alarm.level >= self.receiver.level);
        let now = now_ms();
        for event in self.unqueued.iter().chain(queued) {
            schedule.note(event.clone(), self.receiver.format.folds_repeats(), now);
        }
    }

    /// Posts it, and notes in the schedule what came of that.
    async fn send(&mut self, due: &DueMessage, schedule: &mut Schedule) -> Outcome {
        let outcome = match self.post(&due.digest, due.was_refused_before()).await {
            Outcome::Failed(failure)
                if due.first_refused_at().is_some_and(|at| now_ms() - at > GIVE_UP_AFTER_MS) =>
            {
                Outcome::Refused(failure.reason)
            }
            outcome => outcome,
        };
        self.new_in_a_row =
            if due.was_refused_before() { 0 } else { self.new_in_a_row.saturating_add(1) };
        match &outcome {
            Outcome::Taken => schedule.mark_told(due, now_ms()),
            Outcome::Refused(reason) => {
                if !schedule.mark_refused(due, now_ms())
                    && self.give_up_on(due, reason).await.is_ok()
                {
                    schedule.mark_told(due, now_ms());
                }
            }
            Outcome::Failed(_) => {}
        }
        outcome
    }

    fn probes_next(&self) -> bool {
        self.unexplained_failures > 0
            && self.unexplained_failures.is_multiple_of(FAILURES_BEFORE_PROBE)
    }

    async fn post(&mut self, digest: &Digest, was_refused_before: bool) -> Outcome {
        let wording = self.notifier.settings.borrow().wording.clone();
        let probe = self.probes_next().then(|| Digest { form: Form::Bare, ..digest.clone() });
        let outcome = match self.receiver.send(probe.as_ref().unwrap_or(digest), &wording).await {
            Ok(()) if probe.is_some() => {
                Outcome::Refused(message!("it failed on the full text, and took a bare one"))
            }
            Ok(()) => Outcome::Taken,
            Err(failure) => match failure.cause {
                FailureCause::Content => Outcome::Refused(failure.reason),
                // The receiver got as far as reading the first form, so it is what changed that fails.
                FailureCause::Unknown | FailureCause::Keyword if was_refused_before => {
                    Outcome::Refused(failure.reason)
                }
                FailureCause::Unknown | FailureCause::Keyword | FailureCause::Receiver => {
                    Outcome::Failed(failure)
                }
            },
        };
        self.unexplained_failures = match &outcome {
            Outcome::Failed(Failure { cause: FailureCause::Unknown, .. }) => {
                self.unexplained_failures.saturating_add(1)
            }
            _ => 0,
        };
        outcome
    }

    async fn save(&self, mut schedule: Schedule, was_stored: bool) -> Result<()> {
        let alarms = self.notifier.store.alarms();
        let name = &self.receiver.name;
        schedule.prune(now_ms());
        if schedule.is_empty() {
            return if was_stored { alarms.delete_schedule(name).await } else { Ok(()) };
        }
        let json = serde_json::to_vec(&schedule).expect("a schedule has only string keys");
        alarms.save_schedule(name, &json, schedule.due_at().unwrap_or(i64::MAX)).await
    }

    /// Puts jobs back at the head of the queue, in their order.
    async fn release(&self, messages: &[QueuedMessage]) {
        for message in messages.iter().rev() {
            let _ = self.queue().release(message.lease()).await;
        }
    }

    async fn report_refusal(&self, reason: &Message) {
        let name = &self.receiver.name;
        warn!("the receiver {name} refuses a message for its content: {reason}");
        METRICS.notify_refused.get_or_create(&self.label()).inc();
        METRICS.notify_up.get_or_create(&self.label()).set(0);
        let _ = self.notifier.store.alarms().note_refusal(name, reason).await;
    }

    async fn report(&mut self, failure: Option<Message>) {
        let name = &self.receiver.name;
        let label = self.label();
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
        let _ = self.notifier.store.alarms().note_failure(name, failure.as_ref()).await;
    }
}

/// The wait before a failed post is tried again, after this many earlier failures in a row.
fn backoff_after(failures: u32) -> Duration {
    Duration::from_secs(2 << failures.min(10)).min(LONGEST_BACKOFF)
}

/// How many of the first jobs have no more than `most_events` together. The first always counts.
fn count_fitting(sizes: impl Iterator<Item = usize>, most_events: usize) -> usize {
    let mut count = 0;
    let mut events = 0;
    for size in sizes {
        events += size;
        if count > 0 && events > most_events {
            break;
        }
        count += 1;
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_after_a_failure_doubles_up_to_two_minutes() {
        for (failures, secs) in [(0, 2), (1, 4), (5, 64), (6, 120), (u32::MAX, 120)] {
            assert_eq!(backoff_after(failures), Duration::from_secs(secs), "{failures}");
        }
    }

    #[test]
    fn a_digest_takes_whole_jobs_in_order_and_at_least_one() {
        for (sizes, count) in [(&[][..], 0), (&[4, 6], 2), (&[4, 7, 1], 1), (&[11, 0], 1)] {
            assert_eq!(count_fitting(sizes.iter().copied(), 10), count, "{sizes:?}");
        }
    }
}
