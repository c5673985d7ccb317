//! The notices that staff post from the console.

use redis::cmd;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cause, Error, Result, Store};
use crate::model::now_ms;

const MAX_NOTICES: usize = 100;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    /// Sorts after those of earlier notices.
    pub id: String,
    pub text: String,
    pub start: Option<i64>,
    pub end: Option<i64>,
}

impl Notice {
    pub fn has_ended(&self, now: i64) -> bool {
        self.end.is_some_and(|end| end <= now)
    }

    pub fn is_showing(&self, now: i64) -> bool {
        self.start.is_none_or(|start| start <= now) && !self.has_ended(now)
    }
}

impl Store {
    /// The newest first.
    pub async fn notices(&self) -> Result<Vec<Notice>> {
        let records: Vec<String> = self.query(cmd("HVALS").arg(self.keys().notices())).await?;
        let mut notices: Vec<Notice> =
            records.iter().filter_map(|record| serde_json::from_str(record).ok()).collect();
        notices.sort_by(|a, b| b.id.cmp(&a.id));
        Ok(notices)
    }

    /// Past the limit, the oldest of those that have ended gives way.
    pub async fn put_notice(&self, notice: &Notice) -> Result<()> {
        let record = serde_json::to_string(notice).unwrap_or_default();
        while !self.put_field(self.keys().notices(), (&notice.id, &record), MAX_NOTICES).await? {
            let ended = self.notices().await?.into_iter().rfind(|old| old.has_ended(now_ms()));
            match ended {
                Some(old) if self.delete_notice(&old.id).await? => {}
                _ => {
                    return Err(Error::new(
                        Cause::Limit,
                        format!("there may be {MAX_NOTICES} notices: delete one first"),
                    ));
                }
            }
        }
        Ok(())
    }

    pub async fn delete_notice(&self, id: &str) -> Result<bool> {
        self.query(cmd("HDEL").arg(self.keys().notices()).arg(id)).await
    }
}
