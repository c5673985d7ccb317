//! Who may do what: tokens, origins and the `Host` header.

mod console;
mod cookies;
mod sessions;
mod throttle;

use std::{borrow::Cow, net::IpAddr, sync::Arc};

use hyper::header::{self, HeaderName};
use url::Url;

use super::reply::Problem;
use super::request::Request;
use crate::base::{Secret, message};
use crate::settings::Startup;
pub use console::{Role, SignedIn};

/// What the name of a cookie with a view token starts with.
pub const VIEW_COOKIE: &str = "keywall_view";
/// The longest that browsers keep one. Every page and socket renews it.
const COOKIE_SECS: u32 = 400 * 24 * 3600;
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
    Page,
    Socket,
    /// For viewers. Its handler gives them only what a screen shows or the settings make `public`.
    Read,
    /// Data that no screen shows as it is.
    Private,
    Write,
    /// A write route that answers with jobs' payloads, and so is a read as well.
    Payloads,
    /// The console's page, and signing in and out.
    SignIn,
    Notices,
    Admin,
}

impl Access {
    fn is_write(self) -> bool {
        matches!(self, Self::Write | Self::Payloads)
    }
}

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

    /// A proxy may or may not have taken the base path off already.
    pub fn strip_base<'a>(&self, path: &'a str) -> &'a str {
        path.strip_prefix(&self.base_path)
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))
            .unwrap_or(path)
    }

    /// Adds to `headers` what the response must carry, whether or not it is a refusal.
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
            _ => match self.admit_to_wall(access, is_preflight, request, headers) {
                Err(_)
                    if !is_preflight && self.admit_to_console(Access::Admin, request).is_ok() =>
                {
                    Ok(())
                }
                outcome => outcome,
            },
        }
    }

    fn admit_to_wall(
        &self,
        access: Access,
        is_preflight: bool,
        request: &Request,
        headers: &mut Headers,
    ) -> Result<(), Problem> {
        self.check_host(access, request)?;
        self.check_origin(access, is_preflight, request, headers)?;
        match access {
            _ if is_preflight => Ok(()),
            Access::Public => Ok(()),
            Access::Private => self.check_private(request),
            Access::Write => self.check_write(request),
            Access::Payloads => {
                self.check_write(request)?;
                self.check_view(access, request, headers)
            }
            _ => self.check_view(access, request, headers),
        }
    }

    /// For a handler of a viewers' route that is asked for more than a viewer gets.
    pub(super) fn admit_to_private(&self, request: &Request) -> Result<(), Problem> {
        self.admit(Access::Private, false, request, &mut Vec::new())
    }

    /// Open writes do not reach here, since a viewer could then read all.
    fn check_private(&self, request: &Request) -> Result<(), Problem> {
        let is_write_token = |offered: Cow<str>| accepts(&self.write_token, Some(&offered));
        if self.bears_write_token(request) || tokens_in_url(request).any(is_write_token) {
            return Ok(());
        }
        Err(match self.write_token.is_some() || self.admin_token.is_some() {
            true => Problem::new(
                401,
                message!(
                    "no screen shows this, so it needs the write or admin token, sent as \
                 `Authorization: Bearer TOKEN`"
                ),
            ),
            false => Problem::new(
                403,
                message!(
                    "no screen shows this, so it needs a token: start keywall with --write-token TOKEN"
                ),
            ),
        })
    }

    fn bears_write_token(&self, request: &Request) -> bool {
        [&self.write_token, &self.own_token]
            .into_iter()
            .any(|token| accepts(token, bearer(request)))
    }

    /// Stops DNS rebinding, in which a hostile page's own name comes to mean this machine.
    fn check_host(&self, access: Access, request: &Request) -> Result<(), Problem> {
        let has_token =
            self.write_token.is_some() || (self.view_token.is_some() && !access.is_write());
        let Some(host) = request.header("host").map(host_name) else { return Ok(()) };
        if !self.listens_on_loopback || has_token || is_local(host) {
            return Ok(());
        }
        let is_expected = match &self.public_url {
            Some(url) => {
                url.host_str().is_some_and(|public| host_name(public).eq_ignore_ascii_case(host))
            }
            // A page can forge forwarding headers for a read, but not for a socket.
            None => {
                !self.base_path.is_empty()
                    || (is_forwarded(request) && access != Access::Read && !access.is_write())
            }
        };
        if is_expected {
            return Ok(());
        }
        Err(Problem::new(
            403,
            message!(
                "the Host header does not name this machine; behind a proxy, start keywall with \
             --public-url URL and, for writes, --write-token TOKEN"
            ),
        ))
    }

    fn check_origin(
        &self,
        access: Access,
        is_preflight: bool,
        request: &Request,
        headers: &mut Headers,
    ) -> Result<(), Problem> {
        let Some(origin) = request.headers.get(header::ORIGIN) else { return Ok(()) };
        let origin = origin.to_str().unwrap_or_default();
        if access == Access::Public || self.origins.iter().any(|listed| listed == origin) {
            headers.push((header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.to_owned()));
            if is_preflight {
                headers
                    .push((header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT, DELETE".into()));
                headers.push((
                    header::ACCESS_CONTROL_ALLOW_HEADERS,
                    "authorization, content-type".into(),
                ));
            }
            return Ok(());
        }
        let can_do_harm = is_preflight || access == Access::Socket || access.is_write();
        if can_do_harm && !self.is_own_origin(origin, request) {
            let detail = message!(
                "pages from {origin:?} may not use this route; list that origin with --allow-origin",
                origin
            );
            return Err(Problem::new(403, detail));
        }
        Ok(())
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

    fn check_write(&self, request: &Request) -> Result<(), Problem> {
        if self.bears_write_token(request) {
            return Ok(());
        }
        if self.write_token.is_some() {
            return Err(Problem::new(
                401,
                message!("this route needs the write token, sent as `Authorization: Bearer TOKEN`"),
            ));
        }
        if request.header("origin").is_some_and(|origin| !self.is_own_origin(origin, request)) {
            return Err(Problem::new(
                403,
                message!(
                    "a page from another origin can write only with the write token: \
                 start keywall with --write-token TOKEN"
                ),
            ));
        }
        if !self.open_writes && (self.is_exposed || is_forwarded(request)) {
            return Err(Problem::new(
                403,
                message!(
                    "writes are off, because other machines can reach keywall and it has no write token: \
                 start it with --write-token TOKEN, or with --open-writes to let anyone write"
                ),
            ));
        }
        Ok(())
    }

    fn check_view(
        &self,
        access: Access,
        request: &Request,
        headers: &mut Headers,
    ) -> Result<(), Problem> {
        let Some(token) = &self.view_token else { return Ok(()) };
        let opens = |offered: Cow<str>| {
            token.matches(&offered) || accepts(&self.write_token, Some(&offered))
        };
        // The right token lets a display in, whichever address or version of keywall left it there.
        let in_cookies = cookies::all(request)
            .filter(|cookie| cookie.name.starts_with(VIEW_COOKIE))
            .map(|cookie| cookie.value);
        if tokens_in_url(request).chain(in_cookies).any(opens) {
            // Whichever token was given, a display keeps only the one that cannot write.
            if matches!(access, Access::Page | Access::Socket) {
                let name = cookies::name(VIEW_COOKIE, token, request);
                let cookie = self.set_cookie(&name, token.expose(), COOKIE_SECS, request);
                headers.push((header::SET_COOKIE, cookie));
            }
            return Ok(());
        }
        if [&self.view_token, &self.write_token, &self.own_token]
            .into_iter()
            .any(|token| accepts(token, bearer(request)))
        {
            return Ok(());
        }
        Err(Problem::new(
            401,
            message!(
                "this needs the view token: add ?token=TOKEN to the address once, or send `Authorization: Bearer TOKEN`"
            ),
        ))
    }
}

/// Right or wrong.
pub(super) fn offers_view_token(request: &Request) -> bool {
    request.query("token").is_some()
        || cookies::for_this_port(VIEW_COOKIE, request).next().is_some()
}

/// In a query, a token's unescaped `+` arrives as a space.
fn tokens_in_url(request: &Request) -> impl Iterator<Item = Cow<'_, str>> {
    request.query("token").into_iter().flat_map(|text| [text.replace(' ', "+").into(), text])
}

fn accepts(token: &Option<Secret>, offered: Option<&str>) -> bool {
    token.as_ref().zip(offered).is_some_and(|(token, offered)| token.matches(offered))
}

fn bearer(request: &Request) -> Option<&str> {
    let value = str::from_utf8(request.headers.get(header::AUTHORIZATION)?.as_bytes()).ok()?;
    let (scheme, token) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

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
