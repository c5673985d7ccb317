//! Reads a tree into checked settings. Each file here reads some of the sections.

mod connections;
pub(super) mod figures;
mod limits;
pub(super) mod look;
mod no_effect;
mod notify;
pub(super) mod panels;
pub(super) mod pulls;
pub(super) mod screens;
pub(super) mod sources;
mod upstreams;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::startup::StartupSources;
use super::wall::{Public, Wall};
use super::{Settings, Source, Startup};
use crate::alarms::notify::Receiver;
use crate::base::calendar::Calendar;
use crate::base::tree::{Node, Result, Table};
use crate::base::{Name, Several, digest, message};
use crate::decode::{Decoder, Mapping, MetricFilter};
use crate::panels::Files;
use crate::queues::watched::{QueueKeys, WatchedQueue};
use crate::rows::{Catalog, Rules};
use crate::sources::pull::Upstream;
use crate::sources::{Remote, WallSettings};
use crate::store::displays::MAX_DISPLAYS;
use crate::views;
pub use limits::Limits;
pub use no_effect::NoEffect;
use panels::PanelContext;
pub use screens::{DEFAULT_SCREEN, default_screen, unplace};

/// The sections that make `WallSettings`, beside the connections.
const COMMON_SECTIONS: [&str; 8] =
    ["mapping", "filter", "devices", "groups", "metrics", "watch", "views", "queues"];

/// The settings that depend on flags or on files of secrets. They are read once for each save of
/// the settings file, and never from a tree that holds the console's entries.
pub struct Environment {
    pub source: Source,
    pub startup: Startup,
    pub sources: StartupSources,
    /// The Redis connections, with the application's.
    remotes: BTreeMap<Name, Remote>,
    upstreams: BTreeMap<Name, Arc<Upstream>>,
    receivers: Vec<Receiver>,
}

impl Environment {
    pub fn read(
        root: &mut Table,
        source: &Source,
        startup: Startup,
        sources: StartupSources,
    ) -> Result<Self> {
        let connections::Servers { remotes, upstreams } =
            connections::read(root, source.folder(), &sources)?;
        Ok(Self {
            remotes,
            upstreams,
            receivers: notify::read(root, source.folder())?,
            source: source.clone(),
            startup,
            sources,
        })
    }
}

/// Normalises the names in the tree as it goes, and adds to `files` the pictures that it names.
pub fn settings(
    tree: &mut Node,
    environment: &Environment,
    files: &mut Files,
    no_effect: NoEffect,
) -> Result<Settings> {
    let root = &mut Table::of(tree);
    let mut startup = environment.startup.clone();
    // This is the one start-up setting that the console may set.
    startup.timezone = startup.timezone.or(root.take("timezone")?);
    let mut catalog = Catalog::new(
        root.take_or_default("devices")?,
        root.take_or_default("groups")?,
        root.take_or_default("metrics")?,
    );
    let look = look::read(root, files)?;
    let decoder = read_decoder(root, &startup, &catalog)?;
    let watched_queues = read_watches(root, environment)?;
    let views: views::Options = root.take_or_default("views")?;
    let queues = root.take_or_default("queues")?;
    let zone = &decoder.zone;
    let lists = pulls::read_lists(root, environment, zone)?;
    let calendar = &Calendar { zone: zone.clone(), shifts: root.take_or_default("shifts")? };
    let context = &mut PanelContext { files, environment, catalog: &catalog, calendar, no_effect };
    let layout = screens::read(root, look.canvas, context)?;

    let tiles_silent_after = layout.panels.iter().find_map(|panel| panel.options.silent_after());
    catalog.silent_after = tiles_silent_after.unwrap_or(catalog.silent_after);
    let common = WallSettings {
        digest: common_digest(root.node(), &catalog, environment),
        rules: Arc::new(Rules { decoder, catalog }),
        readings: environment.sources.readings.clone(),
        default_connection: environment.sources.default_connection(),
        watched_queues,
        type_pointers: crate::queues::type_pointers(&queues),
        page_names: views.names,
        remotes: environment.remotes.clone(),
        upstreams: environment.upstreams.clone(),
    };

    let mut wall = Wall {
        calendar: calendar.clone(),
        public: Public { lists: lists.public, views: views.public },
        lists: lists.pulled,
        displays: read_displays(root)?,
        look,
        panels: layout.panels,
        screens: layout.screens,
        playlist: layout.playlist,
        common: Arc::new(common),
        files: files.by_hash.clone(),
        receivers: environment.receivers.clone(),
        allowed_pages: views.allow,
        layout: String::new(),
    };
    let needs_token = startup.write_token.is_some() || startup.refuses_writes();
    wall.layout = wall.pages_digest((environment.source.is_demo, needs_token));
    Ok(Settings {
        limits: root.take_or_default("limits")?,
        promotions: root.take_or_default("promote")?,
        wall: Arc::new(wall),
        startup,
        queues,
    })
}

fn read_decoder(root: &mut Table, startup: &Startup, catalog: &Catalog) -> Result<Decoder> {
    let mappings =
        root.take_list("mapping", |mapping: Mapping| mapping.check().map(|()| mapping))?;
    let mut filter: MetricFilter = root.take_or_default("filter")?;
    filter.with_states = catalog.metrics_with_states();
    filter.with_settings = catalog.metrics_with_settings();
    Ok(Decoder { zone: startup.zone(), mappings, filter })
}

fn read_watches(root: &mut Table, environment: &Environment) -> Result<Vec<QueueKeys>> {
    let watches = root.take_list("watch", |watch: WatchedQueue| {
        if watch.connection.as_ref().is_some_and(|name| !environment.remotes.contains_key(name)) {
            return Err(message!("`connection` must name the [connections.NAME] table of a Redis")
                .about("connection"));
        }
        watch.resolve(&environment.sources.default_connection())
    })?;
    // Two watches of one framework may share keys, which must count once.
    let mut seen = HashSet::new();
    let is_new = |queue: &QueueKeys| {
        seen.insert((queue.connection.clone(), queue.ready.clone(), queue.delayed.clone()))
    };
    Ok(watches.into_iter().flatten().filter(is_new).collect())
}

/// The names are made valid in the same way as one in a display's address.
fn read_displays(root: &mut Table) -> Result<BTreeSet<Name>> {
    let Several::<String>(names) = root.take_or_default("displays")?;
    if names.len() > MAX_DISPLAYS {
        let cause = message!("there may be at most {MAX_DISPLAYS} displays", MAX_DISPLAYS);
        return Err(root.location_of("displays").mistake(cause));
    }
    Ok(names.iter().filter_map(|name| Name::lenient(name)).collect())
}

fn common_digest(tree: &Node, catalog: &Catalog, environment: &Environment) -> u64 {
    let sections = COMMON_SECTIONS.map(|name| tree.get(name).map(Node::to_sorted_json));
    let remotes = Vec::from_iter(environment.remotes.iter().map(|(name, to)| (name, to.digest)));
    let silent_after = catalog.silent_after.0.map(|period| period.0);
    digest((serde_json::json!(sections).to_string(), remotes, silent_after))
}
