//! Who may use the console.

use schemars::JsonSchema;
use serde::Serialize;

use super::cookies::Cookie;
use super::sessions::SESSION_SECS;
use super::{Access, Policy, accepts, bearer, cookies, host_name, is_forwarded, is_local};
use crate::base::{Message, Secret, message};
use crate::web::reply::Problem;
use crate::web::request::Request;

const SESSION_COOKIE: &str = "keywall_console";
/// How many unknown cookies of a request are checked. Keywalls behind one address get each other's
/// cookies, and the throttle must remember them all, so that each counts as wrong only once.
const MOST_COOKIES: usize = crate::web::access::throttle::REMEMBERED_TOKENS;
const IS_OFF: Message = message!("the console is off: start keywall with --admin-token TOKEN");

/// What someone who has signed in may use: all of the console, or only the notices.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Admin,
    Notices,
}

/// A valid session, with the cookie that holds its id.
struct Session<'a> {
    role: Role,
    cookie: Cookie<'a>,
}

/// A session that has just begun.
pub struct SignedIn {
    pub role: Role,
    /// The value of the `Set-Cookie` header.
    pub cookie: String,
}

/// One of the console's tokens, and the role that it gives.
struct RoleToken<'a> {
    role: Role,
    token: &'a Secret,
}

impl Policy {
    fn has_no_token(&self) -> bool {
        [&self.write_token, &self.view_token, &self.admin_token, &self.notice_token]
            .iter()
            .all(|token| token.is_none())
    }

    pub fn has_console(&self) -> bool {
        self.admin_token.is_some() || (self.has_no_token() && !self.is_exposed)
    }

    pub fn takes_sign_in(&self) -> bool {
        self.roles().next().is_some()
    }

    fn roles(&self) -> impl Iterator<Item = RoleToken<'_>> {
        let tokens = [(Role::Admin, &self.admin_token), (Role::Notices, &self.notice_token)];
        tokens
            .into_iter()
            .filter_map(|(role, token)| Some(RoleToken { role, token: token.as_ref()? }))
    }

    /// Checks a request for one of the console's routes. `--allow-origin` does not apply to these.
    pub(in crate::web) fn admit_to_console(
        &self,
        access: Access,
        request: &Request,
    ) -> Result<(), Problem> {
        let origin =
            request.headers.get("origin").map(|origin| origin.to_str().unwrap_or_default());
        let is_from_elsewhere =
            matches!(request.header("sec-fetch-site"), Some("cross-site" | "same-site"));
        let is_link =
            access == Access::SignIn && request.header("sec-fetch-dest") == Some("document");
        if origin.is_some_and(|origin| !self.is_own_origin(origin, request))
            || (is_from_elsewhere && !is_link)
        {
            return Err(Problem::new(
                403,
                message!(
                    "only keywall's own pages may use the console; behind a proxy, set --public-url"
                ),
            ));
        }
        match (access, self.role(request)) {
            (Access::SignIn, _)
            | (_, Ok(Some(Role::Admin)))
            | (Access::Notices, Ok(Some(Role::Notices))) => Ok(()),
            (_, Err(problem)) => Err(problem),
            (_, Ok(Some(Role::Notices))) => {
                Err(Problem::new(403, message!("the notice token opens only the notices")))
            }
            _ if self.admin_token.is_none()
                && (access == Access::Admin || self.notice_token.is_none()) =>
            {
                Err(Problem::new(403, IS_OFF))
            }
            _ => Err(Problem::new(
                401,
                message!(
                    "sign in to the console, or send its token as `Authorization: Bearer TOKEN`"
                ),
            )),
        }
    }

    /// The request's role, from its cookies or its token. With no tokens set, a local request is
    /// the admin's.
    pub(in crate::web) fn role(&self, request: &Request) -> Result<Option<Role>, Problem> {
        if self.has_no_token() {
            let names_this_machine = request.header("host").map(host_name).is_none_or(is_local);
            return Ok((names_this_machine && !self.is_exposed && !is_forwarded(request))
                .then_some(Role::Admin));
        }
        // A browser may be signed in with both tokens.
        let roles = self.sessions_of(request).map(|session| session.role);
        if let Some(role) = roles.min_by_key(|role| *role != Role::Admin) {
            return Ok(Some(role));
        }
        let Some(offered) = bearer(request) else { return Ok(None) };
        Ok(self.match_token(offered, request)?.map(|found| found.role))
    }

    /// The sessions that the request's cookies hold.
    fn sessions_of<'a>(&'a self, request: &'a Request) -> impl Iterator<Item = Session<'a>> {
        let offered = cookies::for_this_port(SESSION_COOKIE, request).enumerate();
        // A known id is always checked, however many outdated cookies come before it.
        let examined = offered.filter(|(place, cookie)| {
            *place < MOST_COOKIES || self.sessions.is_known(&cookie.value)
        });
        examined.filter_map(|(_, cookie)| {
            let session_id = &cookie.value;
            let found = self.roles().find(|one| self.sessions.is_valid(session_id, one.token));
            let is_allowed =
                self.sessions.passes_throttle(session_id, found.is_some(), request.peer.ip());
            found.filter(|_| is_allowed).map(|found| Session { role: found.role, cookie })
        })
    }

    /// Finds which of the console's tokens was offered, and throttles wrong ones.
    fn match_token(
        &self,
        offered: &str,
        request: &Request,
    ) -> Result<Option<RoleToken<'_>>, Problem> {
        let found = self.roles().find(|one| one.token.matches(offered));
        let is_another_token =
            accepts(&self.write_token, Some(offered)) || accepts(&self.view_token, Some(offered));
        if !self.takes_sign_in() || (found.is_none() && is_another_token) {
            return Ok(None);
        }
        let wrong = found.is_none().then_some(offered);
        self.sessions.throttle.check(request.peer.ip(), wrong).map_err(Problem::too_soon)?;
        Ok(found)
    }

    /// Begins a session, if `offered` is one of the console's tokens.
    pub(in crate::web) fn sign_in(
        &self,
        offered: &str,
        request: &Request,
    ) -> Result<SignedIn, Problem> {
        if !self.takes_sign_in() {
            return Err(Problem::new(
                403,
                message!("keywall has no --admin-token to sign in with"),
            ));
        }
        let RoleToken { role, token } = self
            .match_token(offered.trim(), request)?
            .ok_or_else(|| Problem::new(401, message!("that is not the console's token")))?;
        let session_id = self.sessions.begin(token);
        let name = cookies::name(SESSION_COOKIE, token, request);
        Ok(SignedIn { role, cookie: self.set_cookie(&name, &session_id, SESSION_SECS, request) })
    }

    /// Returns the cookies to set. Another keywall's are left alone.
    pub(in crate::web) fn sign_out(&self, request: &Request) -> Vec<String> {
        let end = |Session { cookie, .. }| {
            self.sessions.end(&cookie.value);
            self.set_cookie(cookie.name, "", 0, request)
        };
        self.sessions_of(request).map(end).collect()
    }
}
