//! Who may do what: tokens, origins and the `Host` header. `wall` has the rules for the wall and
//! the API, and `console` those for the console.
//!
//! Invariant: a viewer changes nothing but a page count. With no token set, only this machine may
//! write, unless `--open-writes` lets anyone.

mod console;
mod cookies;
mod sessions;
mod throttle;
mod wall;

use std::{net::IpAddr, sync::Arc};

use hyper::header::{self, HeaderName};
use url::Url;

use super::reply::Problem;
use super::request::Request;
use crate::base::Secret;
use crate::settings::Startup;
pub use console::{Role, SignedIn};
pub use wall::VIEW_COOKIE;
pub(super) use wall::offers_view_token;

/// The headers that proxies add.
const FORWARDING_HEADERS: [&str; 7] = [
    "forwarded",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-forwarded-prefix",
    "x-real-ip",
    "via",
];

/// Who may use a route.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// Holds no data: probes and assets.
    Open,
    /// Single page views, from any origin.
    Public,
    /// A page of the wall, for viewers.
    Page,
    /// The WebSocket, for viewers.
    Socket,
    /// For viewers. Its handler gives them only what a screen shows or the settings make `public`.
    Read,
    /// Data that no screen shows as it is.
    Private,
    /// Changes data, and needs the write token.
    Write,
    /// A write route that answers with jobs' payloads, and so is a read as well.
    Payloads,
    /// The console's page, and signing in and out.
    SignIn,
    /// For the notice token and the admin token.
    Notices,
    /// For the admin token alone.
    Admin,
}

impl Access {
    fn is_write(self) -> bool {
        matches!(self, Self::Write | Self::Payloads)
    }
}

/// The tokens, and the other settings that decide who is admitted.
#[derive(Clone, Default)]
pub struct Policy {
    pub write_token: Option<Secret>,
    pub view_token: Option<Secret>,
    pub admin_token: Option<Secret>,
    pub notice_token: Option<Secret>,
    pub sessions: Arc<sessions::Sessions>,
    /// Lets the demo's simulation write, whatever the rest says.
    pub own_token: Option<Secret>,
    pub open_writes: bool,
    pub listens_on_loopback: bool,
    /// Whether the settings alone show that other machines can reach keywall.
    pub is_exposed: bool,
    pub refuses_writes: bool,
    /// Empty, or with a slash at the start and none at the end.
    pub base_path: String,
    pub public_url: Option<Url>,
    /// As browsers send them: `https://example.com`.
    pub origins: Vec<String>,
}

/// Headers to add to the response.
type Headers = Vec<(HeaderName, String)>;

impl Policy {
    pub fn of(startup: &Startup) -> Self {
        let origins = startup.allow_origin.iter().map(|origin| origin.0.origin());
        Self {
            write_token: startup.write_token.clone(),
            view_token: startup.view_token.clone(),
            admin_token: startup.admin_token.clone(),
            notice_token: startup.notice_token.clone(),
            own_token: None,
            sessions: Arc::default(),
            open_writes: startup.open_writes == Some(true),
            listens_on_loopback: startup.address().ip().is_loopback(),
            is_exposed: startup.is_exposed(),
            refuses_writes: startup.refuses_writes(),
            base_path: startup.path_prefix(),
            public_url: startup.public_url.clone().map(|address| address.0),
            origins: origins.map(|origin| origin.ascii_serialization()).collect(),
        }
    }

    /// Takes the base path off a path, unless a proxy has done so.
    pub fn strip_base<'a>(&self, path: &'a str) -> &'a str {
        path.strip_prefix(&self.base_path)
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))
            .unwrap_or(path)
    }

    /// Checks a request against its route's rule. Adds to `headers` what the response must carry,
    /// even if it is a refusal.
    pub(super) fn admit(
        &self,
        access: Access,
        is_preflight: bool,
        request: &Request,
        headers: &mut Headers,
    ) -> Result<(), Problem> {
        match access {
            Access::Open => Ok(()),
            Access::SignIn | Access::Notices | Access::Admin => {
                self.admit_to_console(access, request)
            }
            _ => {
                let outcome = self.admit_to_wall(access, is_preflight, request, headers);
                // The admin may use every route.
                if outcome.is_err()
                    && !is_preflight
                    && self.admit_to_console(Access::Admin, request).is_ok()
                {
                    return Ok(());
                }
                outcome
            }
        }
    }

    fn is_own_origin(&self, origin: &str, request: &Request) -> bool {
        let authority = origin.split_once("://").map_or("", |(_, authority)| authority);
        let is_named_by =
            |name| request.header(name).is_some_and(|host| host.eq_ignore_ascii_case(authority));
        is_named_by("host")
            || is_named_by("x-forwarded-host")
            || self
                .public_url
                .as_ref()
                .is_some_and(|url| url.origin().ascii_serialization() == origin)
    }
}

/// Whether a token is set, and is the one that was offered.
fn accepts(token: &Option<Secret>, offered: Option<&str>) -> bool {
    token.as_ref().zip(offered).is_some_and(|(token, offered)| token.matches(offered))
}

fn bearer(request: &Request) -> Option<&str> {
    let value = str::from_utf8(request.headers.get(header::AUTHORIZATION)?.as_bytes()).ok()?;
    let (scheme, token) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Whether the request came through a proxy.
fn is_forwarded(request: &Request) -> bool {
    FORWARDING_HEADERS.iter().any(|name| request.headers.contains_key(*name))
}

fn host_name(authority: &str) -> &str {
    match authority.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None => authority.split(':').next(),
    }
    .unwrap_or_default()
}

fn is_local(host: &str) -> bool {
    let last_label = host.trim_end_matches('.').rsplit('.').next().unwrap_or_default();
    last_label.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
