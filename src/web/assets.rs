//! The embedded scripts and styles, under a path that changes when they do.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::{collections::HashMap, io::Write, sync::LazyLock};

use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use hyper::header;

use super::reply::{self, Problem, Reply};
use super::request::Request;

#[derive(rust_embed::Embed)]
#[folder = "static/"]
struct Files;

static GZIPPED: LazyLock<HashMap<String, Bytes>> = LazyLock::new(|| {
    let gzip = |name: &str| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
        encoder.write_all(&Files::get(name)?.data).ok()?;
        Some((name.to_owned(), encoder.finish().ok()?.into()))
    };
    Files::iter().filter_map(|name| gzip(&name)).collect()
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

pub async fn get(request: Request) -> Reply {
    let (build_asked, name) = (&request.params[0], &request.params[1]);
    let file = Files::get(name).ok_or_else(|| Problem::new(404, "there is no such asset"))?;
    let media_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "image/svg+xml",
    };
    let takes_gzip =
        request.header("accept-encoding").is_some_and(|accepted| accepted.contains("gzip"));
    let gzipped = takes_gzip.then(|| GZIPPED.get(name).cloned()).flatten();
    let mut response = reply::content(
        200,
        media_type,
        gzipped.clone().unwrap_or_else(|| file.data.into_owned().into()),
    );
    if gzipped.is_some() {
        reply::set_header(&mut response, header::CONTENT_ENCODING, "gzip");
    }
    reply::set_header(&mut response, header::VARY, "accept-encoding");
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
