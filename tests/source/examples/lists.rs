//! The lists that programs have put.

use futures_util::future::BoxFuture;
use serde_json::json;

use crate::sources::{Contents, MAX_ROWS, Reader, Request, WallSettings, Watch};
use crate::store::{KeyType, Keys, Result};

/// `from = "lists"`: a row for each list.
pub struct RowReader;

impl Reader for RowReader {
    fn watches(&self, keys: &Keys, _: &WallSettings) -> Vec<Watch> {
        vec![Watch::ours(keys.list_names(), &[KeyType::Zset])]
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(async move {
            let registry = request.store.keys().list_names();
            let names = request.store.registered(registry, MAX_ROWS as usize).await?;
            let rows = names.iter().map(|name| json!({ "name": name })).collect();
            Ok(request.answer_with(rows))
        })
    }
}
