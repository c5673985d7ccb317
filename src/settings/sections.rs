//! The top-level names of the settings, and how two trees are merged section by section.

use super::Startup;
use crate::base::Language;
use crate::base::tree::{Node, Value, is_same_name, known_name};

/// What one entry of a section is. Where both trees have an entry, the stronger tree's counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Entries {
    /// The section is a single entry.
    Whole,
    /// A table's entries, by their exact names.
    ByName,
    /// The same, in any letter case.
    ByCaselessName,
    /// The tables of a list, which these settings tell apart.
    BySettings(&'static [&'static str]),
    /// The phrases, which are in a table for each language.
    ByPhrase,
}

/// The sections that describe the wall. They are all that the console's document may hold.
const WALL_SECTIONS: [(&str, Entries); 19] = [
    ("title", Entries::Whole),
    ("language", Entries::Whole),
    ("theme", Entries::Whole),
    ("accent", Entries::Whole),
    ("logo", Entries::Whole),
    ("background", Entries::Whole),
    ("lights", Entries::Whole),
    ("canvas", Entries::Whole),
    ("timezone", Entries::Whole),
    ("shifts", Entries::Whole),
    ("playlist", Entries::Whole),
    ("screens", Entries::ByName),
    ("panels", Entries::ByName),
    ("metrics", Entries::ByCaselessName),
    ("devices", Entries::ByCaselessName),
    ("groups", Entries::ByCaselessName),
    ("mapping", Entries::BySettings(&["topic", "list"])),
    ("watch", Entries::BySettings(&["preset", "queue", "prefix", "list", "zset", "connection"])),
    ("translations", Entries::ByPhrase),
];
/// The sections that only the file may hold, and that apply as soon as it is saved.
pub const LIVE_FILE_SECTIONS: [&str; 6] =
    ["notify", "filter", "views", "connections", "lists", "displays"];
/// The sections that only the file may hold, and that need a restart.
pub const RESTART_SECTIONS: [&str; 3] = ["limits", "queues", "promote"];

pub fn wall_sections() -> [&'static str; WALL_SECTIONS.len()] {
    WALL_SECTIONS.map(|(name, _)| name)
}

/// Whether a name belongs at the top of the file, outside every table.
pub fn is_general_setting(name: &str) -> bool {
    known_name(name, Startup::NAMES).is_some() || Entries::of(name) == Some(Entries::Whole)
}

impl Entries {
    /// `None` for a name that is not one of the wall's sections.
    pub fn of(section: &str) -> Option<Self> {
        let found = WALL_SECTIONS.iter().find(|(name, _)| is_same_name(name, section));
        found.map(|(_, entries)| *entries)
    }

    /// How many steps the path of an entry has.
    pub fn depth(self) -> usize {
        match self {
            Self::Whole => 1,
            Self::ByName | Self::ByCaselessName | Self::BySettings(_) => 2,
            Self::ByPhrase => 3,
        }
    }
}

/// Adds to `tree` each entry of `weaker` that it lacks. No entry is ever made from both, so the
/// console cannot add a setting to a panel of the file's.
pub fn merge(tree: &mut Node, weaker: Node) {
    let Some(sections) = tree.as_table_mut() else { return };
    let Value::Table(weaker) = weaker.value else { return };
    for (name, more) in weaker {
        match sections.get_mut(&name) {
            Some(own) => merge_section(own, more, Entries::of(&name).unwrap_or(Entries::Whole)),
            None => _ = sections.insert(name, more),
        }
    }
}

fn merge_section(section: &mut Node, weaker: Node, entries: Entries) {
    match (entries, &mut section.value, weaker.value) {
        (Entries::ByName, Value::Table(own), Value::Table(mut more)) => {
            more.retain(|name, _| !own.contains_key(name));
            own.extend(more);
        }
        (Entries::ByCaselessName, Value::Table(own), Value::Table(mut more)) => {
            more.retain(|name, _| !own.keys().any(|own| own.eq_ignore_ascii_case(name)));
            own.extend(more);
        }
        (Entries::BySettings(settings), Value::List(own), Value::List(mut more)) => {
            more.retain(|table| !own.iter().any(|own| have_same(settings, own, table)));
            own.extend(more);
        }
        (Entries::ByPhrase, Value::Table(own), Value::Table(mut more)) => {
            // One language has several tags, such as `zh` and `zh-CN`.
            for (tag, phrases) in &mut more {
                let language = Language::from_tag(tag);
                let alike = own.iter().filter(|(tag, _)| Language::from_tag(tag) == language);
                for (phrase, _) in alike.flat_map(|(_, phrases)| phrases.entries()) {
                    phrases.as_table_mut().and_then(|phrases| phrases.shift_remove(phrase));
                }
            }
            for (tag, phrases) in more {
                match own.get_mut(&tag) {
                    Some(own) => merge_section(own, phrases, Entries::ByName),
                    None => _ = own.insert(tag, phrases),
                }
            }
        }
        _ => {}
    }
}

fn have_same(settings: &[&str], one: &Node, other: &Node) -> bool {
    settings.iter().all(|&name| match [one, other].map(|table| table.get(name)?.as_text()) {
        // A preset is a choice among values, which the weaker tree has not normalised yet.
        [Some(one), Some(other)] if name == "preset" => is_same_name(one, other),
        [one, other] => one == other,
    })
}
