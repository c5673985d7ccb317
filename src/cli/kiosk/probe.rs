//! Asks the server whether it lets this display in, and keeps the token that did. Chromium saves
//! its cookies only twice a minute, so a stop or a power cut would lose one.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::Context;
use percent_encoding::percent_decode_str;
use reqwest::{Response, StatusCode, header::CONTENT_TYPE, header::SET_COOKIE};
use tracing::warn;
use url::Url;

use super::address::Address;
use super::folders::write_private;
use crate::base::fingerprint;
use crate::cli::client::Api;
use crate::web::access::VIEW_COOKIE;

const MOST_TOKEN_BYTES: u64 = 4096;
/// How much of a page is read to see whether it is the wall.
const MOST_PAGE_BYTES: usize = 16 << 10;

/// Fetches the wall's page as the browser would, to see what the browser will get.
pub struct Probe {
    pub address: Address,
    server: Api,
    token_file: Option<PathBuf>,
    /// Holds the last token that the server accepted.
    kept_file: PathBuf,
}

/// The address to open, and what the server answers there.
pub struct ProbeResult {
    /// With the token, if there is one.
    pub url: Url,
    pub answer: Answer,
}

/// What kind of page the wall's address gives.
#[derive(Clone, Copy)]
pub enum Answer {
    Wall,
    TokenRefusal,
    /// Such as of a screen that does not exist.
    Refusal,
    /// A proxy's or a captive portal's.
    ForeignPage,
    ForeignError,
}

impl Answer {
    async fn of(mut response: Response) -> Self {
        let kind = response.headers().get(CONTENT_TYPE);
        if kind.is_some_and(|kind| kind == "application/problem+json") {
            return Self::Refusal;
        }
        if !response.status().is_success() {
            return Self::ForeignError;
        }
        let mut start = Vec::new();
        while start.len() < MOST_PAGE_BYTES
            && let Ok(Some(more)) = response.chunk().await
        {
            start.extend(more);
        }
        let is_wall = String::from_utf8_lossy(&start).contains(r#"id="boot""#);
        if is_wall { Self::Wall } else { Self::ForeignPage }
    }
}

impl Probe {
    pub fn new(address: Address, token_file: Option<PathBuf>, dir: &Path) -> anyhow::Result<Self> {
        if let Some(path) = &token_file {
            read_token(path).with_context(|| format!("cannot read {}", path.display()))?;
        }
        let kept_file = dir.join("kiosk-tokens").join(fingerprint(address.server().as_bytes()));
        Ok(Self {
            server: Api::new(address.with_token(None), None)?,
            address,
            token_file,
            kept_file,
        })
    }

    /// Tries each token that is at hand. Fails while the server does not answer.
    pub async fn check(&self) -> anyhow::Result<ProbeResult> {
        let kept = read_token(&self.kept_file).ok();
        let from_file = self.token_file.as_deref().and_then(|path| read_token(path).ok());
        let mut tokens = vec![from_file.as_deref(), self.address.token.as_deref(), kept.as_deref()];
        tokens.retain(|token| token.is_some_and(|token| !token.is_empty()));
        tokens.dedup();
        if tokens.is_empty() {
            tokens.push(None);
        }
        for &token in &tokens {
            let answer = self.server.probe(self.address.with_token(token)).await?;
            if answer.status() == StatusCode::UNAUTHORIZED {
                continue;
            }
            let granted = view_token_in(&answer);
            if let Some(new) = granted.as_ref().filter(|_| granted != kept)
                && let Err(error) = write_private(&self.kept_file, new)
            {
                warn!("cannot keep the token in {}: {error}", self.kept_file.display());
            }
            let url = self.address.with_token(granted.as_deref().or(token));
            return Ok(ProbeResult { url, answer: Answer::of(answer).await });
        }
        Ok(ProbeResult { url: self.address.with_token(tokens[0]), answer: Answer::TokenRefusal })
    }
}

fn read_token(path: &Path) -> io::Result<String> {
    let text = io::read_to_string(File::open(path)?.take(MOST_TOKEN_BYTES))?;
    Ok(text.trim_start_matches('\u{feff}').trim().to_owned())
}

/// The view token in the cookie that the server sets. The server gives that in return for the write
/// token too, which a display must not keep.
fn view_token_in(answer: &Response) -> Option<String> {
    answer.headers().get_all(SET_COOKIE).iter().find_map(|line| {
        let pair = line.to_str().ok()?.split(';').next()?;
        let (_, value) = pair.strip_prefix(VIEW_COOKIE)?.split_once('=')?;
        Some(percent_decode_str(value).decode_utf8().ok()?.into_owned())
    })
}
