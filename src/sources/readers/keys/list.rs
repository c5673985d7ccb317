//! The rows of one of keywall's own lists, which are only as fresh as its last refresh.

use std::time::Duration;

use futures_util::future::BoxFuture;

use super::{Decoding, key};
use crate::base::{Name, digest, message, now_ms};
use crate::sources::{Contents, Freshness, Reader, Request, WallSettings, Watch};
use crate::store::inspect::Located;
use crate::store::lists::RefreshRecord;
use crate::store::{Cause, KeyType, Keys, Result};

/// `list = "NAME"`.
pub struct ListReader {
    pub name: Name,
    pub decoding: Decoding,
}

impl Reader for ListReader {
    fn watches(&self, keys: &Keys, _: &WallSettings) -> Vec<Watch> {
        vec![
            Watch::ours(keys.list(&self.name), &[KeyType::List]),
            Watch::ours(keys.list_part(&self.name, "meta"), &[KeyType::Hash]),
        ]
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        let store = request.store;
        Box::pin(async move {
            let record = store.list(&self.name).refresh_record().await?;
            let list = store.keys().list(&self.name);
            let found = store.key_type(&list).await?.map(|kind| Located { key: list, kind });
            let contents = key::read(store, found, self.decoding, request.wants).await?;
            let now = now_ms();
            let time_left = record.deadline.and_then(|deadline| u64::try_from(deadline - now).ok());
            Ok(Contents {
                freshness: freshness(record, now),
                replaced_at: record.replaced_at,
                expires_in: time_left.map(Duration::from_millis),
                digest: digest((contents.digest, record.replaced_at)),
                ..contents
            })
        })
    }
}

/// The cause of a failure stays in the log, since a command's output may hold a password.
fn freshness(record: RefreshRecord, now: i64) -> Freshness {
    let reason = if record.last_failed {
        message!("the list's command failed; keywall's log says why")
    } else if record.deadline.is_some_and(|deadline| now >= deadline) {
        message!("the list's command has not run when it should have")
    } else {
        return Freshness::Current;
    };
    Freshness::stale(record.replaced_at, Cause::Refresh, reason)
}
