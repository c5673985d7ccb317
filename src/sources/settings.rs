//! The settings that every source and panel may depend on.

use std::{collections::BTreeMap, sync::Arc};

use super::Remote;
use crate::base::{Name, Pointer};
use crate::queues::watched::QueueKeys;
use crate::rows::Rules;
use crate::store::ReadingsList;

/// The wall's settings that are not any one panel's.
pub struct WallSettings {
    pub rules: Arc<Rules>,
    pub readings: ReadingsList,
    pub watched_queues: Vec<QueueKeys>,
    /// Where each queue's raw jobs name their type.
    pub type_pointers: BTreeMap<Name, Pointer>,
    pub page_names: BTreeMap<String, String>,
    pub remotes: BTreeMap<Name, Remote>,
    /// Where other programs' keys are, unless a setting says. `None` for keywall's own Redis.
    pub default_connection: Option<Name>,
    /// Changes with any of the above.
    pub digest: u64,
}

impl WallSettings {
    /// The connections that a panel reads only if it names them.
    pub fn connections_to_name(&self) -> impl Iterator<Item = &Name> {
        self.remotes.keys().filter(|name| self.default_connection.as_ref() != Some(name))
    }
}
