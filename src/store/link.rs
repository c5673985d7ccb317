//! Keeps the shared connection alive, and says at once when it is not.

use std::{sync::Arc, sync::atomic::Ordering, time::Duration};

use futures_util::future::{OptionFuture, pending};
use redis::{cmd, pipe};
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::keys::FORMAT_VERSION;
use super::{Cause, Error, Link, Result, Sentinels, Session, Store};
use crate::base::health::LinkState;
use crate::base::message;
use crate::base::metrics::METRICS;

pub(super) const HEARTBEAT: Duration = Duration::from_secs(2);
const FAILOVER_CHECK: Duration = Duration::from_secs(1);
/// Keeps a run of failing commands from becoming a run of heartbeats.
const MIN_PAUSE: Duration = Duration::from_millis(20);

/// What each heartbeat reads of the stored data.
#[derive(Clone)]
struct Marks {
    format: Option<u32>,
    data_id: Option<String>,
    restore: String,
}

impl Store {
    pub async fn keep_connected(self) {
        loop {
            if let Ok(session) = self.connect().await {
                self.attend(session).await;
                self.pause(Duration::ZERO).await;
                continue;
            }
            tokio::select! {
                () = self.pause(Duration::from_millis(fastrand::u64(300..700))) => {}
                Some(()) = OptionFuture::from(self.sentinels().map(Sentinels::news)) => {}
            }
        }
    }

    fn sentinels(&self) -> Option<&Sentinels> {
        self.0.sentinels.get_or_init(|| Sentinels::follow(&self.0.endpoint)).as_ref()
    }

    /// One attempt, whose outcome becomes the link.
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
        let (refusal, session) = attempt.await.inspect_err(|error| self.lose(error))?;
        self.0.link.send_replace(Ok(session.clone())).ok();
        self.report_up(refusal);
        Ok(session)
    }

    /// Returns when the session has failed or been superseded.
    async fn attend(&self, session: Arc<Session>) {
        let failure = async {
            loop {
                self.pause(HEARTBEAT).await;
                match self.heartbeat(&session).await {
                    // Behind a DNS name, only a new connection finds a demoted primary's heir.
                    Ok(Some(refusal)) if refusal.cause == Cause::ReadOnly => {
                        return self.report_up(Some(refusal));
                    }
                    Ok(refusal) => self.report_up(refusal),
                    Err(error) => return self.lose(&error),
                }
            }
        };
        let failover = async {
            match self.sentinels() {
                // A deposed primary takes writes for some seconds more, and then drops them.
                Some(sentinels) => self.lose(&sentinels.deposal_of(&session.primaries[0]).await),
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
        let _ = timeout(longest, self.0.suspicion.notified()).await;
    }

    /// Fails if Redis cannot be used. The `Some` is what is wrong with one that can.
    async fn heartbeat(&self, session: &Session) -> Result<Option<Error>> {
        let accepts_old = self.0.accepts_cut_off_replica.load(Ordering::Relaxed);
        let doubt = match session.check_replication().await {
            Err(error) if error.cause == Cause::Replica && accepts_old => Some(error),
            checked => checked?,
        };
        let no_room = self.review_room(session).await?;
        let refusal = self.check_format(session).await?;
        Ok(no_room.or(refusal).or(doubt))
    }

    /// Reads the format version and, if this instance writes, stores it where it is missing or lower.
    /// That harmless write also reveals a Redis that refuses writes, which is the `Some`.
    async fn check_format(&self, session: &Session) -> Result<Option<Error>> {
        let key = self.keys().format();
        let mut connection = session.connection();
        if self.0.is_foreign {
            // A user that may not ping, or a server that cannot save, can still be read.
            let answer = cmd("PING").exec_async(&mut connection).await.map_err(Error::from);
            return answer.err().filter(Error::is_outage).map_or(Ok(None), Err);
        }
        if session.is_cluster() {
            cmd("PING").exec_async(&mut connection).await?;
        }
        if let Some(replicas) = &session.replicas {
            replicas.keep_alive().await?;
        }
        let has_written = self.has_written() && self.check_safe_to_write().is_ok();
        let (stored, refusal) = match self.stored_marks(session, !has_written).await {
            Err(error) if !error.is_outage() => {
                (self.stored_marks(session, false).await, Some(error))
            }
            stored => (stored, None),
        };
        let stored = stored
            .map(Some)
            .or_else(|error| if error.is_outage() { Err(error) } else { Ok(None) })?;
        let (marks, stored) = (stored.clone(), stored.and_then(|marks| marks.format));
        if let Some(newer) = stored.filter(|version| *version > FORMAT_VERSION) {
            let reason = message!(
                "Redis holds keywall data in format {newer}, and this keywall reads format \
                 {FORMAT_VERSION}: upgrade keywall, or give it another prefix",
                newer,
                FORMAT_VERSION
            );
            return Err(Error::new(Cause::NewerFormat, reason));
        }
        if let Some(Marks { data_id, restore, .. }) = marks {
            self.note_data_id(session, data_id, restore, has_written).await?;
        }
        if !has_written {
            return match refusal.filter(Error::refuses_writes) {
                None => self.probe_writes(session).await,
                refusal => Ok(refusal),
            };
        }
        let unless_current = stored.is_none_or(|version| version == FORMAT_VERSION).then_some("NX");
        let stamp = cmd("SET").arg(&key).arg(FORMAT_VERSION).arg(unless_current).take();
        match stamp.exec_async(&mut connection).await.map_err(Error::from) {
            Err(error) if error.is_outage() => Err(error),
            outcome => Ok(outcome.err().filter(Error::refuses_writes)),
        }
    }

    /// A Redis that refuses writes refuses a script that might write, though this one does nothing.
    /// Before Redis 7 a script cannot say so, but a failed save shows in `PING`.
    async fn probe_writes(&self, session: &Session) -> Result<Option<Error>> {
        if session.refuses_probe.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let probe = match session.server.major_version {
            Some(..7) => cmd("PING"),
            _ => cmd("EVAL").arg("#!lua\nreturn 0").arg(1).arg(self.keys().format()).take(),
        };
        match probe.exec_async(&mut session.connection()).await.map_err(Error::from) {
            Err(error) if error.is_outage() => Err(error),
            // Watching needs neither scripts nor a primary, and asking again would only log errors.
            Err(error) if matches!(error.cause, Cause::Denied | Cause::ReadOnly) => {
                session.refuses_probe.store(true, Ordering::Relaxed);
                Ok(None)
            }
            outcome => Ok(outcome.err().filter(Error::refuses_writes)),
        }
    }

    /// A full Redis up to 7.0 refuses any transaction, which tells even a user who may only read.
    async fn stored_marks(&self, session: &Session, in_transaction: bool) -> Result<Marks> {
        let mut read = pipe();
        if in_transaction {
            read.atomic();
        }
        for key in [self.keys().format(), self.keys().restore(), self.keys().data_id()] {
            read.cmd("GET").arg(key);
        }
        let (format, restore, data_id): (_, Option<String>, _) =
            read.query_async(&mut session.connection()).await?;
        let restore = restore.unwrap_or_default();
        self.0.fence.pass(restore.clone())?;
        Ok(Marks { format, data_id, restore })
    }

    fn report_up(&self, refusal: Option<Error>) {
        if !self.0.is_reported.load(Ordering::Relaxed) {
            return;
        }
        self.report_to_metrics(1);
        let light = refusal.clone().map_or(LinkState::Up, |Error { cause, reason }| {
            LinkState::Degraded { cause: cause.code(), reason }
        });
        if self.0.health.update(|status| status.redis = light) {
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

    fn lose(&self, error: &Error) {
        if !self.0.is_reported.load(Ordering::Relaxed) {
            return;
        }
        self.report_to_metrics(0);
        let light = LinkState::Down { cause: error.cause.code(), reason: error.reason.clone() };
        if self.0.health.update(|status| status.redis = light) {
            warn!("{error} (at {}); retrying", self.0.endpoint);
            self.0.link.send_replace(Err(error.clone())).ok();
        }
    }
}
