//! Chooses the change-detection mode, and sets it up again whenever it may have been lost.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use tracing::{info, warn};

use super::subscription::Subscription;
use super::{Changes, Flags, Mode, Options};
use crate::store::{Session, Store};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const PING_INTERVAL: Duration = Duration::from_secs(4);
/// How long a mode that was refused, or that missed changes, is left alone.
const RETRY_REFUSED: Duration = Duration::from_secs(600);
const RETRY_FAILED: Duration = Duration::from_secs(3);
/// Lets listeners that start together be subscribed together.
const SETTLE: Duration = Duration::from_millis(20);

/// The mode that was settled on, with its subscription.
struct Choice {
    mode: Mode,
    subscription: Subscription,
    /// When to try for a better mode.
    retry_in: Duration,
    /// For the log: why each better mode was not used.
    passed_over: Vec<String>,
}

impl Changes {
    pub async fn keep_listening(self, store: Store, options: Options) {
        let mut link = store.link();
        let mut interests_changed = self.0.interests_changed.subscribe();
        let mut best_allowed = Mode::Notifications;
        let mut flags = options.flags;
        let mut last_miss: Option<(Mode, Instant)> = None;
        // A sound subscription stays until the next one stands. With no gap between them, nobody
        // need look for missed changes, which can take a scan of the whole database.
        let mut outgoing = Subscription::default();
        loop {
            sleep(SETTLE).await;
            let mut previous = std::mem::take(&mut outgoing);
            if link.has_changed().unwrap_or(true) {
                previous = Subscription::default();
                flags = options.flags;
            }
            let Ok(session) = link.borrow_and_update().clone() else {
                store.0.health.update(|status| status.changes = None);
                let _ = link.changed().await;
                continue;
            };
            interests_changed.mark_unchanged();
            let new_listeners = std::mem::take(&mut *self.0.new_listeners.lock());
            let options = Options { flags, ..options };
            let mut choice = self.choose(&store, &session, options, best_allowed).await;
            let mode = choice.mode;
            if store.0.health.update(|status| status.changes = Some(mode.name())) {
                info!("change detection: {}{}", mode.name(), choice.passed_over.concat());
            }
            if previous.is_alive().await {
                self.hint_to(&new_listeners);
            } else {
                self.hint_anything();
            }
            drop(previous);
            let mut is_sound = false;
            tokio::select! {
                _ = link.changed() => {
                    link.mark_changed();
                    best_allowed = Mode::Notifications;
                    last_miss = None;
                    continue;
                }
                _ = interests_changed.changed() => is_sound = true,
                () = sleep(choice.retry_in) => {
                    best_allowed = Mode::Notifications;
                    is_sound = true;
                }
                () = self.watch_subscription(mode, &mut choice.subscription) => store.check_now(),
                () = self.0.missed.notified(), if mode != Mode::Polling => {
                    warn!("{} missed changes that a re-read found", mode.name());
                    if last_miss.is_some_and(|(was, at)| was == mode && at.elapsed() < RETRY_REFUSED) {
                        best_allowed = if mode == Mode::Tracking { Mode::Polling } else { Mode::Tracking };
                    }
                    last_miss = Some((mode, Instant::now()));
                }
            }
            if choice.subscription.has_lost_flags().await {
                // Setting them again would start a contest, with changes lost in every round.
                warn!("another program has changed notify-keyspace-events; keywall leaves it so");
                flags = Flags::Leave;
            } else if is_sound {
                outgoing = choice.subscription;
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
        let mut retry_in = Duration::MAX;
        let mut passed_over = Vec::new();
        for mode in options.candidates() {
            let (wait, why) = if mode < best {
                (RETRY_REFUSED, "it missed changes".to_owned())
            } else {
                match self.subscribe(store, session, mode, options).await {
                    Ok(subscription) => {
                        return Choice { mode, subscription, retry_in, passed_over };
                    }
                    Err(error) if error.is_outage() => (RETRY_FAILED, error.reason.english()),
                    Err(error) => (RETRY_REFUSED, error.reason.english()),
                }
            };
            retry_in = retry_in.min(wait);
            passed_over.push(format!("; not {} ({why})", mode.name()));
        }
        Choice { mode: Mode::Polling, subscription: Subscription::default(), retry_in, passed_over }
    }

    /// Returns when the subscription is lost, or no longer hears all that it must.
    async fn watch_subscription(&self, mode: Mode, subscription: &mut Subscription) {
        if mode == Mode::Polling {
            loop {
                sleep(POLL_INTERVAL).await;
                self.hint_anything();
            }
        }
        while timeout(PING_INTERVAL, subscription.lost.notified()).await.is_err()
            && subscription.is_alive().await
            && !subscription.has_lost_flags().await
        {}
    }
}
