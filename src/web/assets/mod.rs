//! The embedded scripts and styles, under a path that changes when they do.

mod joining;

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::{borrow::Cow, sync::LazyLock};

use bytes::Bytes;
use hyper::header;
use parking_lot::Mutex;

use super::reply::{self, Problem, Reply};
use super::{gzip, request::Request};
use crate::offload;
use crate::panels::Registered;

/// Each set of kinds has a script of its own, and there are too many sets to keep.
const MOST_BYTES_KEPT: usize = 4 << 20;

#[derive(rust_embed::Embed)]
#[folder = "static/"]
struct Files;

/// A file's name and, for the wall's script, the kinds that are joined to it.
type Address = (String, Option<BTreeSet<&'static str>>);

/// Each as it is, and compressed.
static MADE: LazyLock<Mutex<HashMap<Address, [Bytes; 2]>>> = LazyLock::new(Mutex::default);

/// Names this build of keywall. Instances of the same binary agree on it.
pub fn build() -> &'static str {
    static BUILD: LazyLock<String> = LazyLock::new(|| {
        let mut hasher = DefaultHasher::new();
        let size = std::env::current_exe().and_then(std::fs::metadata).map(|file| file.len());
        (env!("CARGO_PKG_VERSION"), size.ok()).hash(&mut hasher);
        for file in Files::iter().filter_map(|name| Files::get(&name)) {
            file.metadata.sha256_hash().hash(&mut hasher);
        }
        format!("{:016x}", hasher.finish())
    });
    &BUILD
}

pub async fn get(request: Request) -> Reply {
    let (build_asked, name) = (&request.params[0], &request.params[1]);
    let media_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "image/svg+xml",
    };
    let known = |names: Cow<str>| {
        names.split(',').filter_map(Registered::named).map(|kind| kind.name).collect()
    };
    let kinds = request.query("kinds").filter(|_| name == joining::SCRIPT).map(known);
    let made = made((name.clone(), kinds)).await;
    let [plain, compressed] = made.ok_or_else(|| Problem::new(404, "there is no such asset"))?;
    let mut response = gzip::either(&request, media_type, plain, || compressed);
    // During a rolling upgrade, another build's page may ask. It gets a file, but not to keep.
    if build_asked == build() {
        reply::set_header(
            &mut response,
            header::CACHE_CONTROL,
            "public, max-age=31536000, immutable",
        );
    }
    Ok(response)
}

async fn made(address: Address) -> Option<[Bytes; 2]> {
    if let Some(made) = MADE.lock().get(&address) {
        return Some(made.clone());
    }
    let make = || {
        let plain: Bytes = match &address {
            (_, Some(kinds)) => joining::script(kinds).into(),
            (name, _) if name == joining::SHEET => joining::sheet().into(),
            (name, _) => Files::get(name)?.data.into_owned().into(),
        };
        Some([plain.clone(), gzip::compress(&plain)])
    };
    let made = offload::in_turn(offload::LARGE_BYTES, make).await?;
    let mut kept = MADE.lock();
    if kept.values().flatten().map(Bytes::len).sum::<usize>() > MOST_BYTES_KEPT {
        kept.clear();
    }
    kept.insert(address, made.clone());
    Some(made)
}
