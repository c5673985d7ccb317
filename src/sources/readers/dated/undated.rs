//! A key or a pattern that has `{date}` in it, and no `date`.

use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::base::{Message, message};
use crate::sources::reader::KeyFilter;
use crate::sources::{Contents, Reader, Request, WallSettings, Watch};
use crate::store::{Cause, Error, Keys, Result};

/// Reads the name as it is written, since `{date}` may be a Cluster hash tag. Until such a key has
/// been seen, it is more likely that `date` was forgotten, and a 0 would hide that.
pub struct UndatedReader {
    reader: Box<dyn Reader>,
    name: Message,
    has_existed: bool,
}

impl UndatedReader {
    pub fn new(reader: Box<dyn Reader>, name: Message) -> Self {
        Self { reader, name, has_existed: false }
    }
}

impl Reader for UndatedReader {
    fn watches(&self, keys: &Keys, settings: &WallSettings) -> Vec<Watch> {
        self.reader.watches(keys, settings)
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(async move {
            let contents = self.reader.read(request).await?;
            self.has_existed |= contents.exists;
            if self.has_existed {
                return Ok(contents);
            }
            let hint = message!(
                "{name} does not exist. For {{date}} to be today's date, set its format, as in date = \"yyyyMMdd\"",
                self.name
            );
            Err(Error::new(Cause::WrongType, hint))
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
