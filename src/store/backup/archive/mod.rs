//! Saves all of keywall's own data to one file, and brings it back.

mod daily;
mod file;
mod restore;
mod retention;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufReader, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use super::DataKey;

use crate::base::whole_file::{FOR_OWNER, Unfinished, folder_of};
use crate::base::{Message, ToMessage, ensure, message, now_ms};
use crate::store::{self, Store};
pub use daily::Daily;
use file::{Header, Writer};
pub use restore::Checked;
pub use retention::Summary;

/// How many of the backups that were set aside from one path are kept.
const MOST_SET_ASIDE: usize = 3;
/// What is added to the name of a backup that is set aside.
const TIME_IN_NAME: &str = ".%Y%m%dT%H%M%SZ";

/// The keys in a backup, or in Redis.
#[derive(Default)]
pub struct Contents(BTreeSet<DataKey>);

/// What a backup has written.
pub struct Saved {
    pub contents: Contents,
    /// Where the earlier backup is now, if the new one may lack much of it.
    pub set_aside: Option<PathBuf>,
    /// Redis had no room to give each queue at one instant.
    pub was_read_in_steps: bool,
}

/// What was written to a backup file that is not yet in its place.
struct Written {
    header: Header,
    contents: Contents,
    was_read_in_steps: bool,
}

/// Why a backup could not be written.
enum SaveError {
    Redis(store::Error),
    File(Message),
}

impl From<store::Error> for SaveError {
    fn from(error: store::Error) -> Self {
        Self::Redis(error)
    }
}

impl From<Message> for SaveError {
    fn from(cause: Message) -> Self {
        Self::File(cause)
    }
}

impl From<std::io::Error> for SaveError {
    fn from(error: std::io::Error) -> Self {
        Self::File(error.into())
    }
}

impl From<SaveError> for Message {
    fn from(error: SaveError) -> Self {
        match error {
            SaveError::Redis(error) => error.reason,
            SaveError::File(cause) => cause,
        }
    }
}

/// A failure leaves an earlier backup at `path` as it was.
pub async fn save(store: &Store, path: &Path) -> Result<Saved, Message> {
    let may_overwrite = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => true,
        earlier => {
            let earlier = earlier?;
            let kind = earlier.metadata()?;
            kind.is_file() && (kind.len() == 0 || file::is_backup(BufReader::new(earlier)))
        }
    };
    ensure!(may_overwrite, "that exists and is not a backup: name a new file");
    let unfinished = Unfinished::begin(path, FOR_OWNER)?;
    let Written { header, contents, was_read_in_steps } =
        write_all(store, &unfinished.file).await?;
    // It may be the wrong Redis.
    ensure!(
        !contents.is_empty(),
        "Redis holds nothing under this prefix: give the flags or the --config that keywall serves with"
    );
    unfinished.file.sync_all()?;
    let new = Summary::new(path, header, unfinished.file.metadata()?.len());
    let earlier = Summary::read(path).filter(|earlier| new.may_lack_much_of(earlier));
    let set_aside = earlier.map(|earlier| set_aside(&earlier)).transpose()?;
    unfinished.finish()?;
    if set_aside.is_some() {
        remove_surplus_beside(&new);
    }
    Ok(Saved { contents, set_aside, was_read_in_steps })
}

fn set_aside(earlier: &Summary) -> std::io::Result<PathBuf> {
    let made_at = jiff::Timestamp::from_millisecond(earlier.made_at).unwrap_or_default();
    let mut path = earlier.path.clone().into_os_string();
    path.push(made_at.strftime(TIME_IN_NAME).to_string());
    fs::rename(&earlier.path, &path)?;
    Ok(path.into())
}

fn remove_surplus_beside(new: &Summary) {
    let own_name = new.path.file_name().unwrap_or_default().to_string_lossy();
    let was_set_aside = |name: &str| {
        let time = name.strip_prefix(&*own_name).unwrap_or_default();
        jiff::civil::DateTime::strptime(TIME_IN_NAME, time).is_ok()
    };
    let folder = folder_of(&new.path);
    retention::remove_surplus(Summary::all_in(&folder, was_set_aside), MOST_SET_ASIDE, new);
}

async fn write_all(store: &Store, file: &File) -> Result<Written, SaveError> {
    let backup = store.backup();
    let mut contents = Contents::default();
    let groups = backup.groups().await?;
    let expiries = backup.expiries().await?;
    let header = Header {
        format: backup.format().await?,
        made_at: now_ms(),
        data_id: backup.data_id().await?,
    };
    let mut writer = Writer::start(BufWriter::new(file), &header)?;
    let mut was_read_in_steps = false;
    for group in groups {
        let group = backup.read(group, &expiries).await?;
        was_read_in_steps |= group.was_read_in_steps;
        for piece in group.pieces {
            contents.0.insert(piece.key.clone());
            writer.add(piece)?;
        }
    }
    // Fails if a restore has begun meanwhile.
    store.connect().await?;
    writer.finish()?.into_inner().map_err(|error| error.into_error())?;
    Ok(Written { header, contents, was_read_in_steps })
}

impl Contents {
    pub async fn of(store: &Store) -> Result<Self, Message> {
        Ok(Self(store.backup().keys().await?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn listed(&self) -> Message {
        let topics = BTreeSet::from_iter(self.0.iter().map(|key| key.topic));
        let names = Vec::from_iter(topics.iter().map(ToMessage::to_message));
        let names = Message::join_with(names, &|first, second| message!("{}, {}", first, second));
        message!("{} key(s): {}", self.0.len(), names.unwrap_or_else(|| Message::verbatim("")))
    }
}
