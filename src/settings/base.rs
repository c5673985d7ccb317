//! The settings file, once it is known to be good, and the console's document laid under it.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::file::live_names;
use super::mistake::{Mistake, Unknown};
use super::spelled::Spelled;
use super::tables::{MAX_RESPELLINGS, Table};
use super::wall::{Document, document};
use super::{File, Running, Settings, Source, Startup, digests, tables};
use crate::alarms::SettingsDigests;
use crate::base::plain_name;
use crate::panels::{Files, Uploads};

/// Each costs another reading of all the settings.
const MOST_LEFT_OUT: usize = 500;
/// Of all those readings together, which keeps a check within seconds.
const MOST_BYTES_READ: usize = 32 << 20;
const MAX_NAME_BYTES: usize = 256;
/// A translation's name is the text that it replaces, which may be a whole notice.
const MAX_PHRASE_BYTES: usize = 4096;
const MAX_DEPTH: usize = 8;
const MAX_VALUES: usize = 100_000;

pub struct Base {
    pub source: Source,
    pub(super) saved: String,
    /// With its names as keywall spells them.
    text: String,
    pub(super) running: Running,
    /// What the console shows as locked.
    pub entries: Document,
    /// As they were read with the file, so that a publication does not depend on the disk.
    pub files: Files,
    pub(super) startup: Startup,
    pub digests: SettingsDigests,
    /// What is wrong with the file, if these are the last good settings in its place.
    pub(super) mistake_at_start: Option<String>,
}

/// A mistake in the console's document.
#[derive(Serialize, JsonSchema)]
pub struct Fault {
    /// Empty for one that lies in the file, or in what that names.
    pub path: Vec<String>,
    pub message: String,
    message_zh: String,
    /// The panel that a screen names, and nothing defines.
    #[serde(skip)]
    missing_panel: Option<String>,
    /// It is about a setting that does nothing.
    #[serde(skip)]
    is_idle: bool,
}

impl Base {
    /// A running keywall passes what it has started with.
    pub(super) fn read(
        source: &Source,
        saved: String,
        files: Files,
        running: Option<&Running>,
    ) -> anyhow::Result<(Self, Settings)> {
        let name = source.path().file_name().unwrap_or_default().to_string_lossy();
        let defaults = |in_file: &Startup| match running {
            Some(running) => running.default_connections(),
            None => source.default_connections(in_file),
        };
        let parse = |table: Table| {
            File::parse(table, source.folder(), (usize::MAX, files.clone()), defaults)
        };
        let (file, text) = tables::read(&saved, parse)
            .map_err(|(line, message)| anyhow::anyhow!("{name}, line {line}: {message}"))?;
        let startup = source.startup_over(file.startup.clone())?;
        let files = file.files.clone();
        let running = running.cloned().map_or_else(|| Running::of(&startup), Ok)?;
        anyhow::ensure!(
            file.promotions.is_empty() || startup.app_redis.is_none() || startup.redis.is_some(),
            "[[promote]] writes, and --app-redis is only read: name the Redis of those keys with --redis"
        );
        let settings = source.settings_from(file, startup.clone(), &running);
        let mut entries = entries_in(&text);
        if let Some(Json::Object(screens)) = entries.0.get_mut("screens") {
            let in_order = settings
                .wall
                .screens
                .iter()
                .filter_map(|screen| screens.remove_entry(&*screen.name));
            *screens = in_order.collect();
        }
        if let Some(zone) = &source.flags.timezone {
            let offset = || {
                jiff::Timestamp::now().to_zoned_datetime(zone.0.clone()).strftime("%:z").to_string()
            };
            entries.0.insert(
                "timezone".into(),
                zone.0.iana_name().map_or_else(offset, String::from).into(),
            );
        }
        let base = Self {
            digests: digests::of(&text, &settings, &running),
            source: source.clone(),
            saved,
            text,
            running,
            entries,
            files,
            startup,
            mistake_at_start: None,
        };
        Ok((base, settings))
    }

    /// Puts the document's names as keywall spells them.
    pub fn with(&self, document: &mut Document, uploads: &Uploads) -> Result<Settings, Fault> {
        self.with_counting(document, uploads, &mut 0)
    }

    fn with_counting(
        &self,
        document: &mut Document,
        uploads: &Uploads,
        bytes_read: &mut usize,
    ) -> Result<Settings, Fault> {
        check_shape(document)?;
        let console_from = self.text.len() + 1;
        let mut respellings = 0..MAX_RESPELLINGS;
        loop {
            let spelled = Spelled::new(document, &self.entries, console_from);
            *bytes_read += console_from + spelled.text.len();
            let both = Table::parse(&self.text)
                .and_then(|file| Ok(file.joined(Table::parse(&spelled.text)?)));
            let mistake = match both.and_then(|both| {
                File::parse(
                    both,
                    self.source.folder(),
                    (console_from, self.files.again_with(uploads)),
                    |_| self.running.default_connections(),
                )
            }) {
                Ok(file) => {
                    // The one start-up setting that a document may hold.
                    let timezone = self.startup.timezone.clone().or(file.startup.timezone.clone());
                    let startup = Startup { timezone, ..self.startup.clone() };
                    return Ok(self.source.settings_from(file, startup, &self.running));
                }
                Err(mistake) => mistake,
            };
            let Some(place) = spelled.place_at(mistake.span.start) else {
                let line = mistake.line(&self.text);
                return Err(Fault::new(
                    Vec::new(),
                    format!("the settings file, line {line}: {}", mistake.advice()),
                ));
            };
            let respelled = mistake.respelling().and_then(|(wrong, right)| {
                respellings.next().filter(|_| *bytes_read < MOST_BYTES_READ)?;
                respell(document, (&place.path, place.is_name), wrong, right)
            });
            if respelled.is_none() {
                let is_idle = mistake.is_idle;
                return Err(Fault { is_idle, ..Fault::of(mistake, place.path.clone(), document) });
            }
        }
    }

    /// For a document that was good when it was published. The file may since have lost something
    /// that it names, which must cost only the entries that need it.
    pub fn with_what_fits(
        &self,
        document: &Document,
        uploads: &Uploads,
    ) -> Result<(Settings, Vec<Fault>), Fault> {
        let mut document = document.clone();
        let mut faults = Vec::<Fault>::new();
        let mut bytes_read = 0;
        loop {
            let fault = match self.with_counting(&mut document, uploads, &mut bytes_read) {
                Ok(settings) => return Ok((settings, faults)),
                Err(fault) => fault,
            };
            // An earlier release let it be published, and the panel is whole without it.
            if fault.is_idle && remove_option(&mut document, &fault.path).is_some() {
                continue;
            }
            let was_unplaced =
                fault.missing_panel.as_ref().is_some_and(|panel| document.unplace(panel));
            if faults.len() >= MOST_LEFT_OUT
                || bytes_read >= MOST_BYTES_READ
                || !(was_unplaced || document.remove_entry(&fault.path))
            {
                return Err(fault);
            }
            let follows_from = |earlier: &Fault| {
                earlier.path.first().is_some_and(|section| section == "panels")
                    && earlier.path.get(1) == fault.missing_panel.as_ref()
            };
            if !(was_unplaced && faults.iter().any(follows_from)) {
                faults.push(fault);
            }
        }
    }
}

/// Of any text that is TOML, good settings or not.
pub(super) fn entries_in(text: &str) -> Document {
    let table = text.trim_start_matches('\u{feff}').parse::<toml::Table>().unwrap_or_default();
    Document::part_of(table.into_iter().map(|(name, value)| (name, json!(value))).collect())
}

/// Only the document's own sections may reach the parser, which would take any of the file's.
fn check_shape(document: &mut Document) -> Result<(), Fault> {
    let mut values = 0;
    for (name, value) in &document.0 {
        let fault = |message: String| Err(Fault::new(vec![name.clone()], message));
        let is_named = |known: &&str| plain_name(known) == plain_name(name);
        if !document::sections().any(|known| is_named(&known)) {
            let tables = live_names().chain(["limits", "queues", "lists", "promote"]);
            let mut files_own = Startup::NAMES.iter().copied().chain(tables);
            return fault(match files_own.any(|own| is_named(&own)) {
                true => format!("`{name}` can only be set in the settings file"),
                false => Mistake::unknown(0..0, "setting", name, document::sections()).advice(),
            });
        }
        let name_bytes = if is_named(&"translations") { MAX_PHRASE_BYTES } else { MAX_NAME_BYTES };
        if !is_within_limits(value, MAX_DEPTH, name_bytes, &mut values) {
            return fault(format!(
                "a wall may have {MAX_VALUES} values, nested {MAX_DEPTH} deep, with names of {name_bytes} bytes"
            ));
        }
    }
    *document = Document::part_of(std::mem::take(&mut document.0));
    Ok(())
}

fn is_within_limits(value: &Json, depth: usize, name_bytes: usize, count: &mut usize) -> bool {
    *count += 1;
    let is_counted = *count <= MAX_VALUES;
    let mut fits = |inner| depth > 0 && is_within_limits(inner, depth - 1, name_bytes, count);
    is_counted
        && match value {
            Json::Object(fields) => {
                fields.iter().all(|(name, field)| name.len() <= name_bytes && fits(field))
            }
            Json::Array(items) => items.iter().all(fits),
            _ => true,
        }
}

fn value_at<'a>(document: &'a mut Document, path: &[String]) -> Option<&'a mut Json> {
    path[1..].iter().try_fold(document.0.get_mut(&path[0])?, |value, step| match value {
        Json::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
        other => other.get_mut(step),
    })
}

/// `path` leads to a panel's option, or into it.
fn remove_option(document: &mut Document, path: &[String]) -> Option<Json> {
    let option = path.get(2)?;
    value_at(document, &path[..2])?.as_object_mut()?.shift_remove(option)
}

fn respell(
    document: &mut Document,
    (path, is_name): (&[String], bool),
    wrong: &str,
    right: &str,
) -> Option<()> {
    if !is_name {
        let value = value_at(document, path).filter(|value| **value == wrong)?;
        *value = right.into();
        return Some(());
    }
    let (_, parent) =
        path.split_last().filter(|(name, parent)| *name == wrong && !parent.is_empty())?;
    let fields =
        value_at(document, parent)?.as_object_mut().filter(|fields| !fields.contains_key(right))?;
    let value = fields.shift_remove(wrong)?;
    fields.insert(right.into(), value);
    Some(())
}

impl Fault {
    pub(super) fn new(path: Vec<String>, message: String) -> Self {
        Self {
            path,
            message_zh: crate::base::message::chinese(&message),
            message,
            missing_panel: None,
            is_idle: false,
        }
    }

    /// A mistake that was found in a whole table goes to the first of its settings that it speaks of.
    fn of(mistake: Mistake, mut path: Vec<String>, document: &mut Document) -> Self {
        let missing_panel = match &mistake.unknown {
            Some(Unknown { what: "panel", name, .. }) => Some(name.clone()),
            _ => None,
        };
        let message = mistake.advice();
        if let Some(Json::Object(fields)) = value_at(document, &path) {
            let leads = |value: &Json| {
                value.as_str().is_some_and(|text| message.starts_with(&format!("{text} is ")))
            };
            let by_value = fields.iter().find(|(_, value)| {
                leads(value) || value.as_array().is_some_and(|all| all.iter().any(leads))
            });
            let mut quoted = message.split('`').skip(1).step_by(2);
            let by_name = quoted
                .find(|name| fields.contains_key(*name) || message.starts_with("missing field"));
            path.extend(by_value.map(|(name, _)| &name[..]).or(by_name).map(String::from));
        }
        Self { missing_panel, ..Self::new(path, message) }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path[..] {
            [] => f.write_str(&self.message),
            path => write!(f, "{}: {}", path.join("."), self.message),
        }
    }
}
