//! The displays that have confirmed what they show.

use futures_util::future::BoxFuture;
use serde_json::json;

use crate::base::now_ms;
use crate::sources::{Contents, Reader, Request, WallSettings, Watch};
use crate::store::displays::REPORT_EVERY;
use crate::store::{KeyType, Keys, Result};

/// `from = "displays"`: a row for each display.
pub struct RowReader;

impl Reader for RowReader {
    fn watches(&self, keys: &Keys, _: &WallSettings) -> Vec<Watch> {
        vec![Watch::ours(keys.displays("seen"), &[KeyType::Zset])]
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(async move {
            let mut rows = Vec::new();
            for display in request.store.displays().all().await? {
                let is_online = display.is_online(now_ms());
                let mut row = json!(display);
                row["online"] = is_online.into();
                row["@value"] = u8::from(is_online).into();
                rows.push(row);
            }
            // A display goes offline with no write.
            Ok(request.answer_with(rows).expiring_in(REPORT_EVERY))
        })
    }
}
