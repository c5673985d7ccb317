//! The task that keeps one pull's rows current, in turns with the other instances.

use std::{ops::Range, sync::Arc, time::Duration};

use tokio::sync::Notify;
use tokio::time::{Instant, timeout};
use tracing::{info, warn};

use super::pulls::Shared;
use super::schedule::{self, Next};
use super::{Failure, Fault, Fetched, Pull, Selection, Timing, select};
use crate::base::{Message, Name, ToMessage, clip, digest, message, now_ms, offload};
use crate::sources::lists::parse_items;
use crate::store::lists::{List, Refresh, Turn, TurnEnd};
use crate::store::{Result, Store};

const RETRY: Duration = Duration::from_secs(1);
/// For a Redis that is up, and refuses the turn.
const RETRY_REFUSED: Duration = Duration::from_secs(10);
const SHORTEST_WAIT: Duration = Duration::from_millis(10);
/// How long a turn outlasts its time-out: for connecting, and for storing the rows.
const TIME_TO_CONNECT: Duration = Duration::from_secs(20);
const TIME_TO_STORE: Duration = Duration::from_secs(60);
/// For a busy machine, and for instances whose clocks differ a little.
const DEADLINE_GRACE: Duration = Duration::from_secs(5);
/// A pull that took this long, or has never run, leaves a place free for quicker ones.
const SLOW: Duration = Duration::from_secs(1);
const PIECE_BYTES: usize = 256 << 10;
/// How long panels' rows outlast their last run: for a restart, and once no panel needs them.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
const KEPT_UNNEEDED: Duration = Duration::from_secs(120);

/// Where a pull's rows go.
#[derive(Clone)]
pub enum Destination {
    /// The whole reply is kept in pieces, and each panel selects its own rows from it.
    Panels,
    List(Name),
}

/// Runs one job until nothing holds it.
pub struct Puller {
    shared: Arc<Shared>,
    job: u64,
    pull: Arc<Pull>,
    destination: Destination,
    changed: Arc<Notify>,
    /// What was last logged of a failure, so that one that lasts is logged once.
    logged: Option<Message>,
    was_resting: bool,
    /// The time in which it asks about the period of its last turn, if it asks about one.
    period: Option<Range<i64>>,
}

impl Puller {
    pub(super) fn new(
        shared: Arc<Shared>,
        job: u64,
        pull: &Arc<Pull>,
        destination: &Destination,
        changed: &Arc<Notify>,
    ) -> Self {
        Self {
            shared,
            job,
            pull: pull.clone(),
            destination: destination.clone(),
            changed: changed.clone(),
            logged: None,
            was_resting: false,
            period: None,
        }
    }

    /// A query is never cut short, since it would go on in the database beside the next.
    pub async fn run(mut self) {
        let store = self.shared.lists.store.clone();
        let stored = self.stored_in(&store);
        while let Some(timing) = self.shared.timing_or_end(self.job) {
            let outcome = self.take_turn(&stored, timing).await;
            let refusal = outcome.clone().err().filter(|error| !error.is_outage());
            if let Some(error) = &refusal {
                self.log(error.reason.clone());
            }
            let retry =
                if refusal.is_some() { timing.every.clamp(RETRY, RETRY_REFUSED) } else { RETRY };
            self.shared.with_job(self.job, |job| job.set_refusal(refusal));
            let wait =
                outcome.map_or(retry, |wait| wait.min(self.period_left())).max(SHORTEST_WAIT);
            let _ = timeout(wait, self.changed.notified()).await;
        }
        if matches!(self.destination, Destination::Panels) {
            let _ = stored.expire_in(KEPT_UNNEEDED).await;
        }
    }

    fn period_left(&self) -> Duration {
        let ms_left = self.period.as_ref().map(|period| (period.end - now_ms()).max(0));
        ms_left.map_or(Duration::MAX, |ms| Duration::from_millis(ms as u64))
    }

    fn period_start(&self) -> Option<i64> {
        self.period.as_ref().map(|period| period.start)
    }

    fn stored_in<'a>(&self, store: &'a Store) -> List<'a> {
        match &self.destination {
            Destination::Panels => store.pulled(self.pull.fetch.id()),
            Destination::List(name) => store.list(name),
        }
    }

    /// Runs the pull unless it is not due or another instance has it. Returns when to look again.
    async fn take_turn(&mut self, stored: &List<'_>, timing: Timing) -> Result<Duration> {
        let record = stored.refresh_record().await?;
        self.shared.observe(self.job, &record);
        let pull = self.pull.clone();
        let is_command = pull.fetch.upstream().is_none();
        let admission =
            pull.fetch.admission(record.tried_at.is_none() || record.took >= SLOW).await;
        let now = now_ms();
        let period = pull.fetch.unchanged_around(now);
        // A new period is as good as new settings, and does not wait out the last one's `every`.
        if std::mem::replace(&mut self.period, period) != self.period {
            self.shared.with_job(self.job, |job| job.is_starting = true);
        }
        let turn = Turn {
            mark: self.period_start().map_or(self.job, |start| digest((self.job, start))),
            token: fastrand::u64(..),
            every: timing.every,
            hold: timing.timeout
                + if is_command { timing.every.min(TIME_TO_STORE) } else { TIME_TO_CONNECT },
            is_starting: self.shared.with_job(self.job, |job| job.is_starting) == Some(true),
            is_command,
        };
        let held = stored.take_turn(&turn).await?;
        // Only a start cuts in, or two instances with different settings would never rest.
        if held.is_none_or(|held| held.has_same_mark) {
            self.shared.with_job(self.job, |job| job.is_starting = false);
        }
        if let Some(held) = held {
            return Ok(held.wait.min(timing.every.max(RETRY)));
        }

        let started = Instant::now();
        let outcome = tokio::select! {
            outcome = pull.fetch.run(timing.timeout, now) => Some(outcome),
            () = self.until_retired(), if is_command => None,
        };
        let took = started.elapsed();
        drop(admission);
        let Some(outcome) = outcome.filter(|_| !self.is_retired()) else {
            return stored
                .end_turn(&turn, TurnEnd::Failed, SHORTEST_WAIT)
                .await
                .map(|()| SHORTEST_WAIT);
        };
        let next = self.store_outcome(stored, outcome, timing, took).await;
        let after_error = |error| self.next(timing, took, Some(&not_stored(error)));
        let Next { wait, end } = next.clone().unwrap_or_else(after_error);
        let ended = stored.end_turn(&turn, end, wait).await;
        next.and(ended)?;
        if matches!(self.destination, Destination::Panels) {
            stored.expire_in(KEPT_FOR.max(wait * 2)).await?;
        }
        self.shared.observe(self.job, &stored.refresh_record().await?);
        Ok(wait)
    }

    fn is_retired(&self) -> bool {
        self.shared.with_job(self.job, |job| job.is_retired) != Some(false)
    }

    async fn until_retired(&self) {
        while !self.is_retired() {
            self.changed.notified().await;
        }
    }

    fn next(&self, timing: Timing, took: Duration, failure: Option<&Failure>) -> Next {
        match self.pull.fetch.upstream() {
            Some(_) => schedule::after_run(timing, took, failure),
            None => schedule::after_command(timing, failure.is_some()),
        }
    }

    async fn store_outcome(
        &mut self,
        stored: &List<'_>,
        outcome: std::result::Result<Fetched, Failure>,
        timing: Timing,
        took: Duration,
    ) -> Result<Next> {
        let next = self.next(timing, took, None);
        let failure = match outcome {
            Ok(fetched) => {
                let is_resting = next.end == TurnEnd::Resting;
                let grace = next.wait + timing.timeout + DEADLINE_GRACE;
                let refresh = Refresh {
                    deadline: now_ms() + grace.as_millis() as i64,
                    digest: digest((&fetched.json, fetched.stated_total)),
                    stated_total: fetched.stated_total,
                    shortfall: fetched.shortfall,
                    is_table: fetched.is_table,
                    is_one_value: false,
                    slowed_to: is_resting.then_some(took + next.wait),
                    took,
                    period_start: self.period_start(),
                };
                self.store_rows(stored, &fetched.json, refresh).await.err()
            }
            Err(failure) => Some(failure),
        };
        let Some(failure) = failure else {
            self.log_success(&next, took);
            return Ok(next);
        };
        self.log(failure.to_message());
        stored.note_failure(failure.fault.code(), now_ms(), took).await?;
        Ok(self.next(timing, took, Some(&failure)))
    }

    async fn store_rows(
        &self,
        stored: &List<'_>,
        json: &str,
        mut refresh: Refresh,
    ) -> std::result::Result<(), Failure> {
        let Destination::List(name) = &self.destination else {
            return stored.refresh(&pieces(json), now_ms(), &refresh).await.map_err(not_stored);
        };
        let is_command = self.pull.fetch.upstream().is_none();
        let unfit = |cause| if is_command { Fault::Command } else { Fault::NotData }.with(cause);
        let rows_at = self.pull.rows_at.as_ref();
        let items = match offload::in_turn(json.len(), || {
            select(json, rows_at, refresh.stated_total)
        })
        .await
        {
            Selection::Array { text, shortfall } => {
                refresh.shortfall = refresh.shortfall.or(shortfall);
                parse_items(text.as_bytes()).await.map_err(unfit)?
            }
            // Such a command has more likely printed an error than a row.
            Selection::One(_) if is_command && rows_at.is_none() => {
                return Err(unfit(message!(
                    "expected a JSON array, or `rows` to say where one is"
                )));
            }
            Selection::One(text) => {
                refresh.is_one_value = true;
                vec![text]
            }
            Selection::Missing => {
                return Err(unfit(message!("it has nothing at the place that `rows` names")));
            }
        };
        refresh.digest = digest(&items);
        self.shared.lists.register(name).await.map_err(not_stored)?;
        stored.refresh(&items, now_ms(), &refresh).await.map_err(not_stored)
    }

    fn subject(&self) -> String {
        match &self.destination {
            Destination::Panels => {
                format!("{} ({:?})", self.pull.to_message(), self.pull.fetch.excerpt())
            }
            Destination::List(name) => message!("the list {name}", name).english(),
        }
    }

    fn log(&mut self, cause: Message) {
        if self.logged.as_ref() != Some(&cause) {
            let subject = self.subject();
            warn!("{subject} was not refreshed, and the old one stays: {:?}", cause.english());
            self.logged = Some(cause);
        }
    }

    fn log_success(&mut self, next: &Next, took: Duration) {
        if self.logged.take().is_some() {
            info!("{} is refreshed again", self.subject());
        }
        let is_resting = next.end == TurnEnd::Resting;
        if !std::mem::replace(&mut self.was_resting, is_resting) && is_resting {
            warn!("{} took {took:.1?}, so it rests for {:.1?}", self.subject(), next.wait);
        }
    }
}

fn not_stored(error: crate::store::Error) -> Failure {
    Fault::NotStored.with(error)
}

/// Short pieces, so that neither a write nor a read holds Redis up.
fn pieces(mut json: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while !json.is_empty() {
        let piece = clip(json, PIECE_BYTES);
        json = &json[piece.len()..];
        pieces.push(piece);
    }
    pieces
}
