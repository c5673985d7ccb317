//! The wall document: the settings that the console keeps, in the same shape as in the file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::base::{Language, plain_name};
use crate::panels::UPLOAD_PREFIX;

/// The sections that are one entry each.
pub const WHOLE: [&str; 10] = [
    "title",
    "language",
    "theme",
    "accent",
    "logo",
    "background",
    "lights",
    "canvas",
    "timezone",
    "playlist",
];
/// The sections whose entries have names.
const NAMED: [&str; 5] = ["screens", "panels", "metrics", "devices", "groups"];
/// The section whose entries are phrases, in a table for each language.
const TRANSLATIONS: &str = "translations";
/// The sections that are lists, each with the fields that tell its entries apart.
const LISTED: [(&str, &[&str]); 2] = [
    ("mapping", &["topic", "list"]),
    ("watch", &["preset", "queue", "prefix", "list", "zset", "connection"]),
];
const GRIDS: [&str; 3] = ["areas", "portrait", "wide"];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Document(pub Map<String, Json>);

pub fn sections() -> impl Iterator<Item = &'static str> {
    WHOLE.into_iter().chain(NAMED).chain(LISTED.map(|(name, _)| name)).chain([TRANSLATIONS])
}

impl Document {
    /// Those of a file's settings that a document could hold, however their names are spelled.
    pub fn part_of(file: Map<String, Json>) -> Self {
        let known = |(name, value): (String, Json)| {
            Some((sections().find(|known| *known == plain_name(&name))?.to_owned(), value))
        };
        Self(file.into_iter().filter_map(known).collect())
    }

    pub fn entries(&self, section: &str) -> impl Iterator<Item = (&String, &Json)> {
        self.0.get(section).and_then(Json::as_object).into_iter().flatten()
    }

    /// Whether this has the entry at `path`, and so overrules another document's `entry` there.
    pub fn overrules(&self, path: &[String], entry: &Json) -> bool {
        match path {
            [section] => WHOLE.contains(&&section[..]) && self.0.contains_key(section),
            [section, _] if section == TRANSLATIONS => false,
            [section, tag, phrase] if section == TRANSLATIONS => {
                self.entries(section).any(|(own_tag, phrases)| {
                    Language::from_tag(own_tag) == Language::from_tag(tag)
                        && phrases.get(phrase).is_some()
                })
            }
            [section, name] => match LISTED.iter().find(|(listed, _)| listed == section) {
                Some((_, fields)) => {
                    let mut own =
                        self.0.get(section).and_then(Json::as_array).into_iter().flatten();
                    own.any(|own| fields.iter().all(|field| own[field] == entry[field]))
                }
                None if ["screens", "panels"].contains(&&section[..]) => {
                    self.entries(section).any(|(own, _)| own == name)
                }
                None => self.entries(section).any(|(own, _)| own.eq_ignore_ascii_case(name)),
            },
            _ => false,
        }
    }

    /// This, and after it what `weaker` adds.
    pub fn over(&self, weaker: &Self) -> Self {
        let mut both = self.clone();
        for (section, value) in &weaker.0 {
            let adds =
                |name: &str, entry: &Json| !self.overrules(&[section.clone(), name.into()], entry);
            match (both.0.get_mut(section), value) {
                (None, _) => _ = both.0.insert(section.clone(), value.clone()),
                _ if WHOLE.contains(&&section[..]) => {}
                (Some(Json::Object(own)), Json::Object(_)) if section == TRANSLATIONS => {
                    self.add_phrases(weaker, own);
                }
                (Some(Json::Object(own)), Json::Object(more)) => {
                    own.extend(more.clone().into_iter().filter(|(name, entry)| adds(name, entry)));
                }
                (Some(Json::Array(own)), Json::Array(more)) => {
                    own.extend(more.iter().filter(|entry| adds("", entry)).cloned());
                }
                _ => {}
            }
        }
        both
    }

    /// Adds to `languages` those of `weaker`'s translations that this does not overrule.
    fn add_phrases(&self, weaker: &Self, languages: &mut Map<String, Json>) {
        for (tag, phrases) in weaker.entries(TRANSLATIONS) {
            for (phrase, text) in phrases.as_object().into_iter().flatten() {
                if !self.overrules(&[TRANSLATIONS.into(), tag.clone(), phrase.clone()], text) {
                    languages.entry(tag).or_insert(Json::Null)[phrase] = text.clone();
                }
            }
        }
    }

    /// Each setting that names a picture or a map.
    pub fn file_names(&mut self) -> Vec<&mut String> {
        let mut settings = Vec::new();
        for (section, value) in &mut self.0 {
            match (&section[..], value) {
                ("logo" | "background", picture) => settings.push(picture),
                ("panels", Json::Object(panels)) => {
                    let options = panels.values_mut().filter_map(Json::as_object_mut).flatten();
                    let names_a_file = |name: &str| {
                        ["image", "images", "geojson"].contains(&&plain_name(name)[..])
                    };
                    settings.extend(
                        options.filter(|(name, _)| names_a_file(name)).map(|(_, value)| value),
                    );
                }
                _ => {}
            }
        }
        let each = settings.into_iter().flat_map(|value| match value {
            Json::Array(several) => several.iter_mut().collect(),
            one => vec![one],
        });
        each.filter_map(|value| if let Json::String(name) = value { Some(name) } else { None })
            .collect()
    }

    /// The hashes of the uploads that it names.
    pub fn uploads(&self) -> BTreeSet<String> {
        let hash = |name: &mut String| name.strip_prefix(UPLOAD_PREFIX).map(String::from);
        Self::part_of(self.0.clone()).file_names().into_iter().filter_map(hash).collect()
    }

    /// Leaves the panel's cells empty on every screen. Returns whether it had any.
    pub fn unplace(&mut self, panel: &str) -> bool {
        let screens = self.0.get_mut("screens").and_then(Json::as_object_mut).into_iter().flatten();
        let settings = screens.filter_map(|(_, screen)| screen.as_object_mut()).flatten();
        let grids = settings.filter(|(name, _)| GRIDS.contains(&&name[..]));
        let mut was_placed = false;
        for line in grids.filter_map(|(_, grid)| grid.as_array_mut()).flatten() {
            let cells: Vec<_> =
                crate::settings::wall::grid::cells(line.as_str().unwrap_or_default()).collect();
            if cells.contains(&panel) {
                let emptied = cells.iter().map(|cell| if *cell == panel { "." } else { cell });
                (*line, was_placed) = (Vec::from_iter(emptied).join(" ").into(), true);
            }
        }
        was_placed
    }

    /// Takes out the entry that `path` lies in. Returns whether it was there.
    pub fn remove_entry(&mut self, path: &[String]) -> bool {
        let Some(section) = path.first() else { return false };
        match (self.0.get_mut(section), path.get(1)) {
            (Some(Json::Object(entries)), Some(name)) if section != "playlist" => {
                entries.shift_remove(name).is_some()
            }
            (Some(Json::Array(entries)), Some(place)) => place
                .parse()
                .ok()
                .filter(|at| *at < entries.len())
                .map(|at| entries.remove(at))
                .is_some(),
            _ => self.0.shift_remove(section).is_some(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_stronger_document_wins_entry_by_entry() {
        let document = |json| serde_json::from_value::<Document>(json).unwrap();
        for (stronger, weaker, both) in [
            (
                json!({ "title": "a" }),
                json!({ "title": "b", "theme": "light" }),
                json!({ "title": "a", "theme": "light" }),
            ),
            (
                json!({ "playlist": { "every": 1 } }),
                json!({ "playlist": { "screens": 2 } }),
                json!({ "playlist": { "every": 1 } }),
            ),
            (
                json!({ "panels": { "a": 1 } }),
                json!({ "panels": { "a": 2, "A": 3 } }),
                json!({ "panels": { "a": 1, "A": 3 } }),
            ),
            (
                json!({ "metrics": { "t": 1 } }),
                json!({ "metrics": { "T": 2, "h": 3 } }),
                json!({ "metrics": { "t": 1, "h": 3 } }),
            ),
            (
                json!({ "translations": { "zh_CN": { "a": "1" }, "en": { "c": "2" } } }),
                json!({ "translations": { "zh": { "a": "3", "b": "4" }, "en": { "a": "5" } } }),
                json!({ "translations": { "zh_CN": { "a": "1" }, "en": { "c": "2", "a": "5" }, "zh": { "b": "4" } } }),
            ),
            (
                json!({ "mapping": [{ "topic": "a" }] }),
                json!({ "mapping": [{ "topic": "a", "unit": "x" }, { "topic": "b" }] }),
                json!({ "mapping": [{ "topic": "a" }, { "topic": "b" }] }),
            ),
        ] {
            assert_eq!(json!(document(stronger).over(&document(weaker))), both);
        }
    }
}
