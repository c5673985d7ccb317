//! Compression for pages, assets and drawings.

use std::io::Write;

use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use hyper::header;

use super::reply::{self, Response};
use super::request::Request;

/// The largest body that is compressed anew for each request.
const MOST_BYTES: usize = 256 << 10;

pub fn compress(bytes: &[u8]) -> Bytes {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("memory takes writes").into()
}

/// A response that is compressed if its body is short text and the client accepts gzip.
pub fn content(request: &Request, media_type: &'static str, body: Bytes) -> Response {
    let is_text = media_type.starts_with("text/") || media_type.contains('+');
    if !is_text || body.len() > MOST_BYTES {
        return reply::content(200, media_type, body);
    }
    negotiate(request, media_type, body.clone(), || compress(&body))
}

/// Sends the compressed body if the client accepts gzip, and otherwise the plain one.
pub fn negotiate(
    request: &Request,
    media_type: &'static str,
    plain: Bytes,
    compressed: impl FnOnce() -> Bytes,
) -> Response {
    let takes_gzip =
        request.header("accept-encoding").is_some_and(|accepted| accepted.contains("gzip"));
    let mut response =
        reply::content(200, media_type, if takes_gzip { compressed() } else { plain });
    if takes_gzip {
        reply::set_header(&mut response, header::CONTENT_ENCODING, "gzip");
    }
    reply::set_header(&mut response, header::VARY, "accept-encoding");
    response
}
