//! The pictures and maps that panels name. Each is read once, and served by the hash of its bytes.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use bytes::Bytes;

const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_TOTAL_BYTES: usize = 128 << 20;

#[derive(Default)]
pub struct Files {
    folder: PathBuf,
    pub by_hash: BTreeMap<String, File>,
    /// The hashes in the order in which they were asked for.
    pub asked: Vec<String>,
}

#[derive(Clone)]
pub struct File {
    pub media_type: &'static str,
    pub bytes: Bytes,
}

impl Files {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    /// Returns its address, relative to the server's root.
    pub fn image(&mut self, path: &str) -> Result<String, String> {
        let bytes = self.read(path)?;
        let not_an_image = || format!("{path} is not an SVG, PNG, JPEG, WebP, AVIF or GIF picture");
        self.add(image_type(&bytes).ok_or_else(not_an_image)?, bytes)
    }

    pub fn geojson(&mut self, path: &str) -> Result<String, String> {
        #[derive(serde::Deserialize)]
        struct Collection {
            #[expect(dead_code, reason = "parsing it is the check")]
            features: Vec<serde::de::IgnoredAny>,
        }
        let bytes = self.read(path)?;
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let text = str::from_utf8(text)
            .map_err(|_| format!("{path} is not UTF-8 text: save it as that"))?;
        crate::model::json::parse::<Collection>(text.as_bytes()).map_err(|fault| {
            format!("{path} is not a GeoJSON FeatureCollection: {}", fault.text(String::new))
        })?;
        self.add("application/geo+json", text.into())
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        if path.contains("://") {
            return Err(format!(
                "the wall asks no other host for anything: save {path} beside the settings file, and name that"
            ));
        }
        let (full, mut bytes) = (self.folder.join(path.trim()), Vec::new());
        std::fs::File::open(&full)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| format!("cannot read {path}: {error}"))?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(format!("{path} is over the limit of {} MiB", MAX_FILE_BYTES >> 20));
        }
        Ok(bytes)
    }

    fn add(&mut self, media_type: &'static str, bytes: Vec<u8>) -> Result<String, String> {
        let sum = ring::digest::digest(&ring::digest::SHA256, &bytes);
        let hash: String = sum.as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        self.by_hash.insert(hash.clone(), File { media_type, bytes: bytes.into() });
        if self.by_hash.values().map(|file| file.bytes.len()).sum::<usize>() > MAX_TOTAL_BYTES {
            return Err(format!(
                "all pictures and maps together may have {} MiB",
                MAX_TOTAL_BYTES >> 20
            ));
        }
        self.asked.push(hash.clone());
        Ok(format!("media/{hash}"))
    }
}

/// By its first bytes, since people rename a JPEG to `.png`.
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
