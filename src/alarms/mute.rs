//! A device or group whose alarms give no banner and no message for a time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Key, Kind};
use crate::rows::{Catalog, Level};

pub const MAX_MUTES: usize = 200;

/// The device, or the group of devices, that a mute covers.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    Device(String),
    Group(String),
}

/// A time in which a device's or a group's alarms give no banner and no message.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Mute {
    #[serde(flatten)]
    pub target: Target,
    pub until: i64,
    /// The highest level that it covers, if it does not cover all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
}

impl Target {
    /// Ids match in any letter case.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Device(a), Self::Device(b)) | (Self::Group(a), Self::Group(b)) => {
                a.eq_ignore_ascii_case(b)
            }
            _ => false,
        }
    }
}

impl Mute {
    pub fn covers(&self, key: &Key, level: Level, catalog: &Catalog, now: i64) -> bool {
        let is_meant = || match &self.target {
            Target::Device(id) => id.eq_ignore_ascii_case(&key.subject),
            Target::Group(group) => catalog.profile(&key.subject).groups.contains(group),
        };
        now < self.until
            && self.level.is_none_or(|highest| level <= highest)
            && matches!(key.kind, Kind::Metric | Kind::Silent)
            && is_meant()
    }
}
