//! The settings that the file and the console's document make together.

use super::document::DocumentTree;
use super::read::{self, NoEffect, unplace};
use super::sections::{Entries, merge};
use super::{Document, Fault, Settings, SettingsFile, implausible};
use crate::base::tree::{self, Location, Mistake, Named, Node, Problem, Value};
use crate::panels::{Registered, Uploads};

/// The most entries that are left out of a document before the whole of it is given up.
const MAX_LEFT_OUT: usize = 500;
/// Each entry that is left out costs another reading of the tree. This many values in all those
/// readings together keeps a check within seconds.
const MAX_VALUES_READ: usize = 3_000_000;

/// The settings of the file and of as much of a document as can be read.
pub struct Merged {
    pub settings: Settings,
    /// Why each of the document's other entries is left out.
    pub left_out: Vec<Fault>,
    /// The document's settings that can be read, but that nobody could mean.
    pub implausible: Vec<Fault>,
}

impl SettingsFile {
    /// Refuses a document that has any mistake, and normalises the names in one that has none.
    pub fn check_for_publication(
        &self,
        document: &mut Document,
        uploads: &Uploads,
    ) -> Result<(), Fault> {
        let DocumentTree { root: mut tree, refused } = self.merged_tree(document);
        refused.into_iter().next().map_or(Ok(()), Err)?;
        self.read_merged(&mut tree, uploads, NoEffect::Refuse)?;
        implausible_in_console(&tree).into_iter().next().map_or(Ok(()), Err)?;
        document.normalise_as(&tree);
        Ok(())
    }

    /// For a draft, or a document that was good when it was published. The file may since have
    /// lost something that it names, which must cost only the entries that need it.
    pub fn merge(&self, document: &Document, uploads: &Uploads) -> Result<Merged, Fault> {
        let DocumentTree { root: mut tree, refused: mut left_out } = self.merged_tree(document);
        // Earlier releases let nulls and settings with no effect be published, and showed the wall
        // as it is without them.
        remove_nulls(&mut tree);
        let implausible = implausible_in_console(&tree);
        let mut rereads = 0..MAX_VALUES_READ / tree.size();
        while left_out.len() <= MAX_LEFT_OUT {
            let mistake = match self.read_merged(&mut tree, uploads, NoEffect::Remove) {
                Ok(settings) => {
                    let left_out = left_out.into_iter().map(Fault::from).collect();
                    return Ok(Merged { settings, left_out, implausible });
                }
                Err(mistake) => mistake,
            };
            if rereads.next().is_none() || !remove_cause(&mut tree, &mistake) {
                return Err(mistake.into());
            }
            left_out.push(mistake);
        }
        Err(left_out.swap_remove(MAX_LEFT_OUT).into())
    }

    pub(super) fn merged_tree(&self, document: &Document) -> DocumentTree {
        let DocumentTree { root: console, refused } = document.to_tree();
        let mut root = self.tree.clone();
        merge(&mut root, console);
        DocumentTree { root, refused }
    }

    fn read_merged(
        &self,
        tree: &mut Node,
        uploads: &Uploads,
        no_effect: NoEffect,
    ) -> tree::Result<Settings> {
        read::settings(tree, &self.environment, &mut self.files.again_with(uploads), no_effect)
    }
}

/// Takes the nulls out of all lists, except from `headings` that have an item for each column.
fn remove_nulls(node: &mut Node) {
    let is_set = |item: &Node| !matches!(item.value, Value::Null);
    let columns = node.get("columns").map(|list| list.children().filter(|c| is_set(c)).count());
    let headings = node.get("headings").filter(|list| Some(list.children().count()) == columns);
    let kept = headings.map(|list| list.location.clone());
    if let Value::List(items) = &mut node.value {
        items.retain(is_set);
    }
    for child in node.children_mut() {
        if Some(&child.location) != kept.as_ref() {
            remove_nulls(child);
        }
    }
}

fn implausible_in_console(tree: &Node) -> Vec<Fault> {
    let is_in_console =
        |mistake: &Mistake| mistake.location.as_ref().is_some_and(Location::is_in_console);
    implausible::find(tree).into_iter().filter(is_in_console).map(Fault::from).collect()
}

/// Takes the least out of the tree that ends the mistake. Returns false if it is the file's.
fn remove_cause(tree: &mut Node, mistake: &Mistake) -> bool {
    let Some(location) = mistake.location.as_ref().filter(|at| at.is_in_console()) else {
        return false;
    };
    match &mistake.problem {
        Problem::Unknown { what: Named::Panel, name, .. } => unplace(tree, name),
        _ => {
            let mut entry = location.clone();
            let entries = entry.path.first().and_then(|section| Entries::of(section));
            entry.path.truncate(entries.map_or(1, Entries::depth));
            // The cells of a panel that is left out stay empty, unless its name is that of a kind.
            if let [section, id] = &entry.path[..]
                && &**section == "panels"
                && Registered::named(id).is_none()
            {
                unplace(tree, id);
            }
            tree.remove(&entry)
        }
    }
}
