//! What a person does to a queue: pausing it, looking a job up, and taking out jobs that wait.

use redis::{cmd, pipe};

use super::{Counts, Queue};
use crate::store::script::lua;
use crate::store::{Cause, Result};

/// How many of a queue's jobs have ended, and whether it is paused.
#[derive(Default)]
pub struct Totals {
    pub done: u64,
    /// Failed attempts, of which a job may have several.
    pub failed: u64,
    pub is_paused: bool,
}

impl Queue<'_> {
    pub async fn totals(&self) -> Result<Totals> {
        let mut reads = pipe();
        reads.cmd("HMGET").arg(self.key("tally")).arg(&["done", "failed"]);
        reads.cmd("HEXISTS").arg(self.key("tally")).arg("paused");
        let ((done, failed), is_paused): ((Option<u64>, Option<u64>), bool) =
            self.read(&reads).await?;
        Ok(Totals { done: done.unwrap_or(0), failed: failed.unwrap_or(0), is_paused })
    }

    /// A key of the wrong type counts, so that whoever reads the queue can name the damage.
    pub async fn has_jobs(&self) -> Result<bool> {
        match self.counts().await {
            Err(error) if error.cause == Cause::WrongType => Ok(true),
            counts => Ok(counts? != Counts::default()),
        }
    }

    pub async fn set_paused(&self, is_paused: bool) -> Result<()> {
        self.run(lua!("pause.lua"), |call| call.arg(is_paused)).await
    }

    /// Deletes its totals and its pause. False, with nothing changed, if it has a job.
    pub async fn forget_if_empty(&self) -> Result<bool> {
        self.run(lua!("forget_queue.lua"), |call| call).await
    }

    pub async fn delayed_with_id(&self, id: &str) -> Result<Vec<Vec<u8>>> {
        self.run(lua!("index.lua", "find_delayed.lua"), |call| call.arg(id)).await
    }

    /// A member's score in `delayed`, `leases` or `dead`.
    pub async fn time_in(&self, part: &str, member: &[u8]) -> Result<Option<i64>> {
        let score: Option<f64> =
            self.store.query(cmd("ZSCORE").arg(self.key(part)).arg(member)).await?;
        Ok(score.map(|score| score as i64))
    }

    /// Takes a job out of the ready list. Returns false if it is no longer there.
    pub async fn withdraw(&self, ready_item: &[u8], id: &str) -> Result<bool> {
        self.run(lua!("withdraw.lua"), |call| call.arg(ready_item).arg(id)).await
    }

    /// Makes an item ready that another program delayed, and that the index therefore does not
    /// know.
    pub async fn hasten(&self, item: &[u8]) -> Result<bool> {
        self.run(lua!("hasten.lua"), |call| call.arg(item)).await
    }

    /// Deletes an item that another program delayed.
    pub async fn drop_delayed(&self, item: &[u8]) -> Result<bool> {
        self.store.query(cmd("ZREM").arg(self.key("delayed")).arg(item)).await
    }

    /// Empties `ready` or `delayed`, and returns how many jobs that had.
    pub async fn clear(&self, part: &str) -> Result<u64> {
        self.run(lua!("clear.lua"), |call| call.arg(part)).await
    }
}
