//! Keeps the wall equal to the settings file with the latest published document under it.

use std::{path::PathBuf, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::task::block_in_place;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::Edition;
use super::copy::LocalCopy;
use super::uploads::{ensure_stored, gather};
use crate::base::health::{Health, Notice};
use crate::panels::Uploads;
use crate::settings::wall::{Document, Wall};
use crate::settings::{Base, Fault, Saved, slips_in};
use crate::store;
use crate::store::Store;

pub const MAX_DOCUMENT_BYTES: usize = 1 << 20;
/// A flush sends no notification, so the keeper looks for itself.
const LOOK_EVERY: Duration = Duration::from_secs(2);
const FIRST_LOOK_PATIENCE: Duration = Duration::from_secs(3);

type Apply = Box<dyn FnMut(&Base, Arc<Wall>) + Send>;

pub struct Keeper {
    store: Store,
    health: Health,
    copy: LocalCopy,
    current: Mutex<Current>,
    /// Held while the wall is replaced.
    apply: Mutex<Apply>,
    /// Held during each exchange with Redis.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
pub struct Current {
    pub base: Arc<Base>,
    pub edition: Arc<Edition>,
    /// Those that the edition names.
    pub uploads: Uploads,
    pub wall: Arc<Wall>,
    pub copy_fault: Option<String>,
    file_notice: Option<Notice>,
}

pub enum Refusal {
    /// With the revision that is the latest.
    Outdated(u64),
    Invalid(Fault),
    Store(store::Error),
}

impl From<store::Error> for Refusal {
    fn from(error: store::Error) -> Self {
        Self::Store(error)
    }
}

impl Keeper {
    /// `wall` is the file's alone. Alarms and history must start from the whole one, so this waits a little for Redis.
    pub async fn open(
        (base, wall): (Base, Arc<Wall>),
        store: Store,
        health: Health,
        folder: PathBuf,
    ) -> Arc<Self> {
        let copy = LocalCopy(folder);
        let (edition, uploads) = copy.read();
        let has_copy = edition.head.revision > 0;
        let current = Current {
            base: base.into(),
            edition: edition.into(),
            uploads,
            wall,
            copy_fault: None,
            file_notice: None,
        };
        let apply: Mutex<Apply> = Mutex::new(Box::new(|_, _| {}));
        let keeper = Arc::new(Self {
            store,
            health,
            copy,
            current: current.into(),
            apply,
            turn: Default::default(),
        });
        if has_copy {
            keeper.install(|_| {});
        }
        let _ = timeout(FIRST_LOOK_PATIENCE, keeper.catch_up()).await;
        keeper
    }

    pub fn current(&self) -> Current {
        self.current.lock().clone()
    }

    /// Calls `apply` with each later wall.
    pub fn start(self: &Arc<Self>, apply: impl FnMut(&Base, Arc<Wall>) + Send + 'static) {
        *self.apply.lock() = Box::new(apply);
        let keeper = self.clone();
        tokio::spawn(self.current().base.follow(move |Saved { base, notice }| {
            keeper.install(|current| {
                current.base = base.map_or(current.base.clone(), Arc::new);
                current.file_notice = notice;
            });
        }));
        tokio::spawn(self.clone().keep_up());
    }

    async fn keep_up(self: Arc<Self>) {
        let mut last_fault = None;
        loop {
            sleep(LOOK_EVERY).await;
            let fault = self.catch_up().await.err().filter(|error| !error.is_outage());
            // A Redis user that may read only other keys is a set-up of its own.
            if let Some(error) = fault
                .as_ref()
                .filter(|_| fault != last_fault && self.current().edition.head.revision > 0)
            {
                warn!("the console's wall is held in memory and in the data folder only: {error}");
            }
            last_fault = fault;
        }
    }

    /// Takes on what another instance has published, or gives Redis back what it has lost.
    pub async fn catch_up(&self) -> store::Result<()> {
        let _turn = self.turn.lock().await;
        self.exchange().await
    }

    async fn exchange(&self) -> store::Result<()> {
        let stamp = self.store.wall().stamp().await?;
        let Current { edition, uploads, copy_fault, .. } = self.current();
        if stamp == edition.head.stamp {
            if copy_fault.is_some() {
                self.current.lock().copy_fault =
                    block_in_place(|| self.copy.write(&edition, &uploads)).err();
            }
            // Redis can lose an upload and keep the document. Whichever instance has it puts it back.
            let found = gather(&self.store, &edition.document, &[&uploads]).await?;
            if found.len() > uploads.len() {
                self.adopt((*edition).clone(), found);
            }
            return ensure_stored(&self.store, &uploads).await;
        }
        let stored = Edition::latest(&self.store).await?;
        if edition.is_lost_from(stored.as_ref()) {
            ensure_stored(&self.store, &uploads).await?;
            let follows = stored.as_ref().map_or(&stamp, |stored| &stored.head.stamp);
            if self.store.wall().publish(follows, &edition.head, &edition.text()).await? {
                warn!(
                    "Redis had lost revision {} of the console's wall, and has it again",
                    edition.head.revision
                );
            }
        } else if let Some(stored) = stored {
            let uploads = gather(&self.store, &stored.document, &[&uploads]).await?;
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
    ) -> Result<u64, Refusal> {
        let _turn = self.turn.lock().await;
        self.exchange().await?;
        let Current { base, edition, uploads, .. } = self.current();
        if follows != edition.head.revision {
            return Err(Refusal::Outdated(edition.head.revision));
        }
        let uploads = gather(&self.store, &document, &[&uploads, held]).await?;
        block_in_place(|| base.with(&mut document, &uploads)).map_err(Refusal::Invalid)?;
        if let Some(slip) = slips_in(&document, &base.entries).into_iter().next() {
            return Err(Refusal::Invalid(slip));
        }
        ensure_stored(&self.store, &uploads).await?;
        let next = edition.followed_by(document);
        if !self.store.wall().publish(&edition.head.stamp, &next.head, &next.text()).await? {
            self.exchange().await?;
            return Err(Refusal::Outdated(self.current().edition.head.revision));
        }
        let revision = next.head.revision;
        self.adopt(next, uploads);
        Ok(revision)
    }

    fn adopt(&self, edition: Edition, uploads: Uploads) {
        let copy_fault = block_in_place(|| self.copy.write(&edition, &uploads))
            .inspect_err(|fault| warn!("{fault}"))
            .err();
        info!("applied revision {} of the console's wall", edition.head.revision);
        self.install(|current| {
            (current.edition, current.uploads, current.copy_fault) =
                (edition.into(), uploads, copy_fault)
        });
    }

    fn install(&self, change: impl FnOnce(&mut Current)) {
        block_in_place(|| {
            let mut apply = self.apply.lock();
            let mut next = self.current();
            change(&mut next);
            let reason = match next.base.with_what_fits(&next.edition.document, &next.uploads) {
                Ok((settings, faults)) => {
                    next.wall = settings.wall;
                    apply(&next.base, next.wall.clone());
                    faults.first().map(|first| {
                        format!(
                            "{} part(s) of the console's wall are left out: {first}",
                            faults.len()
                        )
                    })
                }
                Err(fault) => Some(format!("{fault} (the last good settings stay)")),
            };
            let own = reason.map(|reason| Notice {
                cause: "invalid",
                reason: crate::base::Message::verbatim(reason),
            });
            let notice = match next.file_notice.clone() {
                Some(files) if files.cause == "invalid" => Some(files),
                files => own.clone().or(files),
            };
            *self.current.lock() = next;
            if self.health.update(|status| status.config = notice.clone()) && notice == own {
                own.inspect(|notice| warn!("{}", notice.reason));
            }
        });
    }
}
