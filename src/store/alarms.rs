//! Open alarms, their history, and the turns to judge and to send.

use std::{collections::BTreeMap, time::Duration};

use redis::{cmd, pipe};
use serde_json::{Value as Json, json};

use super::devices::Version;
use super::script::lua;
use super::{Key, Listing, Result, Store};
use crate::base::{Message, Name};

/// The queue that each transition's message goes to.
pub const OUTBOX: &str = "keywall.alarms";
const RECEIVERS: &str = "keywall.notify.";
const MAX_HISTORY: usize = 10_000;
const WEEK_SECS: u64 = 7 * 24 * 3600;
/// After a crash, the next judge waits this long at most.
const JUDGE_TURN: Duration = Duration::from_secs(5);
/// A job spends one only when an instance dies while it holds it.
pub const ATTEMPTS: u32 = 100;

pub fn outbox() -> Name {
    OUTBOX.parse().expect("a valid name")
}

/// `None` for a name that is too long.
pub fn queue_of(receiver: &Name) -> Option<Name> {
    format!("{RECEIVERS}{receiver}").parse().ok()
}

pub fn is_for_alarms(queue: &str) -> bool {
    queue == OUTBOX || queue.starts_with(RECEIVERS)
}

/// Why a job failed: keywall's own words in a queue of alarms, and a worker's in any other.
pub fn job_error(queue: &str, stored: &str) -> Message {
    if is_for_alarms(queue) { Message::from_stored(stored) } else { Message::verbatim(stored) }
}

pub struct Head {
    /// Changes at every save. Empty before the first.
    pub version: String,
    pub swings_up_to: Version,
    pub mutes: String,
    pub judge: Option<String>,
}

pub struct Save<'a> {
    pub base: &'a str,
    pub version: String,
    pub judge: Option<&'a str>,
    pub swings_up_to: Version,
    pub mutes: String,
    /// By id. `None` removes it.
    pub entries: BTreeMap<&'a str, Option<String>>,
    /// The earliest first.
    pub ended: Vec<String>,
    /// A job's id and payload.
    pub message: Option<(String, Json)>,
}

#[derive(Clone, Copy)]
pub struct Alarms<'a> {
    store: &'a Store,
    /// Each scope has its own judge. Empty for the main one.
    scope: &'a str,
}

impl Store {
    pub fn alarms(&self) -> Alarms<'_> {
        Alarms { store: self, scope: "" }
    }
}

impl<'a> Alarms<'a> {
    pub fn in_scope(self, scope: &'a str) -> Self {
        Self { scope, ..self }
    }

    /// For each set of settings, what its instances say of themselves.
    pub async fn settings_records(self) -> Result<Vec<String>> {
        self.store.query(cmd("HVALS").arg(self.key("settings"))).await
    }

    pub async fn put_settings_record(self, digest: &str, record: &str) -> Result<()> {
        self.store.query(cmd("HSET").arg(self.key("settings")).arg((digest, record))).await
    }

    pub async fn remove_settings_record(self, digest: &str) -> Result<()> {
        self.store.query(cmd("HDEL").arg(self.key("settings")).arg(digest)).await
    }

    fn key(&self, part: &str) -> Key {
        match part {
            "ready" | "leases" => self.store.keys().queue(&outbox(), part),
            "judge" if !self.scope.is_empty() => {
                self.store.keys().alarms(format_args!("judge:{}", self.scope))
            }
            _ => self.store.keys().alarms(part),
        }
    }

    pub async fn head(self) -> Result<Head> {
        let mut reads = pipe();
        reads
            .cmd("HMGET")
            .arg(self.key("head"))
            .arg(&["version", "swings", "mutes"])
            .cmd("GET")
            .arg(self.key("judge"));
        let (fields, judge): (Vec<Option<String>>, _) = self.store.pipeline(&reads).await?;
        let [version, swings, mutes] = fields.try_into().unwrap_or_default();
        Ok(Head {
            version: version.unwrap_or_default(),
            swings_up_to: swings.and_then(|swings| swings.parse().ok()).unwrap_or(0),
            mutes: mutes.unwrap_or_default(),
            judge,
        })
    }

    pub async fn open(self) -> Result<Vec<Vec<u8>>> {
        let mut entries = Vec::new();
        let mut cursor = 0;
        loop {
            let (next, found): (u64, BTreeMap<Vec<u8>, Vec<u8>>) = self
                .store
                .query(cmd("HSCAN").arg(self.key("open")).arg((cursor, "COUNT", 500)))
                .await?;
            entries.extend(found.into_values());
            match next {
                0 => return Ok(entries),
                next => cursor = next,
            }
        }
    }

    pub async fn history(self, first: u64, count: u64) -> Result<Listing<Vec<u8>>> {
        let history = self.key("history");
        let mut reads = pipe();
        reads.cmd("LLEN").arg(&history).cmd("LRANGE").arg(&history).arg((first, first + count - 1));
        let (total, items) = self.store.read_together(&reads).await?;
        Ok(Listing { total, items })
    }

    /// False, with nothing written, if another instance has saved first or is the judge.
    pub async fn save(self, save: &Save<'_>) -> Result<bool> {
        let (id, tail) = save.message.as_ref().map_or(("", String::new()), |(id, payload)| {
            (&id[..], json!({ "type": "alarms", "payload": payload }).to_string()[1..].to_owned())
        });
        let entries = Vec::from_iter(
            save.entries.iter().map(|(id, entry)| (*id, entry.as_deref().unwrap_or_default())),
        );
        let saving = self.store.run(
            lua!("job", "alarms_save"),
            |part| self.key(part),
            |call| {
                call.arg((
                    save.base,
                    &save.version,
                    save.judge.unwrap_or_default(),
                    JUDGE_TURN.as_millis() as u64,
                ))
                .arg((
                    save.swings_up_to,
                    &save.mutes,
                    id,
                    ATTEMPTS,
                    &tail,
                    MAX_HISTORY,
                    save.ended.len(),
                ))
                .arg(&save.ended)
                .arg(&entries)
            },
        );
        let is_saved = saving.await?;
        self.store.writing();
        Ok(is_saved)
    }

    /// Renews the judge's turn, or gives it up.
    pub async fn keep_judging(self, judge: &str, goes_on: bool) -> Result<()> {
        let hold = if goes_on { JUDGE_TURN } else { Duration::from_millis(1) };
        self.take_turn("judge", judge, hold).await.map(drop)
    }

    /// Returns how long another instance still has it, if one does.
    pub async fn take_turn_to_send(
        self,
        receiver: &Name,
        holder: &str,
        hold: Duration,
    ) -> Result<Option<Duration>> {
        self.take_turn(&format!("turn:{receiver}"), holder, hold).await
    }

    async fn take_turn(self, part: &str, holder: &str, hold: Duration) -> Result<Option<Duration>> {
        let taking = self.store.run(
            lua!("turn"),
            |_| self.key(part),
            |call| call.arg(holder).arg(hold.as_millis() as u64),
        );
        taking.await.map(|left: Option<u64>| left.map(Duration::from_millis))
    }

    /// Why the last message to a receiver failed, for `keywall doctor`.
    pub async fn note_failure(self, receiver: &Name, failure: Option<&Message>) -> Result<()> {
        let key = self.key(&format!("failure:{receiver}"));
        match failure {
            Some(failure) => {
                self.store
                    .query(cmd("SET").arg(key).arg((failure.to_stored(), "EX", WEEK_SECS)))
                    .await
            }
            None => self.store.query(cmd("DEL").arg(key)).await,
        }
    }

    /// Why a receiver last refused a message for good, for `keywall doctor`.
    pub async fn note_refusal(self, receiver: &Name, reason: &Message) -> Result<()> {
        let key = self.key(&format!("refusal:{receiver}"));
        self.store.query(cmd("SET").arg(key).arg((reason.to_stored(), "EX", WEEK_SECS))).await
    }

    pub async fn refusal(self, receiver: &Name) -> Result<Option<Message>> {
        self.stored_message(self.key(&format!("refusal:{receiver}"))).await
    }

    async fn stored_message(self, key: Key) -> Result<Option<Message>> {
        let stored: Option<String> = self.store.query(cmd("GET").arg(key)).await?;
        Ok(stored.as_deref().map(Message::from_stored))
    }

    fn schedule_key(self, receiver: &Name) -> Key {
        self.key(&format!("schedule:{receiver}"))
    }

    /// What a receiver has yet to be told, as JSON.
    pub async fn schedule(self, receiver: &Name) -> Result<Option<Vec<u8>>> {
        self.store.query(cmd("HGET").arg(self.schedule_key(receiver)).arg("json")).await
    }

    /// When the schedule's next message is due.
    pub async fn schedule_due_at(self, receiver: &Name) -> Result<Option<i64>> {
        self.store.query(cmd("HGET").arg(self.schedule_key(receiver)).arg("due")).await
    }

    pub async fn save_schedule(self, receiver: &Name, json: &[u8], due_at: i64) -> Result<()> {
        let key = self.schedule_key(receiver);
        let mut writes = pipe();
        writes.cmd("HSET").arg(&key).arg(("json", json, "due", due_at)).ignore();
        writes.cmd("PERSIST").arg(&key).ignore();
        self.store.keep_for(&key, WEEK_SECS as i64 * 1000);
        self.store.pipeline(&writes).await
    }

    pub async fn delete_schedule(self, receiver: &Name) -> Result<()> {
        self.store.query(cmd("DEL").arg(self.schedule_key(receiver))).await
    }

    pub async fn failure(self, receiver: &Name) -> Result<Option<Message>> {
        self.stored_message(self.key(&format!("failure:{receiver}"))).await
    }
}
