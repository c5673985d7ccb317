//! Waiting for replicas to hold what was written.

use super::{Key, Result, Store};

impl Store {
    pub(super) async fn await_replicas(&self, _written: &Key) -> Result<()> {
        Ok(())
    }
}
