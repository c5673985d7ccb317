//! The devices with their settings, in order. Working that out takes longer than judging them, so
//! it is kept until the settings or the devices change.

use std::sync::Arc;

use super::mirror::Mirror;
use crate::rows::{Catalog, Profile};

#[derive(Default)]
pub struct Roll {
    /// The catalog's edition and the mirror's, when it was made.
    editions: (u64, u64),
    /// Of the mirror's devices in its own order, and then of `absent`.
    pub profiles: Vec<Arc<Profile>>,
    /// Those that the settings name, and that have never reported.
    pub absent: Vec<String>,
    /// Places in `profiles`, by name.
    pub by_name: Vec<usize>,
}

impl Roll {
    pub fn keep_up(&mut self, mirror: &Mirror, catalog: &Catalog) {
        let editions = (catalog.edition, mirror.edition);
        if self.editions == editions {
            return;
        }
        let mut profiles = Vec::from_iter(mirror.devices.keys().map(|id| catalog.profile(id)));
        let absent = catalog.named_besides(profiles.iter().map(|profile| &**profile));
        profiles.extend(absent.iter().map(|id| catalog.profile(id)));
        let mut by_name = Vec::from_iter(0..profiles.len());
        by_name.sort_unstable_by_key(|place| &profiles[*place].order);
        *self = Self {
            editions,
            profiles,
            absent: absent.into_iter().map(String::from).collect(),
            by_name,
        };
    }
}
