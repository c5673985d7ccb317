//! Letter case, `-` and `_` do not matter in the names of settings, or in a choice among values.
//!
//! Only the type that reads a table knows which of its names are settings, and which are the
//! user's own, such as a metric's. So each name is normalised as it is read, in the tree itself,
//! and the tree that has been read has every name as keywall writes it.

use super::{Node, Origin, Result, Value};
use crate::base::message;

pub fn is_same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !matches!(c, '-' | '_' | ' ')).flat_map(char::to_lowercase)
    }
    letters(one).eq(letters(other))
}

/// The one of the `known` names that `written` stands for.
pub fn known_name<'a>(written: &str, known: &[&'a str]) -> Option<&'a str> {
    let exact = known.iter().find(|known| **known == written);
    exact.or_else(|| known.iter().find(|known| is_same_name(known, written))).copied()
}

impl Node {
    /// Rewrites text that stands for one of the `known` values.
    pub fn normalise_text(&mut self, known: &[&str]) {
        if let Some(name) = self.as_text().and_then(|text| known_name(text, known)) {
            self.value = Value::Text(name.to_owned());
        }
    }

    /// Renames each entry of a table that stands for one of the `known` settings.
    pub fn normalise_names(&mut self, known: &[&str]) -> Result<()> {
        let Some(entries) = self.as_table_mut() else { return Ok(()) };
        let renames = Vec::from_iter(entries.keys().filter_map(|written| {
            let name = known_name(written, known).filter(|name| name != written)?;
            Some((written.clone(), name))
        }));
        for (written, name) in renames {
            let Some((index, _, node)) = entries.shift_remove_full(&written) else { continue };
            match entries.get_mut(name) {
                Some(twin) => twin.join(node, name)?,
                None => _ = entries.shift_insert(index, name.to_owned(), node),
            }
        }
        Ok(())
    }

    /// A file may write one table under several headers, such as `[Panels.a]` and `[panels.b]`.
    /// Anything else that has two spellings is set twice.
    fn join(&mut self, other: Self, name: &str) -> Result<()> {
        let is_in_file = !other.location.is_in_console();
        let is_table = |node: &Self| matches!(node.value, Value::Table(_));
        match (&mut self.value, other.value) {
            (Value::Table(entries), Value::Table(more)) if is_in_file => {
                for (name, node) in more {
                    match entries.get_mut(&name) {
                        Some(twin) => twin.join(node, &name)?,
                        None => _ = entries.insert(name, node),
                    }
                }
                entries.sort_by_key(|_, node| node.line());
            }
            (Value::List(items), Value::List(more)) if is_in_file && more.iter().all(is_table) => {
                items.extend(more);
                items.sort_by_key(Self::line);
            }
            _ => return Err(other.location.mistake(message!("`{name}` is set twice", name))),
        }
        Ok(())
    }

    fn line(&self) -> Option<usize> {
        match self.location.origin {
            Origin::File { line } => Some(line),
            Origin::Console => None,
        }
    }
}
