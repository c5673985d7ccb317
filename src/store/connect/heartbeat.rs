//! The check that runs on each connection every few seconds: whether Redis answers, holds data that
//! this keywall can read, and takes writes.

use std::sync::atomic::Ordering;

use redis::{cmd, pipe};

use crate::base::message;
use crate::store::{Cause, Error, FORMAT_VERSION, Result, Session, Store};

/// What each heartbeat reads of the stored data.
struct Marks {
    format: Option<u32>,
    data_id: Option<String>,
    restore: String,
}

impl Store {
    /// Fails if Redis cannot be used. The `Some` is what is wrong with one that can.
    pub(in crate::store) async fn heartbeat(&self, session: &Session) -> Result<Option<Error>> {
        let accepts_old = self.0.accepts_cut_off_replica.load(Ordering::Relaxed);
        let doubt = match session.check_replication().await {
            Err(error) if error.cause == Cause::Replica && accepts_old => Some(error),
            checked => checked?,
        };
        let unsafe_to_write = self.review_write_safety(session).await?;
        let refusal = self.check_format(session).await?;
        Ok(unsafe_to_write.or(refusal).or(doubt))
    }

    /// Reads the format version and, if this instance writes, stores it where it is missing or lower.
    /// That harmless write also reveals a Redis that refuses writes, which is the `Some`.
    async fn check_format(&self, session: &Session) -> Result<Option<Error>> {
        let mut connection = session.connection();
        if self.0.is_foreign {
            // A user that may not ping, or a server that cannot save, can still be read.
            return match cmd("PING").exec_async(&mut connection).await.map_err(Error::from) {
                Err(error) if error.is_outage() => Err(error),
                _ => Ok(None),
            };
        }
        if session.is_cluster() {
            cmd("PING").exec_async(&mut connection).await?;
        }
        if let Some(replicas) = &session.replicas {
            replicas.keep_alive().await?;
        }
        let is_writer = self.has_written() && self.check_safe_to_write().is_ok();
        let mut refusal = None;
        let mut read = self.stored_marks(session, !is_writer).await;
        if read.as_ref().is_err_and(|error| !error.is_outage()) {
            refusal = read.err();
            read = self.stored_marks(session, false).await;
        }
        let marks = match read {
            Err(error) if error.is_outage() => return Err(error),
            read => read.ok(),
        };
        let format = marks.as_ref().and_then(|marks| marks.format);
        if let Some(newer) = format.filter(|version| *version > FORMAT_VERSION) {
            let reason = message!(
                "Redis holds keywall data in format {newer}, and this keywall reads format \
                 {FORMAT_VERSION}: upgrade keywall, or give it another prefix",
                newer,
                FORMAT_VERSION
            );
            return Err(Error::new(Cause::NewerFormat, reason));
        }
        if let Some(Marks { data_id, restore, .. }) = marks {
            self.note_data_id(session, data_id, restore, is_writer).await?;
        }
        if is_writer {
            return self.store_format(session, format).await;
        }
        match refusal.filter(Error::refuses_writes) {
            None => self.probe_writes(session).await,
            refusal => Ok(refusal),
        }
    }

    /// Returns why Redis refused the write, if it did.
    async fn store_format(&self, session: &Session, stored: Option<u32>) -> Result<Option<Error>> {
        let unless_set = stored.is_none_or(|version| version == FORMAT_VERSION).then_some("NX");
        let write = cmd("SET").arg(self.keys().format()).arg(FORMAT_VERSION).arg(unless_set).take();
        match write.exec_async(&mut session.connection()).await.map_err(Error::from) {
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
        self.0.restore_guard.check_mark(restore.clone())?;
        Ok(Marks { format, data_id, restore })
    }
}
