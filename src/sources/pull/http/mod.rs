//! Requests to an HTTP service.
//!
//! Invariant: no request leaves the connection's URL, so its headers and its token go nowhere else.

mod base;
mod login;
mod request;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Client, StatusCode, redirect::Policy};
use tokio::time::Instant;

use super::fault::{one_line, root_cause};
use super::selection::shortfall_of;
use super::{Failure, Fault, Fetched, MAX_PULLED_BYTES, reply};
use crate::base::{Encoding, Message, lookup, message, now, offload, tls};
pub use base::Base;
pub use login::{Login, TokenPlace};
pub use request::{Body, Request, header_map};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REDIRECTS: usize = 5;
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);
/// For a 429 that does not say how long.
const USUAL_PAUSE: Duration = Duration::from_secs(30);
const LOGIN_ADDRESS_WORDS: [&str; 5] = ["login", "signin", "sso", "oauth", "authorize"];

/// An HTTP connection's settings.
pub struct ApiSettings {
    pub base: Base,
    pub headers: HeaderMap,
    pub login: Option<Login>,
    /// PEM certificates to trust instead of the system's.
    pub ca: Option<Vec<u8>>,
    /// In place of the one that replies state.
    pub encoding: Option<Encoding>,
}

/// One HTTP service.
pub struct Api {
    settings: ApiSettings,
    client: OnceLock<Result<Client, Message>>,
    /// Until when the service has asked to be left alone.
    paused_until: Mutex<Option<Instant>>,
}

/// A reply whose status is a success.
struct Reply {
    headers: HeaderMap,
    text: String,
}

impl Api {
    pub fn new(settings: ApiSettings) -> Self {
        Self { settings, client: OnceLock::new(), paused_until: Mutex::default() }
    }

    pub fn base(&self) -> &Base {
        &self.settings.base
    }

    /// `timeout` covers a login too.
    pub(super) async fn fetch(
        &self,
        request: &Request,
        timeout: Duration,
    ) -> Result<Fetched, Failure> {
        let fetch = async {
            let Some(login) = &self.settings.login else {
                return self.fetch_with(request, &HeaderMap::new()).await;
            };
            let fetch =
                |session: Arc<HeaderMap>| async move { self.fetch_with(request, &session).await };
            login.with_session(self, fetch).await
        };
        tokio::time::timeout(timeout, fetch).await.unwrap_or_else(|_| Err(no_reply(timeout)))
    }

    /// Logs in, or else sees whether the service answers at all. For the doctor.
    pub async fn check(&self, timeout: Duration) -> Result<(), Failure> {
        let check = async {
            match &self.settings.login {
                Some(login) => login.with_session(self, |_| async { Ok(()) }).await,
                None => {
                    let head = self.client()?.head(self.base().url().clone());
                    head.send().await.map(drop).map_err(of_transport)
                }
            }
        };
        tokio::time::timeout(timeout, check).await.unwrap_or_else(|_| Err(no_reply(timeout)))
    }

    pub fn has_login(&self) -> bool {
        self.settings.login.is_some()
    }

    async fn fetch_with(&self, request: &Request, session: &HeaderMap) -> Result<Fetched, Failure> {
        let Reply { headers, text } = self.send(request, session).await?;
        let content_type = header(&headers, CONTENT_TYPE.as_str()).to_lowercase();
        let is_csv = ["csv", "tab-separated"].iter().any(|name| content_type.contains(name))
            || request.url.path().to_lowercase().ends_with(".csv");
        offload::in_turn(text.len(), || {
            let mut fetched = reply::of_service(text, is_csv)?;
            if let Ok(total) = header(&headers, "x-total-count").parse() {
                fetched.shortfall = shortfall_of(&fetched.json, total).or(fetched.shortfall);
            }
            Ok(fetched)
        })
        .await
    }

    async fn send(&self, request: &Request, session: &HeaderMap) -> Result<Reply, Failure> {
        let paused_for = self.paused_until.lock().map(|until| until - Instant::now());
        if let Some(wait) = paused_for.filter(|wait| !wait.is_zero()) {
            let detail = message!("an earlier reply had a Retry-After");
            return Err(Failure { retry_after: Some(wait), ..Fault::Throttled.with(detail) });
        }
        let client = self.client()?;
        let mut headers = HeaderMap::new();
        headers.insert(
            ACCEPT,
            "application/json, text/csv;q=0.9, */*;q=0.1".parse().expect("a valid header"),
        );
        let outgoing = match &request.body {
            Some(body) => {
                headers.insert(CONTENT_TYPE, body.content_type());
                client.post(request.url.clone()).body(body.text.clone())
            }
            None => client.get(request.url.clone()),
        };
        let outgoing = outgoing
            .headers(headers)
            .headers(self.settings.headers.clone())
            .headers(session.clone());
        let mut response = outgoing.send().await.map_err(of_transport)?;
        let status = response.status();
        let headers = std::mem::take(response.headers_mut());
        let body = read_body(response).await;
        let text = body.and_then(|body| reply::text_in(&body, self.encoding_of(&headers)));
        // A form's login answers with a redirect that sets a cookie.
        let is_form_login = request.is_login && status.is_redirection();
        match status.is_success() || is_form_login {
            true => Ok(Reply { headers, text: text? }),
            false => Err(self.of_status(status, &headers, &text.unwrap_or_default())),
        }
    }

    fn encoding_of(&self, headers: &HeaderMap) -> Encoding {
        let content_type = header(headers, CONTENT_TYPE.as_str()).to_lowercase();
        let stated = content_type.split(';').find_map(|part| part.trim().strip_prefix("charset="));
        let stated = stated.and_then(|label| label.trim_matches('"').to_owned().try_into().ok());
        self.settings.encoding.or(stated).unwrap_or_default()
    }

    fn of_status(&self, status: StatusCode, headers: &HeaderMap, body: &str) -> Failure {
        let location = header(headers, LOCATION.as_str()).to_lowercase();
        let leads_to_login = LOGIN_ADDRESS_WORDS.iter().any(|word| location.contains(word));
        let fault = match status.as_u16() {
            300..=399 if leads_to_login => Fault::LoginPage,
            300..=399 => Fault::Redirected,
            401 | 403 => Fault::Denied,
            429 => Fault::Throttled,
            502..=504 => Fault::Unavailable,
            _ => Fault::Reported,
        };
        let detail = match reply::words_in(body) {
            _ if status.is_redirection() => {
                // Its query may hold a ticket.
                let address = header(headers, LOCATION.as_str()).split(['?', ';']).next();
                message!(
                    "{status} to {address}; keywall follows at most {MAX_REDIRECTS} redirects, and only under the connection's `url`",
                    status,
                    one_line(address.unwrap_or_default()),
                    MAX_REDIRECTS
                )
            }
            Some(words) => Message::verbatim(status).because(one_line(&words)),
            None => Message::verbatim(status),
        };
        let asked = retry_after(header(headers, RETRY_AFTER.as_str()), now());
        let retry_after = asked.or((fault == Fault::Throttled).then_some(USUAL_PAUSE));
        if let Some(wait) = retry_after {
            *self.paused_until.lock() = Some(Instant::now() + wait);
        }
        Failure { fault, detail, retry_after }
    }

    fn client(&self) -> Result<&Client, Failure> {
        let client = self.client.get_or_init(|| self.new_client());
        client.as_ref().map_err(|cause| Fault::Certificate.with(cause))
    }

    fn new_client(&self) -> Result<Client, Message> {
        let ApiSettings { base, ca, login, .. } = &self.settings;
        let scope = base.clone();
        let login_url = login.as_ref().map(|login| login.request.url.clone());
        let redirects = Policy::custom(move |attempt| {
            let is_login = attempt.previous().first() == login_url.as_ref();
            let is_allowed =
                attempt.previous().len() <= MAX_REDIRECTS && scope.contains(attempt.url());
            if is_allowed && !is_login { attempt.follow() } else { attempt.stop() }
        });
        let builder = match ca {
            Some(ca) => Client::builder().tls_backend_preconfigured(tls::verifying(Some(ca))?),
            None => tls::for_url(Client::builder(), base.url())?,
        };
        let builder = builder.dns_resolver(lookup::Resolver).redirect(redirects).referer(false);
        let builder = builder.connect_timeout(CONNECT_TIMEOUT).user_agent("keywall");
        builder.build().map_err(|error| root_cause(&error))
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().trim()
}

async fn read_body(mut response: reqwest::Response) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(of_transport)? {
        if body.len() + chunk.len() > MAX_PULLED_BYTES {
            let detail = message!("it is over {} MiB; ask for fewer rows", MAX_PULLED_BYTES >> 20);
            return Err(Fault::TooLarge.with(detail));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The error's own text is left out, since it has the URL.
fn of_transport(error: reqwest::Error) -> Failure {
    let error = error.without_url();
    match tls::Problem::with_connection(&error) {
        Some(problem) => Fault::Certificate.with(problem),
        None if error.is_connect() => Fault::Unreachable.with(root_cause(&error)),
        None => Fault::NoReply.with(root_cause(&error)),
    }
}

fn no_reply(timeout: Duration) -> Failure {
    Fault::NoReply.with(message!("its `timeout` is {time}", format!("{timeout:?}")))
}

/// The header gives either seconds or a date.
fn retry_after(header: &str, now: jiff::Timestamp) -> Option<Duration> {
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
        Some(date.duration_since(now).try_into().unwrap_or_default())
    };
    let wait = header.parse().ok().map(Duration::from_secs).or_else(until_date)?;
    Some(wait.min(LONGEST_PAUSE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_seconds_or_a_date() {
        let now = "2027-01-02T08:00:00Z".parse().unwrap();
        for (header, seconds) in [
            ("120", Some(120)),
            ("Sat, 02 Jan 2027 08:01:30 GMT", Some(90)),
            ("Sat, 02 Jan 2027 07:00:00 GMT", Some(0)),
            ("99999999999999", Some(24 * 3600)),
            ("soon", None),
            ("", None),
        ] {
            assert_eq!(retry_after(header, now), seconds.map(Duration::from_secs), "{header}");
        }
    }
}
