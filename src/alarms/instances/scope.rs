//! Which of the stored alarms are an instance's own.
//!
//! Instances with the same limits and receivers share their alarms, and one leads for all. An
//! instance whose settings differ has a scope of its own, with its own alarms and leader. No scope
//! touches another's alarms, so those of a stopped instance are as it left them when it returns.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::digests::short_hash;
use crate::base::Name;
use crate::rows::Level;
use crate::store::alarms::queue_of;

/// An instance's share of the alarms.
#[derive(Clone, Default, PartialEq)]
pub struct Scope {
    /// Empty for the main one, which an instance that is alone has.
    pub name: String,
    /// Of the other scopes that an instance runs in.
    pub other_names: BTreeSet<String>,
    /// The hashes of the main scope's receivers, when it was last seen.
    pub main_receivers: BTreeSet<String>,
    /// No other scope has had an instance for so long that their alarms may go.
    pub is_last: bool,
}

/// A receiver that a message is for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Addressee {
    pub name: Name,
    /// The lowest level that it is sent.
    pub level: Level,
    /// A hash of all the receiver's settings.
    #[serde(skip)]
    pub digest: u64,
}

impl Scope {
    /// Whether this scope turns the devices' level changes into alarms. They are stored once for
    /// all scopes, so only the first by name does.
    pub fn takes_level_changes(&self) -> bool {
        self.other_names.first().is_none_or(|other| self.name < *other)
    }

    /// Two scopes may mean different chats by one name. The same receiver keeps its one queue.
    pub fn receiver_name(&self, name: &Name, digest: u64) -> Name {
        let hash = short_hash(digest);
        if self.name.is_empty() || self.main_receivers.contains(&hash) {
            return name.clone();
        }
        let own = format!("{name}.{hash}").parse().ok();
        own.filter(|own| queue_of(own).is_some()).unwrap_or_else(|| name.clone())
    }
}
