//! Replaces a file so that a crash or a power cut leaves the old one or the new one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::model::random_id;

pub const FOR_OWNER: u32 = 0o600;
pub const BY_UMASK: u32 = 0o666;

/// Lies beside its target, and is removed unless it is finished.
pub struct Unfinished {
    pub file: File,
    path: PathBuf,
    target: PathBuf,
}

impl Unfinished {
    pub fn begin(target: &Path, mode: u32) -> io::Result<Self> {
        // So that a bare name has a folder too.
        let target = Path::new(".").join(target);
        // Two instances may share the folder.
        let path = target.with_extension(random_id());
        let file = File::options().write(true).create_new(true).mode(mode).open(&path)?;
        Ok(Self { file, path, target })
    }

    pub fn finish(self) -> io::Result<()> {
        self.file.sync_all()?;
        fs::rename(&self.path, &self.target)?;
        // The file is in place even where its folder cannot be synced, as on some network shares.
        let _ = self.target.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(())
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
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
}
