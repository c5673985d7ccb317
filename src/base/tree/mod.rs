//! The tree that both the settings file and the console's document are parsed into.
//!
//! Every node knows where it was written. That places each mistake, and decides what a setting may
//! do, since the console has fewer rights than the file. The tree knows no setting by name, so any
//! folder can read its own options from it.

mod deserializer;
mod mistake;
mod names;
mod parse;
mod syntax;
mod table;

use std::sync::Arc;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

pub use deserializer::Deserializer;
pub use mistake::{Mistake, Named, Problem};
pub use names::{is_same_name, known_name};
pub use table::Table;

/// This much text costs about as much to read as one node.
const TEXT_BYTES_A_NODE: usize = 16;

/// What was read, or the mistake that stopped the reading.
pub type Result<T> = std::result::Result<T, Mistake>;

/// A value in the settings, with the place where it was written.
#[derive(Clone)]
pub struct Node {
    pub value: Value,
    pub location: Location,
}

/// What a node holds.
#[derive(Clone)]
pub enum Value {
    /// Only an item of a JSON list can be null. A null setting is left out of its table.
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(String),
    List(Vec<Node>),
    /// Its entries are in the order in which they were written.
    Table(IndexMap<String, Node>),
}

/// Where a node was written. It stays the same when trees are merged or names are normalised.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    pub origin: Origin,
    /// The names and list indexes that lead to it, as they were written.
    pub path: Vec<Arc<str>>,
}

/// Who wrote a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    File { line: usize },
    Console,
}

impl Location {
    pub fn root(origin: Origin) -> Self {
        Self { origin, path: Vec::new() }
    }

    pub fn child(&self, name: &str) -> Self {
        let path = self.path.iter().cloned().chain([name.into()]).collect();
        Self { origin: self.origin, path }
    }

    pub fn is_in_console(&self) -> bool {
        self.origin == Origin::Console
    }

    pub fn mistake(&self, problem: impl Into<Problem>) -> Mistake {
        Mistake { location: Some(self.clone()), problem: problem.into() }
    }
}

impl Node {
    pub fn empty_table(location: Location) -> Self {
        Self { value: Value::Table(IndexMap::new()), location }
    }

    /// Reads it as a `T`, and normalises the names in it that `T` knows.
    pub fn read<T: DeserializeOwned>(&mut self) -> Result<T> {
        Deserializer::of(self).read()
    }

    /// A table's setting, however its name was written.
    pub fn get(&self, name: &str) -> Option<&Self> {
        self.entries().find(|(written, _)| is_same_name(written, name)).map(|(_, node)| node)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Self> {
        let entries = self.as_table_mut()?;
        entries.iter_mut().find(|(written, _)| is_same_name(written, name)).map(|(_, node)| node)
    }

    /// A table's entries. Any other value has none.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        let entries = if let Value::Table(entries) = &self.value { Some(entries) } else { None };
        entries.into_iter().flatten().map(|(name, node)| (name.as_str(), node))
    }

    /// The values in a table or a list.
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let items = if let Value::List(items) = &self.value { &items[..] } else { &[] };
        items.iter().chain(self.entries().map(|(_, node)| node))
    }

    pub fn children_mut(&mut self) -> Vec<&mut Self> {
        match &mut self.value {
            Value::List(items) => items.iter_mut().collect(),
            Value::Table(entries) => entries.values_mut().collect(),
            _ => Vec::new(),
        }
    }

    pub fn as_table_mut(&mut self) -> Option<&mut IndexMap<String, Self>> {
        if let Value::Table(entries) = &mut self.value { Some(entries) } else { None }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self.value {
            Value::Integer(number) => Some(number as f64),
            Value::Float(number) => Some(number),
            _ => None,
        }
    }

    /// How much work the tree is to read: its nodes, with a long text counted as several.
    pub fn size(&self) -> usize {
        let text = self.as_text().map_or(0, str::len) / TEXT_BYTES_A_NODE;
        1 + text + self.children().map(Self::size).sum::<usize>()
    }

    /// Takes out the node that was written at `location`. Returns whether it was there.
    pub fn remove(&mut self, location: &Location) -> bool {
        let index = self.children().position(|child| child.location == *location);
        match (&mut self.value, index) {
            (Value::List(items), Some(index)) => _ = items.remove(index),
            (Value::Table(entries), Some(index)) => _ = entries.shift_remove_index(index),
            _ => return self.children_mut().into_iter().any(|child| child.remove(location)),
        }
        true
    }

    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::Null => Json::Null,
            Value::Bool(flag) => Json::from(*flag),
            Value::Integer(number) => serde_json::Number::from_i128(*number).into(),
            Value::Float(number) => Json::from(*number),
            Value::Text(text) => Json::from(text.as_str()),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Table(_) => self.entries().map(|(name, node)| (name, node.to_json())).collect(),
        }
    }

    /// As JSON that is the same in whatever order the settings were written.
    pub fn to_sorted_json(&self) -> Json {
        let mut json = self.to_json();
        json.sort_all_objects();
        json
    }
}
