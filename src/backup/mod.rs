//! Saves all of keywall's own data to one file, and brings it back.

mod file;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufReader, BufWriter, ErrorKind, Seek};
use std::path::Path;

use anyhow::{Context, ensure};

use crate::model::{Language, now_ms, random_id};
use crate::store::backup::{Claim, Owned};
use crate::store::{Store, wall::Head};
use crate::translation::in_language;
use crate::whole_file::{FOR_OWNER, Unfinished};
use file::{Header, Reader, Writer};

#[derive(Default)]
pub struct Contents(BTreeSet<Owned>);

/// A file that has been read to its end and found sound.
pub struct Checked {
    file: File,
    pub made_at: i64,
    pub contents: Contents,
}

/// A failure leaves an earlier backup at `path` as it was.
pub async fn save(store: &Store, path: &Path) -> anyhow::Result<Contents> {
    let is_spare = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => true,
        earlier => {
            let earlier = earlier?;
            let kind = earlier.metadata()?;
            kind.is_file() && (kind.len() == 0 || file::is_backup(BufReader::new(earlier)))
        }
    };
    ensure!(is_spare, "that exists and is not a backup: name a new file");
    let unfinished = Unfinished::begin(path, FOR_OWNER)?;
    let contents = write_all(store, &unfinished.file).await?;
    unfinished.finish()?;
    Ok(contents)
}

async fn write_all(store: &Store, file: &File) -> anyhow::Result<Contents> {
    let (backup, mut contents) = (store.backup(), Contents::default());
    let groups = backup.groups().await?;
    let header = Header { format: backup.format().await?, made_at: now_ms() };
    let mut writer = Writer::start(BufWriter::new(file), &header)?;
    for group in groups {
        for piece in backup.read(group).await? {
            contents.0.insert(piece.key.clone());
            writer.add(piece)?;
        }
    }
    // It may be the wrong Redis, and would replace a good backup.
    ensure!(
        !contents.is_empty(),
        "Redis holds nothing under this prefix: give the flags or the --config that keywall serves with"
    );
    // Fails if a restore has begun meanwhile.
    store.connect().await?;
    writer.finish()?.into_inner().map_err(|error| error.into_error())?;
    Ok(contents)
}

impl Checked {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let file = File::open(path)?;
        let (mut reader, mut contents) =
            (Reader::open(BufReader::new(&file))?, Contents::default());
        while let Some(piece) = reader.next()? {
            contents.0.insert(piece.key);
        }
        Ok(Self { made_at: reader.header.made_at, contents, file })
    }

    pub async fn restore(&mut self, store: &Store, claim: Claim<'_>) -> anyhow::Result<()> {
        let replace = async {
            self.file.rewind()?;
            let (mut reader, backup) = (Reader::open(BufReader::new(&self.file))?, store.backup());
            let had_wall = claim.follows_a_broken_one
                || store.wall().stamp().await.is_ok_and(|stamp| !stamp.is_empty());
            backup.clear(&claim, reader.header.format).await?;
            while let Some(piece) = reader.next()? {
                claim.check().await?;
                backup.write(piece).await?;
            }
            start_lineage(store, had_wall).await?;
            anyhow::Ok(claim.end().await?)
        };
        replace
            .await
            .context("it stopped part-way, and keywall stays off the data until a restore ends")
    }
}

/// Or an instance would take the restored wall for a loss, and put back its own copy of a later one.
async fn start_lineage(store: &Store, had_wall: bool) -> anyhow::Result<()> {
    let empty = || (Head { revision: 1, at: now_ms(), ..Head::default() }, "{}".to_owned());
    if let Some((head, document)) = store.wall().latest().await?.or(had_wall.then(empty)) {
        let fresh = Head { stamp: random_id(), lineage: random_id(), ..head.clone() };
        store.wall().publish(&head.stamp, &fresh, &document).await?;
    }
    Ok(())
}

impl Contents {
    pub async fn of(store: &Store) -> anyhow::Result<Self> {
        Ok(Self(store.backup().keys().await?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn listed(&self, language: Language) -> String {
        let topics = BTreeSet::from_iter(self.0.iter().map(|key| key.topic));
        let names = Vec::from_iter(topics.iter().map(|topic| topic.name(language)));
        in_language(language, format!("{} key(s): {}", self.0.len(), names.join(", ")))
    }
}
