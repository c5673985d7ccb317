//! A client of keywall's HTTP API, for the subcommands and the demo.

use std::{fmt, time::Duration};

use anyhow::{Context, bail};
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::base::{Secret, tls};
use crate::settings::WebAddress;

/// Longer than the wait that a claim asks for.
const TIMEOUT: Duration = Duration::from_secs(30);

/// Where a running keywall is.
#[derive(clap::Args)]
pub struct Server {
    /// keywall's address
    #[arg(long, global = true, env = "KEYWALL_URL", default_value = "http://127.0.0.1:8080")]
    url: WebAddress,
    /// The write or admin token or, to read, the view token
    #[arg(long, global = true, env = "KEYWALL_TOKEN", hide_env_values = true)]
    token: Option<Secret>,
}

impl Server {
    pub fn api(self) -> anyhow::Result<Api> {
        Api::new(self.url.0, self.token)
    }
}

/// A client of one keywall, with the token that it sends.
#[derive(Clone)]
pub struct Api {
    http: Client,
    base: Url,
    token: Option<Secret>,
}

/// The server answered with an error.
#[derive(Debug)]
pub struct ErrorAnswer {
    pub status: u16,
    detail: String,
}

/// A job that a worker has claimed, with the token of its lease.
#[derive(Deserialize)]
pub struct ClaimedJob {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub payload: Box<RawValue>,
    pub encoding: Option<String>,
    pub attempt: u32,
    pub token: String,
}

impl Api {
    pub fn new(base: Url, token: Option<Secret>) -> anyhow::Result<Self> {
        // The server closes a connection after ten idle seconds.
        let http =
            Client::builder().no_proxy().timeout(TIMEOUT).pool_idle_timeout(Duration::from_secs(5));
        let http = http.dns_resolver(crate::base::lookup::Resolver);
        Ok(Self { http: tls::for_url(http, &base)?.build()?, base, token })
    }

    /// `path` follows `/api/v1/`. Each of its segments is escaped.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        // A URL's path cannot hold dots alone, so they go in the query, with `-` in their place.
        let is_in_query = |segment: &&str| ["-", ".", ".."].contains(segment);
        if let Ok(mut segments) = url.path_segments_mut() {
            let shown = path.iter().map(|segment| if is_in_query(segment) { "-" } else { segment });
            segments.pop_if_empty().extend(["api", "v1"]).extend(shown);
        }
        for segment in path.iter().copied().filter(is_in_query) {
            url.query_pairs_mut().append_pair("segment", segment);
        }
        let request = self.http.request(method, url);
        match &self.token {
            Some(token) => request.bearer_auth(token.expose().trim()),
            None => request,
        }
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &impl Serialize,
    ) -> anyhow::Result<Option<T>> {
        self.send(self.request(Method::POST, path).json(body)).await
    }

    /// Sends a request. Gives `None` for an answer with no body.
    pub async fn send<T: DeserializeOwned>(
        &self,
        request: RequestBuilder,
    ) -> anyhow::Result<Option<T>> {
        let exchange = async {
            let response = request.send().await?;
            Ok::<_, reqwest::Error>((response.status(), response.bytes().await?))
        };
        let unreachable =
            || format!("cannot reach keywall at {}", self.base.origin().ascii_serialization());
        let (status, body) = exchange.await.map_err(describe_failure).with_context(unreachable)?;
        if !status.is_success() {
            bail!(ErrorAnswer::new(status, &body));
        }
        if body.is_empty() {
            return Ok(None);
        }
        serde_json::from_slice(&body).map(Some).context("the answer is not keywall's")
    }

    /// Sends a request whose answer must have a body.
    pub async fn fetch<T: DeserializeOwned>(&self, request: RequestBuilder) -> anyhow::Result<T> {
        self.send(request).await?.context("the answer is empty")
    }

    /// Fails unless something other than a proxy's error answers at a page's address.
    pub async fn probe(&self, page: Url) -> anyhow::Result<reqwest::Response> {
        let answer = self.http.get(page).send().await.map_err(describe_failure)?;
        anyhow::ensure!(!answer.status().is_server_error(), "it answers {}", answer.status());
        Ok(answer)
    }
}

/// Explains a TLS fault, and leaves out the URL, which may hold a token.
fn describe_failure(error: reqwest::Error) -> anyhow::Error {
    tls::Problem::with_https(&error).map_or_else(|| error.without_url().into(), Into::into)
}

/// Whether the request certainly never reached the server.
pub fn is_unsent(error: &anyhow::Error) -> bool {
    error.is::<tls::Problem>() || error.downcast_ref().is_some_and(reqwest::Error::is_connect)
}

/// The status, if the error is an answer from the server.
pub fn status_of(error: &anyhow::Error) -> Option<u16> {
    error.downcast_ref::<ErrorAnswer>().map(|answer| answer.status)
}

impl ErrorAnswer {
    fn new(status: StatusCode, body: &[u8]) -> Self {
        let problem: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
        let detail = match problem["detail"].as_str() {
            Some(detail) => with_advice_for_terminal(detail),
            None => format!("the server answered {status}"),
        };
        Self { status: status.as_u16(), detail }
    }
}

/// The server's advice on a missing token is meant for a browser.
fn with_advice_for_terminal(detail: &str) -> String {
    if let Some((need, _)) = detail.split_once("add ?token=") {
        format!("{need}give it with --token, or in KEYWALL_TOKEN")
    } else if detail.starts_with("sign in") {
        "this needs the admin token: give it with --token".into()
    } else {
        detail.into()
    }
}

impl fmt::Display for ErrorAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for ErrorAnswer {}
