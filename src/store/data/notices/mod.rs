//! The notices that staff post from the console.

use redis::cmd;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{fingerprint, message, now_ms};
use crate::store::script::lua;
use crate::store::{Cause, Error, Result, Store};

const MAX_NOTICES: usize = 100;
const MOST_CONFLICTS: usize = 10;

/// A text that staff have posted for screens to show.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    /// Sorts after those of earlier notices.
    pub id: String,
    pub text: String,
    pub start: Option<i64>,
    pub end: Option<i64>,
}

/// How a change to a notice went.
pub enum Replaced {
    Done,
    /// It was taken down.
    Missing,
    /// Someone else changed it first.
    Outdated,
}

impl Notice {
    fn record(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// Changes whenever its text or its times do.
    pub fn version(&self) -> String {
        fingerprint(self.record().as_bytes())
    }

    pub fn has_ended(&self, now: i64) -> bool {
        self.end.is_some_and(|end| end <= now)
    }

    pub fn is_showing(&self, now: i64) -> bool {
        self.start.is_none_or(|start| start <= now) && !self.has_ended(now)
    }
}

impl Store {
    /// Returns all notices, the newest first.
    pub async fn notices(&self) -> Result<Vec<Notice>> {
        let records: Vec<String> = self.query(cmd("HVALS").arg(self.keys().notices())).await?;
        let mut notices: Vec<Notice> =
            records.iter().filter_map(|record| serde_json::from_str(record).ok()).collect();
        notices.sort_by(|a, b| b.id.cmp(&a.id));
        Ok(notices)
    }

    /// Past the limit, the oldest of those that have ended gives way.
    pub async fn add_notice(&self, notice: &Notice) -> Result<()> {
        let record = notice.record();
        while !self.put_field(self.keys().notices(), &notice.id, &record, MAX_NOTICES).await? {
            let ended = self.notices().await?.into_iter().rfind(|old| old.has_ended(now_ms()));
            match ended {
                Some(old) if self.delete_notice(&old.id).await? => {}
                _ => {
                    return Err(Error::new(
                        Cause::Limit,
                        message!(
                            "there may be {MAX_NOTICES} notices: delete one first",
                            MAX_NOTICES
                        ),
                    ));
                }
            }
        }
        Ok(())
    }

    /// Replaces a notice. With a `version`, it does so only if the stored notice has that version.
    pub async fn replace_notice(&self, notice: &Notice, version: Option<&str>) -> Result<Replaced> {
        let key = self.keys().notices();
        let record = notice.record();
        for _ in 0..MOST_CONFLICTS {
            let Some(stored) = self.hash_field(&key, &notice.id).await? else {
                return Ok(Replaced::Missing);
            };
            let stored_version = serde_json::from_slice(&stored).ok().as_ref().map(Notice::version);
            let is_outdated = version.is_some() && version != stored_version.as_deref();
            // A save whose answer was lost may be sent again.
            if is_outdated && stored != record.as_bytes() {
                return Ok(Replaced::Outdated);
            }
            let replacing = self.mark_as_writer().run(
                lua!("replace.lua"),
                |_| key.clone(),
                |call| call.arg(&notice.id).arg(&stored).arg(&record),
            );
            if replacing.await? {
                return Ok(Replaced::Done);
            }
        }
        Ok(Replaced::Outdated)
    }

    pub async fn delete_notice(&self, id: &str) -> Result<bool> {
        self.query(cmd("HDEL").arg(self.keys().notices()).arg(id)).await
    }
}
