//! The roster of named displays, shared by all instances.
//!
//! Any viewer can connect under any name. So only a confirmed name has a place on the roster, and
//! the others are listed apart, for as long as they are connected.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use redis::cmd;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Name, Size, message, natural_order, now_ms};
use crate::store::script::lua;
use crate::store::{Cause, Error, Key, Result, Store};

pub const MAX_DISPLAYS: usize = 1000;
pub const REPORT_EVERY: Duration = Duration::from_secs(5);
/// How many an instance lists, the latest to connect first.
pub const MAX_UNCONFIRMED: usize = 200;
/// Two reports may be missed.
const REPORT_HOLDS_MS: i64 = 2 * REPORT_EVERY.as_millis() as i64 + 2000;
const FORGET_AFTER_MS: i64 = 30 * 24 * 3600 * 1000;

/// A browser that shows the wall under a name.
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
    /// Its engine and system, such as `Chromium 69 (Tizen 5.5)`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub browser: Option<String>,
    #[serde(flatten)]
    pub picture: Picture,
}

/// What a display says that it draws.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Picture {
    /// In the display's own pixels.
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<Size>,
    /// The true size of the wall that the picture is stretched over.
    #[serde(skip_serializing_if = "Option::is_none")]
    canvas: Option<Size>,
    /// Frames a second, counted for one second in every thirty.
    #[serde(skip_serializing_if = "Option::is_none")]
    frame_rate: Option<u16>,
}

impl Display {
    pub fn is_online(&self, now: i64) -> bool {
        self.seen_at > now - REPORT_HOLDS_MS
    }
}

/// Reads and writes the roster.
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
    /// Stores all of an instance's confirmed displays in one write. They come in the order in which
    /// they connected.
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
                lua!("report.lua"),
                |part| self.key(part),
                |call| call.arg(now).arg(FORGET_AFTER_MS).arg(MAX_DISPLAYS).arg(&records),
            )
            .await
    }

    /// Replaces what this instance last reported.
    pub async fn report_unconfirmed(
        self,
        instance: &str,
        displays: &[Display],
        now: i64,
    ) -> Result<()> {
        let records = serde_json::to_string(displays).unwrap_or_default();
        let arguments = (instance, now, REPORT_HOLDS_MS, &records);
        self.store
            .run(lua!("unconfirmed.lua"), |part| self.key(part), |call| call.arg(arguments))
            .await
    }

    /// Returns the displays that are connected under a name that was not confirmed when they were
    /// last reported.
    pub async fn unconfirmed(self) -> Result<Vec<Display>> {
        let reports: Vec<String> =
            self.store.query(cmd("HVALS").arg(self.key("unconfirmed"))).await?;
        let parse =
            |report: &String| serde_json::from_str::<Vec<Display>>(report.split_once(' ')?.1).ok();
        let mut displays = Vec::from_iter(reports.iter().filter_map(parse).flatten());
        displays.retain(|display| display.is_online(now_ms()));
        displays.sort_by_cached_key(|display| (natural_order(&display.name), display.connected_at));
        Ok(displays)
    }

    /// The names that are on the roster, or that have a place there when they next connect.
    pub async fn confirmed(self) -> Result<HashSet<String>> {
        let mut names: HashSet<String> =
            self.store.query(cmd("ZRANGE").arg(self.key("confirmed")).arg((0, -1))).await?;
        names.extend(self.fields().await?.iter().map(|field| name_in(field).to_owned()));
        Ok(names)
    }

    pub async fn confirm(self, name: &Name) -> Result<()> {
        let names = self.confirmed().await?;
        let now = now_ms();
        if names.contains(&**name) {
            return Ok(());
        }
        if names.len() >= MAX_DISPLAYS {
            let reason = message!("there may be at most {MAX_DISPLAYS} displays", MAX_DISPLAYS);
            return Err(Error::new(Cause::Limit, reason));
        }
        let adding = cmd("ZADD").arg(self.key("confirmed")).arg(now).arg(&**name).take();
        self.store.mark_as_writer().query::<()>(&adding).await?;
        // It may leave before its instance reports again.
        self.report(&self.unconfirmed_named(name).await?, now).await
    }

    async fn unconfirmed_named(self, name: &Name) -> Result<Vec<Display>> {
        let mut displays = self.unconfirmed().await?;
        displays.retain(|display| display.name == *name);
        Ok(displays)
    }

    async fn is_listed(self, name: &Name) -> Result<bool> {
        Ok(!self.fields_of(name).await?.is_empty()
            || !self.unconfirmed_named(name).await?.is_empty())
    }

    fn key(self, part: &str) -> Key {
        self.store.keys().displays(part)
    }

    async fn fields(self) -> Result<Vec<String>> {
        self.store.query(cmd("ZRANGE").arg(self.key("seen")).arg((0, -1))).await
    }

    /// Returns, for each confirmed name, every display that is online, or else the last that was.
    pub async fn all(self) -> Result<Vec<Display>> {
        let fields = self.fields().await?;
        let now = now_ms();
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
        let mut names = HashSet::new();
        let mut sockets = HashSet::new();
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
        fields.retain(|field| name_in(field) == &**name);
        Ok(fields)
    }

    /// Asks a display to reload. Returns false if no such display is listed.
    pub async fn request_reload(self, name: &Name, now: i64) -> Result<bool> {
        let is_known = self.is_listed(name).await?;
        if is_known {
            self.store
                .query::<()>(cmd("ZADD").arg(self.key("reloads")).arg(now).arg(&**name))
                .await?;
        }
        Ok(is_known)
    }

    /// Sends it to a screen, to the wall's root for `""`, or back to its own address for `None`.
    /// That confirms it. False if no such display is listed.
    pub async fn send(self, name: &Name, screen: Option<&str>) -> Result<bool> {
        let is_known = self.is_listed(name).await?;
        if is_known {
            self.confirm(name).await?;
            let arguments = (&**name, now_ms(), screen);
            self.store
                .run::<()>(lua!("send.lua"), |part| self.key(part), |call| call.arg(arguments))
                .await?;
        }
        Ok(is_known)
    }

    /// Removes a name from the roster, with its confirmation. Returns false if it was not
    /// confirmed.
    pub async fn forget(self, name: &Name) -> Result<bool> {
        let is_known = self.confirmed().await?.contains(&**name);
        if is_known {
            let fields = self.fields_of(name).await?;
            let script = lua!("forget.lua");
            self.store
                .run::<()>(script, |part| self.key(part), |call| call.arg(&**name).arg(&fields))
                .await?;
        }
        Ok(is_known)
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

fn name_in(field: &str) -> &str {
    field.split(' ').next().unwrap_or_default()
}
