//! Which of the stored alarms are an instance's own.
//!
//! Instances with the same limits and receivers share their alarms, and one judges for all. An
//! instance whose settings differ has a scope of its own: its own alarms, judge and receivers' queues.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::Name;
use crate::rows::Level;
use crate::store::alarms::queue_of;

/// An instance's share of the alarms.
#[derive(Clone, Default, PartialEq)]
pub struct Scope {
    /// Empty for the main one, and else the digest of the settings that decide its alarms.
    pub name: String,
    /// Of the other instances that run, or may.
    pub other_names: BTreeSet<String>,
}

/// A receiver that a message is for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Addressee {
    pub name: Name,
    /// The least that it is sent.
    pub level: Level,
}

impl Scope {
    pub fn is_main(&self) -> bool {
        self.name.is_empty()
    }

    /// The main scope takes over the alarms of one that no instance has any more.
    pub fn holds(&self, alarms_scope: &str) -> bool {
        alarms_scope == self.name || (self.is_main() && !self.other_names.contains(alarms_scope))
    }

    /// Two scopes may mean different chats by one name.
    pub fn receiver_name(&self, name: &Name) -> Name {
        let own = (!self.is_main()).then(|| format!("{name}.{}", self.name).parse().ok()).flatten();
        own.filter(|own| queue_of(own).is_some()).unwrap_or_else(|| name.clone())
    }
}
