//! The one alarm that Redis cannot hold: its own loss. Each instance sends it from memory.

use std::time::Duration;

use tokio::sync::broadcast;
use tokio::time::{sleep, timeout};

use super::findings::LINK_GRACE_MS;
use super::open_alarms::{Change, Outcome};
use super::{Alarm, Alarms, Ending, Event, Key, Kind, State};
use crate::base::health::LinkState;
use crate::base::{job_id, now_ms};
use crate::rows::Level;
use crate::store::Cause;

const CHECK_EVERY: Duration = Duration::from_millis(250);
/// Someone asked for a restore, so only one that has stopped part-way is news.
const RESTORE_GRACE_MS: i64 = 5 * 60_000;
const RECORD_PATIENCE: Duration = Duration::from_secs(10);

impl Alarms {
    /// Subscribes to the events that must be sent though Redis cannot queue them.
    pub fn unqueued(&self) -> broadcast::Receiver<Event> {
        self.unqueued.subscribe()
    }

    /// Clears the outage's alarm after a restore has ended it. Returns whether one was open.
    pub fn end_outage(&self) -> bool {
        let Some(alarm) = self.summary.lock().outage.take() else { return false };
        self.announce(State::Cleared, &alarm.ended(Ending::Normal, now_ms()));
        true
    }

    pub(super) async fn keep_watching_redis(&self) {
        let key = Key::of(Kind::Redis, "redis");
        loop {
            let since = now_ms();
            // Counted in checks, so that a time in which keywall stood still is not blamed on Redis.
            let mut lost_for = Duration::ZERO;
            let cause = loop {
                sleep(CHECK_EVERY).await;
                lost_for += CHECK_EVERY;
                match self.redis_fault() {
                    Some(_) if (lost_for.as_millis() as i64) < self.grace_ms() => {}
                    fault => break fault,
                }
            };
            let Some(cause) = cause else { continue };
            let alarm = Alarm {
                id: job_id(),
                cause: Some(cause.into()),
                ..Alarm::about(&key, Level::Critical, since)
            };
            self.announce(State::Raised, &alarm);
            while self.redis_fault().is_some() {
                sleep(CHECK_EVERY).await;
            }
            let alarm = alarm.ended(Ending::Normal, now_ms());
            self.announce(State::Cleared, &alarm);
            let _ = timeout(RECORD_PATIENCE, self.record(alarm)).await;
        }
    }

    fn grace_ms(&self) -> i64 {
        match self.store.session() {
            Err(error) if error.cause == Cause::Restoring => RESTORE_GRACE_MS,
            _ => LINK_GRACE_MS,
        }
    }

    /// A wall that only watches needs no permission to write, until it has messages to send.
    fn redis_fault(&self) -> Option<&'static str> {
        match self.health.now().redis {
            LinkState::Down { cause, .. } | LinkState::Degraded { cause, .. } => Some(cause),
            _ => self
                .summary
                .lock()
                .refusal
                .filter(|_| !self.settings.borrow().addressees.is_empty()),
        }
    }

    fn announce(&self, state: State, alarm: &Alarm) {
        self.summary.lock().outage = (state == State::Raised).then(|| alarm.clone());
        let _ = self.unqueued.send(Event { state, alarm: alarm.clone() });
        self.changed.notify_one();
    }

    /// Adds an outage to the history, once for all the instances that saw it.
    async fn record(&self, alarm: Alarm) {
        let add = |cache: &mut super::AlarmCache| {
            let is_the_same =
                |known: &Alarm| known.kind == Kind::Redis && known.until >= Some(alarm.since);
            if !cache.recent.iter().any(is_the_same) {
                cache
                    .open
                    .unsaved
                    .push(Change { outcome: Outcome::Ended(alarm.clone()), event: None });
            }
            true
        };
        while self.update(add).await.is_err() {
            sleep(CHECK_EVERY).await;
        }
    }
}
