//! The settings that every source and panel may depend on.

use std::{collections::BTreeMap, sync::Arc};

use super::Remote;
use super::pull::Upstream;
use crate::base::{Name, Pointer, digest};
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
    /// The connections that are Redis servers, and those that are not.
    pub remotes: BTreeMap<Name, Remote>,
    pub upstreams: BTreeMap<Name, Arc<Upstream>>,
    /// Where other programs' keys are, unless a setting says. `None` for keywall's own Redis.
    pub default_connection: Option<Name>,
    /// Changes with any of the above, except `upstreams` and the time zone in `rules`.
    pub digest: u64,
}

impl WallSettings {
    /// Changes with the time zone, which a save can change too.
    pub fn zone_digest(&self) -> u64 {
        let zone = &self.rules.decoder.zone;
        digest((zone.iana_name(), zone.to_offset(jiff::Timestamp::UNIX_EPOCH).seconds()))
    }

    /// The connections that a panel reads only if it names them.
    pub fn connections_to_name(&self) -> impl Iterator<Item = &Name> {
        self.remotes.keys().filter(|name| self.default_connection.as_ref() != Some(name))
    }
}

#[cfg(test)]
impl WallSettings {
    /// The settings of a wall that sets nothing.
    pub fn empty(keys: &crate::store::Keys) -> Self {
        let decoder = crate::decode::Decoder {
            zone: jiff::tz::TimeZone::UTC,
            mappings: Vec::new(),
            filter: Default::default(),
        };
        Self {
            rules: Arc::new(Rules { decoder, catalog: Default::default() }),
            default_connection: None,
            readings: ReadingsList {
                connection: None,
                encoding: Default::default(),
                key: keys.readings(),
                newest: crate::store::End::Head,
                length: 1,
                writable: false,
            },
            watched_queues: Vec::new(),
            type_pointers: Default::default(),
            page_names: Default::default(),
            remotes: Default::default(),
            upstreams: Default::default(),
            digest: 0,
        }
    }
}
