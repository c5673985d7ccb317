//! A request, as a route's handler sees it.

use std::{borrow::Cow, net::SocketAddr, pin::Pin, sync::Arc, time::Duration};

use bytes::{Buf, BufMut, Bytes};
use futures_util::{Stream, StreamExt};
use hyper::{HeaderMap, upgrade::OnUpgrade};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tracing::warn;

use super::reply::{Problem, Reply};
use super::{Web, reply};
use crate::base::budget::Share;
use crate::base::{Message, Name, json, message, offload};

const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// For a client to take an answer, with a second more for each MiB.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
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
    pub share: Share,
    /// Closes the connection.
    pub hang_up: CancellationToken,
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
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    pub items: Vec<T>,
    pub total: u64,
    pub page: u64,
    pub size: u64,
}

/// A `Page` as JSON, with its items written as they are fetched.
pub struct PageWriter {
    json: Vec<u8>,
}

impl PageWriter {
    const START: &[u8] = br#"{"items":["#;

    pub fn expecting(bytes: usize) -> Self {
        let mut json = Vec::with_capacity(bytes + 256);
        json.extend(Self::START);
        Self { json }
    }

    pub fn bytes(&self) -> usize {
        self.json.len()
    }

    pub fn add(&mut self, item: impl Serialize) {
        if self.json.len() > Self::START.len() {
            self.json.push(b',');
        }
        serde_json::to_writer(&mut self.json, &item).expect("items have only string keys");
    }

    pub fn finish(mut self, Paging { page, size }: Paging, total: u64) -> Vec<u8> {
        self.json.extend(format!(r#"],"total":{total},"page":{page},"size":{size}}}"#).bytes());
        self.json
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

    /// Refuses a viewer, unless the settings have made `public` what is asked for.
    pub fn admit_unless_public(&self, is_public: bool) -> Result<(), Problem> {
        if is_public { Ok(()) } else { self.web.policy.admit_to_private(self) }
    }

    /// No body at all counts as `{}`.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Problem> {
        self.capped_json(|| message!("the body has too many items"))
    }

    pub fn capped_json<'a, T: Deserialize<'a>>(
        &'a self,
        if_too_many: impl FnOnce() -> Message,
    ) -> Result<T, Problem> {
        let body = if self.body.trim_ascii().is_empty() { b"{}" } else { &self.body[..] };
        json::parse(body).map_err(|fault| Problem::bad_request(fault.text(if_too_many)))
    }

    /// For whatever goes through a body that may be large.
    pub async fn digest<T>(&self, work: impl FnOnce() -> T) -> T {
        offload::in_turn(self.body.len(), work).await
    }

    pub fn paging(&self, max_size: u64) -> Result<Paging, Problem> {
        let number = |name: &str, default: u64, max: u64| {
            let Some(text) = self.query(name) else { return Ok(default) };
            let valid = text.trim().parse().ok().filter(|number| (1..=max).contains(number));
            valid.ok_or_else(|| {
                Problem::bad_request(message!(
                    "`{name}` must be a whole number from 1 to {max}",
                    name,
                    max
                ))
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
        let too_large = || {
            Problem::new(
                413,
                message!("the body is over this route's limit of {limit} bytes", limit),
            )
        };
        let length = self.header("content-length").and_then(|length| length.parse().ok());
        if length > Some(limit) {
            return Err(too_large());
        }
        let read = async {
            while let Some(chunk) = chunks.next().await {
                let chunk =
                    chunk.map_err(|_| Problem::bad_request(message!("the body was cut short")))?;
                if self.body.len() + chunk.remaining() > limit {
                    return Err(too_large());
                }
                self.share.grow(chunk.remaining())?;
                // Growing by doubling would hold up to twice what the budget counts.
                if let Some(length) = length.filter(|length| self.body.len() * 16 >= *length) {
                    self.body.reserve_exact(length.saturating_sub(self.body.len()));
                }
                self.body.put(chunk);
            }
            Ok(())
        };
        let too_slow = |_| {
            Problem::new(
                408,
                message!("the body did not arrive within {seconds}s", BODY_TIMEOUT.as_secs()),
            )
        };
        timeout(BODY_TIMEOUT, read).await.map_err(too_slow)?
    }

    /// For a handler that holds its body this many times over, parsed and on its way to Redis.
    pub fn reserve_copies(&mut self, copies: usize) -> Result<(), Problem> {
        Ok(self.share.grow_to(self.body.len() * copies)?)
    }

    /// An answer that may be large. It counts against the budget until it has been sent, so
    /// a client has only so long to take it.
    pub fn answer_large(mut self, json: Vec<u8>) -> Reply {
        struct Counted {
            json: Vec<u8>,
            _share: Share,
            _deadline: AbortOnDropHandle<()>,
        }
        impl AsRef<[u8]> for Counted {
            fn as_ref(&self) -> &[u8] {
                &self.json
            }
        }
        self.share.settle(json.len());
        let peer = self.peer;
        let hang_up = self.hang_up;
        let patience = ANSWER_TIMEOUT + Duration::from_secs(json.len() as u64 >> 20);
        let _deadline = AbortOnDropHandle::new(tokio::spawn(async move {
            sleep(patience).await;
            warn!("{peer} did not take its answer within {patience:?}, so it was cut off");
            hang_up.cancel();
        }));
        let body = Bytes::from_owner(Counted { json, _share: self.share, _deadline });
        Ok(reply::content(200, "application/json", body))
    }
}
