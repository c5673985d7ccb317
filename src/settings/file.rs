//! The sections of `keywall.toml`.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::mistake::Mistake;
use super::panels::Surroundings;
use super::screens::{Layout, Screens};
use super::tables::{Result, Table};
use super::wall::{Look, document};
use super::{DefaultConnections, Startup, connections, look, notify};
use crate::alarms::notify::Receiver;
use crate::base::{Name, Several, Within};
use crate::decode::{Mapping, MetricFilter};
use crate::panels::Files;
use crate::queues::watched::{MAX_QUEUES, QueueKeys, WatchedQueue};
use crate::queues::{Promotion, QueueOptions};
use crate::rows::Catalog;
use crate::sources::Remote;
use crate::sources::pull::ListOptions;
use crate::store::displays::MAX_DISPLAYS;
use crate::views;

/// The top-level names that a running keywall follows. The others need a restart.
pub fn live_names() -> impl Iterator<Item = &'static str> {
    document::sections().chain(["notify", "filter", "views", "connections", "displays"])
}

/// The sections that make `Common`.
const COMMON: [&str; 9] = [
    "mapping",
    "filter",
    "devices",
    "groups",
    "metrics",
    "watch",
    "views",
    "queues",
    "connections",
];

pub struct File {
    pub common_digest: u64,
    pub remotes: BTreeMap<Name, Remote>,
    pub files: Files,
    pub receivers: Vec<Receiver>,
    pub startup: Startup,
    pub limits: Limits,
    pub look: Look,
    pub screens: Screens,
    pub mappings: Vec<Mapping>,
    pub filter: MetricFilter,
    pub catalog: Catalog,
    pub watched_queues: Vec<QueueKeys>,
    pub views: views::Options,
    pub queues: BTreeMap<Name, QueueOptions>,
    pub promotions: Vec<Promotion>,
    pub lists: BTreeMap<Name, ListOptions>,
    pub displays: BTreeSet<Name>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub connections: Within<1, 1_000_000>,
    pub pushes_per_second: Within<1, 1000>,
    pub devices: Within<1, 100_000>,
    pub queues: Within<1, MAX_QUEUES>,
    pub lists: Within<1, 10_000>,
    pub pages: Within<1, 100_000_000>,
    pub pages_mib: Within<1, 65_536>,
    pub waiting_pages: Within<1, 10_000_000>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: Within(20_000),
            pushes_per_second: Within(60),
            devices: Within(20_000),
            queues: Within(256),
            lists: Within(256),
            pages: Within(1_000_000),
            pages_mib: Within(64),
            waiting_pages: Within(250_000),
        }
    }
}

impl File {
    /// What lies from `console_from` on in the text is the console's, and names only uploads.
    pub fn parse(
        mut root: Table,
        folder: &Path,
        (console_from, mut files): (usize, Files),
        default_connections: impl Fn(&Startup) -> DefaultConnections,
    ) -> Result<Self> {
        // The screens are checked last, since a misspelt section would look like a missing panel.
        let layout = Layout::take(&mut root)?;
        let common_digest = root.digest_of(&COMMON);
        let early_startup = Startup {
            app_redis: root.peek("app_redis"),
            readings_key: root.peek("readings_key"),
            ..Startup::default()
        };
        let defaults = default_connections(&early_startup);
        let remotes = connections::parse(&mut root, folder, &defaults)?;
        let connections = BTreeSet::from_iter(remotes.keys().chain(&defaults.of_keys).cloned());
        let resolve = |watch: WatchedQueue| match &watch.connection {
            Some(name) if !connections.contains(name) => {
                Err("`connection` must name a [connections.NAME] table")
            }
            _ => watch.resolve(&defaults.of_keys),
        };
        let catalog = Catalog::new(
            root.take_or_default("devices")?,
            root.take_or_default("groups")?,
            root.take_or_default("metrics")?,
        );
        let around = &mut Surroundings {
            files: &mut files,
            connections: &connections,
            defaults: &defaults,
            catalog: &catalog,
            console_from,
        };
        let look = look::parse(&mut root, around)?;
        Ok(Self {
            limits: root.take_or_default("limits")?,
            mappings: checked(&mut root, "mapping", |mapping: Mapping| {
                mapping.check().map(|()| mapping).map_err(|cause| cause.english())
            })?,
            receivers: notify::parse(&mut root, folder)?,
            filter: root.take_or_default("filter")?,
            watched_queues: distinct(checked(&mut root, "watch", |watch| {
                resolve(watch).map_err(String::from)
            })?),
            views: root.take_or_default("views")?,
            queues: root.take_or_default("queues")?,
            promotions: root.take_or_default("promote")?,
            lists: root.take_or_default("lists")?,
            displays: display_names(&mut root)?,
            startup: root.rest(|rest| Startup::deserialize(rest))?,
            screens: Screens::parse(layout, &look, around)?,
            look,
            catalog,
            common_digest,
            remotes,
            files,
        })
    }
}

/// The tables `[[name]]`, each passed through `check`.
fn checked<T: serde::de::DeserializeOwned, U>(
    root: &mut Table,
    name: &'static str,
    check: impl Fn(T) -> std::result::Result<U, String>,
) -> Result<Vec<U>> {
    let tables: Vec<Spanned<T>> = root.take_or_default(name)?;
    let check = |table: Spanned<T>| {
        let span = table.span();
        check(table.into_inner()).map_err(|cause| Mistake::new(span, cause))
    };
    tables.into_iter().map(check).collect()
}

/// Each as a display's address would give it.
fn display_names(root: &mut Table) -> Result<BTreeSet<Name>> {
    let Some(names) = root.take::<Spanned<Several<String>>>("displays")? else {
        return Ok(BTreeSet::new());
    };
    if names.get_ref().0.len() > MAX_DISPLAYS {
        let cause = format!("there may be at most {MAX_DISPLAYS} displays");
        return Err(Mistake::new(names.span(), cause));
    }
    Ok(names.get_ref().0.iter().filter_map(|name| Name::lenient(name)).collect())
}

/// Two watches of one framework may share keys, which must count once.
fn distinct(watches: Vec<Vec<QueueKeys>>) -> Vec<QueueKeys> {
    let mut seen = HashSet::new();
    let is_new = |queue: &QueueKeys| {
        seen.insert((queue.connection.clone(), queue.ready.clone(), queue.delayed.clone()))
    };
    watches.into_iter().flatten().filter(is_new).collect()
}
