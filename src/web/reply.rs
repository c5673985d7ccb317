//! Responses, and errors as `application/problem+json`.

use std::time::Duration;

use bytes::Bytes;
use hyper::StatusCode;
use hyper::header::{self, HeaderValue};
use schemars::JsonSchema;
use serde::Serialize;
pub use warp::reply::Response;

use crate::base::budget::Refusal;
use crate::base::health::Health;
use crate::base::{Language, Message, ToMessage, message};
use crate::queues::ClaimError;
use crate::settings::Fault;
use crate::store;
use crate::store::Cause;

/// What a route's handler returns.
pub type Reply = Result<Response, Problem>;

/// An error, in the form of RFC 9457.
#[derive(Serialize, JsonSchema)]
pub struct Problem {
    title: &'static str,
    status: u16,
    detail: Box<Message>,
    /// If `Accept-Language` starts with Chinese.
    #[serde(skip_serializing_if = "Option::is_none")]
    detail_zh: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<&'static str>,
    /// The names that lead to the field at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<Vec<String>>,
    #[serde(skip)]
    retry_after_secs: Option<u64>,
}

/// The usual form of a list.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}s")]
pub struct Items<T> {
    pub items: Vec<T>,
}

impl Problem {
    pub fn new(status: u16, detail: Message) -> Self {
        let title = status_code(status).canonical_reason().unwrap_or_default();
        Self {
            title,
            status,
            detail: Box::new(detail),
            retry_after_secs: (status == 503).then_some(1),
            detail_zh: None,
            cause: None,
            field: None,
        }
    }

    /// A 400 that names the field at fault.
    pub fn in_field(name: &str, detail: Message) -> Self {
        Self::bad_request(detail).about_field(name)
    }

    pub fn about_field(self, name: &str) -> Self {
        Self { field: Some(vec![name.into()]), ..self }
    }

    pub fn not_found(detail: Message) -> Self {
        Self::new(404, detail)
    }

    /// A 429, for an address that has sent too many wrong tokens.
    pub fn too_soon(wait: Duration) -> Self {
        let seconds = wait.as_secs() + 1;
        let detail = message!("too many wrong tokens; try again in {seconds} s", seconds);
        Self { retry_after_secs: Some(seconds), ..Self::new(429, detail) }
    }

    pub fn bad_request(detail: Message) -> Self {
        Self::new(400, detail)
    }

    /// Says that the data is damaged, if that is why Redis cannot be reached. Anyone may get this
    /// answer, so it names no path.
    pub fn with_storage_fault(mut self, health: &Health) -> Self {
        let is_damaged = || health.now().storage.is_some_and(|notice| notice.cause == "damaged");
        if self.cause == Some(Cause::Unreachable.code()) && is_damaged() {
            *self.detail = message!(
                "the private Redis cannot start, since its data is damaged: \
                `keywall doctor` says how to mend it"
            );
        }
        self
    }

    /// Adds the Chinese detail, if that is the language.
    pub fn translated(self, language: Option<Language>) -> Self {
        let is_chinese = language == Some(Language::Chinese);
        Self { detail_zh: is_chinese.then(|| self.detail.chinese().into()), ..self }
    }

    pub fn into_response(self) -> Response {
        let text = serde_json::to_vec(&self).expect("a problem has only string keys");
        let mut response = content(self.status, "application/problem+json", text);
        if self.status == 401 {
            set_header(&mut response, header::WWW_AUTHENTICATE, "Bearer");
        }
        if let Some(seconds) = self.retry_after_secs {
            set_header(&mut response, header::RETRY_AFTER, &seconds.to_string());
        }
        response
    }
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        let problem = Self::bad_request(fault.to_message());
        Self { field: Some(fault.path), ..problem }
    }
}

impl From<store::Error> for Problem {
    fn from(error: store::Error) -> Self {
        let status = if matches!(error.cause, Cause::WrongType | Cause::Limit) { 409 } else { 503 };
        Self { cause: Some(error.cause.code()), ..Self::new(status, error.reason) }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let problem = match refusal {
            Refusal::Busy => {
                Self::new(503, message!("too many large requests are under way; try again shortly"))
            }
            Refusal::TooLarge => {
                Self::new(409, message!("the answer would take over 1 GiB of memory; ask for less"))
            }
        };
        Self { cause: Some(Cause::Limit.code()), ..problem }
    }
}

impl From<askama::Error> for Problem {
    fn from(error: askama::Error) -> Self {
        Self::new(500, Message::verbatim(error))
    }
}

impl From<ClaimError> for Problem {
    fn from(error: ClaimError) -> Self {
        match error {
            ClaimError::Store(error) => error.into(),
            ClaimError::Memory(refusal) => refusal.into(),
        }
    }
}

fn status_code(status: u16) -> StatusCode {
    StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

pub fn empty(status: u16) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status_code(status);
    response
}

pub fn content(status: u16, media_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = empty(status);
    *response.body_mut() = body.into().into();
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

pub fn json(status: u16, body: impl Serialize) -> Reply {
    let text = serde_json::to_vec(&body).map_err(|error| Problem::new(500, error.to_message()))?;
    Ok(content(status, "application/json", text))
}

/// 204 if the thing was there, else 404 with `missing`.
pub fn done_if(was_found: bool, missing: Message) -> Reply {
    if was_found { Ok(empty(204)) } else { Err(Problem::not_found(missing)) }
}

/// Adds a header whose value is not fixed. One that is not valid is left out.
pub fn set_header(response: &mut Response, name: header::HeaderName, value: &str) {
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().insert(name, value);
    }
}
