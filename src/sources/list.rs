//! The rows of one of keywall's own lists, which are only as fresh as its last refresh.

use std::{collections::BTreeSet, time::Duration};

use super::{Contents, Decoding, Freshness, Want, key};
use crate::base::{Name, digest, now_ms};
use crate::store::lists::RefreshRecord;
use crate::store::{Cause, Result, Store};

pub async fn read(
    store: &Store,
    name: &Name,
    decoding: Decoding,
    wants: &BTreeSet<Want>,
) -> Result<Contents> {
    let record = store.list(name).refresh_record().await?;
    let list = store.keys().list(name);
    let found = store.key_type(&list).await?.map(|kind| (list, kind));
    let contents = key::read(store, found, decoding, wants).await?;
    let now = now_ms();
    let time_left = record.deadline.and_then(|deadline| u64::try_from(deadline - now).ok());
    Ok(Contents {
        freshness: freshness(record, now),
        replaced_at: record.replaced_at,
        expires_in: time_left.map(Duration::from_millis),
        digest: digest((contents.digest, record.replaced_at)),
        ..contents
    })
}

/// The cause of a failure stays in the log, since a command's output may hold a password.
fn freshness(record: RefreshRecord, now: i64) -> Freshness {
    let reason = if record.last_failed {
        "the list's command failed; keywall's log says why"
    } else if record.deadline.is_some_and(|deadline| now >= deadline) {
        "the list's command has not run when it should have"
    } else {
        return Freshness::Current;
    };
    Freshness::stale(record.replaced_at, Cause::Refresh, reason)
}
