//! The stored alarms: the open ones, their history, each receiver's schedule, and which instance
//! has the turn to raise alarms or to send messages.

use std::{collections::BTreeMap, time::Duration};

use redis::{cmd, pipe};
use serde_json::{Value as Json, json};

use super::devices::Version;
use crate::base::{Message, Name};
use crate::store::script::lua;
use crate::store::{Key, Listing, Result, Store};

/// The queue that each transition's message goes to.
pub const OUTBOX: &str = "keywall.alarms";
const RECEIVERS: &str = "keywall.notify.";
const MAX_HISTORY: usize = 10_000;
const WEEK_SECS: u64 = 7 * 24 * 3600;
/// After a crash, the next leader waits this long at most.
const LEADER_TURN: Duration = Duration::from_secs(5);
/// The attempts that a message's job gets. It spends one only when an instance dies while it holds
/// the job.
pub const ATTEMPTS: u32 = 100;

pub fn outbox() -> Name {
    OUTBOX.parse().expect("a valid name")
}

/// Returns the name of a receiver's queue, or `None` if that would be too long.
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

/// The small record that says whether the stored alarms have changed.
pub struct Head {
    /// Changes at every save. Empty before the first.
    pub version: String,
    /// The devices' level changes up to this version have become alarms.
    pub level_changes_up_to: Version,
    pub mutes: String,
    /// The instance that has the turn to raise and clear alarms. Its key is called `judge`.
    pub leader: Option<String>,
}

/// One atomic write of alarms, with the message that announces them.
pub struct Save<'a> {
    /// The version that it was made from.
    pub base: &'a str,
    pub version: String,
    pub leader: Option<&'a str>,
    pub level_changes_up_to: Version,
    pub mutes: String,
    /// The stored forms of open alarms, by id. `None` removes one.
    pub open: BTreeMap<&'a str, Option<String>>,
    /// The alarms that go into the history, the earliest first.
    pub ended: Vec<String>,
    /// The job to add to the outbox.
    pub message: Option<OutboxJob>,
}

/// A job for the outbox.
pub struct OutboxJob {
    pub id: String,
    pub payload: Json,
}

/// Reads and writes the stored alarms.
#[derive(Clone, Copy)]
pub struct Alarms<'a> {
    store: &'a Store,
    /// Each scope has its own leader. The main scope's name is empty.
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

    /// Returns the JSON record of each set of settings that instances run with.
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
        let (fields, leader): (Vec<Option<String>>, _) = self.store.pipeline(&reads).await?;
        let [version, level_changes, mutes] = fields.try_into().unwrap_or_default();
        Ok(Head {
            version: version.unwrap_or_default(),
            level_changes_up_to: level_changes
                .and_then(|level_changes| level_changes.parse().ok())
                .unwrap_or(0),
            mutes: mutes.unwrap_or_default(),
            leader,
        })
    }

    pub async fn open(self) -> Result<Vec<Vec<u8>>> {
        let mut open = Vec::new();
        let mut cursor = 0;
        loop {
            let (next, found): (u64, BTreeMap<Vec<u8>, Vec<u8>>) = self
                .store
                .query(cmd("HSCAN").arg(self.key("open")).arg((cursor, "COUNT", 500)))
                .await?;
            open.extend(found.into_values());
            match next {
                0 => return Ok(open),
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

    /// Returns false, with nothing written, if another instance has saved first or is the leader.
    pub async fn save(self, save: &Save<'_>) -> Result<bool> {
        let job_id = save.message.as_ref().map_or("", |job| &job.id);
        let job_tail = save.message.as_ref().map_or_else(String::new, |job| {
            // The script writes the job's head, which has the opening brace.
            json!({ "type": "alarms", "payload": job.payload }).to_string()[1..].to_owned()
        });
        let open = Vec::from_iter(
            save.open.iter().map(|(id, alarm)| (*id, alarm.as_deref().unwrap_or_default())),
        );
        let saving = self.store.run(
            lua!("../queues/job.lua", "save.lua"),
            |part| self.key(part),
            |call| {
                call.arg(save.base).arg(&save.version);
                call.arg(save.leader.unwrap_or_default()).arg(LEADER_TURN.as_millis() as u64);
                call.arg(save.level_changes_up_to).arg(&save.mutes);
                call.arg(job_id).arg(ATTEMPTS).arg(&job_tail);
                call.arg(MAX_HISTORY).arg(save.ended.len()).arg(&save.ended).arg(&open)
            },
        );
        let is_saved = saving.await?;
        self.store.mark_as_writer();
        Ok(is_saved)
    }

    /// Renews the leader's turn, or gives it up.
    pub async fn keep_leading(self, leader: &str, goes_on: bool) -> Result<()> {
        let hold = if goes_on { LEADER_TURN } else { Duration::from_millis(1) };
        self.take_turn("judge", leader, hold).await.map(drop)
    }

    /// Takes the turn for `hold`, or returns how long another instance still has it.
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
            lua!("turn.lua"),
            |_| self.key(part),
            |call| call.arg(holder).arg(hold.as_millis() as u64),
        );
        taking.await.map(|left: Option<u64>| left.map(Duration::from_millis))
    }

    /// Stores why the last message to a receiver failed, for `keywall doctor`.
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

    /// Stores why a receiver last refused a message for good, for `keywall doctor`.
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
