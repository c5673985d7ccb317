//! A connection's `login`: fetches a token or a session's cookies, and renews them when they are refused.

use std::{collections::HashMap, sync::Arc, time::Duration};

use reqwest::header::{AUTHORIZATION, COOKIE, HeaderMap, SET_COOKIE};
use serde_json::Value as Json;
use tokio::{sync::Mutex, time::Instant};

use super::{Api, Reply, Request, header_map};
use crate::base::{Context, Message, Pointer, message};
use crate::sources::pull::{Failure, Fault, envelope};

const TOKEN_NAMES: [&str; 5] = ["token", "access_token", "accessToken", "id_token", "tokenValue"];
const MAX_LOGIN_REPLY_BYTES: usize = 1 << 20;
/// Many services lock an account after a few wrong passwords, so each login that gives no
/// working session doubles this wait.
const FIRST_WAIT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
/// So that a path which this user may not read does not log in at each of its pulls.
const FORBIDDEN_WAIT: Duration = Duration::from_secs(120);

/// How to log in, and the session that the last login gave.
pub struct Login {
    pub(super) request: Request,
    token: TokenPlace,
    state: Mutex<State>,
}

/// Where a token is found, and how it is sent.
pub struct TokenPlace {
    /// In the login's reply. Without it, the usual names are tried.
    pub pointer: Option<Pointer>,
    pub header: Option<String>,
    pub prefix: Option<String>,
}

/// What the logins so far have given.
#[derive(Default)]
struct State {
    session: Option<Arc<HeaderMap>>,
    /// Why there is no session.
    refusal: Option<Failure>,
    /// When it may log in again. `None` once the session has worked, so that one that expires is
    /// renewed at once.
    next_login: Option<Instant>,
    /// The logins since a session last worked.
    vain_logins: u32,
    /// The requests that a new session did not help, and until when they do not ask for another.
    forbidden: HashMap<u64, Instant>,
}

impl Login {
    pub fn new(mut request: Request, token: TokenPlace) -> Result<Self, Message> {
        header_map([(token.header(), token.prefix())])?;
        request.is_login = true;
        Ok(Self { request, token, state: Mutex::default() })
    }

    /// Does `work` with the session's headers, and once more with new ones if those are refused.
    /// `request` is the digest of what it asks for.
    pub(super) async fn with_session<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        api: &Api,
        request: u64,
        work: impl Fn(Arc<HeaderMap>) -> F,
    ) -> Result<T, Failure> {
        let session = self.session(api, None).await?;
        let outcome = work(session.clone()).await;
        if !self.note_outcome(&outcome).await {
            return outcome;
        }
        let is_forbidden = self
            .state
            .lock()
            .await
            .forbidden
            .get(&request)
            .is_some_and(|until| *until > Instant::now());
        let renewed = self.session(api, Some(&session).filter(|_| !is_forbidden)).await?;
        if Arc::ptr_eq(&renewed, &session) {
            return outcome;
        }
        let outcome = work(renewed).await;
        if self.note_outcome(&outcome).await {
            let forbidden = &mut self.state.lock().await.forbidden;
            forbidden.retain(|_, until| *until > Instant::now());
            forbidden.insert(request, Instant::now() + FORBIDDEN_WAIT);
        }
        outcome
    }

    /// Returns whether the session was refused.
    async fn note_outcome<T>(&self, outcome: &Result<T, Failure>) -> bool {
        if let Err(failure) = outcome {
            return matches!(failure.fault, Fault::Denied | Fault::LoginPage);
        }
        let mut state = self.state.lock().await;
        if state.session.is_some() {
            state.vain_logins = 0;
            state.next_login = None;
        }
        false
    }

    /// Requests that were refused together share one new login.
    async fn session(
        &self,
        api: &Api,
        refused: Option<&Arc<HeaderMap>>,
    ) -> Result<Arc<HeaderMap>, Failure> {
        let mut state = self.state.lock().await;
        let may_log_in = state.next_login.is_none_or(|next| Instant::now() >= next);
        state
            .session
            .take_if(|own| may_log_in && refused.is_some_and(|refused| Arc::ptr_eq(own, refused)));
        if let Some(session) = &state.session {
            return Ok(session.clone());
        }
        if let Some(refusal) = state.refusal.as_ref().filter(|_| !may_log_in) {
            return Err(refusal.clone());
        }
        let outcome = self.log_in(api).await.map(Arc::new);
        // A service that was not reached has counted no attempt.
        if outcome.as_ref().is_err_and(|failure| failure.fault != Fault::Login) {
            return outcome;
        }
        let wait = FIRST_WAIT.saturating_mul(2_u32.saturating_pow(state.vain_logins));
        *state = State {
            session: outcome.clone().ok(),
            refusal: outcome.clone().err(),
            next_login: Some(Instant::now() + wait.min(LONGEST_WAIT)),
            vain_logins: state.vain_logins.saturating_add(1),
            forbidden: std::mem::take(&mut state.forbidden),
        };
        outcome
    }

    async fn log_in(&self, api: &Api) -> Result<HeaderMap, Failure> {
        let as_refusal = |failure: Failure| match failure.fault {
            Fault::Unreachable
            | Fault::Certificate
            | Fault::NoReply
            | Fault::Unavailable
            | Fault::Throttled => failure,
            _ => Fault::Login.with(failure.detail),
        };
        let reply = api.send(&self.request, &HeaderMap::new()).await.map_err(as_refusal)?;
        envelope::check(&reply.text).map_err(as_refusal)?;
        self.token.session_of(&reply).map_err(|cause| Fault::Login.with(cause))
    }
}

impl TokenPlace {
    fn header(&self) -> &str {
        self.header.as_deref().unwrap_or(AUTHORIZATION.as_str())
    }

    fn prefix(&self) -> &str {
        let is_authorization = self.header().eq_ignore_ascii_case(AUTHORIZATION.as_str());
        self.prefix.as_deref().unwrap_or(if is_authorization { "Bearer " } else { "" })
    }

    /// The headers that carry a login's token and cookies.
    fn session_of(&self, reply: &Reply) -> Result<HeaderMap, Message> {
        let cookies = reply.headers.get_all(SET_COOKIE).iter();
        let cookies = cookies.filter_map(|cookie| cookie.to_str().ok()?.split(';').next());
        let cookies = Vec::from_iter(cookies).join("; ");
        let mut pairs = Vec::from_iter((!cookies.is_empty()).then_some((COOKIE.as_str(), cookies)));
        let text = Some(&reply.text).filter(|text| text.len() <= MAX_LOGIN_REPLY_BYTES);
        let json = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let token = self.token_in(&json);
        if token.is_some() || self.pointer.is_some() || pairs.is_empty() {
            let token = token.context(message!(
                "its reply has no token; say where that is, as in login.token = \"/data/token\""
            ))?;
            let prefix = if token.starts_with(self.prefix()) { "" } else { self.prefix() };
            pairs.push((self.header(), format!("{prefix}{token}")));
        }
        header_map(pairs.iter().map(|(name, value)| (*name, &value[..])))
    }

    fn token_in<'a>(&self, reply: &'a Json) -> Option<&'a str> {
        let by_name = |holder: &'a Json| TOKEN_NAMES.iter().find_map(|name| holder[name].as_str());
        let token = match &self.pointer {
            Some(pointer) => pointer.find(reply)?.as_str(),
            None => [reply, &reply["data"], &reply["result"]]
                .into_iter()
                .find_map(by_name)
                .or(reply["data"].as_str().filter(|text| text.is_ascii())),
        };
        token.filter(|token| !token.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn session(place: TokenPlace, text: &str, cookie: Option<&str>) -> Option<String> {
        let headers = header_map(cookie.map(|cookie| ("set-cookie", cookie))).unwrap();
        let session = place
            .session_of(&Reply { status: Default::default(), headers, text: text.to_owned() })
            .ok()?;
        let lines =
            session.iter().map(|(name, value)| format!("{name}: {}", value.to_str().unwrap()));
        Some(Vec::from_iter(lines).join("\n"))
    }

    #[test]
    fn a_token_is_found_where_services_put_it() {
        let usual = || TokenPlace { pointer: None, header: None, prefix: None };
        for text in [
            r#"{"code":200,"token":"t"}"#,
            r#"{"access_token":"t","expires_in":60}"#,
            r#"{"data":{"accessToken":"t"}}"#,
            r#"{"result":{"token":"Bearer t"}}"#,
            r#"{"data":"t"}"#,
        ] {
            assert_eq!(session(usual(), text, None).unwrap(), "authorization: Bearer t", "{text}");
        }
        assert_eq!(session(usual(), r#"{"token":""}"#, None), None);
        let cookie = Some("JSESSIONID=s; Path=/; HttpOnly");
        assert_eq!(session(usual(), "", cookie).unwrap(), "cookie: JSESSIONID=s");

        let own = || TokenPlace {
            pointer: "/a/b".to_owned().try_into().ok(),
            header: Some("X-Access-Token".into()),
            prefix: None,
        };
        assert_eq!(session(own(), r#"{"a":{"b":"t"}}"#, None).unwrap(), "x-access-token: t");
        assert_eq!(session(own(), r#"{"token":"t"}"#, cookie), None);
    }
}
