//! The embedded scripts and styles, under a path that changes when they do. `build.rs` makes them
//! from `static/`.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{LazyLock, OnceLock};

use bytes::Bytes;
use hyper::header;

use crate::base::message;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;
use crate::web::{gzip, reply};

/// The files that `build.rs` made, embedded in the binary.
#[derive(rust_embed::Embed)]
#[folder = "$OUT_DIR/assets/"]
struct Files;

/// One file, ready to send.
struct Asset {
    plain: Bytes,
    /// Made when it is first asked for.
    compressed: OnceLock<Bytes>,
}

static ASSETS: LazyLock<HashMap<String, Asset>> = LazyLock::new(|| {
    let load = |name: &str| {
        let plain = Files::get(name)?.data.into_owned().into();
        Some((name.to_owned(), Asset { plain, compressed: OnceLock::new() }))
    };
    Files::iter().filter_map(|name| load(&name)).collect()
});

/// The modules that each module imports.
static IMPORTS: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/imports.json")))
        .expect("build.rs wrote it")
});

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

/// These modules and all that they import, however indirectly.
pub fn with_imports<'a>(modules: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'static str> {
    let mut waiting = Vec::from_iter(modules);
    let mut found = BTreeSet::new();
    while let Some(module) = waiting.pop() {
        if let Some((name, imports)) = IMPORTS.get_key_value(module)
            && found.insert(*name)
        {
            waiting.extend(imports);
        }
    }
    found
}

pub async fn get(request: Request) -> Reply {
    let build_asked = &request.params[0];
    let name = &request.params[1];
    let media_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "image/svg+xml",
    };
    let asset =
        ASSETS.get(name).ok_or_else(|| Problem::not_found(message!("there is no such asset")))?;
    let compressed = || asset.compressed.get_or_init(|| gzip::compress(&asset.plain)).clone();
    let mut response = gzip::negotiate(&request, media_type, asset.plain.clone(), compressed);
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
