//! Requests to an HTTP service.
//!
//! Invariant: no request leaves the connection's URL, so its headers and its token go nowhere else.

mod base;
mod login;
mod placeholders;
mod request;

use std::io::Read;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use flate2::read::GzDecoder;
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, LOCATION, RETRY_AFTER, SET_COOKIE};
use reqwest::{Client, StatusCode, redirect::Policy};
use tokio::time::Instant;

use super::fault::{one_line, root_cause};
use super::reply::Declared;
use super::{Failure, Fault, Fetched, MAX_PULLED_BYTES, envelope, reply};
use crate::base::{Encoding, Message, lookup, message, now, offload, tls};
pub use base::Base;
pub use login::{Login, TokenPlace};
pub use request::{Body, Request, header_map};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REDIRECTS: usize = 5;
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);
/// For a 429 that does not say how long.
const USUAL_PAUSE: Duration = Duration::from_secs(30);
const CSV_TYPES: [&str; 3] = ["csv", "tab-separated", "ms-excel"];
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
    pause: Mutex<Option<Pause>>,
}

/// Until when the service has asked to be left alone, and with what failure.
#[derive(Clone, Copy)]
struct Pause {
    until: Instant,
    fault: Fault,
}

/// A reply whose status is a success.
struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    text: String,
}

impl Api {
    pub fn new(settings: ApiSettings) -> Self {
        Self { settings, client: OnceLock::new(), pause: Mutex::default() }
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
            login.with_session(self, request.digest(), fetch).await
        };
        tokio::time::timeout(timeout, fetch).await.unwrap_or_else(|_| Err(no_reply(timeout)))
    }

    /// Logs in, or else sees whether the service answers at all. For the doctor.
    pub async fn check(&self, timeout: Duration) -> Result<(), Failure> {
        let check = async {
            match &self.settings.login {
                Some(login) => login.with_session(self, 0, |_| async { Ok(()) }).await,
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
        let Reply { status, headers, text } = self.send(request, session).await?;
        let content_type = header(&headers, CONTENT_TYPE.as_str()).to_lowercase();
        let declared = match status {
            StatusCode::NO_CONTENT => Declared::NoContent,
            _ if CSV_TYPES.iter().any(|name| content_type.contains(name)) => Declared::Csv,
            _ if request.url.path().to_lowercase().ends_with(".csv") => Declared::NamedCsv,
            _ => Declared::Nothing,
        };
        let fetched = offload::in_turn(text.len(), || reply::of_service(text, declared)).await?;
        Ok(Fetched { stated_total: header(&headers, "x-total-count").parse().ok(), ..fetched })
    }

    async fn send(&self, request: &Request, session: &HeaderMap) -> Result<Reply, Failure> {
        if let Some(Pause { until, fault }) = *self.pause.lock()
            && until > Instant::now()
        {
            let detail = message!("an earlier reply had a Retry-After");
            return Err(Failure {
                retry_after: Some(until - Instant::now()),
                ..fault.with(detail)
            });
        }
        let mut request = request.clone();
        let mut response = self.send_once(&request, session).await?;
        for _ in 0..MAX_REDIRECTS {
            let location = header(response.headers(), LOCATION.as_str());
            let Some(next) = request.redirected(response.status(), location, self.base()) else {
                break;
            };
            request = next;
            response = self.send_once(&request, session).await?;
        }
        let status = response.status();
        let headers = std::mem::take(response.headers_mut());
        let body = read_body(response).await.and_then(|body| unpacked(body, &headers));
        let text = body.and_then(|body| reply::text_in(body, self.encoding_of(&headers)));
        // A form's login answers with a redirect that sets a cookie.
        let is_form_login =
            request.is_login && status.is_redirection() && headers.contains_key(SET_COOKIE);
        match status.is_success() || is_form_login {
            true => Ok(Reply { status, headers, text: text? }),
            false => Err(self.of_status(status, &headers, &text.unwrap_or_default())),
        }
    }

    async fn send_once(
        &self,
        request: &Request,
        session: &HeaderMap,
    ) -> Result<reqwest::Response, Failure> {
        let client = self.client()?;
        let outgoing = match &request.body {
            Some(body) => client
                .post(request.url.clone())
                .header(CONTENT_TYPE, body.content_type())
                .body(body.text.clone()),
            None => client.get(request.url.clone()),
        };
        let outgoing = outgoing.header(ACCEPT, "application/json, text/csv;q=0.9, */*;q=0.1");
        let outgoing = outgoing.headers(self.settings.headers.clone()).headers(session.clone());
        outgoing.send().await.map_err(of_transport)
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
            // Some frameworks report an expired token as an error of their own.
            500 if envelope::check(body).is_err_and(|failure| failure.fault == Fault::Denied) => {
                Fault::Denied
            }
            _ => Fault::Reported,
        };
        let detail = match envelope::words_in(body) {
            _ if status.is_redirection() => {
                // Its query may hold a ticket.
                let address = header(headers, LOCATION.as_str()).split(['?', ';']).next();
                message!(
                    "{status} to {address}; keywall follows at most {MAX_REDIRECTS} redirects, only under the connection's `url`, and none that would drop a `body`",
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
            *self.pause.lock() = Some(Pause { until: Instant::now() + wait, fault });
        }
        Failure { fault, detail, retry_after }
    }

    fn client(&self) -> Result<&Client, Failure> {
        let client = self.client.get_or_init(|| self.new_client());
        client.as_ref().map_err(|cause| Fault::Certificate.with(cause))
    }

    fn new_client(&self) -> Result<Client, Message> {
        let ApiSettings { base, ca, .. } = &self.settings;
        let builder = match ca {
            Some(ca) => Client::builder().tls_backend_preconfigured(tls::verifying(Some(ca))?),
            None => tls::for_url(Client::builder(), base.url())?,
        };
        let builder = builder.dns_resolver(lookup::Resolver).redirect(Policy::none());
        let builder = builder.connect_timeout(CONNECT_TIMEOUT).user_agent("keywall");
        builder.build().map_err(|error| root_cause(&error))
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().trim()
}

async fn read_body(mut response: reqwest::Response) -> Result<Vec<u8>, Failure> {
    let expected = response.content_length().unwrap_or(0).min(MAX_PULLED_BYTES as u64);
    let mut body = Vec::with_capacity(expected as usize);
    while let Some(chunk) = response.chunk().await.map_err(of_transport)? {
        if body.len() + chunk.len() > MAX_PULLED_BYTES {
            return Err(too_large());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// keywall asks for no compression, but some servers compress regardless.
fn unpacked(body: Vec<u8>, headers: &HeaderMap) -> Result<Vec<u8>, Failure> {
    if !header(headers, "content-encoding").eq_ignore_ascii_case("gzip") {
        return Ok(body);
    }
    let mut plain = Vec::new();
    let mut decoder = GzDecoder::new(&body[..]).take(MAX_PULLED_BYTES as u64 + 1);
    offload::at_once(MAX_PULLED_BYTES, || decoder.read_to_end(&mut plain))
        .map_err(|error| Fault::NotData.with(error))?;
    if plain.len() > MAX_PULLED_BYTES { Err(too_large()) } else { Ok(plain) }
}

fn too_large() -> Failure {
    Fault::TooLarge.with(message!("it is over {} MiB; ask for fewer rows", MAX_PULLED_BYTES >> 20))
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
