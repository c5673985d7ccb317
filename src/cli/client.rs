//! A client of keywall's HTTP API, for the subcommands and the demo.

use std::{fmt, time::Duration};

use anyhow::{Context, bail};
use reqwest::{Client, Method, RequestBuilder, Url};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::base::{Secret, tls};

/// Longer than the wait that a claim asks for.
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Api {
    http: Client,
    base: Url,
    token: Option<Secret>,
}

/// The server answered with an error.
#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    detail: String,
}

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

    /// `None` for an answer with no body.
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
        let (status, body) = exchange.await.map_err(explained).with_context(unreachable)?;
        if !status.is_success() {
            let problem: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
            let detail = problem["detail"]
                .as_str()
                .map_or(format!("the server answered {status}"), str::to_owned);
            // That advice is for a browser.
            let detail = match detail.split_once("add ?token=") {
                Some((need, _)) => format!("{need}give it with --token, or in KEYWALL_TOKEN"),
                None if detail.starts_with("sign in") => {
                    "this needs the admin token: give it with --token".into()
                }
                None => detail,
            };
            bail!(Refusal { status: status.as_u16(), detail });
        }
        (!body.is_empty())
            .then(|| serde_json::from_slice(&body))
            .transpose()
            .context("the answer is not keywall's")
    }

    /// Fails unless something other than a proxy's error answers at a page's address.
    pub async fn probe(&self, page: Url) -> anyhow::Result<reqwest::Response> {
        let answer = self.http.get(page).send().await.map_err(explained)?;
        anyhow::ensure!(!answer.status().is_server_error(), "it answers {}", answer.status());
        Ok(answer)
    }
}

/// Leaves out the URL, which may hold a token.
fn explained(error: reqwest::Error) -> anyhow::Error {
    tls::Problem::with_https(&error).map_or_else(|| error.without_url().into(), Into::into)
}

/// Whether the request certainly never reached the server.
pub fn is_unsent(error: &anyhow::Error) -> bool {
    error.is::<tls::Problem>() || error.downcast_ref().is_some_and(reqwest::Error::is_connect)
}

/// The status, if the error is an answer from the server.
pub fn status_of(error: &anyhow::Error) -> Option<u16> {
    error.downcast_ref::<Refusal>().map(|refusal| refusal.status)
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Refusal {}
