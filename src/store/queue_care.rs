//! What a person does to a queue: pausing it, and taking out jobs that wait.

use redis::{cmd, pipe};

use super::Result;
use super::queues::Queue;
use super::script::lua;

#[derive(Default)]
pub struct Tally {
    pub done: u64,
    /// Attempts, of which a job may have several.
    pub failed: u64,
    pub is_paused: bool,
}

impl Queue<'_> {
    pub async fn tally(&self) -> Result<Tally> {
        let mut reads = pipe();
        reads.cmd("HMGET").arg(self.key("tally")).arg(&["done", "failed"]);
        reads.cmd("HEXISTS").arg(self.key("tally")).arg("paused");
        let ((done, failed), is_paused): ((Option<u64>, Option<u64>), bool) =
            self.read(&reads).await?;
        Ok(Tally { done: done.unwrap_or(0), failed: failed.unwrap_or(0), is_paused })
    }

    pub async fn set_paused(&self, is_paused: bool) -> Result<()> {
        self.run(lua!("pause"), |call| call.arg(is_paused)).await
    }

    /// For a queue that is being deleted.
    pub async fn forget_tally(&self) -> Result<()> {
        self.store.query(cmd("DEL").arg(self.key("tally")).arg(self.key("resumed"))).await
    }

    pub async fn withdraw(&self, ready_item: &[u8], id: &str) -> Result<bool> {
        self.run(lua!("withdraw"), |call| call.arg(ready_item).arg(id)).await
    }

    /// For an item that another program delayed, which the index does not know.
    pub async fn hasten(&self, item: &[u8]) -> Result<bool> {
        self.run(lua!("hasten"), |call| call.arg(item)).await
    }

    /// For the same kind of item.
    pub async fn drop_delayed(&self, item: &[u8]) -> Result<bool> {
        self.store.query(cmd("ZREM").arg(self.key("delayed")).arg(item)).await
    }

    /// `part` is `ready` or `delayed`. Returns how many jobs it had.
    pub async fn clear(&self, part: &str) -> Result<u64> {
        self.run(lua!("clear"), |call| call.arg(part)).await
    }
}
