//! Flags, variables, the settings file and the console's document, into checked settings.
//!
//! The file and the document are each parsed into a [tree](crate::base::tree), merged entry by entry
//! ([`sections`]), and then [`read`] into [`Settings`].

mod demo;
mod digests;
mod document;
mod fault;
mod file;
mod implausible;
mod last_good;
mod merging;
pub mod published;
mod read;
pub mod schema;
mod sections;
mod source;
mod startup;
#[cfg(test)]
mod tests;
pub mod wall;
mod watch;

use std::{collections::BTreeMap, sync::Arc};

use crate::base::Name;
use crate::queues::{Promotion, QueueOptions};

pub use document::Document;
pub use fault::Fault;
pub use file::{Opened, SettingsFile};
pub use merging::Merged;
pub use read::pulls::PullSettings;
pub use read::{Limits, default_screen};
pub use source::Source;
pub use startup::{Startup, WebAddress};
use wall::Wall;

/// What `keywall init` writes.
pub const STARTER: &str = include_str!("starter.toml");

/// All the settings, checked. Only `wall` changes while keywall runs.
pub struct Settings {
    pub startup: Startup,
    pub limits: Limits,
    pub queues: BTreeMap<Name, QueueOptions>,
    pub promotions: Vec<Promotion>,

    pub wall: Arc<Wall>,
}
