//! Pictures and maps on their way into Redis and out of it.

use crate::base::{clip, now_ms, offload};
use crate::panels::{File, Uploads};
use crate::settings::Document;
use crate::store::wall::{MAX_UPLOADS, Upload};
use crate::store::{Result, Store};

const MAX_NAME_BYTES: usize = 200;

/// The uploads that a document names, from those `held` or else from Redis. One that is nowhere is left out.
pub async fn find_uploads(
    store: &Store,
    document: &Document,
    held: &[&Uploads],
) -> Result<Uploads> {
    let mut uploads = Uploads::new();
    for hash in document.uploads().into_iter().take(2 * MAX_UPLOADS) {
        let file = match held.iter().find_map(|uploads| uploads.get(&hash)) {
            Some(file) => Some(file.clone()),
            None => match store.wall().file(&hash).await? {
                Some(bytes) => offload::in_turn(bytes.len(), || File::of(bytes.into()).ok()).await,
                None => None,
            },
        };
        uploads.extend(file.filter(|file| file.hash == hash).map(|file| (hash, file)));
    }
    Ok(uploads)
}

pub async fn store_upload(store: &Store, name: &str, file: &File) -> Result<Upload> {
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default().replace(char::is_control, " ");
    let upload = Upload {
        hash: file.hash.clone(),
        name: clip(name.trim(), MAX_NAME_BYTES).into(),
        media_type: file.media_type.into(),
        bytes: file.bytes.len(),
        at: now_ms(),
    };
    store.wall().add(&upload, &file.bytes).await.map(|()| upload)
}

/// Puts back those that Redis lacks, whose names are lost with them.
pub(super) async fn ensure_stored(store: &Store, uploads: &Uploads) -> Result<()> {
    if uploads.is_empty() {
        return Ok(());
    }
    let stored = store.wall().whole_uploads().await?;
    for (_, file) in uploads.iter().filter(|(hash, _)| !stored.contains(hash)) {
        store_upload(store, "", file).await?;
    }
    Ok(())
}
