//! Where a server keeps its append-only data: one file up to Redis 6, then a folder with a manifest.

use std::path::{Path, PathBuf};
use std::{fs, io, os::unix::fs::MetadataExt};

use super::manifest;
use super::manifest::Manifest;

const SINGLE_FILE: &str = "appendonly.aof";
const FOLDER: &str = "appendonlydir";

pub fn manifest_path(dir: &Path) -> PathBuf {
    dir.join(FOLDER).join(manifest::NAME)
}

pub fn manifest(dir: &Path) -> io::Result<Manifest> {
    Manifest::read(&dir.join(FOLDER))
}

/// The file or folder that holds everything.
pub fn root(dir: &Path) -> PathBuf {
    dir.join(if matches!(manifest(dir), Ok(Manifest::Unused)) { SINGLE_FILE } else { FOLDER })
}

/// The files in the order of loading, as far as the manifest tells.
pub fn in_order(dir: &Path, manifest: &Manifest) -> Vec<PathBuf> {
    let single = Some(dir.join(SINGLE_FILE)).filter(|path| path.exists());
    let place = |name: &String| match (dir.join(FOLDER).join(name), &single) {
        // An upgrade writes the manifest first, and then moves the file.
        (path, Some(single)) if name == SINGLE_FILE && !path.exists() => single.clone(),
        (path, _) => path,
    };
    match manifest {
        Manifest::Sound(names) => names.iter().map(place).collect(),
        Manifest::Unused => single.into_iter().collect(),
        Manifest::Damaged(_) | Manifest::Unrecoverable => Vec::new(),
    }
}

/// Differs once any of the files has been added, changed, replaced or removed.
pub fn fingerprint(dir: &Path) -> impl PartialEq + use<> {
    let mut paths = manifest(dir).map(|manifest| in_order(dir, &manifest)).unwrap_or_default();
    paths.extend([manifest_path(dir), dir.join(FOLDER)]);
    let stamp = |path| fs::metadata(path).ok().map(|f| (f.len(), f.ctime(), f.ctime_nsec()));
    paths.into_iter().map(stamp).collect::<Vec<_>>()
}
