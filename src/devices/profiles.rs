//! Caches the devices' settings and their order by name. Working those out takes longer than
//! judging the devices, so they are kept until the settings or the devices change.

use std::sync::Arc;

use super::mirror::Mirror;
use crate::rows::{Catalog, Profile};

/// The profile of every device that has reported, or that the settings name.
#[derive(Default)]
pub struct ProfileCache {
    /// The editions that it was made from.
    catalog_edition: u64,
    mirror_edition: u64,
    /// Those of the mirror's devices in its order, and then those of `absent`.
    pub profiles: Vec<Arc<Profile>>,
    /// Those that the settings name, and that have never reported.
    pub absent: Vec<String>,
    /// Places in `profiles`, by name.
    pub by_name: Vec<usize>,
}

impl ProfileCache {
    pub fn refresh(&mut self, mirror: &Mirror, catalog: &Catalog) {
        if self.catalog_edition == catalog.edition && self.mirror_edition == mirror.edition {
            return;
        }
        let mut profiles = Vec::from_iter(mirror.devices.keys().map(|id| catalog.profile(id)));
        let absent = catalog.named_besides(profiles.iter().map(|profile| &**profile));
        profiles.extend(absent.iter().map(|id| catalog.profile(id)));
        let mut by_name = Vec::from_iter(0..profiles.len());
        by_name.sort_unstable_by_key(|place| &profiles[*place].order);
        *self = Self {
            catalog_edition: catalog.edition,
            mirror_edition: mirror.edition,
            profiles,
            absent: absent.into_iter().map(String::from).collect(),
            by_name,
        };
    }
}
