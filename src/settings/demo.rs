//! What `keywall demo` shows when there is no settings file.

use super::read::DEFAULT_SCREEN;
use super::sections::merge;
use crate::base::tree::{Node, Value};
use crate::panels::{File, Files};
use crate::store::Keys;

const PARK: &str = include_str!("../../docs/examples/showcase.toml");
const SITE: &[u8] = include_bytes!("../../docs/examples/site.svg");
const OWN: &str = include_str!("demo.toml");
/// What the keys of the park's application start with, in those settings.
const PARK_PREFIX: &str = "park:";

/// The default screen, the manual's example of a park, and the demo's own settings, merged.
pub fn tree(keys: &Keys) -> Node {
    let [mut tree, park, own] =
        [DEFAULT_SCREEN, PARK, OWN].map(|text| Node::from_toml(text).expect("valid TOML"));
    merge(&mut tree, park);
    merge(&mut tree, own);
    // The simulated application writes under keywall's prefix, so that it disturbs no real one.
    for panel in tree.get_mut("panels").into_iter().flat_map(Node::children_mut) {
        for setting in ["key", "keys"] {
            if let Some(node) = panel.get_mut(setting)
                && let Some(name) = node.as_text().and_then(|key| key.strip_prefix(PARK_PREFIX))
            {
                node.value = Value::Text(keys.simulated(name).to_string());
            }
        }
    }
    tree
}

pub fn with_pictures(files: Files) -> Files {
    files.with("site.svg", File::of(SITE.into()).expect("a picture"))
}
