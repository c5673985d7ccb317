//! Reads and sets cookies, under names that keep apart the keywalls of one host.
//!
//! A browser shares a host's cookies between all its ports, and a proxy may put several keywalls
//! behind one port and path. So a name is `KIND_PORT.TAG`, where the tag comes from the token.

use std::borrow::Cow;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hyper::header;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use ring::hmac;

use super::Policy;
use super::sessions::key;
use crate::base::Secret;
use crate::web::request::Request;

const TAG_BYTES: usize = 6;

/// One cookie of a request.
pub(super) struct Cookie<'a> {
    pub name: &'a str,
    pub value: Cow<'a, str>,
}

/// The name for a cookie that `token` has earned. A guess at the token can be tried against it, so
/// it must go only to someone who has given that token.
pub(super) fn name(kind: &str, token: &Secret, request: &Request) -> String {
    // A cookie that was set over HTTPS is not sent over HTTP, and must not replace one that is.
    let scheme = if is_proxied_https(request) { "https" } else { "http" };
    let tag = hmac::sign(&key(token), scheme.as_bytes());
    format!("{}.{}", with_port(kind, request), BASE64.encode(&tag.as_ref()[..TAG_BYTES]))
}

pub(super) fn all(request: &Request) -> impl Iterator<Item = Cookie<'_>> {
    let lines = request.headers.get_all(header::COOKIE).into_iter();
    let pairs = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    pairs.filter_map(|pair| {
        let (name, value) = str::from_utf8(pair).ok()?.trim().split_once('=')?;
        Some(Cookie { name, value: percent_decode_str(value).decode_utf8().ok()? })
    })
}

/// The cookies of one kind that were set at the request's port, whatever their tags.
pub(super) fn for_this_port<'a>(
    kind: &str,
    request: &'a Request,
) -> impl Iterator<Item = Cookie<'a>> + use<'a> {
    let wanted = with_port(kind, request);
    all(request).filter(move |cookie| cookie.name.split('.').next() == Some(&wanted))
}

fn with_port(kind: &str, request: &Request) -> String {
    let port = request.header("host").and_then(|host| host.rsplit_once(':')?.1.parse::<u16>().ok());
    port.map_or(kind.into(), |port| format!("{kind}_{port}"))
}

fn is_proxied_https(request: &Request) -> bool {
    request.header("x-forwarded-proto") == Some("https")
}

impl Policy {
    /// The value of a `Set-Cookie` header.
    pub(super) fn set_cookie(
        &self,
        name: &str,
        value: &str,
        seconds: u32,
        request: &Request,
    ) -> String {
        let value = utf8_percent_encode(value, NON_ALPHANUMERIC);
        let is_https = is_proxied_https(request)
            || request.header("origin").is_some_and(|origin| origin.starts_with("https:"));
        let secure = if is_https { "; Secure" } else { "" };
        let path = if self.base_path.is_empty() { "/" } else { &self.base_path };
        format!("{name}={value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
    }
}
