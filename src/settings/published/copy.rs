//! The last good wall in the data folder, for when Redis has lost it or is away.

use std::{fs, io, path::PathBuf};

use tracing::warn;

use super::Publication;
use crate::base::whole_file::BY_UMASK;
use crate::base::{Message, message, whole_file};
use crate::panels::{File, Uploads};
use crate::settings::Document;

const DOCUMENT: &str = "wall.json";

/// The folder holds the document, and each of its uploads under its hash.
pub struct LocalCopy(pub PathBuf);

impl LocalCopy {
    /// Revision 0 if there is no copy.
    pub fn read_publication(&self) -> Publication {
        whole_file::remove_abandoned(&self.0);
        let path = self.0.join(DOCUMENT);
        let read = fs::read(&path).and_then(|text| Ok(serde_json::from_slice(&text)?));
        if let Err(error) = &read
            && path.exists()
        {
            let path = path.display();
            warn!("cannot use {path}, so the console's wall must come from Redis: {error}");
        }
        read.unwrap_or_default()
    }

    pub fn read_uploads(&self, document: &Document) -> Uploads {
        // A document's text must not lead out of the folder.
        let hashes = document.uploads().into_iter().filter(|hash| is_hash(hash));
        let files =
            hashes.filter_map(|hash| File::of(fs::read(self.0.join(hash)).ok()?.into()).ok());
        files.map(|file| (file.hash.clone(), file)).collect()
    }

    pub fn write(&self, publication: &Publication, uploads: &Uploads) -> Result<(), Message> {
        self.try_writing(publication, uploads)
            .map_err(|error| message!("cannot keep a copy in {}: {error}", self.0.display(), error))
    }

    fn try_writing(&self, publication: &Publication, uploads: &Uploads) -> io::Result<()> {
        fs::create_dir_all(&self.0)?;
        for (hash, file) in uploads {
            let path = self.0.join(hash);
            if path.metadata().ok().is_none_or(|kept| kept.len() != file.bytes.len() as u64) {
                whole_file::write(&path, &file.bytes, BY_UMASK)?;
            }
        }
        whole_file::write(&self.0.join(DOCUMENT), &serde_json::to_vec(publication)?, BY_UMASK)?;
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
