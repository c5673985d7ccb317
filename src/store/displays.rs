//! The roster of named displays, shared by all instances.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use redis::cmd;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::script::lua;
use super::{Key, Result, Store};
use crate::model::{Name, natural_order, now_ms};

pub const MAX_DISPLAYS: usize = 1000;
pub const REPORT_EVERY: Duration = Duration::from_secs(5);
const FORGET_AFTER_MS: i64 = 30 * 24 * 3600 * 1000;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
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
    /// One write for all of an instance's displays, the earliest to connect first.
    pub async fn report(self, displays: &[Display], now: i64) -> Result<()> {
        let mut namesakes = HashMap::new();
        let record = |display: &Display| {
            let count =
                namesakes.entry((display.name.clone(), display.address.clone())).or_insert(0);
            *count += 1;
            let field = format!("{} {count} {}", display.name, display.address);
            (field, serde_json::to_string(display).unwrap_or_default())
        };
        let records: Vec<_> = displays.iter().map(record).collect();
        self.store
            .run(
                lua!("displays_report"),
                |part| self.key(part),
                |call| call.arg(now).arg(FORGET_AFTER_MS).arg(MAX_DISPLAYS).arg(&records),
            )
            .await
    }

    fn key(self, part: &str) -> Key {
        self.store.keys().displays(part)
    }

    async fn fields(self) -> Result<Vec<String>> {
        self.store.query(cmd("ZRANGE").arg(self.key("seen")).arg(0).arg(MAX_DISPLAYS - 1)).await
    }

    /// Of each name, every display that is online, or else the last that was.
    pub async fn all(self) -> Result<Vec<Display>> {
        let (fields, now) = (self.fields().await?, now_ms());
        if fields.is_empty() {
            return Ok(Vec::new());
        }
        let records: Vec<Option<String>> =
            self.store.query(cmd("HMGET").arg(self.key("state")).arg(fields)).await?;
        let mut displays: Vec<Display> = records
            .iter()
            .flatten()
            .filter_map(|record| serde_json::from_str(record).ok())
            .collect();
        displays.sort_by_key(|display| -display.seen_at);
        // One socket can stand in two fields for a moment, when an earlier namesake leaves.
        let (mut names, mut sockets) = (HashSet::new(), HashSet::new());
        displays.retain(|display| {
            let is_new = sockets.insert((
                display.name.clone(),
                display.address.clone(),
                display.connected_at,
            ));
            names.insert(display.name.clone()) || (is_new && display.is_online(now))
        });
        displays.sort_by_cached_key(|display| (natural_order(&display.name), display.connected_at));
        Ok(displays)
    }

    async fn fields_of(self, name: &Name) -> Result<Vec<String>> {
        let mut fields = self.fields().await?;
        fields.retain(|field| field.split(' ').next() == Some(name));
        Ok(fields)
    }

    /// False if the roster has no such display.
    pub async fn request_reload(self, name: &Name, now: i64) -> Result<bool> {
        let is_known = !self.fields_of(name).await?.is_empty();
        if is_known {
            self.store
                .query::<()>(cmd("ZADD").arg(self.key("reloads")).arg(now).arg(&**name))
                .await?;
        }
        Ok(is_known)
    }

    /// Sends it to a screen, to the wall's root for `""`, or back to its own address for `None`.
    /// False if the roster has no such display.
    pub async fn send(self, name: &Name, screen: Option<&str>) -> Result<bool> {
        let is_known = !self.fields_of(name).await?.is_empty();
        if is_known {
            let arguments = (&**name, now_ms(), screen);
            self.store
                .run::<()>(lua!("displays_send"), |part| self.key(part), |call| call.arg(arguments))
                .await?;
        }
        Ok(is_known)
    }

    /// False if the roster has no such display.
    pub async fn forget(self, name: &Name) -> Result<bool> {
        let fields = self.fields_of(name).await?;
        if !fields.is_empty() {
            let script = lua!("displays_forget");
            self.store
                .run::<()>(script, |part| self.key(part), |call| call.arg(&**name).arg(&fields))
                .await?;
        }
        Ok(!fields.is_empty())
    }

    /// Each display's latest reload request, in epoch ms.
    pub async fn reload_requests(self) -> Result<Vec<(String, f64)>> {
        self.store.lowest(&self.key("reloads"), MAX_DISPLAYS).await
    }

    /// The screen that each name has been sent to.
    pub async fn destinations(self) -> Result<HashMap<String, String>> {
        let orders: Vec<(String, f64)> = self.store.lowest(&self.key("sent"), MAX_DISPLAYS).await?;
        let split = |(order, _): &(String, f64)| {
            order.split_once(' ').map(|(name, screen)| (name.into(), screen.into()))
        };
        Ok(orders.iter().filter_map(split).collect())
    }
}
