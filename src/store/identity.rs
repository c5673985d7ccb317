//! What tells one body of keywall's data from another: a random id that is stored with the first
//! write. If it goes or changes, Redis has lost the data.

use redis::{cmd, pipe};
use tokio::sync::watch;

use super::{Error, Result, Session, Store};
use crate::model::random_id;

impl Store {
    /// `None` until Redis has been read, and empty while it holds no id.
    pub fn data_id(&self) -> watch::Receiver<Option<String>> {
        self.0.data_id.subscribe()
    }

    /// For each heartbeat, with the id that it has read.
    pub(super) async fn note_data_id(
        &self,
        session: &Session,
        mut stored: Option<String>,
        may_write: bool,
    ) -> Result<()> {
        if stored.is_none() && may_write {
            let key = self.keys().data_id();
            let mut steps = pipe();
            steps.cmd("SET").arg(&key).arg(random_id()).arg("NX").ignore().cmd("GET").arg(&key);
            match steps.query_async(&mut session.connection()).await.map_err(Error::from) {
                Ok((id,)) => stored = id,
                Err(error) if error.is_outage() => return Err(error),
                Err(_) => {}
            }
        }
        let id = Some(stored.unwrap_or_default());
        self.0.data_id.send_if_modified(|known| std::mem::replace(known, id) != *known);
        Ok(())
    }

    /// For a restore into a Redis that has no id.
    pub async fn offer_data_id(&self, id: &str) -> Result<()> {
        self.query(cmd("SET").arg(self.keys().data_id()).arg(id).arg("NX")).await
    }
}
