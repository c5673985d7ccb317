//! Keeps the shared connection alive, and says at once when it is not.

use std::{sync::Arc, sync::atomic::Ordering, time::Duration};

use futures_util::future::{OptionFuture, pending};

use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use crate::base::health::LinkState;
use crate::store::{Cause, Error, Link, Sentinels, Session, Store};

use crate::base::metrics::METRICS;

pub(in crate::store) const HEARTBEAT: Duration = Duration::from_secs(2);
const FAILOVER_CHECK: Duration = Duration::from_secs(1);
/// Keeps a run of failing commands from becoming a run of heartbeats.
const MIN_PAUSE: Duration = Duration::from_millis(20);

impl Store {
    pub async fn keep_connected(self) {
        loop {
            if let Ok(session) = self.connect().await {
                self.watch_session(session).await;
                self.pause(Duration::ZERO).await;
                continue;
            }
            tokio::select! {
                () = self.pause(Duration::from_millis(fastrand::u64(300..700))) => {}
                Some(()) = OptionFuture::from(self.sentinels().map(Sentinels::changed)) => {}
            }
        }
    }

    fn sentinels(&self) -> Option<&Sentinels> {
        self.0.sentinels.get_or_init(|| Sentinels::follow(&self.0.endpoint)).as_ref()
    }

    /// Makes one attempt to connect, whose outcome becomes the link.
    pub async fn connect(&self) -> Link {
        let attempt = async {
            let session = Arc::new(match self.sentinels() {
                Some(sentinels) => {
                    self.0.endpoint.connect_through(&sentinels.primary().await?).await?
                }
                None => self.0.endpoint.connect_any().await?,
            });
            let refusal = self.heartbeat(&session).await?;
            self.read_first_clock_mark(&session).await?;
            Ok((refusal, session))
        };
        let (refusal, session) = attempt.await.inspect_err(|error| self.report_down(error))?;
        self.0.link.send_replace(Ok(session.clone())).ok();
        self.report_up(refusal);
        Ok(session)
    }

    /// Returns when the session has failed or been superseded.
    async fn watch_session(&self, session: Arc<Session>) {
        let failure = async {
            loop {
                self.pause(HEARTBEAT).await;
                match self.heartbeat(&session).await {
                    // Behind a DNS name, only a new connection finds the new primary.
                    Ok(Some(refusal)) if refusal.cause == Cause::ReadOnly => {
                        return self.report_up(Some(refusal));
                    }
                    Ok(refusal) => self.report_up(refusal),
                    Err(error) => return self.report_down(&error),
                }
            }
        };
        let failover = async {
            match self.sentinels() {
                // A deposed primary takes writes for some seconds more, and then drops them.
                Some(sentinels) => {
                    self.report_down(&sentinels.until_replaced(&session.primaries[0]).await)
                }
                None if session.is_cluster() => {
                    while !session.has_other_primaries().await {
                        sleep(FAILOVER_CHECK).await;
                    }
                }
                None => pending().await,
            }
        };
        tokio::select! {
            () = failure => {}
            () = failover => {}
        }
    }

    async fn pause(&self, longest: Duration) {
        sleep(MIN_PAUSE).await;
        let _ = timeout(longest, self.0.heartbeat_request.notified()).await;
    }

    fn report_up(&self, refusal: Option<Error>) {
        if !self.0.is_reported.load(Ordering::Relaxed) {
            return;
        }
        self.report_to_metrics(1);
        let state = refusal.clone().map_or(LinkState::Up, |Error { cause, reason }| {
            LinkState::Degraded { cause: cause.code(), reason }
        });
        if self.0.health.update(|status| status.redis = state) {
            match refusal {
                Some(refusal) => warn!("{refusal}"),
                None => info!("connected to Redis at {}", self.0.endpoint),
            }
        }
    }

    fn report_to_metrics(&self, is_up: i64) {
        if !self.0.is_foreign {
            METRICS.redis_up.set(is_up);
        }
    }

    fn report_down(&self, error: &Error) {
        if !self.0.is_reported.load(Ordering::Relaxed) {
            return;
        }
        self.report_to_metrics(0);
        let state = LinkState::Down { cause: error.cause.code(), reason: error.reason.clone() };
        if self.0.health.update(|status| status.redis = state) {
            warn!("{error} (at {}); retrying", self.0.endpoint);
            self.0.link.send_replace(Err(error.clone())).ok();
        }
    }
}
