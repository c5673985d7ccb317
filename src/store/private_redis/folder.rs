//! The data folder: private to its user, and to one keywall at a time.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use crate::base::{Context, Message, bail, ensure, message};

/// Below every system's limit on a Unix socket's path.
const MAX_SOCKET_PATH_BYTES: usize = 100;
/// The last keywall's server may still be writing its data out.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);

pub fn private_dir(dir: &Path) -> Result<(), Message> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    created.with_context(|| {
        message!("cannot create {}; choose another with --data-dir", dir.display())
    })
}

pub fn lock(dir: &Path) -> Result<File, Message> {
    let path = dir.join("keywall.lock");
    let file = File::create(&path).with_context(|| message!("cannot write {}", path.display()))?;
    let deadline = Instant::now() + LOCK_PATIENCE;
    while file.try_lock().is_err() {
        if Instant::now() > deadline {
            bail!(
                "{} is in use by another keywall; give this one its own --data-dir",
                dir.display()
            );
        }
        thread::sleep(Duration::from_millis(50));
    }
    Ok(file)
}

/// Where the private server of the existing directory `data_dir` listens.
pub fn socket_path(data_dir: &Path) -> Result<PathBuf, Message> {
    let dir = data_dir.canonicalize()?;
    let inside = dir.join("redis.sock");
    if inside.as_os_str().len() <= MAX_SOCKET_PATH_BYTES {
        return Ok(inside);
    }
    let hash = crate::base::digest(&dir);
    let short = PathBuf::from(format!("/tmp/keywall-{hash:016x}"));
    private_dir(&short)?;
    let is_ours = fs::symlink_metadata(&short)?.uid() == rustix::process::geteuid().as_raw();
    ensure!(is_ours, "{} belongs to another user; choose a shorter --data-dir", short.display());
    Ok(short.join("redis.sock"))
}
