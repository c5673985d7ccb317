//! Lists that are replaced whole and read by the page.

use std::time::Duration;

use redis::{cmd, pipe};

use super::script::lua;
use super::{KeyType, Result, STEP_BYTES, Store};
use crate::model::Name;

const CHUNK_ITEMS: usize = 1000;
/// A draft whose writer died removes itself.
const DRAFT_SECS: u64 = 30;

#[derive(Clone, Copy, Default, Hash)]
pub struct Freshness {
    pub replaced_at: Option<i64>,
    pub refresh_failed: bool,
}

/// Differs after every replacement.
#[derive(Clone, Copy, PartialEq)]
pub struct Version {
    pub length: u64,
    replaced_at: Option<i64>,
}

impl Store {
    /// Builds the new list aside, then swaps it in.
    pub async fn replace_list(&self, name: &Name, items: &[&str], now: i64) -> Result<()> {
        let draft = self.keys().list_part(name, format_args!("draft:{:016x}", fastrand::u64(..)));
        let keys = |part: &str| match part {
            "draft" => draft.clone(),
            "list" => self.keys().list(name),
            _ => self.keys().list_part(name, part),
        };
        let largest = items.iter().map(|item| item.len()).max().unwrap_or(1);
        let build_and_swap = async {
            for chunk in items.chunks((STEP_BYTES / largest).clamp(1, CHUNK_ITEMS)) {
                let _turn = self.turn_to_move(chunk.len() * largest).await;
                let mut step = pipe();
                step.atomic()
                    .cmd("RPUSH")
                    .arg(&draft)
                    .arg(chunk)
                    .cmd("EXPIRE")
                    .arg(&draft)
                    .arg(DRAFT_SECS);
                self.writing().pipeline::<()>(&step).await?;
            }
            self.run(lua!("list_swap"), keys, |call| call.arg(items.len()).arg(now)).await
        };
        let outcome = build_and_swap.await;
        if outcome.is_err() {
            let _ = self.query::<()>(cmd("UNLINK").arg(&draft)).await;
        }
        outcome
    }

    pub async fn delete_list(&self, name: &Name) -> Result<()> {
        let keys = [self.keys().list(name), self.keys().list_part(name, "meta")];
        self.query::<()>(cmd("UNLINK").arg(&keys)).await?;
        self.unregister(self.keys().list_names(), name).await
    }

    /// A run of items, and the version of the list that they are from.
    pub async fn list_step(
        &self,
        name: &Name,
        first: u64,
        count: u64,
    ) -> Result<(Version, Vec<Vec<u8>>)> {
        let (key, mut reads) = (self.keys().list(name), pipe());
        reads.cmd("LLEN").arg(&key).cmd("HGET").arg(self.keys().list_part(name, "meta")).arg("at");
        reads.cmd("LRANGE").arg(&key).arg(first).arg(first + count - 1);
        match self.read_together(&reads).await {
            Ok((length, replaced_at, items)) => Ok((Version { length, replaced_at }, items)),
            Err(error) => Err(self.explain(error, &key, KeyType::List).await),
        }
    }

    pub async fn list_freshness(&self, name: &Name) -> Result<Freshness> {
        let read =
            cmd("HMGET").arg(self.keys().list_part(name, "meta")).arg(&["at", "failed"]).take();
        let (replaced_at, failed): (_, Option<u8>) = self.query(&read).await?;
        Ok(Freshness { replaced_at, refresh_failed: failed.is_some() })
    }

    pub async fn note_refresh_failure(&self, name: &Name) -> Result<()> {
        self.query(cmd("HSET").arg(self.keys().list_part(name, "meta")).arg("failed").arg(1)).await
    }

    /// Takes the turn to refresh a list for `hold`, or says how long another instance has it.
    /// An instance that is starting also takes a turn that has another `mark` than its own.
    pub async fn take_refresh_turn(
        &self,
        name: &Name,
        mark: u64,
        hold: Duration,
        is_starting: bool,
    ) -> Result<Option<Duration>> {
        let (key, hold_ms) =
            (|part: &str| self.keys().list_part(name, part), hold.as_millis() as u64);
        let left: Option<u64> = self
            .writing()
            .run(lua!("list_turn"), key, |call| call.arg(mark).arg(hold_ms).arg(is_starting))
            .await?;
        Ok(left.map(Duration::from_millis))
    }

    /// A run that failed leaves no mark, so the next start tries again.
    pub async fn end_refresh_turn(
        &self,
        name: &Name,
        mark: Option<u64>,
        next_in: Duration,
    ) -> Result<()> {
        let (key, ms) = (self.keys().list_part(name, "turn"), next_in.as_millis() as u64);
        self.query(cmd("SET").arg(key).arg(mark.unwrap_or(0)).arg("PX").arg(ms)).await
    }
}
