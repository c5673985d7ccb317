//! Backs the private Redis up once a day, into the data folder.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::{civil::Date, tz::TimeZone};
use tokio::{runtime::Handle, task::spawn_blocking, time::sleep};
use tracing::{info, warn};

use super::retention::Summary;
use super::{Contents, retention};
use crate::base::{Message, ensure, now, now_ms, whole_file};
use crate::store::{Endpoint, Keys, Store};

const FOLDER: &str = "backups";
const FOLDER_MODE: u32 = 0o700;
const FIRST_LOOK_AFTER: Duration = Duration::from_secs(3);
const LOOK_EVERY: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_secs(3600);
/// How long to wait for an answer, which may hold the whole of a large queue.
const PATIENCE: Duration = Duration::from_secs(120);

/// The daily backups of one prefix.
#[derive(Clone)]
pub struct Daily {
    folder: PathBuf,
    prefix: String,
}

impl Daily {
    pub fn in_data_folder(data_folder: &Path, prefix: &str) -> Self {
        Self { folder: data_folder.join(FOLDER), prefix: prefix.into() }
    }

    /// Returns the newest backup, preferring any that is not dated in the future.
    pub fn latest(&self) -> Option<Summary> {
        self.all().into_iter().max_by_key(|backup| (backup.made_at <= now_ms(), backup.made_at))
    }

    /// Keeps the newest `kept`, which is at least one.
    pub async fn keep_making(self, endpoint: Endpoint, zone: TimeZone, kept: usize) {
        whole_file::remove_abandoned(&self.folder);
        sleep(FIRST_LOOK_AFTER).await;
        loop {
            let path = self.path_of(now().to_zoned_datetime(zone.clone()).date());
            let mut rest = LOOK_EVERY;
            if !path.exists() {
                // A connection and a thread of its own, so that no panel waits for it.
                let endpoint = endpoint.clone().with_patience(PATIENCE);
                let store =
                    Store::new(endpoint, Keys::new(&self.prefix), Default::default()).unreported();
                let daily = self.clone();
                let runtime = Handle::current();
                let making =
                    spawn_blocking(move || runtime.block_on(daily.make(&store, &path, kept)));
                if let Ok(Err(error)) = making.await {
                    warn!("cannot make today's backup in {}: {error:#}", self.folder.display());
                    rest = RETRY_AFTER;
                }
            }
            sleep(rest).await;
        }
    }

    async fn make(&self, store: &Store, path: &Path, kept: usize) -> Result<(), Message> {
        // The wall's header already reports a Redis that cannot be reached.
        if store.connect().await.is_err() {
            return Ok(());
        }
        let contents = Contents::of(store).await?;
        if contents.is_empty() {
            return Ok(());
        }
        // A backup is smaller than its data in memory, and must not be what fills the disk.
        let bytes = store.backup().memory_bytes(&contents.0).await?;
        ensure!(store.free_disk().is_none_or(|free| free > bytes), "the disk is nearly full");
        DirBuilder::new().recursive(true).mode(FOLDER_MODE).create(&self.folder)?;
        let earlier = self.all();
        super::save(store, path).await?;
        info!("made the backup {}", path.display());
        if let Some(new) = Summary::read(path) {
            retention::remove_surplus(earlier, kept - 1, &new);
        }
        Ok(())
    }

    fn path_of(&self, date: Date) -> PathBuf {
        self.folder.join(format!("{}-{date}.backup", self.prefix))
    }

    fn all(&self) -> Vec<Summary> {
        Summary::all_in(&self.folder, |name| {
            let date =
                name.strip_prefix(&self.prefix).and_then(|rest| rest.strip_suffix(".backup"));
            date.is_some_and(|date| Date::strptime("-%F", date).is_ok())
        })
    }
}
