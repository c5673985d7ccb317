//! The last good wall in the data folder, for when Redis has lost it or is away.

use std::{fs, io, path::PathBuf};

use tracing::warn;

use super::Edition;
use crate::base::whole_file;
use crate::base::whole_file::BY_UMASK;
use crate::panels::{File, Uploads};

const DOCUMENT: &str = "wall.json";

/// The folder holds the document, and each of its uploads under its hash.
pub struct LocalCopy(pub PathBuf);

impl LocalCopy {
    pub fn read(&self) -> (Edition, Uploads) {
        whole_file::remove_abandoned(&self.0);
        let path = self.0.join(DOCUMENT);
        let edition: Edition =
            match fs::read(&path).and_then(|text| Ok(serde_json::from_slice(&text)?)) {
                Ok(edition) => edition,
                Err(error) => {
                    if path.exists() {
                        warn!(
                            "cannot use {}, so the console's wall must come from Redis: {error}",
                            path.display()
                        );
                    }
                    Edition::default()
                }
            };
        // A document's text must not lead out of the folder.
        let read = |hash: &String| {
            File::of(fs::read(self.0.join(Some(hash).filter(|hash| is_hash(hash))?)).ok()?.into())
                .ok()
        };
        let uploads = edition
            .document
            .uploads()
            .iter()
            .filter_map(read)
            .map(|file| (file.hash.clone(), file))
            .collect();
        (edition, uploads)
    }

    pub fn write(&self, edition: &Edition, uploads: &Uploads) -> Result<(), String> {
        self.try_writing(edition, uploads)
            .map_err(|error| format!("cannot keep a copy in {}: {error}", self.0.display()))
    }

    fn try_writing(&self, edition: &Edition, uploads: &Uploads) -> io::Result<()> {
        fs::create_dir_all(&self.0)?;
        for (hash, file) in uploads {
            let path = self.0.join(hash);
            if path.metadata().ok().is_none_or(|kept| kept.len() != file.bytes.len() as u64) {
                whole_file::write(&path, &file.bytes, BY_UMASK)?;
            }
        }
        whole_file::write(&self.0.join(DOCUMENT), &serde_json::to_vec(edition)?, BY_UMASK)?;
        for entry in fs::read_dir(&self.0)?.flatten() {
            if entry
                .file_name()
                .to_str()
                .is_some_and(|name| is_hash(name) && !uploads.contains_key(name))
            {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }
}

fn is_hash(name: &str) -> bool {
    name.len() == 32 && name.bytes().all(|digit| digit.is_ascii_hexdigit())
}
