//! Cuts damage out of the data, after keeping a copy, and records what was dropped.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Damage, files};
use crate::base::{Message, message};

const RECORD_FILE: &str = "last-repair";
/// What the folders of copies are named after. Only those of tails are ever deleted.
const TAIL_COPY: &str = "damaged-tail-";
const OTHER_COPY: &str = "damaged-data-";
const MAX_TAIL_COPIES: usize = 3;

/// The right to examine and change the data. It keeps `keywall repair` and a server's start apart.
pub struct RepairLock<'a> {
    dir: &'a Path,
    _lock: File,
}

/// The record of a past repair.
pub struct Repair {
    pub summary: Message,
    pub age: Duration,
}

impl<'a> RepairLock<'a> {
    pub fn acquire(dir: &'a Path) -> io::Result<Self> {
        let lock = File::open(dir)?;
        lock.lock()?;
        Ok(Self { dir, _lock: lock })
    }

    /// Repairs the damage, and returns a summary of what it did.
    pub fn repair(&self, damage: &Damage) -> io::Result<Message> {
        let now = jiff::Timestamp::now();
        let kind = if damage.is_safe_to_repair() { TAIL_COPY } else { OTHER_COPY };
        let name = format!("{kind}{}", now.strftime("%Y%m%dT%H%M%S%.3fZ"));
        let root = files::root(self.dir);
        let copy = self.dir.join(&name);
        fs::create_dir(&copy)?;
        let keep_a_copy = || {
            // On a full disk, half a copy would take the last of the room.
            copy_durably(&root, &copy).inspect_err(|_| _ = fs::remove_dir_all(&copy))?;
            File::open(self.dir)?.sync_all()
        };
        let mut action = message!("dropped {}", damage.cost());
        match damage {
            Damage::Total { .. } => fs::rename(&root, moved(&root, &copy))?,
            Damage::Partial { file, sound_bytes, later_files, .. } => {
                keep_a_copy()?;
                // The damaged file is last, so that an interrupted repair still looks like damage.
                later_files.iter().try_for_each(|later| cut(later, 0))?;
                cut(file, *sound_bytes)?;
            }
            Damage::Manifest(rebuilt) => {
                keep_a_copy()?;
                replace(&files::manifest_path(self.dir), &rebuilt.text)?;
                action = message!("rewrote the manifest and {deed}", action);
            }
        }
        let day = now.strftime("%F");
        let time = now.strftime("%R");
        let finding = damage.finding();
        let summary = message!(
            "{deed} on {day} at {time} UTC: {finding}; a copy is in {name}",
            action,
            day,
            time,
            finding,
            name
        );
        // The last record may belong to root. The data is mended whether or not these succeed.
        let record = self.dir.join(RECORD_FILE);
        let _ = fs::remove_file(&record);
        // A line for a person who opens the file, and one for keywall.
        let _ = fs::write(&record, format!("{summary}\n{}\n", summary.to_stored()));
        let _ = self.delete_old_tail_copies();
        Ok(summary)
    }

    fn delete_old_tail_copies(&self) -> io::Result<()> {
        let mut names: Vec<_> = fs::read_dir(self.dir)?.flatten().map(|e| e.file_name()).collect();
        names.retain(|name| name.to_string_lossy().starts_with(TAIL_COPY));
        names.sort();
        let mut old = names.iter().rev().skip(MAX_TAIL_COPIES);
        old.try_for_each(|name| fs::remove_dir_all(self.dir.join(name)))
    }
}

impl Repair {
    pub fn latest(dir: &Path) -> Option<Self> {
        let record = dir.join(RECORD_FILE);
        let age = record.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        let text = fs::read_to_string(record).ok()?;
        Some(Self { summary: Message::from_stored(text.trim().lines().last()?), age })
    }
}

fn moved(path: &Path, folder: &Path) -> PathBuf {
    folder.join(path.file_name().unwrap_or_default())
}

fn copy_durably(path: &Path, folder: &Path) -> io::Result<()> {
    let copy = moved(path, folder);
    if path.is_dir() {
        fs::create_dir(&copy)?;
        fs::read_dir(path)?.try_for_each(|entry| copy_durably(&entry?.path(), &copy))?;
    } else {
        fs::copy(path, &copy)?;
        File::open(&copy)?.sync_all()?;
    }
    File::open(folder)?.sync_all()
}

fn cut(path: &Path, length: u64) -> io::Result<()> {
    let file = open_or_create(path)?;
    file.set_len(length)?;
    file.sync_all()
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let draft = path.with_extension("draft");
    let mut file = open_or_create(&draft)?;
    file.set_len(0)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    File::open(path.parent().unwrap_or(path))?.sync_all()
}

/// A file that root's repair makes must still be the server's to write.
fn open_or_create(path: &Path) -> io::Result<File> {
    let is_new = !path.exists();
    let file = File::options().write(true).create(true).truncate(false).open(path)?;
    if is_new {
        let folder = path.parent().unwrap_or(path).metadata()?;
        let _ = fchown(&file, Some(folder.uid()), Some(folder.gid()));
    }
    Ok(file)
}
