//! The rows of one of keywall's own lists, which are only as fresh as its last refresh.

use futures_util::future::BoxFuture;

use super::{Decoding, key};
use crate::base::{Name, digest};
use crate::sources::pull::Hold;
use crate::sources::{Contents, Reader, Request, WallSettings, Watch};
use crate::store::inspect::Located;
use crate::store::{KeyType, Keys, Result};

/// `list = "NAME"`.
pub struct ListReader {
    name: Name,
    decoding: Decoding,
    /// On the pull that fills it, if the settings have one.
    hold: Option<Hold>,
}

impl ListReader {
    pub fn new(name: Name, decoding: Decoding) -> Self {
        Self { name, decoding, hold: None }
    }
}

impl Reader for ListReader {
    fn watches(&self, keys: &Keys, _: &WallSettings) -> Vec<Watch> {
        vec![
            Watch::ours(keys.list(&self.name), &[KeyType::List]),
            Watch::ours(keys.list(&self.name).part("meta"), &[KeyType::Hash]),
        ]
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        let store = request.store;
        // It is asked for at every read, since a save may have changed what fills the list.
        let pulls = request.connections.pulls.as_ref();
        self.hold = pulls.and_then(|pulls| pulls.hold_list(&self.name, request.wake));
        Box::pin(async move {
            let record = store.list(&self.name).refresh_record().await?;
            let list = store.keys().list(&self.name);
            let found = store.key_type(&list).await?.map(|kind| Located { key: list, kind });
            let contents = key::read(store, found, self.decoding, request.wants).await?;
            let contents = Contents {
                replaced_at: record.replaced_at,
                digest: digest((contents.digest, record.replaced_at)),
                ..contents
            };
            Ok(contents.into_pulled(&record, self.hold.as_ref()))
        })
    }
}
