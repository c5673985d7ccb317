//! Lists that are replaced whole and read by the page.

use std::time::Duration;

use redis::{cmd, pipe};

use crate::base::Name;
use crate::store::script::lua;
use crate::store::{Key, KeyType, Result, STEP_BYTES, Store};

const CHUNK_ITEMS: usize = 1000;
/// A draft whose writer died removes itself.
const DRAFT_SECS: u64 = 30;

/// How a list's refreshes have gone. Times are in epoch ms.
#[derive(Clone, Copy)]
pub struct RefreshRecord {
    pub replaced_at: Option<i64>,
    pub last_failed: bool,
    /// When its command must have replaced it again.
    pub deadline: Option<i64>,
}

/// Identifies a list's contents. It differs after every replacement.
#[derive(Clone, Copy, PartialEq)]
pub struct Version {
    pub length: u64,
    replaced_at: Option<i64>,
}

/// Some consecutive items, and the version of the list that they are from.
pub struct Run {
    pub version: Version,
    pub items: Vec<Vec<u8>>,
}

/// Reads and writes one list.
#[derive(Clone, Copy)]
pub struct List<'a> {
    store: &'a Store,
    name: &'a Name,
}

impl Store {
    pub fn list<'a>(&'a self, name: &'a Name) -> List<'a> {
        List { store: self, name }
    }
}

impl List<'_> {
    fn part(self, part: &str) -> Key {
        self.store.keys().list_part(self.name, part)
    }

    /// Builds the new list aside, then swaps it in.
    pub async fn replace(self, items: &[&str], now: i64, deadline: Option<i64>) -> Result<()> {
        let draft = self.part(&format!("draft:{:016x}", fastrand::u64(..)));
        let keys = |part: &str| match part {
            "draft" => draft.clone(),
            "list" => self.store.keys().list(self.name),
            _ => self.part(part),
        };
        let largest = items.iter().map(|item| item.len()).max().unwrap_or(1);
        let build_and_swap = async {
            for chunk in items.chunks((STEP_BYTES / largest).clamp(1, CHUNK_ITEMS)) {
                let _permit = self.store.transfer_permit(chunk.len() * largest).await;
                let mut step = pipe();
                step.atomic()
                    .cmd("RPUSH")
                    .arg(&draft)
                    .arg(chunk)
                    .cmd("EXPIRE")
                    .arg(&draft)
                    .arg(DRAFT_SECS);
                self.store.mark_as_writer().pipeline::<()>(&step).await?;
            }
            self.store
                .run(lua!("swap.lua"), keys, |call| call.arg(items.len()).arg(now).arg(deadline))
                .await
        };
        let outcome = build_and_swap.await;
        if outcome.is_err() {
            let _ = self.store.query::<()>(cmd("UNLINK").arg(&draft)).await;
        }
        outcome
    }

    pub async fn delete(self) -> Result<()> {
        let keys = [self.store.keys().list(self.name), self.part("meta")];
        self.store.query::<()>(cmd("UNLINK").arg(&keys)).await?;
        self.store.unregister(self.store.keys().list_names(), self.name).await
    }

    /// Reads a run of items.
    pub async fn step(self, first: u64, count: u64) -> Result<Run> {
        let key = self.store.keys().list(self.name);
        let mut reads = pipe();
        reads.cmd("LLEN").arg(&key).cmd("HGET").arg(self.part("meta")).arg("at");
        reads.cmd("LRANGE").arg(&key).arg(first).arg(first + count - 1);
        match self.store.read_together(&reads).await {
            Ok((length, replaced_at, items)) => {
                Ok(Run { version: Version { length, replaced_at }, items })
            }
            Err(error) => Err(self.store.explain(error, &key, KeyType::List).await),
        }
    }

    pub async fn refresh_record(self) -> Result<RefreshRecord> {
        let read = cmd("HMGET").arg(self.part("meta")).arg(&["at", "failed", "deadline"]).take();
        let (replaced_at, failed, deadline): (_, Option<u8>, _) = self.store.query(&read).await?;
        Ok(RefreshRecord { replaced_at, last_failed: failed.is_some(), deadline })
    }

    pub async fn note_refresh_failure(self) -> Result<()> {
        self.store.query(cmd("HSET").arg(self.part("meta")).arg("failed").arg(1)).await
    }

    /// Takes the turn to refresh a list for `hold`, or says how long another instance has it.
    /// An instance that is starting also takes a turn that has another `mark` than its own.
    pub async fn take_refresh_turn(
        self,
        mark: u64,
        hold: Duration,
        is_starting: bool,
    ) -> Result<Option<Duration>> {
        let key = |part: &str| self.part(part);
        let hold_ms = hold.as_millis() as u64;
        let left: Option<u64> = self
            .store
            .mark_as_writer()
            .run(lua!("turn.lua"), key, |call| call.arg(mark).arg(hold_ms).arg(is_starting))
            .await?;
        Ok(left.map(Duration::from_millis))
    }

    /// A run that failed leaves no mark, so the next start tries again.
    pub async fn end_refresh_turn(self, mark: Option<u64>, next_in: Duration) -> Result<()> {
        let key = self.part("turn");
        let ms = next_in.as_millis() as u64;
        self.store.query(cmd("SET").arg(key).arg(mark.unwrap_or(0)).arg("PX").arg(ms)).await
    }
}
