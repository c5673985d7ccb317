//! Reads a table a part at a time, for tables whose settings belong to several types.

use serde::de::DeserializeOwned;

use super::deserializer::{Deserializer, Selection};
use super::{Location, Mistake, Node, Origin, Problem, Result, Value};
use crate::base::{Message, Name, field_names, message};

/// A table that is being read.
pub struct Table<'a> {
    node: &'a mut Node,
    /// The names that have been asked for, whether the table has them or not.
    taken: Vec<&'static str>,
}

impl<'a> Table<'a> {
    pub fn of(node: &'a mut Node) -> Self {
        Self { node, taken: Vec::new() }
    }

    /// The whole table, with what has been taken.
    pub fn node(&self) -> &Node {
        self.node
    }

    pub fn node_mut(&mut self) -> &mut Node {
        self.node
    }

    /// Where a setting is, or where the table is if it does not have that one.
    pub fn location_of(&self, name: &str) -> &Location {
        &self.node.get(name).unwrap_or(self.node).location
    }

    /// A mistake that was found in the table as a whole.
    pub fn mistake(&self, cause: Message) -> Mistake {
        Mistake::from(cause).or_within(self.node)
    }

    /// Keeps these names out of the rest.
    pub fn reserve(&mut self, names: &[&'static str]) -> Result<()> {
        self.taken.extend(names);
        self.node.normalise_names(names)
    }

    pub fn take_node(&mut self, name: &'static str) -> Result<Option<&mut Node>> {
        self.reserve(&[name])?;
        Ok(self.node.get_mut(name))
    }

    pub fn take<T: DeserializeOwned>(&mut self, name: &'static str) -> Result<Option<T>> {
        self.take_node(name)?.map(Node::read).transpose()
    }

    pub fn take_or_default<T: DeserializeOwned + Default>(
        &mut self,
        name: &'static str,
    ) -> Result<T> {
        self.take(name).map(Option::unwrap_or_default)
    }

    /// Reads the settings that are the fields of the struct `T`.
    pub fn take_struct<T: DeserializeOwned>(&mut self) -> Result<T> {
        let fields = field_names::<T>();
        self.reserve(fields)?;
        Deserializer { node: self.node, selection: Selection::Only(fields) }.read()
    }

    /// Reads each table `[[name]]` as a `T`, and passes it through `check`.
    pub fn take_list<T: DeserializeOwned, U>(
        &mut self,
        name: &'static str,
        mut check: impl FnMut(T) -> std::result::Result<U, Message>,
    ) -> Result<Vec<U>> {
        let Some(list) = self.take_node(name)? else { return Ok(Vec::new()) };
        let items = match &mut list.value {
            Value::List(items) => items,
            Value::Table(_) if list.location.origin != Origin::Console => {
                let cause = message!("write this table with two brackets, as [[{name}]]", name);
                return Err(list.location.mistake(cause));
            }
            _ => return Err(list.location.mistake(Problem::NotAList)),
        };
        let read = |item: &mut Node| {
            check(item.read()?).map_err(|cause| Mistake::from(cause).or_within(item))
        };
        items.iter_mut().map(read).collect()
    }

    /// The tables `[section.NAME]`, in the order in which they were written.
    pub fn take_named(
        &mut self,
        section: &'static str,
        limit: usize,
        plural: Message,
    ) -> Result<Vec<(Name, Table<'_>)>> {
        let Some(Node { value, location }) = self.take_node(section)? else {
            return Ok(Vec::new());
        };
        let Value::Table(entries) = value else {
            return Err(location.mistake(Problem::NotNamedTables(section)));
        };
        let mut tables = Vec::new();
        for (name, node) in entries {
            let location = &node.location;
            if !matches!(node.value, Value::Table(_)) {
                return Err(location.mistake(Problem::NotNamedTables(section)));
            }
            if tables.len() == limit {
                let cause = message!("there may be at most {limit} {what}", limit, plural);
                return Err(location.mistake(cause));
            }
            let name = name.parse::<Name>().map_err(|cause| location.mistake(cause))?;
            tables.push((name, Table::of(node)));
        }
        Ok(tables)
    }

    /// Reads all that has not been taken.
    pub fn rest<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.rest_with(|input| T::deserialize(input))
    }

    pub fn rest_with<T>(&mut self, read: impl FnOnce(Deserializer) -> Result<T>) -> Result<T> {
        Deserializer { node: self.node, selection: Selection::Except(&self.taken) }.read_with(read)
    }
}
