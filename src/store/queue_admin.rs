//! What a person does to a queue: pausing it, looking a job up, and taking out jobs that wait.

use redis::{cmd, pipe};

use super::queues::{Counts, DeadHeader, Queue};
use super::script::lua;
use super::{Cause, Result};

#[derive(Default)]
pub struct Totals {
    pub done: u64,
    /// Attempts, of which a job may have several.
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
        self.run(lua!("pause"), |call| call.arg(is_paused)).await
    }

    /// Deletes its totals and its pause. False, with nothing changed, if it has a job.
    pub async fn forget_if_empty(&self) -> Result<bool> {
        self.run(lua!("forget_queue"), |call| call).await
    }

    pub async fn delayed_with_id(&self, id: &str) -> Result<Vec<Vec<u8>>> {
        self.run(lua!("index", "find_delayed"), |call| call.arg(id)).await
    }

    /// A member's score in `delayed`, `leases` or `dead`.
    pub async fn time_in(&self, part: &str, member: &[u8]) -> Result<Option<i64>> {
        let score: Option<f64> =
            self.store.query(cmd("ZSCORE").arg(self.key(part)).arg(member)).await?;
        Ok(score.map(|score| score as i64))
    }

    /// `None` if no dead job has this id.
    pub async fn dead_header(&self, id: &str) -> Result<Option<DeadHeader>> {
        let Some(died_at) = self.time_in("dead", id.as_bytes()).await? else { return Ok(None) };
        let sizes = self.store.field_sizes(&self.key("dead-jobs"), &[id.as_bytes()]).await?;
        Ok(Some(DeadHeader { id: id.into(), died_at, bytes: sizes.iter().sum() }))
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
