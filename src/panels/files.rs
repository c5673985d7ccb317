//! The pictures and maps that panels name. Each is read once, and served by the hash of its bytes.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::base::{Message, ensure, fingerprint, message};

/// With a hash after it, this names an upload where the file would name a path.
pub const UPLOAD_PREFIX: &str = "upload:";
const GEOJSON: &str = "application/geo+json";
const NO_PICTURE: Message = message!("is not an SVG, PNG, JPEG, WebP, AVIF or GIF picture");
pub const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_TOTAL_BYTES: usize = 128 << 20;

/// The files that were uploaded in the console, by their hashes.
pub type Uploads = BTreeMap<String, File>;

/// The files that one set of settings has named so far.
#[derive(Clone, Default)]
pub struct Files {
    folder: PathBuf,
    uploads: Uploads,
    read_before: BTreeMap<String, File>,
    /// Set while the console's settings are read, which may name no path.
    pub takes_only_uploads: bool,
    pub by_hash: BTreeMap<String, File>,
    /// The hash of each path as it was written.
    pub by_path: BTreeMap<String, String>,
    /// The hashes in the order in which they were asked for.
    pub asked: Vec<String>,
}

/// A picture or a map.
#[derive(Clone)]
pub struct File {
    pub hash: String,
    pub media_type: &'static str,
    pub bytes: Bytes,
}

impl File {
    /// A picture or a map, whichever it is. The error completes a sentence about it.
    pub fn of(bytes: Bytes) -> Result<Self, Message> {
        let is_json = without_bom(&bytes).trim_ascii_start().starts_with(b"{");
        if is_json { Self::map(bytes) } else { Self::picture(bytes) }
    }

    fn picture(bytes: Bytes) -> Result<Self, Message> {
        let media_type = image_type(&bytes).ok_or(NO_PICTURE)?;
        Ok(Self { hash: fingerprint(&bytes), media_type, bytes })
    }

    fn map(bytes: Bytes) -> Result<Self, Message> {
        /// As much of GeoJSON as is checked.
        #[derive(serde::Deserialize)]
        struct Collection {
            #[expect(dead_code, reason = "parsing it is the check")]
            features: Vec<serde::de::IgnoredAny>,
        }
        let bytes = without_bom(&bytes);
        str::from_utf8(&bytes).map_err(|_| message!("is not UTF-8 text: save it as that"))?;
        crate::base::json::parse::<Collection>(&bytes).map_err(|fault| {
            message!("is not a GeoJSON FeatureCollection: {}", fault.text(|| Message::verbatim("")))
        })?;
        Ok(Self { hash: fingerprint(&bytes), media_type: GEOJSON, bytes })
    }
}

impl Files {
    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    /// Adds a file that is not on the disk.
    pub fn with(mut self, path: &str, file: File) -> Self {
        self.read_before.insert(path.into(), file);
        self
    }

    /// Starts again for the same settings file, now with the console's uploads. No path is read a second time.
    pub fn again_with(&self, uploads: &Uploads) -> Self {
        let read =
            self.by_path.iter().map(|(path, hash)| (path.clone(), self.by_hash[hash].clone()));
        Self {
            uploads: uploads.clone(),
            read_before: read.collect(),
            ..Self::in_folder(&self.folder)
        }
    }

    /// Returns its address, relative to the server's root.
    pub fn image(&mut self, path: &str) -> Result<String, Message> {
        self.picture(path).map(|file| format!("media/{}", file.hash))
    }

    pub fn picture(&mut self, path: &str) -> Result<File, Message> {
        self.load(path, false)
    }

    pub fn geojson(&mut self, path: &str) -> Result<String, Message> {
        self.load(path, true).map(|file| format!("media/{}", file.hash))
    }

    fn load(&mut self, path: &str, is_map: bool) -> Result<File, Message> {
        let file = if self.takes_only_uploads {
            self.upload(path, is_map)?
        } else {
            let parse = if is_map { File::map } else { File::picture };
            let file = match self.read_before.get(path) {
                Some(file) => file.clone(),
                None => parse(self.read(path)?.into())
                    .map_err(|cause| message!("{name} {fault}", path, cause))?,
            };
            self.by_path.insert(path.to_owned(), file.hash.clone());
            file
        };
        self.by_hash.insert(file.hash.clone(), file.clone());
        let total: usize = self.by_hash.values().map(|file| file.bytes.len()).sum();
        let most_mib = MAX_TOTAL_BYTES >> 20;
        ensure!(
            total <= MAX_TOTAL_BYTES,
            "all pictures and maps together may have {} MiB",
            most_mib
        );
        self.asked.push(file.hash.clone());
        Ok(file)
    }

    fn upload(&self, name: &str, is_map: bool) -> Result<File, Message> {
        let hash = name.strip_prefix(UPLOAD_PREFIX).ok_or_else(|| {
            message!(
                "{name} is not an upload: only the settings file can name a path or an address",
                name
            )
        })?;
        match self.uploads.get(hash) {
            None => Err(message!("{name} is not among the uploads: upload it again", name)),
            Some(file) if (file.media_type == GEOJSON) == is_map => Ok(file.clone()),
            Some(_) if is_map => Err(message!("{name} is a picture, and not a GeoJSON map", name)),
            Some(_) => Err(message!("{name} {fault}", name, NO_PICTURE)),
        }
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, Message> {
        if path.contains("://") {
            return Err(message!(
                "the wall asks no other host for anything: save {path} beside the settings file, and name that",
                path
            ));
        }
        let full = self.folder.join(path.trim());
        let mut bytes = Vec::new();
        std::fs::File::open(&full)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| message!("cannot read {path}: {error}", path, error))?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(message!("{path} is over the limit of {} MiB", path, MAX_FILE_BYTES >> 20));
        }
        Ok(bytes)
    }
}

fn without_bom(bytes: &Bytes) -> Bytes {
    bytes.slice_ref(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
}

/// A picture's media type goes by its first bytes, since people rename a JPEG to `.png`.
fn image_type(bytes: &[u8]) -> Option<&'static str> {
    let has = |at: usize, mark: &[u8]| bytes.get(at..).is_some_and(|rest| rest.starts_with(mark));
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]);
    let is_markup = start.trim_start_matches('\u{feff}').trim_start().starts_with('<');
    [
        (has(0, b"\x89PNG"), "image/png"),
        (has(0, b"\xFF\xD8\xFF"), "image/jpeg"),
        (has(0, b"GIF8"), "image/gif"),
        (has(8, b"WEBP"), "image/webp"),
        (has(4, b"ftypavi"), "image/avif"),
        (is_markup && start.contains("<svg"), "image/svg+xml"),
    ]
    .into_iter()
    .find_map(|(fits, media_type)| fits.then_some(media_type))
}
