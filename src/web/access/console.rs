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
/// Keywalls behind one address get each other's cookies. Each counts as one wrong guess, and only once.
const MOST_COOKIES: usize = super::guesses::REMEMBERED_GUESSES;
const IS_OFF: Message = message!("the console is off: start keywall with --admin-token TOKEN");

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Admin,
    Notices,
}

/// A good pass, in the cookie that brought it.
struct Session<'a> {
    role: Role,
    cookie: Cookie<'a>,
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

    fn roles(&self) -> impl Iterator<Item = (Role, &Secret)> {
        let tokens = [(Role::Admin, &self.admin_token), (Role::Notices, &self.notice_token)];
        tokens.into_iter().filter_map(|(role, token)| Some((role, token.as_ref()?)))
    }

    /// `--allow-origin` does not reach here.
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
            access == Access::Door && request.header("sec-fetch-dest") == Some("document");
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
            (Access::Door, _)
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

    pub(in crate::web) fn role(&self, request: &Request) -> Result<Option<Role>, Problem> {
        if self.has_no_token() {
            let names_this_machine = request.header("host").map(host_name).is_none_or(is_local);
            return Ok((names_this_machine && !self.is_exposed && !is_forwarded(request))
                .then_some(Role::Admin));
        }
        // A browser may be signed in with both tokens.
        let roles = self.sessions_of(request).map(|session| session.role);
        match (roles.min_by_key(|role| *role != Role::Admin), bearer(request)) {
            (Some(role), _) => Ok(Some(role)),
            (None, Some(offered)) => Ok(self.guess(offered, request)?.map(|(role, _)| role)),
            (None, None) => Ok(None),
        }
    }

    /// The sessions that the request's cookies hold.
    fn sessions_of<'a>(&'a self, request: &'a Request) -> impl Iterator<Item = Session<'a>> {
        let offered = cookies::for_this_port(SESSION_COOKIE, request).enumerate();
        // A pass that is known is no guess, so no number of outdated cookies can crowd it out.
        let examined = offered.filter(|(place, cookie)| {
            *place < MOST_COOKIES || self.sessions.is_known(&cookie.value)
        });
        examined.filter_map(|(_, cookie)| {
            let pass = &cookie.value;
            let found = self.roles().find(|(_, token)| self.sessions.is_valid(pass, token));
            let may_try = self.sessions.may_try(pass, found.is_some(), request.peer.ip());
            found.filter(|_| may_try).map(|(role, _)| Session { role, cookie })
        })
    }

    fn guess(&self, offered: &str, request: &Request) -> Result<Option<(Role, &Secret)>, Problem> {
        let found = self.roles().find(|(_, token)| token.matches(offered));
        let is_another_token =
            accepts(&self.write_token, Some(offered)) || accepts(&self.view_token, Some(offered));
        if !self.takes_sign_in() || (found.is_none() && is_another_token) {
            return Ok(None);
        }
        let wrong = found.is_none().then_some(offered);
        self.sessions.guesses.note(request.peer.ip(), wrong).map_err(Problem::too_soon)?;
        Ok(found)
    }

    /// Returns the cookie to set.
    pub(in crate::web) fn sign_in(
        &self,
        offered: &str,
        request: &Request,
    ) -> Result<(Role, String), Problem> {
        if !self.takes_sign_in() {
            return Err(Problem::new(
                403,
                message!("keywall has no --admin-token to sign in with"),
            ));
        }
        let (role, token) = self
            .guess(offered.trim(), request)?
            .ok_or_else(|| Problem::new(401, message!("that is not the console's token")))?;
        let pass = self.sessions.begin(token);
        let name = cookies::name(SESSION_COOKIE, token, request);
        Ok((role, self.set_cookie(&name, &pass, SESSION_SECS, request)))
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
