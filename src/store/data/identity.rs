//! What tells one body of keywall's data from another: a random id that is stored with the first
//! write. If it goes or changes, Redis has lost the data.

use redis::pipe;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::base::random_id;
use crate::store::{Error, Result, Session, Store};

/// Which data Redis holds. Each part is empty if there is none.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DataId {
    id: String,
    /// The mark of the last restore.
    restore: String,
}

impl DataId {
    /// Whether Redis has lost the data that it held at `earlier`, and no restore has come since.
    pub fn shows_loss_since(&self, earlier: &Self) -> bool {
        let was_restored = !self.restore.is_empty() && self.restore != earlier.restore;
        !earlier.id.is_empty() && self.id != earlier.id && !was_restored
    }
}

impl Store {
    /// Follows the id of the data in Redis. It is `None` until Redis has been read.
    pub fn data_id(&self) -> watch::Receiver<Option<DataId>> {
        self.0.data_id.subscribe()
    }

    /// Takes the id and the restore mark that a heartbeat has read, and stores an id if there is
    /// none.
    pub(in crate::store) async fn note_data_id(
        &self,
        session: &Session,
        mut stored: Option<String>,
        restore: String,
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
        let id = Some(DataId { id: stored.unwrap_or_default(), restore });
        self.0.data_id.send_if_modified(|known| std::mem::replace(known, id) != *known);
        Ok(())
    }
}
