//! A connection's URL, and the addresses that lie under it.

use std::fmt;

use percent_encoding::percent_decode_str;
use url::Url;

use crate::base::{Context, Message, ensure, message};

const MAX_PATH_BYTES: usize = 4096;

/// A connection's URL, without its user and password.
#[derive(Clone)]
pub struct Base(Url);

impl Base {
    pub fn new(mut url: Url) -> Self {
        let _ = url.set_username("");
        let _ = url.set_password(None);
        url.set_fragment(None);
        Self(url)
    }

    /// With its query, which may hold a key.
    pub(super) fn url(&self) -> &Url {
        &self.0
    }

    /// The address that `path` names. The URL's own query is kept.
    pub fn join(&self, path: &str) -> Result<Url, Message> {
        ensure!(
            path.len() <= MAX_PATH_BYTES,
            "a `path` may have at most {MAX_PATH_BYTES} bytes",
            MAX_PATH_BYTES
        );
        let outside = message!("a `path` must stay under the connection's `url`");
        // No fragment reaches a server, so a `#` can only be meant as text.
        let path = path.trim().replace('#', "%23");
        let mut folder = self.0.clone();
        folder.set_query(None);
        if !path.is_empty() && !path.starts_with('?') {
            folder.set_path(&format!("{}/", self.0.path().trim_end_matches('/')));
        }
        let is_whole_address =
            path.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?']));
        let relative = match &path[..] {
            _ if is_whole_address || path.is_empty() || path.starts_with('?') => path,
            _ => format!("./{}", path.strip_prefix('/').unwrap_or(&path)),
        };
        let mut url = folder.join(&relative).ok().context(outside.clone())?;
        ensure!(self.contains(&url), outside);
        let query = Vec::from_iter(self.0.query().into_iter().chain(url.query())).join("&");
        url.set_query(Some(&query[..]).filter(|query| !query.is_empty()));
        Ok(url)
    }

    pub(super) fn contains(&self, url: &Url) -> bool {
        let Some(rest) = url.path().strip_prefix(self.0.path().trim_end_matches('/')) else {
            return false;
        };
        url.origin() == self.0.origin()
            && url.username().is_empty()
            && url.password().is_none()
            && (rest.is_empty() || rest.starts_with('/'))
            && !may_climb(rest)
    }
}

/// Servers differ in how often they decode a path, and Tomcat takes `..;` for `..`.
fn may_climb(path: &str) -> bool {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    decoded(&decoded(path)).split(['/', '\\']).any(|step| step.starts_with(".."))
}

/// Without its query.
impl fmt::Display for Base {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0[..url::Position::AfterPath])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn join(base: &str, path: &str) -> Option<String> {
        Base::new(base.parse().unwrap()).join(path).ok().map(String::from)
    }

    #[test]
    fn a_path_is_read_as_people_type_it() {
        for base in ["http://erp/api", "http://erp/api/", "http://me:secret@erp/api/"] {
            for path in ["a/b?n=1", "/a/b?n=1", " ./a/b?n=1 ", "http://erp/api/a/b?n=1"] {
                assert_eq!(join(base, path).as_deref(), Some("http://erp/api/a/b?n=1"), "{path}");
            }
        }
        for (base, path, url) in [
            ("http://erp/plan.csv", "", "http://erp/plan.csv"),
            ("http://erp/q?key=k", "?n=1", "http://erp/q?key=k&n=1"),
            ("http://erp/?key=k", "a", "http://erp/a?key=k"),
            (
                "http://erp",
                "a:b?line=1#线&to=http://x",
                "http://erp/a:b?line=1%23%E7%BA%BF&to=http://x",
            ),
        ] {
            assert_eq!(join(base, path).as_deref(), Some(url));
        }
    }

    #[test]
    fn a_path_cannot_leave_the_url() {
        for path in [
            "../admin",
            "a/../../admin",
            "%2e%2e/admin",
            "..%2fadmin",
            "%252e%252e/admin",
            "..;/admin",
            "..\\admin",
            "../api2",
            "http://other/api/a",
            "https://erp/api/a",
            "http://erp:81/api/a",
            "http://me@erp/api/a",
            "file:///api/a",
        ] {
            assert_eq!(join("http://erp/api/", path), None, "{path}");
        }
        for path in ["//other/a", "\\\\other/a", "@other/a"] {
            assert!(
                join("http://erp/api/", path).unwrap().starts_with("http://erp/api/"),
                "{path}"
            );
        }
    }
}
