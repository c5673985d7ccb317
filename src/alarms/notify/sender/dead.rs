//! Gives up on messages that cannot be delivered. They stay as dead jobs, which a person can retry.

use tracing::warn;

use super::{GIVE_UP_AFTER_MS, JOBS_A_DIGEST, LEASE, Sender};
use crate::alarms::notify::schedule::DueMessage;
use crate::alarms::notify::{QueuedMessage, job_of};
use crate::base::{Message, job_id};
use crate::store::Result;
use crate::store::queues::Retry;

const MAX_WAITING: u64 = 10_000;

const MAX_DEAD: u64 = 1000;

impl Sender {
    /// Keeps the events of a message that was refused in every form as a dead job.
    pub(super) async fn give_up_on(&self, due: &DueMessage, reason: &Message) -> Result<()> {
        let events = due.digest.lines.iter().map(|line| &line.event).collect();
        if let Some(job) = job_of(job_id(), events) {
            self.queue().add_dead(&job, &reason.to_stored()).await?;
        }
        warn!("the receiver {} takes a message in no form, so it is given up", self.receiver.name);
        self.trim_dead().await
    }

    /// Fails the messages that have waited too long, and the oldest when too many wait.
    pub(super) async fn give_up_on_the_oldest(
        &self,
        messages: &mut Vec<QueuedMessage>,
        reason: &Message,
    ) -> Result<()> {
        // Redis dates a job by the system's clock, which keywall's time may have left.
        let now = jiff::Timestamp::now().as_millisecond();
        let counts = self.queue().counts().await?;
        let is_too_old = |message: &mut QueuedMessage| {
            counts.ready > MAX_WAITING || now - message.queued_at > GIVE_UP_AFTER_MS
        };
        for message in Vec::from_iter(messages.extract_if(.., is_too_old)) {
            self.queue().fail(message.lease(), &reason.to_stored(), Retry::Never).await?;
        }
        for _ in (MAX_WAITING..counts.ready).step_by(JOBS_A_DIGEST).skip(1) {
            for message in self.notifier.claim(&self.receiver.queue, JOBS_A_DIGEST, LEASE).await? {
                self.queue().fail(message.lease(), &reason.to_stored(), Retry::Never).await?;
            }
        }
        self.trim_dead().await
    }

    async fn trim_dead(&self) -> Result<()> {
        for _ in (MAX_DEAD..self.queue().counts().await?.dead).step_by(100) {
            self.queue().purge(None, i64::MAX).await?;
        }
        Ok(())
    }
}
