//! Brings a backup back, or leaves the present data as it is.

use std::fs::File;
use std::io::{BufReader, Seek};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::file::{Header, Reader};
use super::{Contents, SaveError, write_all};
use crate::base::whole_file::{FOR_OWNER, Unfinished};
use crate::base::{Context, Message, bail, ensure, message, now_ms, random_id};
use crate::store::backup::Claim;
use crate::store::data::wall::{Head, StoredDocument};
use crate::store::{Cause, Store, clock};

/// Memory that Redis needs for its buffers, while a record is on its way.
const SPARE_BYTES: u64 = 2 << 20;
/// How long to wait for Redis to free the removed keys, which it does in the background.
const FREEING_PATIENCE: Duration = Duration::from_secs(10);
const STOPPED: Message =
    message!("it stopped part-way, and keywall stays off the data until a restore ends");

/// A backup file that has been read to its end and found sound.
pub struct Checked {
    file: File,
    header: Header,
    pub contents: Contents,
    /// About what it will take of Redis's memory.
    memory_bytes: u64,
}

impl Checked {
    pub fn open(path: &Path) -> Result<Self, Message> {
        Self::of(File::open(path)?)
    }

    fn of(mut file: File) -> Result<Self, Message> {
        file.rewind()?;
        let mut reader = Reader::open(BufReader::new(&file))?;
        let mut contents = Contents::default();
        let mut memory_bytes = 0;
        while let Some(piece) = reader.next()? {
            memory_bytes += piece.memory_bytes();
            contents.0.insert(piece.key);
        }
        Ok(Self { header: reader.header, contents, memory_bytes, file })
    }

    pub fn made_at(&self) -> i64 {
        self.header.made_at
    }

    /// Fails if Redis's memory or the disk is too small for the backup.  A Redis that runs out of
    /// memory stops the restore, or evicts another program's keys.
    pub async fn check_fit(&self, store: &Store, present: &Contents) -> Result<(), Message> {
        store.check_safe_to_write()?;
        let needed = self.memory_bytes + SPARE_BYTES;
        let needed_mib = needed.div_ceil(1 << 20);
        if let Some(free) = store.free_memory().await?.filter(|free| *free < needed) {
            let room = free + store.backup().memory_bytes(&present.0).await?;
            let room_mib = room >> 20;
            ensure!(
                needed <= room,
                "it needs about {needed_mib} MiB of memory, and Redis has room for {room_mib} MiB. \
                 Nothing was changed; raise Redis's maxmemory, or restore into another Redis",
                needed_mib,
                room_mib
            );
        }
        if let Some(free) = store.free_disk().filter(|free| *free < needed) {
            let free_mib = free >> 20;
            bail!(
                "it needs about {needed_mib} MiB on the data folder's disk, which has {free_mib} MiB. \
                 Nothing was changed",
                needed_mib,
                free_mib
            );
        }
        Ok(())
    }

    /// If Redis refuses a part, the data from before is put back. `folders` are where a copy of that
    /// may be kept meanwhile.
    pub async fn restore(
        &mut self,
        store: &Store,
        claim: Claim<'_>,
        folders: &[PathBuf],
    ) -> Result<(), Message> {
        claim.hold().await?;
        let had_wall = claim.follows_unfinished_restore
            || store.wall().stamp().await.is_ok_and(|stamp| !stamp.is_empty());
        let present = match claim.follows_unfinished_restore {
            true => Ok(None),
            false => copy_of_present(store, folders).await,
        };
        let present = match present {
            Ok(present) => present,
            Err(error) => {
                claim.give_up().await?;
                return Err(message!(
                    "the present data cannot be saved first, so nothing was changed"
                )
                .because(error));
            }
        };
        let replacing = async {
            self.replace_data(store, &claim).await?;
            // So that a start with a wrong clock knows how far the history reaches.
            store.offer_clock_mark(&clock::mark_at(self.header.made_at)).await?;
            start_lineage(store, had_wall).await
        };
        let Err(failure) = replacing.await else { return claim.end().await.context(STOPPED) };
        let undoing = async {
            present?.replace_data(store, &claim).await.ok()?;
            claim.end().await.ok()
        };
        Err(match undoing.await {
            Some(()) => {
                message!("it failed, so the data from before was put back").because(failure)
            }
            None => STOPPED.because(failure),
        })
    }

    async fn replace_data(&mut self, store: &Store, claim: &Claim<'_>) -> Result<(), Message> {
        self.file.rewind()?;
        let mut reader = Reader::open(BufReader::new(&self.file))?;
        store.backup().clear(claim, reader.header.format).await?;
        let deadline = Instant::now() + FREEING_PATIENCE;
        while store.free_memory().await?.is_some_and(|free| free < self.memory_bytes)
            && Instant::now() < deadline
        {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        while let Some(piece) = reader.next()? {
            claim.check().await?;
            store.backup().write(piece).await?;
        }
        Ok(store.confirm_on_disk().await?)
    }
}

/// Backs the present data up into the first of `folders` that takes it. Returns `None` for data
/// that no backup can hold, which may be just why someone restores.
async fn copy_of_present(store: &Store, folders: &[PathBuf]) -> Result<Option<Checked>, Message> {
    let mut outcome = Ok(None);
    for folder in folders {
        outcome = match copy_into(folder, store).await {
            Ok(copy) => return Ok(Some(copy)),
            Err(SaveError::File(cause)) => {
                Err(message!("cannot write {}", folder.display()).because(cause))
            }
            Err(SaveError::Redis(error)) => {
                let is_unfit = matches!(error.cause, Cause::WrongType | Cause::Limit);
                return if is_unfit { Ok(None) } else { Err(error.reason) };
            }
        };
    }
    outcome
}

/// The file has no name, and so goes with this process.
async fn copy_into(folder: &Path, store: &Store) -> Result<Checked, SaveError> {
    let file = Unfinished::begin(&folder.join("keywall"), FOR_OWNER)?.file.try_clone()?;
    write_all(store, &file).await?;
    Ok(Checked::of(file)?)
}

/// Publishes the restored wall again, as the start of a new lineage. Otherwise an instance would
/// take it for a loss, and put back its own copy of a later one.
async fn start_lineage(store: &Store, had_wall: bool) -> Result<(), Message> {
    let empty = || StoredDocument {
        head: Head { revision: 1, at: now_ms(), ..Head::default() },
        text: "{}".to_owned(),
    };
    if let Some(StoredDocument { head, text }) =
        store.wall().latest().await?.or(had_wall.then(empty))
    {
        let fresh = Head { stamp: random_id(), lineage: random_id(), ..head.clone() };
        store.wall().publish(&head.stamp, &fresh, &text).await?;
    }
    Ok(())
}
