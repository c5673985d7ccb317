//! The roster of named displays, shared by all instances.

use std::time::Duration;

use redis::cmd;
use serde::{Deserialize, Serialize};

use super::script::lua;
use super::{Result, Store};
use crate::model::Name;

pub const MAX_DISPLAYS: usize = 1000;
pub const REPORT_EVERY: Duration = Duration::from_secs(5);
const FORGET_AFTER_MS: i64 = 30 * 24 * 3600 * 1000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Display {
    pub name: Name,
    pub screen: Option<Name>,
    pub address: String,
    pub connected_at: i64,
    /// When an instance last held its socket.
    pub seen_at: i64,
    /// When the page last reported drawing a frame.
    pub painted_at: Option<i64>,
}

impl Display {
    pub fn is_online(&self, now: i64) -> bool {
        let two_reports_ago = now - 2 * REPORT_EVERY.as_millis() as i64 - 2000;
        self.seen_at > two_reports_ago
    }
}

#[derive(Clone, Copy)]
pub struct Displays<'a> {
    store: &'a Store,
}

impl Store {
    pub fn displays(&self) -> Displays<'_> {
        Displays { store: self }
    }
}

impl Displays<'_> {
    /// One write for all of an instance's displays.
    pub async fn report(self, displays: &[Display], now: i64) -> Result<()> {
        let record = |display: &Display| {
            (display.name.to_string(), serde_json::to_string(display).unwrap_or_default())
        };
        let records: Vec<_> = displays.iter().map(record).collect();
        self.store
            .run(
                lua!("displays_report"),
                |part| self.store.keys().displays(part),
                |call| call.arg(now).arg(FORGET_AFTER_MS).arg(MAX_DISPLAYS).arg(&records),
            )
            .await
    }

    pub async fn all(self) -> Result<Vec<Display>> {
        let [state, seen] = ["state", "seen"].map(|part| self.store.keys().displays(part));
        let names: Vec<String> =
            self.store.query(cmd("ZRANGE").arg(seen).arg(0).arg(MAX_DISPLAYS - 1)).await?;
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let records: Vec<Option<String>> =
            self.store.query(cmd("HMGET").arg(state).arg(names)).await?;
        Ok(records
            .iter()
            .flatten()
            .filter_map(|record| serde_json::from_str(record).ok())
            .collect())
    }

    /// False if the roster has no such display.
    pub async fn request_reload(self, name: &Name, now: i64) -> Result<bool> {
        self.store
            .run(
                lua!("displays_reload"),
                |part| self.store.keys().displays(part),
                |call| call.arg(&**name).arg(now),
            )
            .await
    }

    /// False if the roster has no such display.
    pub async fn forget(self, name: &Name) -> Result<bool> {
        let key = |part: &str| self.store.keys().displays(part);
        self.store.run(lua!("displays_forget"), key, |call| call.arg(&**name)).await
    }

    /// Each display's latest reload request, in epoch ms.
    pub async fn reload_requests(self) -> Result<Vec<(String, f64)>> {
        self.store.lowest(&self.store.keys().displays("reloads"), MAX_DISPLAYS).await
    }
}
