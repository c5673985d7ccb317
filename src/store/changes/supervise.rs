//! Chooses the change-detection mode, and sets it up again whenever it may have been lost.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use tracing::{info, warn};

use super::subscription::Subscription;
use super::{Changes, Mode, Options};
use crate::store::{Session, Store};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const PING_INTERVAL: Duration = Duration::from_secs(4);
/// How long a mode that was refused, or that missed changes, is left alone.
const RETRY_REFUSED: Duration = Duration::from_secs(600);
const RETRY_FAILED: Duration = Duration::from_secs(3);
/// Lets listeners that start together be subscribed together.
const SETTLE: Duration = Duration::from_millis(20);

struct Choice {
    mode: Mode,
    subscription: Subscription,
    /// When to try for a better mode.
    retry_in: Duration,
    passed_over: Vec<String>,
}

impl Changes {
    pub async fn keep_listening(self, store: Store, options: Options) {
        let mut link = store.link();
        let mut interests_changed = self.0.interests_changed.subscribe();
        let mut best_allowed = Mode::Notifications;
        let mut last_miss: Option<(Mode, Instant)> = None;
        // A sound subscription stays until the next one stands. With no gap between them, nobody
        // need look for missed changes, which can take a scan of the whole database.
        let mut outgoing = Subscription::default();
        loop {
            sleep(SETTLE).await;
            let mut previous = std::mem::take(&mut outgoing);
            if link.has_changed().unwrap_or(true) {
                previous = Subscription::default();
            }
            let Ok(session) = link.borrow_and_update().clone() else {
                store.0.health.update(|status| status.changes = None);
                let _ = link.changed().await;
                continue;
            };
            interests_changed.mark_unchanged();
            let newcomers = std::mem::take(&mut *self.0.newcomers.lock());
            let mut choice = self.choose(&store, &session, options, best_allowed).await;
            let mode = choice.mode;
            if store.0.health.update(|status| status.changes = Some(mode.name())) {
                info!("change detection: {}{}", mode.name(), choice.passed_over.concat());
            }
            if previous.is_alive().await {
                self.greet(&newcomers);
            } else {
                self.hint(None);
            }
            drop(previous);
            tokio::select! {
                _ = link.changed() => (best_allowed, last_miss) = (Mode::Notifications, None),
                _ = interests_changed.changed() => outgoing = choice.subscription,
                () = sleep(choice.retry_in) => {
                    (best_allowed, outgoing) = (Mode::Notifications, choice.subscription);
                }
                () = self.attend(mode, &mut choice.subscription) => store.check_now(),
                () = self.0.missed.notified(), if mode != Mode::Polling => {
                    warn!("{} missed changes that a re-read found", mode.name());
                    if last_miss.is_some_and(|(was, at)| was == mode && at.elapsed() < RETRY_REFUSED) {
                        best_allowed = if mode == Mode::Tracking { Mode::Polling } else { Mode::Tracking };
                    }
                    last_miss = Some((mode, Instant::now()));
                }
            }
        }
    }

    async fn choose(
        &self,
        store: &Store,
        session: &Session,
        options: Options,
        best: Mode,
    ) -> Choice {
        let (mut retry_in, mut passed_over) = (Duration::MAX, Vec::new());
        for mode in options.candidates() {
            let (wait, why) = if mode < best {
                (RETRY_REFUSED, "it missed changes".to_owned())
            } else {
                match self.subscribe(store, session, mode, options).await {
                    Ok(subscription) => {
                        return Choice { mode, subscription, retry_in, passed_over };
                    }
                    Err(error) if error.is_outage() => (RETRY_FAILED, error.reason),
                    Err(error) => (RETRY_REFUSED, error.reason),
                }
            };
            retry_in = retry_in.min(wait);
            passed_over.push(format!("; not {} ({why})", mode.name()));
        }
        Choice { mode: Mode::Polling, subscription: Subscription::default(), retry_in, passed_over }
    }

    /// Returns when the subscription is lost.
    async fn attend(&self, mode: Mode, subscription: &mut Subscription) {
        if mode == Mode::Polling {
            loop {
                sleep(POLL_INTERVAL).await;
                self.hint(None);
            }
        }
        while timeout(PING_INTERVAL, subscription.lost.notified()).await.is_err()
            && subscription.is_alive().await
        {}
    }
}
