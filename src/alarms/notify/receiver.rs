//! A `[[notify]]` table, and one post to it.

use std::{io, time::Duration};

use reqwest::{Client, Response, redirect::Policy};
use url::Url;

use super::formats::{Format, Post, error_code};
use super::refusal::FailureCause;
use super::wording::{Digest, Wording};
use crate::alarms::Addressee;
use crate::base::{Message, Name, Secret, ToMessage, digest, message, now_ms, tls};
use crate::rows::{Level, shortened};

pub const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 64 << 10;
/// A shorter part of a URL is no token.
const LEAST_TOKEN_BYTES: usize = 6;

/// A chat or a program that is sent alarms. It has no `Debug`, since its URL is a secret.
#[derive(Clone)]
pub struct Receiver {
    pub name: Name,
    pub queue: Name,
    pub format: Format,
    /// The lowest level that it is sent.
    pub level: Level,
    pub url: Url,
    pub secret: Option<Secret>,
}

/// Why a post was not taken.
pub struct Failure {
    /// With no part of the URL or the secret.
    pub reason: Message,
    pub retry_after: Duration,
    pub cause: FailureCause,
}

impl Receiver {
    pub fn addressee(&self) -> Addressee {
        Addressee { name: self.name.clone(), level: self.level, digest: self.digest() }
    }

    /// Changes with any of its settings.
    pub fn digest(&self) -> u64 {
        digest((
            &self.name,
            self.format,
            self.level as u8,
            &self.url,
            self.secret.as_ref().map(Secret::expose),
        ))
    }

    pub async fn send(&self, digest: &Digest, wording: &Wording) -> Result<(), Failure> {
        let (response, body) = self.exchange(digest, wording).await.map_err(|error| Failure {
            reason: self.redacted(&error),
            retry_after: Duration::ZERO,
            cause: FailureCause::Receiver,
        })?;
        let wait = response
            .headers()
            .get("retry-after")
            .and_then(|secs| secs.to_str().ok()?.trim().parse().ok());
        let reason = match (response.status(), self.format.complaint(&body)) {
            (status, None) if status.is_success() => return Ok(()),
            (status, None) => message!("it answered {status}", status),
            (status, Some(complaint)) => {
                message!("it answered {status} with {complaint}", status, complaint)
            }
        };
        Err(Failure {
            reason: self.redacted(&reason),
            retry_after: Duration::from_secs(wait.unwrap_or(0)),
            cause: FailureCause::of(response.status().as_u16(), error_code(&body)),
        })
    }

    async fn exchange(
        &self,
        digest: &Digest,
        wording: &Wording,
    ) -> Result<(Response, String), Message> {
        let secret = self.secret.as_ref().map(Secret::expose);
        let Post { url, headers, body } =
            self.format.post(self.url.clone(), secret, digest, wording, now_ms());
        // A redirect would turn the post into a GET, whose 200 would pass for a delivery.
        let client = tls::for_url(Client::builder(), &url)?
            .dns_resolver(crate::base::lookup::Resolver)
            .redirect(Policy::none())
            .timeout(TIMEOUT)
            .build()
            .map_err(explained)?;
        let request = client.post(url).header("content-type", "application/json; charset=utf-8");
        let request =
            headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        let mut response = request.body(body).send().await.map_err(explained)?;
        let mut answer = Vec::new();
        while answer.len() < MAX_ANSWER_BYTES
            && let Some(chunk) = response.chunk().await.map_err(explained)?
        {
            answer.extend(chunk);
        }
        Ok((response, String::from_utf8_lossy(&answer).into_owned()))
    }

    /// Takes the URL and the secret out of a reason, since an answer may repeat what it was sent.
    fn redacted(&self, reason: &Message) -> Message {
        reason.map_verbatim(&|text| self.without_secrets(text))
    }

    fn without_secrets(&self, text: &str) -> String {
        let parts = self.url[url::Position::BeforeUsername..].split(['/', '?', '&', '=', '@', ':']);
        let tokens = parts.filter(|part| part.len() >= LEAST_TOKEN_BYTES);
        let decoded = |token| percent_encoding::percent_decode_str(token).decode_utf8_lossy();
        let secrets = tokens
            .flat_map(|token| [token.into(), decoded(token)])
            .chain(self.secret.as_ref().map(|secret| secret.expose().into()));
        let text = secrets.fold(text.to_owned(), |text, secret| text.replace(&*secret, "…"));
        shortened(&text.replace(char::is_control, " "), 200)
    }
}

fn explained(error: reqwest::Error) -> Message {
    match tls::Problem::with_https(&error) {
        Some(problem) => problem.reason,
        None if error.is_timeout() => {
            message!("it gave no answer within {} s", TIMEOUT.as_secs())
        }
        None => {
            let error = anyhow::Error::from(error.without_url());
            let root = error.root_cause();
            let cause = root
                .downcast_ref()
                .map_or_else(|| Message::from_display(root), io::Error::to_message);
            message!("it cannot be reached: {}", cause)
        }
    }
}
