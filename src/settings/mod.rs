//! Flags, the environment, the settings file and the console's document, into checked settings.

mod base;
mod connections;
mod demo;
mod digests;
mod file;
mod guarded;
mod idle;
mod last_good;
mod look;
mod mistake;
mod notify;
mod panels;
mod parts;
pub mod published;
mod running;
pub mod schema;
mod screens;
mod slips;
mod spelled;
mod startup;
mod tables;
mod values;
pub mod wall;
mod watch;

use std::path::{Path, PathBuf};
use std::{collections::BTreeMap, io::Read, sync::Arc};

use anyhow::{Context, ensure};

use crate::base::{Language, Name, digest};
use crate::decode::Decoder;
use crate::panels::Files;
use crate::queues::{Promotion, QueueOptions};
use crate::rows::Rules;
use crate::sources::pull::Refresh;
use crate::sources::{Common, app_name};
pub use base::{Base, Fault};
use file::File;
pub use file::Limits;
use running::{DefaultConnections, Running};
pub use screens::default_screen;
pub use slips::slips_in;
pub use startup::Startup;
pub use values::WebAddress;
use wall::{Public, Wall};
pub use watch::Saved;

/// What `keywall init` writes.
pub const STARTER: &str = include_str!("starter.toml");

const DEFAULT_FILE: &str = "keywall.toml";
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Where the settings come from. It is kept, to read them again when the file is saved.
#[derive(Clone, Default, clap::Args)]
pub struct Source {
    /// The settings file [default: keywall.toml, if there is one]
    #[arg(long, env = "KEYWALL_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub flags: Startup,
    #[arg(skip)]
    pub is_demo: bool,
}

pub struct Settings {
    pub startup: Startup,
    pub limits: Limits,
    pub queues: BTreeMap<Name, QueueOptions>,
    pub promotions: Vec<Promotion>,
    pub lists: BTreeMap<Name, Refresh>,
    pub wall: Arc<Wall>,
}

impl Source {
    pub fn path(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new(DEFAULT_FILE))
    }

    /// What paths and commands in the file are relative to. Empty for the working folder.
    pub fn folder(&self) -> &Path {
        self.path().parent().unwrap_or(Path::new(""))
    }

    /// The file's settings alone.
    pub fn load(&self) -> anyhow::Result<Settings> {
        self.open().map(|(_, settings)| settings)
    }

    /// The same, and what the console's document can be laid under.
    pub fn open(&self) -> anyhow::Result<(Base, Settings)> {
        let text = match self.has_file() {
            true => self.read()?,
            false if self.is_demo => demo::settings(&self.startup_over(Startup::default())?.keys()),
            false => String::new(),
        };
        Base::read(self, text, self.files(), None)
    }

    /// The flags' settings alone.
    pub fn without_file(&self) -> anyhow::Result<Settings> {
        Base::read(self, String::new(), self.files(), None).map(|(_, settings)| settings)
    }

    /// For a subcommand's messages: the file's `language`, even if the rest of it is wrong, or else the locale's.
    pub fn language(&self) -> Language {
        self.language_in_file().unwrap_or_else(Language::of_locale)
    }

    fn language_in_file(&self) -> Option<Language> {
        let text = self.read_in_any_encoding()?;
        let (table, _) = toml::de::DeTable::parse_recoverable(text.trim_start_matches('\u{feff}'));
        Language::from_tag(table.get_ref().get("language")?.get_ref().as_str()?)
    }

    fn has_file(&self) -> bool {
        self.config.is_some() || self.path().exists()
    }

    fn files(&self) -> Files {
        let files = Files::in_folder(self.folder());
        if self.is_demo && !self.has_file() { demo::with_pictures(files) } else { files }
    }

    fn read(&self) -> anyhow::Result<String> {
        let path = self.path();
        let mut text = String::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text))
            .with_context(|| format!("cannot read {} as UTF-8 text", path.display()))?;
        ensure!(
            text.len() as u64 <= MAX_FILE_BYTES,
            "{} is over the limit of {MAX_FILE_BYTES} bytes",
            path.display()
        );
        Ok(text)
    }

    /// The names of settings are ASCII, so they can be found also in a file that is not UTF-8.
    fn read_in_any_encoding(&self) -> Option<String> {
        let mut bytes = Vec::new();
        let file = std::fs::File::open(self.path()).ok()?;
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).ok()?;
        let is_whole = bytes.len() as u64 <= MAX_FILE_BYTES;
        // UTF-16 has a zero beside each ASCII letter.
        is_whole.then(|| String::from_utf8_lossy(&bytes).replace('\0', ""))
    }

    /// The flags over the file's own, with the token files read.
    fn startup_over(&self, in_file: Startup) -> anyhow::Result<Startup> {
        let mut startup =
            self.flags.clone().resolved(Path::new(""))?.or(in_file.resolved(self.folder())?);
        if self.is_demo {
            startup.keep_demo_apart();
        }
        Ok(startup)
    }

    /// For a keywall that is yet to start with this file.
    fn default_connections(&self, in_file: &Startup) -> DefaultConnections {
        match self.is_demo {
            true => DefaultConnections::default(),
            false => self.flags.clone().or(in_file.clone()).default_connections(),
        }
    }

    fn settings_from(&self, mut file: File, startup: Startup, running: &Running) -> Settings {
        let folder = self.folder();
        file.remotes.extend(running.app.clone().map(|app| (app_name(), app)));
        let mut filter = file.filter;
        filter.with_states = file.catalog.metrics_with_states();
        filter.with_settings = file.catalog.metrics_with_settings();
        let decoder = Decoder { zone: startup.zone(), mappings: file.mappings, filter };
        let mut catalog = file.catalog;
        let tiles = file.screens.panels.iter().find_map(|panel| panel.options.silent_after());
        catalog.silent_after = tiles.unwrap_or(catalog.silent_after);
        let silence = catalog.silent_after.0.map(|period| period.0);
        let common = Common {
            rules: Arc::new(Rules { decoder, catalog }),
            readings: running.readings.clone(),
            default_connection: running.default_connections().of_keys,
            watched_queues: file.watched_queues,
            type_pointers: crate::queues::type_pointers(&file.queues),
            page_names: file.views.names,
            digest: digest((
                file.common_digest,
                silence,
                Vec::from_iter(file.remotes.values().map(|remote| remote.digest)),
            )),
            remotes: file.remotes,
        };
        let public_lists = file.lists.iter().filter(|(_, list)| list.is_public);
        let mut wall = Wall {
            public: Public {
                lists: public_lists.map(|(name, _)| name.clone()).collect(),
                views: file.views.public,
            },
            displays: file.displays,
            look: file.look,
            panels: file.screens.panels,
            screens: file.screens.screens,
            playlist: file.screens.playlist,
            common: Arc::new(common),
            files: file.files.by_hash,
            receivers: file.receivers,
            allowed_pages: file.views.allow,
            layout: String::new(),
        };
        let needs_token = startup.write_token.is_some() || startup.policy().refuses_writes();
        wall.layout = wall.pages_digest(&startup.keys(), (self.is_demo, needs_token));
        let File { limits, queues, promotions, lists, .. } = file;
        let refreshed = lists.into_iter().filter_map(|(name, list)| Some((name, list.refresh?)));
        let mut lists = BTreeMap::from_iter(refreshed);
        lists.values_mut().for_each(|refresh| refresh.folder = folder.into());
        Settings { startup, limits, queues, promotions, lists, wall: Arc::new(wall) }
    }
}
