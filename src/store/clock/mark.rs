//! The last time that keywall is known to have run at, kept beside the data that it has dated.

use redis::cmd;

use crate::store::{Error, Result, Session, Store};

/// A callback that is given the stored mark, if there is one.
pub(in crate::store) type MarkReader = Box<dyn FnOnce(Option<String>) + Send>;

impl Store {
    /// Calls `read` at the first connection, before anything else can use that.
    pub fn on_first_clock_mark(&self, read: impl FnOnce(Option<String>) + Send + 'static) {
        *self.0.clock_mark_reader.lock() = Some(Box::new(read));
    }

    pub(in crate::store) async fn read_first_clock_mark(&self, session: &Session) -> Result<()> {
        if self.0.clock_mark_reader.lock().is_none() {
            return Ok(());
        }
        let answer =
            cmd("GET").arg(self.keys().clock()).query_async(&mut session.connection()).await;
        let mark = match answer.map_err(Error::from) {
            Err(error) if error.is_outage() => return Err(error),
            mark => mark.unwrap_or_default(),
        };
        if let Some(read) = self.0.clock_mark_reader.lock().take() {
            read(mark);
        }
        Ok(())
    }

    pub async fn clock_mark(&self) -> Result<Option<String>> {
        self.query(cmd("GET").arg(self.keys().clock())).await
    }

    pub async fn save_clock_mark(&self, mark: &str) -> Result<()> {
        self.query(cmd("SET").arg(self.keys().clock()).arg(mark)).await
    }

    /// Stores the mark unless Redis has one. A restore uses this.
    pub async fn offer_clock_mark(&self, mark: &str) -> Result<()> {
        self.query(cmd("SET").arg(self.keys().clock()).arg(mark).arg("NX")).await
    }
}
