//! Where rows come from: what to watch, and how to read it. Panels on one source share one read.

mod activity;
mod connections;
mod contents;
mod key;
mod matches;
mod own;
mod pattern;
mod presets;
mod pulse;
pub mod queues;
mod readers;
mod watch;

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde::Deserialize;

use crate::model::{Name, Pointer};
use crate::rows::Rules;
use crate::store::changes::Interest;
use crate::store::{Key, KeyType, Keys, ReadingsList};
pub use activity::Activity;
pub use connections::{Connection, Connections, Remote};
pub use contents::{Contents, MAX_ROWS, Part, Want};
pub use pattern::Pattern;
pub use presets::WatchedQueue;
pub use pulse::Pulse;
use queues::QueueKeys;
pub use readers::{Readers, Subscription, read_once};
pub use watch::{Content, Watch};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Key(Key),
    Keys(Pattern),
    List(Name),
    From(Own),
}

/// What keywall itself keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Own {
    Queues,
    Pages,
    Displays,
}

/// The settings that sources and panels share.
pub struct Common {
    pub rules: Arc<Rules>,
    pub readings: ReadingsList,
    pub watched_queues: Vec<QueueKeys>,
    /// Where each queue's raw jobs name their type.
    pub type_pointers: BTreeMap<Name, Pointer>,
    pub page_names: BTreeMap<String, String>,
    pub remotes: BTreeMap<Name, Remote>,
    /// Changes with any of the above.
    pub digest: u64,
}

impl Source {
    /// Each with the connection to listen on, if that is not the source's own.
    pub fn interests(&self, keys: &Keys, common: &Common) -> Vec<(Option<Name>, Interest)> {
        let interests = match self {
            // Another program may be a Java one, which serializes its keys' names.
            Self::Key(key) => {
                [key.clone(), key.java_twin()].map(|key| Interest::key(key, KeyType::ALL))
            }
            Self::Keys(pattern) => pattern.interests(),
            Self::List(name) => [
                Interest::key(keys.list(name), &[KeyType::List]),
                Interest::key(keys.list_part(name, "meta"), &[KeyType::Hash]),
            ],
            Self::From(own) => return own.interests(keys, common),
        };
        interests.map(|interest| (None, interest)).into()
    }

    pub fn depends_on_common(&self) -> bool {
        matches!(self, Self::From(_))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => key.fmt(f),
            Self::Keys(pattern) => pattern.fmt(f),
            Self::List(name) => write!(f, "the list {name}"),
            Self::From(own) => write!(f, "from = \"{}\"", format!("{own:?}").to_lowercase()),
        }
    }
}
