//! What a kiosk keeps on disk, for its user's eyes only.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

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

/// Whole or not at all, also through a power cut.
pub fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let draft = path.with_extension(std::process::id().to_string());
    let mut file = create_private(&draft)?;
    let written = file.write_all(text.as_bytes()).and_then(|()| file.sync_all());
    written.inspect_err(|_| _ = std::fs::remove_file(&draft))?;
    std::fs::rename(draft, path)?;
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

fn create_private(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    File::options().write(true).create(true).truncate(true).mode(0o600).open(path)
}
