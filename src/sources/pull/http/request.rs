//! What is sent: an address, a body, and headers as the settings give them.

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use serde_json::Value as Json;
use url::Url;

use super::{Base, placeholders};
use crate::base::calendar::Timeframe;
use crate::base::{Context, Message, digest, ensure, message};
use crate::sources::dated::DateFormat;
use crate::sources::pull::period::{self, End};

const MAX_BODY_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 32;

/// A GET or, with a body, a POST.
#[derive(Clone)]
pub struct Request {
    pub url: Url,
    pub(super) body: Option<Body>,
    /// As the settings have it.
    path: String,
    pub(super) is_login: bool,
}

/// What a POST sends. A table is sent as JSON, and text as it is.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Json")]
pub struct Body {
    pub(super) text: String,
}

impl Request {
    pub fn new(base: &Base, path: &str, body: Option<Body>) -> Result<Self, Message> {
        let url = base.join(path).map_err(|cause| cause.about("path"))?;
        Ok(Self { url, body, path: path.trim().to_owned(), is_login: false })
    }

    /// The ends of a period that it has placeholders for.
    pub fn ends(&self) -> Vec<End> {
        self.texts().flat_map(placeholders::find).map(|placeholder| placeholder.end).collect()
    }

    /// Fails for an end that seems to be meant, and would be sent as text.
    pub fn check_no_end_is_missed(&self) -> Result<(), Message> {
        let Some(end) = self.texts().find_map(placeholders::joined_to_a_word) else {
            return Ok(());
        };
        Err(message!(
            "`{}` is joined to a word, so it would be sent as it is: set it apart and put any letters in `date`, or write %3A for a colon that is text",
            end.name()
        ))
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.path[..]).chain(self.body.as_ref().map(|body| &body.text[..]))
    }

    /// With the period's ends at `now` in place of their placeholders.
    pub fn filled(
        &self,
        base: &Base,
        timeframe: &Timeframe,
        format: &DateFormat,
        now: i64,
    ) -> Result<Self, Message> {
        let Some(mut ends) = timeframe.range(now) else { return Ok(self.clone()) };
        // `:to` is exclusive, so cutting off its time of day would lose the day that it lies in.
        ends.end = format.unit.around(ends.end - 1, &timeframe.calendar).end;
        let fill = |text: &str, escape: fn(&str) -> String| {
            let write = |at| escape(&format.write(at, &timeframe.calendar.zone));
            period::fill(text, &placeholders::find(text), &ends, write)
        };
        let body = self.body.as_ref().map(|Body { text }| {
            match text.trim_start().starts_with(['{', '[', '<']) {
                true => Body { text: fill(text, placeholders::json_escaped) },
                false => Body { text: fill(text, placeholders::url_encoded) },
            }
        });
        Self::new(base, &fill(&self.path, placeholders::url_encoded), body)
    }

    /// The request that a reply redirects to, if that may be sent.
    pub(super) fn redirected(
        &self,
        status: StatusCode,
        location: &str,
        base: &Base,
    ) -> Option<Self> {
        let body = match status.as_u16() {
            307 | 308 => self.body.clone(),
            // A login's answer is in the redirect itself.
            _ if self.is_login => return None,
            303 => None,
            // Without its body, a POST would ask another question.
            301 | 302 if self.body.is_none() => None,
            _ => return None,
        };
        let url = self.url.join(location).ok().filter(|url| base.contains(url))?;
        Some(Self { url, body, ..self.clone() })
    }

    /// It leaves out the connection's URL.
    pub fn digest(&self) -> u64 {
        digest((&self.path, self.body.as_ref().map(|body| &body.text)))
    }
}

impl Body {
    /// Text that is not JSON is taken for a form's fields. The connection's headers can say otherwise.
    pub(super) fn content_type(&self) -> HeaderValue {
        HeaderValue::from_static(match self.text.trim_start().starts_with(['{', '[']) {
            true => "application/json",
            false => "application/x-www-form-urlencoded",
        })
    }
}

impl TryFrom<Json> for Body {
    type Error = Message;

    fn try_from(written: Json) -> Result<Self, Message> {
        let text = if let Json::String(text) = written { text } else { written.to_string() };
        ensure!(
            text.len() <= MAX_BODY_BYTES,
            "a `body` may have at most {} KiB",
            MAX_BODY_BYTES >> 10
        );
        Ok(Self { text })
    }
}

/// No error quotes a header, since either half may be a secret that was pasted in the wrong place.
pub fn header_map<'a>(
    pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Result<HeaderMap, Message> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        ensure!(
            headers.len() < MAX_HEADERS,
            "there may be at most {limit} {what}",
            MAX_HEADERS,
            message!("headers")
        );
        let name = HeaderName::try_from(name.trim()).ok();
        let name = name.context(message!("a header's name may have only letters, digits and -"))?;
        let value = HeaderValue::from_bytes(value.trim().as_bytes()).ok();
        let mut value = value.context(message!("a header's value must be one line"))?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}
