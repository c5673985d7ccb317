//! What a kiosk keeps on disk, for its user's eyes only.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use crate::base::whole_file;
use crate::base::whole_file::FOR_OWNER;

const MOST_KIOSKS: usize = 32;

/// A browser profile that no other kiosk uses. In a shared one, a second browser would hand its
/// page to the first and exit.
pub struct Profile {
    pub path: PathBuf,
    _lock: File,
}

impl Profile {
    /// The first that is free of `kiosk`, `kiosk-2` and so on.
    pub fn claim(folder: &Path) -> anyhow::Result<Self> {
        for number in 1..=MOST_KIOSKS {
            let suffix = if number == 1 { String::new() } else { format!("-{number}") };
            let path = std::path::absolute(folder.join(format!("kiosk{suffix}")))?;
            let lock = create_private(&path.join("keywall.lock"));
            let lock = lock.with_context(|| format!("cannot write to {}", path.display()))?;
            // A file system with no locks still serves one kiosk.
            if !matches!(lock.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
                return Ok(Self { path, _lock: lock });
            }
        }
        bail!("{MOST_KIOSKS} kiosks already use {}; give this one a --data-dir", folder.display())
    }
}

pub fn write_private(path: &Path, text: &str) -> io::Result<()> {
    create_folder_of(path)?;
    whole_file::write(path, text.as_bytes(), FOR_OWNER)
}

fn create_private(path: &Path) -> io::Result<File> {
    create_folder_of(path)?;
    File::options().write(true).create(true).truncate(true).mode(FOR_OWNER).open(path)
}

fn create_folder_of(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), |dir| DirBuilder::new().recursive(true).mode(0o700).create(dir))
}
