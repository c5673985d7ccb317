//! A connection's `login`: fetches a token or a session's cookies, and renews them when they are refused.

use std::{sync::Arc, time::Duration};

use reqwest::header::{AUTHORIZATION, COOKIE, HeaderMap, SET_COOKIE};
use serde_json::Value as Json;
use tokio::{sync::Mutex, time::Instant};

use super::{Api, Reply, Request, header_map};
use crate::base::{Context, Message, Pointer, message};
use crate::sources::pull::{Failure, Fault, reply};

const TOKEN_NAMES: [&str; 5] = ["token", "access_token", "accessToken", "id_token", "tokenValue"];
const MAX_LOGIN_REPLY_BYTES: usize = 1 << 20;
/// Many services lock an account after a few wrong passwords, so each refusal doubles this wait.
const FIRST_WAIT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
/// After a new session was refused too, so that one forbidden path does not log in for ever.
const WAIT_TO_RENEW: Duration = Duration::from_secs(60);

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
    refusal: Option<Refusal>,
    renews_after: Option<Instant>,
}

/// A login that was refused, and is not tried again before a wait.
struct Refusal {
    failure: Failure,
    at: Instant,
    wait: Duration,
}

impl Login {
    pub fn new(mut request: Request, token: TokenPlace) -> Result<Self, Message> {
        header_map([(token.header(), token.prefix())])?;
        request.is_login = true;
        Ok(Self { request, token, state: Mutex::default() })
    }

    /// Does `work` with the session's headers, and once more with new ones if those are refused.
    pub(super) async fn with_session<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        api: &Api,
        work: impl Fn(Arc<HeaderMap>) -> F,
    ) -> Result<T, Failure> {
        let is_refusal = |outcome: &Result<T, Failure>| {
            outcome
                .as_ref()
                .is_err_and(|failure| matches!(failure.fault, Fault::Denied | Fault::LoginPage))
        };
        let session = self.session(api, None).await?;
        let outcome = work(session.clone()).await;
        if !is_refusal(&outcome) {
            return outcome;
        }
        let renewed = self.session(api, Some(&session)).await?;
        if Arc::ptr_eq(&renewed, &session) {
            return outcome;
        }
        let outcome = work(renewed).await;
        if is_refusal(&outcome) {
            self.state.lock().await.renews_after = Some(Instant::now() + WAIT_TO_RENEW);
        }
        outcome
    }

    /// Requests that were refused together share one new login.
    async fn session(
        &self,
        api: &Api,
        refused: Option<&Arc<HeaderMap>>,
    ) -> Result<Arc<HeaderMap>, Failure> {
        let mut state = self.state.lock().await;
        let may_renew = state.renews_after.is_none_or(|after| Instant::now() >= after);
        state
            .session
            .take_if(|own| may_renew && refused.is_some_and(|refused| Arc::ptr_eq(own, refused)));
        if let Some(session) = &state.session {
            return Ok(session.clone());
        }
        if let Some(refusal) = state.refusal.as_ref().filter(|last| last.at.elapsed() < last.wait) {
            return Err(refusal.failure.clone());
        }
        match self.log_in(api).await {
            Ok(session) => {
                state.refusal = None;
                Ok(state.session.insert(Arc::new(session)).clone())
            }
            Err(failure) if failure.fault == Fault::Login => {
                let doubled = state.refusal.as_ref().map(|last| (last.wait * 2).min(LONGEST_WAIT));
                let wait = doubled.unwrap_or(FIRST_WAIT);
                state.refusal =
                    Some(Refusal { failure: failure.clone(), at: Instant::now(), wait });
                Err(failure)
            }
            Err(failure) => Err(failure),
        }
    }

    async fn log_in(&self, api: &Api) -> Result<HeaderMap, Failure> {
        let as_refusal = |failure: Failure| match failure.fault {
            Fault::Denied | Fault::Reported | Fault::NotData => Fault::Login.with(failure.detail),
            _ => failure,
        };
        let reply = api.send(&self.request, &HeaderMap::new()).await.map_err(as_refusal)?;
        reply::check_wrapper(&reply.text).map_err(as_refusal)?;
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
        let session = place.session_of(&Reply { headers, text: text.to_owned() }).ok()?;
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
