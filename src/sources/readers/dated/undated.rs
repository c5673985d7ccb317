//! A key or a pattern that has `{date}` in it, and no `date`.

use std::time::Duration;

use futures_util::future::BoxFuture;
use tracing::warn;

use crate::sources::dated::NEEDS_DATE;
use crate::sources::reader::KeyFilter;
use crate::sources::{Contents, Reader, Request, WallSettings, Watch};
use crate::store::{Keys, Result};

/// Reads the name as it is written, since `{date}` may be a Cluster hash tag. If no such key is
/// there at first, `date` may have been forgotten, and the log says so.
pub struct UndatedReader {
    reader: Box<dyn Reader>,
    name: String,
    has_read: bool,
}

impl UndatedReader {
    pub fn new(reader: Box<dyn Reader>, name: String) -> Self {
        Self { reader, name, has_read: false }
    }
}

impl Reader for UndatedReader {
    fn watches(&self, keys: &Keys, settings: &WallSettings) -> Vec<Watch> {
        self.reader.watches(keys, settings)
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(async move {
            let contents = self.reader.read(request).await?;
            if !self.has_read && !contents.exists {
                warn!("{:?} does not exist: {}", self.name, NEEDS_DATE.english());
            }
            self.has_read = true;
            Ok(contents)
        })
    }

    fn key_filter(&self) -> Option<KeyFilter> {
        self.reader.key_filter()
    }

    fn is_incremental(&self) -> bool {
        self.reader.is_incremental()
    }

    fn next_scan_in(&self) -> Option<Duration> {
        self.reader.next_scan_in()
    }
}
