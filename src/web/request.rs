//! A request, as a route's handler sees it.

use std::{borrow::Cow, net::SocketAddr, pin::Pin, sync::Arc, time::Duration};

use bytes::{Buf, BufMut, Bytes};
use futures_util::{Stream, StreamExt};
use hyper::{HeaderMap, upgrade::OnUpgrade};
use serde::{Deserialize, Serialize};
use tokio::{sync::OwnedSemaphorePermit, time::timeout};

use super::Web;
use super::reply::{self, Problem, Reply};
use crate::model::{Name, json};

/// For the bodies of all requests, and large answers, together.
pub const BODY_BUDGET_BYTES: usize = 256 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_PAGE_SIZE: u64 = 10;
const MAX_PAGE: u64 = 1_000_000_000;

pub struct Request {
    pub web: Arc<Web>,
    pub peer: SocketAddr,
    /// Without the base path.
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub upgrade: Option<OnUpgrade>,
    /// The route's `{parameters}`, in order and decoded.
    pub params: Vec<String>,
    pub body: Vec<u8>,
    pub budget_share: Option<OwnedSemaphorePermit>,
}

#[derive(Clone, Copy)]
pub struct Paging {
    pub page: u64,
    pub size: u64,
}

impl Paging {
    pub fn first(self) -> u64 {
        (self.page - 1) * self.size
    }

    pub fn page<T: Serialize>(self, items: Vec<T>, total: u64) -> impl Serialize {
        #[derive(Serialize)]
        struct Page<T> {
            items: Vec<T>,
            total: u64,
            page: u64,
            size: u64,
        }
        Page { items, total, page: self.page, size: self.size }
    }
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn query(&self, name: &str) -> Option<Cow<'_, str>> {
        url::form_urlencoded::parse(self.query.as_bytes())
            .find(|(key, _)| key == name)
            .map(|(_, value)| value)
    }

    /// The first parameter, as the name of a queue, list, panel or display.
    pub fn name(&self) -> Result<Name, Problem> {
        self.params[0].parse().map_err(Problem::bad_request)
    }

    /// No body at all counts as `{}`.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Problem> {
        let body = if self.body.trim_ascii().is_empty() { b"{}" } else { &self.body[..] };
        json::parse(body).map_err(Problem::bad_request)
    }

    pub fn paging(&self, max_size: u64) -> Result<Paging, Problem> {
        let number = |name: &str, default: u64, max: u64| {
            let Some(text) = self.query(name) else { return Ok(default) };
            let valid = text.trim().parse().ok().filter(|number| (1..=max).contains(number));
            valid.ok_or_else(|| {
                Problem::bad_request(format!("`{name}` must be a whole number from 1 to {max}"))
            })
        };
        Ok(Paging {
            page: number("page", 1, MAX_PAGE)?,
            size: number("size", DEFAULT_PAGE_SIZE, max_size)?,
        })
    }

    /// Counts bytes as they come, since a chunked body states no length.
    pub async fn read_body<B: Buf>(
        &mut self,
        mut chunks: Pin<&mut impl Stream<Item = Result<B, warp::Error>>>,
        limit: usize,
    ) -> Result<(), Problem> {
        let too_large =
            || Problem::new(413, format!("the body is over this route's limit of {limit} bytes"));
        if self.header("content-length").and_then(|length| length.parse().ok()) > Some(limit) {
            return Err(too_large());
        }
        let read = async {
            while let Some(chunk) = chunks.next().await {
                let chunk = chunk.map_err(|_| Problem::bad_request("the body was cut short"))?;
                if self.body.len() + chunk.remaining() > limit {
                    return Err(too_large());
                }
                self.reserve(chunk.remaining())?;
                self.body.put(chunk);
            }
            Ok(())
        };
        let too_slow =
            |_| Problem::new(408, format!("the body did not arrive within {BODY_TIMEOUT:?}"));
        timeout(BODY_TIMEOUT, read).await.map_err(too_slow)?
    }

    /// An answer that may be large. It counts against the bodies' budget until it has been sent.
    pub fn answer_large(mut self, answer: impl Serialize) -> Reply {
        struct Counted {
            json: Vec<u8>,
            _share: Option<OwnedSemaphorePermit>,
        }
        impl AsRef<[u8]> for Counted {
            fn as_ref(&self) -> &[u8] {
                &self.json
            }
        }
        let json =
            serde_json::to_vec(&answer).map_err(|error| Problem::new(500, error.to_string()))?;
        self.reserve(json.len())?;
        let body = Bytes::from_owner(Counted { json, _share: self.budget_share });
        Ok(reply::content(200, "application/json", body))
    }

    fn reserve(&mut self, bytes: usize) -> Result<(), Problem> {
        let share = self.web.body_budget.clone().try_acquire_many_owned(bytes as u32);
        let share =
            share.map_err(|_| Problem::new(503, "too many large requests are under way"))?;
        match &mut self.budget_share {
            Some(held) => held.merge(share),
            None => self.budget_share = Some(share),
        }
        Ok(())
    }
}
