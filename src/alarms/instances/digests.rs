//! What instances compare of their settings. The console's wall is left out, since they share it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::digest;

/// Hashes of one instance's settings, which give away no secret.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SettingsDigests {
    /// By the name of each setting or section that is set.
    pub sections: BTreeMap<String, String>,
    /// A hash of all that decides which alarms are raised, and who hears of them.
    pub alarms: String,
    pub receivers: BTreeSet<String>,
    /// Whether the file has limits or receivers, so that a difference matters before any write.
    pub has_alarms: bool,
}

/// Spells a digest briefly enough to stand in a queue's name.
pub fn short_hash(digest: u64) -> String {
    format!("{:08x}", digest >> 32)
}

impl SettingsDigests {
    /// Returns a hash of all the settings, which names their record.
    pub fn whole(&self) -> String {
        format!("{:016x}", digest((&self.sections, &self.alarms)))
    }

    /// The names of the settings that differ.
    pub fn differences(&self, other: &Self) -> String {
        let names = BTreeSet::from_iter(self.sections.keys().chain(other.sections.keys()));
        let differs = |name: &&String| self.sections.get(*name) != other.sections.get(*name);
        Vec::from_iter(names.into_iter().filter(differs).map(String::as_str)).join(", ")
    }
}
