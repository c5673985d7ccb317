//! A request, as a route's handler sees it.

use std::{borrow::Cow, net::SocketAddr, pin::Pin, sync::Arc, time::Duration};

use bytes::{Buf, BufMut, Bytes};
use futures_util::{Stream, StreamExt};
use hyper::{HeaderMap, upgrade::OnUpgrade};

use serde::Deserialize;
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

/// An HTTP request, with the server that it came to.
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
    /// This request's part of the memory budget.
    pub share: Share,
    /// Closes the connection.
    pub hang_up: CancellationToken,
}

/// An answer's body, which counts against the memory budget until it has been sent.
struct BudgetedBody {
    json: Vec<u8>,
    _share: Share,
    /// The task that closes the connection if the client is too slow.
    _deadline: AbortOnDropHandle<()>,
}

impl AsRef<[u8]> for BudgetedBody {
    fn as_ref(&self) -> &[u8] {
        &self.json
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

    /// Parses the body. An empty body counts as `{}`.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Problem> {
        self.capped_json(|| message!("the body has too many items"))
    }

    /// Parses the body, and fails with `if_too_many` if a list in it is over its limit.
    pub fn capped_json<'a, T: Deserialize<'a>>(
        &'a self,
        if_too_many: impl FnOnce() -> Message,
    ) -> Result<T, Problem> {
        let body = if self.body.trim_ascii().is_empty() { b"{}" } else { &self.body[..] };
        json::parse(body).map_err(|fault| Problem::bad_request(fault.text(if_too_many)))
    }

    /// Runs work that goes through the body, off the async workers if the body is large.
    pub async fn process_body<T>(&self, work: impl FnOnce() -> T) -> T {
        offload::in_turn(self.body.len(), work).await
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

    /// Reserves memory for a handler that holds this many copies of the body at once.
    pub fn reserve_copies(&mut self, copies: usize) -> Result<(), Problem> {
        Ok(self.share.grow_to(self.body.len() * copies)?)
    }

    /// An answer that may be large. It counts against the budget until it has been sent, so
    /// a client has only so long to take it.
    pub fn answer_large(mut self, json: Vec<u8>) -> Reply {
        self.share.settle(json.len());
        let peer = self.peer;
        let hang_up = self.hang_up;
        let time_limit = ANSWER_TIMEOUT + Duration::from_secs(json.len() as u64 >> 20);
        let _deadline = AbortOnDropHandle::new(tokio::spawn(async move {
            sleep(time_limit).await;
            warn!("{peer} did not take its answer within {time_limit:?}, so it was cut off");
            hang_up.cancel();
        }));
        let body = Bytes::from_owner(BudgetedBody { json, _share: self.share, _deadline });
        Ok(reply::content(200, "application/json", body))
    }
}
