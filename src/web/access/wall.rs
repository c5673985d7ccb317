//! Who may use the wall and the API: the view token, the write token, and other sites' pages.

use std::borrow::Cow;

use hyper::header;

use super::{Access, Headers, Policy, accepts, bearer, cookies, host_name, is_forwarded, is_local};
use crate::base::message;
use crate::web::reply::Problem;
use crate::web::request::Request;

/// What the name of a cookie with a view token starts with.
pub const VIEW_COOKIE: &str = "keywall_view";
/// The longest that browsers keep a cookie. Every page and socket renews it.
const COOKIE_SECS: u32 = 400 * 24 * 3600;

impl Policy {
    pub(super) fn admit_to_wall(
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

    /// For the handler of a viewers' route, when it is asked for more than a viewer may get.
    pub(in crate::web) fn admit_to_private(&self, request: &Request) -> Result<(), Problem> {
        self.admit(Access::Private, false, request, &mut Vec::new())
    }

    /// `--open-writes` does not open these routes, since any viewer could then read everything.
    fn check_private(&self, request: &Request) -> Result<(), Problem> {
        let is_write_token = |offered: Cow<str>| accepts(&self.write_token, Some(&offered));
        if self.bears_write_token(request) || tokens_in_url(request).any(is_write_token) {
            return Ok(());
        }
        if self.write_token.is_some() || self.admin_token.is_some() {
            let detail = message!(
                "no screen shows this, so it needs the write or admin token, sent as \
                 `Authorization: Bearer TOKEN`"
            );
            return Err(Problem::new(401, detail));
        }
        let detail = message!(
            "no screen shows this, so it needs a token: start keywall with --write-token TOKEN"
        );
        Err(Problem::new(403, detail))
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
        // The right token lets a display in, whichever port or tag its cookie is named for.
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

/// Whether the request has a view token, be it right or wrong.
pub(in crate::web) fn offers_view_token(request: &Request) -> bool {
    request.query("token").is_some()
        || cookies::for_this_port(VIEW_COOKIE, request).next().is_some()
}

/// The token in the query, both as it is and with `+` for each space, since an unescaped `+`
/// arrives as a space.
fn tokens_in_url(request: &Request) -> impl Iterator<Item = Cow<'_, str>> {
    request.query("token").into_iter().flat_map(|text| [text.replace(' ', "+").into(), text])
}
