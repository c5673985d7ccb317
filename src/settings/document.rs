//! The console's document: the wall's sections as JSON, in the same shape as in the file.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::Startup;
use super::sections::{Entries, LIVE_FILE_SECTIONS, RESTART_SECTIONS, wall_sections};
use crate::base::message;
use crate::base::tree::{
    Location, Mistake, Named, Node, Origin, Problem, Result, Value, known_name,
};
use crate::panels::UPLOAD_PREFIX;

const MAX_VALUES: usize = 100_000;
const MAX_DEPTH: usize = 8;
const MAX_NAME_BYTES: usize = 256;
/// A translation's name is the text that it replaces, which may be a whole notice.
const MAX_PHRASE_BYTES: usize = 4096;
/// The options of a panel that name a picture or a map.
const FILE_OPTIONS: [&str; 3] = ["image", "images", "geojson"];

/// The settings that the console keeps, unchecked.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Document(pub Map<String, Json>);

/// A document as a tree.
pub(super) struct DocumentTree {
    /// It has only sections that the console may set.
    pub root: Node,
    /// Why each of the other sections is not in it.
    pub refused: Vec<Mistake>,
}

impl Document {
    /// Those of a tree's sections that a document could hold.
    pub(super) fn part_of(tree: &Node) -> Self {
        Self::of_sections(tree.entries().map(|(name, node)| (name, node.to_json())))
    }

    /// Keeps the wall's sections, under their normalised names.
    fn of_sections<'a>(sections: impl Iterator<Item = (&'a str, Json)>) -> Self {
        let named = |(name, json)| Some((known_name(name, &wall_sections())?.to_owned(), json));
        Self(sections.filter_map(named).collect())
    }

    fn with_normalised_sections(&self) -> Self {
        Self::of_sections(self.0.iter().map(|(name, json)| (name.as_str(), json.clone())))
    }

    /// This is the only way from the console into a tree, so no other section can get there.
    pub(super) fn to_tree(&self) -> DocumentTree {
        let mut sections = indexmap::IndexMap::new();
        let mut refused = Vec::new();
        let mut values = 0;
        for (written, json) in &self.0 {
            match read_section(written, json, &mut values) {
                Ok(_) if json.is_null() => {}
                Ok(node) => _ = sections.insert(node.location.path[0].to_string(), node),
                Err(mistake) => refused.push(mistake),
            }
        }
        let location = Location::root(Origin::Console);
        DocumentTree { root: Node { value: Value::Table(sections), location }, refused }
    }

    /// Takes on the names as they are in `tree`, which it was merged into and which has been read.
    /// The console's forms know each name only as keywall writes it.
    pub(super) fn normalise_as(&mut self, tree: &Node) {
        *self = self.with_normalised_sections();
        self.copy_names(tree);
    }

    fn copy_names(&mut self, node: &Node) {
        // The paths of the children lead through the names as they were written, so they go first.
        node.children().for_each(|child| self.copy_names(child));
        if let Some(text) = node.as_text().filter(|_| node.location.is_in_console())
            && let Some(json) = self.value_at(&node.location.path)
        {
            *json = text.into();
        }
        for (name, child) in node.entries().filter(|(_, child)| child.location.is_in_console()) {
            if let Some((written, parent)) = child.location.path.split_last()
                && **written != *name
                && let Some(Json::Object(table)) = self.value_at(parent)
                && let Some(json) = table.shift_remove(&**written)
            {
                table.insert(name.to_owned(), json);
            }
        }
    }

    fn value_at(&mut self, path: &[Arc<str>]) -> Option<&mut Json> {
        let (section, steps) = path.split_first()?;
        steps.iter().try_fold(self.0.get_mut(&**section)?, |json, step| match json {
            Json::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
            table => table.get_mut(&**step),
        })
    }

    /// Each setting that names a picture or a map.
    pub fn file_names(&mut self) -> Vec<&mut String> {
        let mut settings = Vec::new();
        for (section, json) in &mut self.0 {
            match (section.as_str(), json) {
                ("logo" | "background", picture) => settings.push(picture),
                ("panels", Json::Object(panels)) => {
                    let options = panels.values_mut().filter_map(Json::as_object_mut).flatten();
                    let files =
                        options.filter(|(name, _)| known_name(name, &FILE_OPTIONS).is_some());
                    settings.extend(files.map(|(_, json)| json));
                }
                _ => {}
            }
        }
        let each = settings.into_iter().flat_map(|json| match json {
            Json::Array(several) => several.iter_mut().collect(),
            one => vec![one],
        });
        each.filter_map(|json| if let Json::String(name) = json { Some(name) } else { None })
            .collect()
    }

    /// The hashes of the uploads that it names.
    pub fn uploads(&self) -> BTreeSet<String> {
        let hash = |name: &mut String| name.strip_prefix(UPLOAD_PREFIX).map(String::from);
        self.with_normalised_sections().file_names().into_iter().filter_map(hash).collect()
    }
}

/// `values` counts the values of all the sections that were accepted.
fn read_section(written: &str, json: &Json, values: &mut usize) -> Result<Node> {
    let name = known_name(written, &wall_sections());
    let location = Location::root(Origin::Console).child(name.unwrap_or(written));
    let Some(entries) = Entries::of(written) else {
        let files_own = [Startup::NAMES, &LIVE_FILE_SECTIONS, &RESTART_SECTIONS].concat();
        return Err(location.mistake(match known_name(written, &files_own) {
            Some(_) => message!("`{name}` can only be set in the settings file", written).into(),
            None => Problem::unknown(Named::Setting, written, &wall_sections()),
        }));
    };
    let name_bytes = if entries == Entries::ByPhrase { MAX_PHRASE_BYTES } else { MAX_NAME_BYTES };
    let count = count_values(json, MAX_DEPTH, name_bytes);
    let Some(total) = count.map(|count| *values + count).filter(|total| *total <= MAX_VALUES)
    else {
        return Err(location.mistake(message!(
            "a wall may have {values} values, nested {depth} deep, with names of {bytes} bytes",
            MAX_VALUES,
            MAX_DEPTH,
            name_bytes
        )));
    };
    let node = Node::from_json(json, location);
    check_shape(&node, entries)?;
    *values = total;
    Ok(node)
}

/// `None` if it is nested deeper than `depth`, or has a name that is too long.
fn count_values(json: &Json, depth: usize, name_bytes: usize) -> Option<usize> {
    let count = |inner| count_values(inner, depth.checked_sub(1)?, name_bytes);
    let inner: Option<usize> = match json {
        Json::Object(table) if table.keys().any(|name| name.len() > name_bytes) => None,
        Json::Object(table) => table.values().map(count).sum(),
        Json::Array(items) => items.iter().map(count).sum(),
        _ => Some(0),
    };
    Some(1 + inner?)
}

/// A section of the wrong shape could not be merged with the file's, and would be lost in silence.
fn check_shape(section: &Node, entries: Entries) -> Result<()> {
    match (entries, &section.value) {
        (Entries::Whole, _) | (_, Value::Null) | (Entries::BySettings(_), Value::List(_)) => Ok(()),
        (Entries::BySettings(_), _) => Err(section.location.mistake(Problem::NotAList)),
        (Entries::ByPhrase, Value::Table(languages)) => {
            languages.values().try_for_each(|phrases| check_shape(phrases, Entries::ByName))
        }
        (_, Value::Table(_)) => Ok(()),
        _ => Err(section.location.mistake(Problem::NotATable)),
    }
}
