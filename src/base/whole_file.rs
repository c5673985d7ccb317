//! Replaces a file so that a crash or a power cut leaves the old one or the new one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::random_id;

pub const FOR_OWNER: u32 = 0o600;
pub const BY_UMASK: u32 = 0o666;

/// How an unfinished file's name ends, after a dot and a random id.
const ENDING: &str = ".keywall-partial";

/// Lies beside its target, and is removed unless it is finished. Its lock shows that its writer
/// is alive.
pub struct Unfinished {
    pub file: File,
    path: PathBuf,
    target: PathBuf,
}

impl Unfinished {
    pub fn begin(target: &Path, mode: u32) -> io::Result<Self> {
        let folder = folder_of(target);
        remove_abandoned(&folder);
        loop {
            // Two instances may share the folder.
            let path = folder.join(format!(".{}{ENDING}", random_id()));
            let file =
                File::options().read(true).write(true).create_new(true).mode(mode).open(&path)?;
            // Where there are no locks, no file is taken for abandoned either.
            let _ = file.lock();
            // Another writer may have taken it for abandoned before it was locked.
            if path.exists() {
                return Ok(Self { file, path, target: target.into() });
            }
        }
    }

    pub fn finish(self) -> io::Result<()> {
        self.file.sync_all()?;
        fs::rename(&self.path, &self.target)?;
        // The file is in place even where its folder cannot be synced, as on some network shares.
        let _ = File::open(folder_of(&self.target)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// A bare name has one too.
pub fn folder_of(file: &Path) -> PathBuf {
    Path::new(".").join(file).with_file_name("")
}

/// Removes the unfinished files that a killed writer has left in `folder`.
pub fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().ends_with(ENDING.as_bytes())
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::open(entry.path())
            && file.try_lock().is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

pub fn write(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let mut unfinished = Unfinished::begin(path, mode)?;
    unfinished.file.write_all(bytes)?;
    unfinished.finish()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn only_a_finished_file_replaces_the_old_one_and_nothing_else_stays() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("wall.backup");
        let state = || (fs::read(&path).unwrap(), fs::read_dir(folder.path()).unwrap().count());
        fs::write(&path, "old").unwrap();
        Unfinished::begin(&path, FOR_OWNER).unwrap().file.write_all(b"half").unwrap();
        assert_eq!(state(), (b"old".to_vec(), 1));
        write(&path, b"new", FOR_OWNER).unwrap();
        assert_eq!(state(), (b"new".to_vec(), 1));
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_write_removes_what_a_dead_writer_left_and_spares_a_live_one() {
        let folder = tempfile::tempdir().unwrap();
        let abandoned = folder.path().join(format!(".1{ENDING}"));
        let live = Unfinished::begin(&folder.path().join("a"), FOR_OWNER).unwrap();
        fs::write(&abandoned, "half").unwrap();
        write(&folder.path().join("b"), b"new", FOR_OWNER).unwrap();
        assert!(!abandoned.exists());
        live.finish().unwrap();
    }
}
