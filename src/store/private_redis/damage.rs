//! What keeps the server from loading its data, and what mending it would cost.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::manifest::{Manifest, Rebuilt};
use super::{aof, files};
use crate::base::{Message, message};

/// Holds the name of a command that the server met in its data, and does not know.
pub(super) const UNKNOWN_COMMAND_FILE: &str = "unknown-command";

/// What is wrong with the private server's files.
pub enum Damage {
    /// Everything before `sound_bytes` of `file` can be loaded.
    Partial {
        file: PathBuf,
        sound_bytes: u64,
        is_missing: bool,
        /// They build on what is lost, and must go with it.
        later_files: Vec<PathBuf>,
        lost_bytes: u64,
        lost_writes: u64,
    },
    Manifest(Rebuilt),
    Total {
        cause: Message,
    },
}

impl Damage {
    /// Examines all the files. The server must not be running, since a write in progress looks like
    /// a damaged end.
    pub fn find(dir: &Path) -> io::Result<Option<Self>> {
        Self::examine(dir, true)
    }

    /// Looks only for what the server might miss. It checks a snapshot itself, but loads a command
    /// whose end has turned to zeros, and starts empty with no manifest.
    pub fn find_in_commands(dir: &Path) -> io::Result<Option<Self>> {
        Self::examine(dir, false)
    }

    fn examine(dir: &Path, judges_snapshot: bool) -> io::Result<Option<Self>> {
        let total = |cause| Ok(Some(Self::Total { cause }));
        let paths = match files::manifest(dir)? {
            Manifest::Damaged(rebuilt) => return Ok(Some(Self::Manifest(rebuilt))),
            Manifest::Unrecoverable => {
                return total(message!("the manifest and the snapshot are lost"));
            }
            manifest => files::in_order(dir, &manifest),
        };
        let unknown = fs::read_to_string(dir.join(UNKNOWN_COMMAND_FILE)).unwrap_or_default();
        let survey = |path, is_first| match fs::File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            file => aof::survey(file?, is_first, &unknown).map(Some),
        };
        for (index, path) in paths.iter().enumerate() {
            let is_snapshot_file = path.extension().is_some_and(|extension| extension == "rdb");
            if is_snapshot_file && !judges_snapshot {
                continue;
            }
            let found = survey(path, index == 0)?;
            let is_missing = found.is_none();
            let found = found.unwrap_or_default();
            if is_missing && index == 0 {
                return total(message!("{} is missing", name_of(path)));
            }
            if found.has_broken_snapshot {
                let cause = message!("the snapshot in {} is damaged", name_of(path));
                return if judges_snapshot { total(cause) } else { Ok(None) };
            }
            if found.sound_bytes == found.size && !is_missing {
                continue;
            }
            if is_snapshot_file && found.sound_bytes == 0 {
                return total(message!("the snapshot in {} is blank", name_of(path)));
            }
            // The server never appends to a snapshot file, so stray bytes after it replace nothing.
            let later_files = if is_snapshot_file { &[] } else { &paths[index + 1..] };
            let mut lost_bytes = found.size - found.sound_bytes;
            let mut lost_writes = found.stranded_writes;
            for path in later_files {
                let later = survey(path, false)?.unwrap_or_default();
                lost_bytes += later.size;
                lost_writes += later.sound_writes + later.stranded_writes;
            }
            return Ok(Some(Self::Partial {
                file: path.clone(),
                sound_bytes: found.sound_bytes,
                is_missing,
                later_files: later_files.iter().filter(|path| path.exists()).cloned().collect(),
                lost_bytes,
                lost_writes,
            }));
        }
        Ok(None)
    }

    /// Whether a repair would drop no write that was whole, as after a power cut.
    pub fn is_safe_to_repair(&self) -> bool {
        matches!(
            self,
            Self::Partial { lost_writes: 0, is_missing: false, .. }
                | Self::Manifest(Rebuilt { is_certain: true, .. })
        )
    }

    pub fn finding(&self) -> Message {
        match self {
            Self::Manifest(Rebuilt { fault, .. }) => message!("the manifest {fault}", fault),
            Self::Partial { file, is_missing: true, .. } => {
                message!("{} is missing", name_of(file))
            }
            Self::Partial { file, sound_bytes, .. } => {
                message!("{} is damaged after byte {sound_bytes}", name_of(file), sound_bytes)
            }
            Self::Total { cause } => cause.clone(),
        }
    }

    /// What a repair drops.
    pub fn cost(&self) -> Message {
        match self {
            Self::Manifest(Rebuilt { is_certain: true, .. }) => message!("no data"),
            Self::Manifest(_) => {
                message!("no file, though a rewrite's leftovers may repeat or hide some writes")
            }
            Self::Partial { is_missing: true, lost_writes: 0, .. } => {
                message!("the writes in the missing file")
            }
            Self::Partial { is_missing: true, lost_writes, .. } => {
                message!(
                    "the writes in the missing file, and {lost_writes} later write(s)",
                    lost_writes
                )
            }
            Self::Partial { lost_bytes, lost_writes: 0, .. } => {
                message!("{lost_bytes} bytes of damaged or unfinished writes", lost_bytes)
            }
            Self::Partial { lost_bytes, lost_writes, .. } => {
                message!(
                    "{lost_writes} later write(s), {lost_bytes} bytes in all",
                    lost_writes,
                    lost_bytes
                )
            }
            Self::Total { .. } => message!("all the data"),
        }
    }

    pub fn advice(&self, dir: &Path) -> Message {
        let command = format!("keywall repair --data-dir {}", shell_word(dir));
        message!("run `{command}`, which keeps a copy and drops {}", command, self.cost())
    }
}

fn name_of(path: &Path) -> std::ffi::os_str::Display<'_> {
    path.file_name().unwrap_or_default().display()
}

fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
