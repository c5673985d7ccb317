//! The settings file, once it is known to be good.

use serde_json::Value as Json;

use super::read::{self, Environment, NoEffect};
use super::sections::{LIVE_FILE_SECTIONS, RESTART_SECTIONS, wall_sections};
use super::startup::StartupSources;
use super::{Document, Fault, Settings, Source, Startup, digests, fault, implausible};
use crate::alarms::SettingsDigests;
use crate::base::tree::{Mistake, Node, Table, Value};
use crate::base::{Message, ToMessage, Zone, ensure};
use crate::panels::Files;

/// A good settings file, with all that it names on the disk. Merging a document with it reads
/// nothing, so a publication does not depend on the disk.
pub struct SettingsFile {
    /// The file as it was saved. Empty if there is none.
    pub(super) text: String,
    /// Its names are normalised.
    pub(super) tree: Node,
    pub(super) environment: Environment,
    /// The wall's entries that the file sets, which the console shows as locked.
    pub entries: Document,
    /// The pictures and maps that it names.
    pub files: Files,
    pub digests: SettingsDigests,
    /// What is wrong with the file, if these are the last good settings in its place.
    pub(super) mistake_at_start: Option<Message>,
}

/// A settings file, with the settings that it gives without the console.
pub struct Opened {
    pub file: SettingsFile,
    pub settings: Settings,
}

impl SettingsFile {
    /// A running keywall passes the sources that it has started with.
    pub(super) fn parse(
        source: &Source,
        text: String,
        files: Files,
        started_with: Option<&StartupSources>,
    ) -> Result<Opened, Message> {
        let tree = Node::from_toml(&text)
            .map_err(|mistake| fault::in_file(&source.file_name(), &mistake))?;
        let mut opened = Self::read(source, tree, files, started_with)?;
        opened.file.text = text;
        Ok(opened)
    }

    pub(super) fn read(
        source: &Source,
        mut tree: Node,
        mut files: Files,
        started_with: Option<&StartupSources>,
    ) -> Result<Opened, Message> {
        let in_file = |mistake: Mistake| fault::in_file(&source.file_name(), &mistake);
        let mut root = Table::of(&mut tree);
        let startup = source.startup_over(read_startup(&mut root).map_err(in_file)?)?;
        let sources = started_with.cloned().map_or_else(|| StartupSources::of(&startup), Ok)?;
        let environment =
            Environment::read(&mut root, source, startup, sources).map_err(in_file)?;
        let settings = read::settings(&mut tree, &environment, &mut files, NoEffect::Refuse)
            .map_err(in_file)?;
        let Settings { startup, promotions, .. } = &settings;
        ensure!(
            promotions.is_empty() || startup.app_redis.is_none() || startup.redis.is_some(),
            "[[promote]] writes, and --app-redis is only read: name the Redis of those keys with --redis"
        );
        if let Some(zone) = &source.flags.timezone {
            lock_timezone(&mut tree, zone);
        }
        let file = Self {
            text: String::new(),
            entries: entries_for_console(&tree, &settings),
            digests: digests::of(&tree, &settings, &environment.sources),
            tree,
            environment,
            files,
            mistake_at_start: None,
        };
        Ok(Opened { file, settings })
    }

    pub fn source(&self) -> &Source {
        &self.environment.source
    }

    /// Its settings that can be read, but that nobody could mean.
    pub fn implausible(&self) -> Vec<Fault> {
        let at_path = |found: Mistake| Fault::new(found.path(), found.problem.to_message());
        implausible::find(&self.tree).into_iter().map(at_path).collect()
    }
}

/// Whatever is no section must be a start-up setting, so this also finds a misspelt section. That
/// comes first, since a misspelt `[panels]` would otherwise look like a missing panel.
fn read_startup(root: &mut Table) -> Result<Startup, Mistake> {
    let mut sections = [&wall_sections()[..], &LIVE_FILE_SECTIONS, &RESTART_SECTIONS].concat();
    sections.retain(|name| !Startup::NAMES.contains(name));
    root.reserve(&sections)?;
    root.rest()
}

/// A flag beats the console as the file does, so its zone counts as the file's.
fn lock_timezone(tree: &mut Node, Zone(zone): &Zone) {
    let offset =
        || jiff::Timestamp::now().to_zoned_datetime(zone.clone()).strftime("%:z").to_string();
    let value = Value::Text(zone.iana_name().map_or_else(offset, String::from));
    let location = tree.location.child("timezone");
    if let Some(sections) = tree.as_table_mut() {
        sections.insert("timezone".into(), Node { value, location });
    }
}

/// The console lists entries by name, and screens in the wall's order.
fn entries_for_console(tree: &Node, settings: &Settings) -> Document {
    let mut entries = Document::part_of(tree);
    entries.0.sort_keys();
    entries.0.values_mut().for_each(Json::sort_all_objects);
    if let Some(Json::Object(screens)) = entries.0.get_mut("screens") {
        let names = settings.wall.screens.iter().map(|screen| &*screen.name);
        *screens = names.filter_map(|name| screens.remove_entry(name)).collect();
    }
    entries
}

/// The paths of the pictures and maps in any text that is TOML, good settings or not.
pub(super) fn paths_named_in(text: &str) -> Vec<String> {
    let mut entries =
        Node::from_toml(text).map(|tree| Document::part_of(&tree)).unwrap_or_default();
    entries.file_names().into_iter().map(std::mem::take).collect()
}
