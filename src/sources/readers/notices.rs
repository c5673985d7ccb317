//! The notices that staff post in the console.

use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::json;

use crate::base::now_ms;
use crate::sources::{Contents, Reader, Request, WallSettings, Watch};
use crate::store::{KeyType, Keys, Result};

/// `from = "notices"`: a row for each notice whose time it is.
pub struct RowReader;

impl Reader for RowReader {
    fn watches(&self, keys: &Keys, _: &WallSettings) -> Vec<Watch> {
        vec![Watch::ours(keys.notices(), &[KeyType::Hash])]
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(async move {
            let notices = request.store.notices().await?;
            let now = now_ms();
            let rows = (notices.iter().filter(|notice| notice.is_showing(now)))
                .map(|notice| json!({ "text": notice.text, "start": notice.start, "end": notice.end }))
                .collect();
            let times = notices.iter().flat_map(|notice| [notice.start, notice.end]).flatten();
            let next_change = times.filter(|at| *at > now).min();
            let expires_in = next_change.map(|at| Duration::from_millis(at.abs_diff(now)));
            Ok(Contents { expires_in, ..request.answer_with(rows) })
        })
    }
}
