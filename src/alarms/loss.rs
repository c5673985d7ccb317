//! The alarm for a Redis that no longer holds keywall's data: flushed, or restarted empty.

use std::path::PathBuf;
use std::{fs, io, sync::Arc, time::Duration};

use tokio::{task::block_in_place, time::sleep};
use tracing::{error, warn};

use super::open_alarms::OpenAlarm;
use super::{Alarm, AlarmCache, Alarms, Ending, Key, Kind};
use crate::base::whole_file::BY_UMASK;
use crate::base::{now_ms, whole_file};
use crate::rows::Level;
use crate::store::{DataId, Result, Store};

/// Holds the data's id, so that a loss while keywall was stopped is noticed too.
const ID_FILE: &str = "data-id";
const RETRY: Duration = Duration::from_secs(1);
/// Every instance notices one loss within this time.
const SAME_LOSS_MS: i64 = 5000;

pub fn key() -> Key {
    Key::of(Kind::Data, "redis")
}

/// Whether the alarm is open, in any scope.
pub async fn is_loss_open(store: &Store) -> Result<bool> {
    let entries = store.alarms().open().await?;
    let is_loss = |entry: &Vec<u8>| {
        serde_json::from_slice(entry).is_ok_and(|entry: OpenAlarm| entry.key == key())
    };
    Ok(entries.iter().any(is_loss))
}

impl Alarms {
    /// `folder` is this machine's own for this Redis.
    pub async fn keep_watching_for_loss(self: Arc<Self>, folder: PathBuf) {
        let path = folder.join(ID_FILE);
        let noted = fs::read(&path).unwrap_or_default();
        let mut known: DataId = serde_json::from_slice(&noted).unwrap_or_default();
        let mut ids = self.store.data_id();
        ids.mark_changed();
        while ids.changed().await.is_ok() {
            let Some(id) = ids.borrow_and_update().clone().filter(|id| *id != known) else {
                continue;
            };
            if id.shows_loss_since(&known) {
                self.raise_loss().await;
            }
            known = id;
            let writing = || -> io::Result<()> {
                fs::create_dir_all(&folder)?;
                whole_file::write(&path, &serde_json::to_vec(&known)?, BY_UMASK)
            };
            if let Err(error) = block_in_place(writing) {
                warn!("cannot keep a copy in {}: {error}", folder.display());
            }
        }
    }

    async fn raise_loss(&self) {
        error!("Redis has lost keywall's data; `keywall restore` brings back a backup");
        let key = key();
        let now = now_ms();
        let raise = |cache: &mut AlarmCache| {
            let open = cache.open.by_key.get(&key);
            if open.is_some_and(|open| now - open.alarm.since < SAME_LOSS_MS) {
                return false;
            }
            cache.open.end(&key, Ending::Changed, now);
            cache.open.mark(&key, &Alarm::about(&key, Level::Critical, now), false)
        };
        while self.update(raise).await.is_err() {
            sleep(RETRY).await;
        }
    }
}
