//! Keeps the wall equal to the settings file merged with the latest published document.

use std::{path::PathBuf, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::task::block_in_place;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::Publication;
use super::copy::LocalCopy;
use super::uploads::{ensure_stored, find_uploads};
use crate::base::health::{Health, Notice};
use crate::base::{Message, message};
use crate::panels::Uploads;
use crate::settings::wall::Wall;
use crate::settings::{Document, Fault, Merged, SettingsFile};
use crate::store::{self, Store};

pub const MAX_DOCUMENT_BYTES: usize = 1 << 20;
/// A flush sends no notification, so Redis is polled.
const POLL_EVERY: Duration = Duration::from_secs(2);
const FIRST_SYNC_TIMEOUT: Duration = Duration::from_secs(3);

/// Hands a new wall to the parts that show it.
type Apply = Box<dyn FnMut(&SettingsFile, Arc<Wall>) + Send>;

/// The wall in force. It follows saves of the file, and publications on any instance.
pub struct LiveWall {
    store: Store,
    health: Health,
    copy: LocalCopy,
    state: Mutex<WallState>,
    /// Held while the wall is replaced.
    apply: Mutex<Apply>,
    /// Held during each exchange with Redis.
    syncing: tokio::sync::Mutex<()>,
}

/// The wall at one moment, with what it was made from.
#[derive(Clone)]
pub struct WallState {
    pub file: Arc<SettingsFile>,
    pub publication: Arc<Publication>,
    /// Those that the publication names.
    pub uploads: Uploads,
    pub wall: Arc<Wall>,
    /// Why the publication has no copy in the data folder.
    pub copy_fault: Option<Message>,
    file_notice: Option<Notice>,
}

/// Why a document was not published.
pub enum PublishError {
    /// It does not follow the latest revision.
    Outdated {
        latest: u64,
    },
    Invalid(Fault),
    Store(store::Error),
}

impl From<store::Error> for PublishError {
    fn from(error: store::Error) -> Self {
        Self::Store(error)
    }
}

impl LiveWall {
    /// `wall` is the file's alone. Alarms and history must start from the whole one, so this waits
    /// a little for Redis.
    pub async fn open(
        file: SettingsFile,
        wall: Arc<Wall>,
        store: Store,
        health: Health,
        folder: PathBuf,
    ) -> Arc<Self> {
        let copy = LocalCopy(folder);
        let publication = copy.read_publication();
        let has_copy = publication.head.revision > 0;
        let state = WallState {
            file: file.into(),
            uploads: copy.read_uploads(&publication.document),
            publication: publication.into(),
            wall,
            copy_fault: None,
            file_notice: None,
        };
        let live = Arc::new(Self {
            store,
            health,
            copy,
            state: state.into(),
            apply: Mutex::new(Box::new(|_, _| {})),
            syncing: Default::default(),
        });
        if has_copy {
            live.rebuild(|_| {});
        }
        let _ = timeout(FIRST_SYNC_TIMEOUT, live.sync()).await;
        live
    }

    pub fn current(&self) -> WallState {
        self.state.lock().clone()
    }

    fn revision(&self) -> u64 {
        self.state.lock().publication.head.revision
    }

    /// Calls `apply` with each later wall.
    pub fn start(self: &Arc<Self>, apply: impl FnMut(&SettingsFile, Arc<Wall>) + Send + 'static) {
        *self.apply.lock() = Box::new(apply);
        let live = self.clone();
        tokio::spawn(self.current().file.follow(move |saved| {
            live.rebuild(|state| {
                state.file = saved.file.map_or(state.file.clone(), Arc::new);
                state.file_notice = saved.notice;
            });
        }));
        tokio::spawn(self.clone().keep_syncing());
    }

    async fn keep_syncing(self: Arc<Self>) {
        let mut last_fault = None;
        loop {
            sleep(POLL_EVERY).await;
            let fault = self.sync().await.err().filter(|error| !error.is_outage());
            // While nothing is published, it is no fault that Redis's user may read only other keys.
            if let Some(error) = &fault
                && fault != last_fault
                && self.revision() > 0
            {
                warn!("the console's wall is held in memory and in the data folder only: {error}");
            }
            last_fault = fault;
        }
    }

    /// Takes on what another instance has published, or gives Redis back what it has lost.
    pub async fn sync(&self) -> store::Result<()> {
        let _syncing = self.syncing.lock().await;
        self.sync_locked().await
    }

    async fn sync_locked(&self) -> store::Result<()> {
        let stamp = self.store.wall().stamp().await?;
        let WallState { publication: own, uploads, copy_fault, .. } = self.current();
        if stamp == own.head.stamp {
            if copy_fault.is_some() {
                self.state.lock().copy_fault =
                    block_in_place(|| self.copy.write(&own, &uploads)).err();
            }
            // Redis can lose an upload and keep the document. Any instance that has it puts it back.
            let found = find_uploads(&self.store, &own.document, &[&uploads]).await?;
            if found.len() > uploads.len() {
                self.adopt((*own).clone(), found);
            }
            return ensure_stored(&self.store, &uploads).await;
        }
        let stored = Publication::latest(&self.store).await?;
        if own.is_lost_from(stored.as_ref()) {
            ensure_stored(&self.store, &uploads).await?;
            let follows = stored.as_ref().map_or(&stamp, |stored| &stored.head.stamp);
            if self.store.wall().publish(follows, &own.head, &own.text()).await? {
                let revision = own.head.revision;
                warn!("Redis had lost revision {revision} of the console's wall, and has it again");
            }
        } else if let Some(stored) = stored {
            let uploads = find_uploads(&self.store, &stored.document, &[&uploads]).await?;
            self.adopt(stored, uploads);
        }
        Ok(())
    }

    /// `held` may have uploads that Redis has lost. Returns the new revision.
    pub async fn publish(
        &self,
        follows: u64,
        mut document: Document,
        held: &Uploads,
    ) -> Result<u64, PublishError> {
        let _syncing = self.syncing.lock().await;
        self.sync_locked().await?;
        let WallState { file, publication: last, uploads, .. } = self.current();
        if follows != last.head.revision {
            return Err(PublishError::Outdated { latest: last.head.revision });
        }
        let uploads = find_uploads(&self.store, &document, &[&uploads, held]).await?;
        block_in_place(|| file.check_for_publication(&mut document, &uploads))
            .map_err(PublishError::Invalid)?;
        ensure_stored(&self.store, &uploads).await?;
        let next = last.followed_by(document);
        if !self.store.wall().publish(&last.head.stamp, &next.head, &next.text()).await? {
            self.sync_locked().await?;
            return Err(PublishError::Outdated { latest: self.revision() });
        }
        let revision = next.head.revision;
        self.adopt(next, uploads);
        Ok(revision)
    }

    fn adopt(&self, publication: Publication, uploads: Uploads) {
        let copy_fault = block_in_place(|| self.copy.write(&publication, &uploads))
            .inspect_err(|fault| warn!("{fault}"))
            .err();
        info!("applied revision {} of the console's wall", publication.head.revision);
        self.rebuild(|state| {
            state.publication = publication.into();
            state.uploads = uploads;
            state.copy_fault = copy_fault;
        });
    }

    /// Makes the wall again after `change`, applies it, and reports what is wrong with it.
    fn rebuild(&self, change: impl FnOnce(&mut WallState)) {
        block_in_place(|| {
            let mut apply = self.apply.lock();
            let mut next = self.current();
            change(&mut next);
            let reason = match next.file.merge(&next.publication.document, &next.uploads) {
                Ok(Merged { settings, left_out, .. }) => {
                    next.wall = settings.wall;
                    apply(&next.file, next.wall.clone());
                    left_out.first().map(|first| {
                        let count = left_out.len();
                        message!(
                            "{} part(s) of the console's wall are left out: {first}",
                            count,
                            first
                        )
                    })
                }
                Err(fault) => Some(message!("{reason} (the last good settings stay)", fault)),
            };
            let of_document = reason.map(|reason| Notice { cause: "invalid", reason });
            let notice = match next.file_notice.clone() {
                Some(of_file) if of_file.cause == "invalid" => Some(of_file),
                of_file => of_document.clone().or(of_file),
            };
            *self.state.lock() = next;
            let is_new = self.health.update(|status| status.config = notice.clone());
            if is_new && notice == of_document {
                of_document.inspect(|notice| warn!("{}", notice.reason));
            }
        });
    }
}
