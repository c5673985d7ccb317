//! Where rows come from: what to watch, and how to read it. Panels on one source share one read.

mod activity;
mod audit;
mod connections;
mod contents;
mod counter;
pub mod devices;
mod freshness;
mod key;
mod list;
mod matches;
mod own;
mod parser;
mod pattern;
pub mod pull;
mod pulse;
mod read_as;
mod readers;
mod record;
mod watch;

use std::{collections::BTreeMap, fmt, sync::Arc};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::{Encoding, Name, Pointer};
use crate::queues::watched::QueueKeys;
use crate::rows::Rules;
use crate::store::changes::Interest;
use crate::store::{Key, KeyType, Keys, ReadingsList};
pub use activity::Activity;
pub use connections::{Connection, Connections, Remote, app_name};
pub use contents::{Contents, MAX_ROWS, Part, Want};
pub use counter::count_in;
pub use freshness::Freshness;
pub use key::{ENTRIES_TO_SEARCH, ENTRY_TIME};
pub use pattern::Pattern;
pub use pulse::Pulse;
pub use read_as::{Decoding, ReadAs};
pub use readers::{Readers, Subscription, read_once};
pub use watch::{Content, Watch};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Key(Key),
    Keys(Pattern),
    List(Name),
    From(Own),
    /// A key or a list with an `encoding` or a `read_as`. A pattern holds its own.
    Encoded(Box<Source>, Decoding),
}

/// What keywall itself keeps.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Own {
    Queues,
    Pages,
    Displays,
    Alarms,
    Devices,
    Notices,
    /// The devices that have this metric.
    #[serde(skip)]
    Metric(String),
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
    /// Where other programs' keys are, unless a setting says. `None` for keywall's own Redis.
    pub default_connection: Option<Name>,
    /// Changes with any of the above.
    pub digest: u64,
}

impl Common {
    /// Those that a panel reads only if it names them.
    pub fn connections_to_name(&self) -> impl Iterator<Item = &Name> {
        self.remotes.keys().filter(|name| self.default_connection.as_ref() != Some(name))
    }
}

impl Source {
    /// `None` for a source that no other program writes.
    pub fn encoded(self, encoding: Encoding) -> Option<Self> {
        let is_own = matches!(self, Self::From(_));
        (!is_own).then(|| self.with_decoding(Decoding { encoding, ..self.decoding() }))
    }

    /// `None` for a source that is neither a key nor a pattern.
    pub fn read_as(self, read_as: ReadAs) -> Option<Self> {
        let decoding = Decoding { read_as: Some(read_as), ..self.decoding() };
        matches!(self.place(), Self::Key(_) | Self::Keys(_)).then(|| self.with_decoding(decoding))
    }

    fn with_decoding(&self, decoding: Decoding) -> Self {
        match self.place().clone() {
            Self::Keys(mut pattern) => {
                pattern.decoding = decoding;
                Self::Keys(pattern)
            }
            source if decoding == Decoding::default() => source,
            source => Self::Encoded(source.into(), decoding),
        }
    }

    /// Where the rows lie, whatever their encoding.
    pub fn place(&self) -> &Self {
        if let Self::Encoded(source, _) = self { source } else { self }
    }

    pub fn decoding(&self) -> Decoding {
        match self {
            Self::Keys(Pattern { decoding, .. }) | Self::Encoded(_, decoding) => *decoding,
            _ => Decoding::default(),
        }
    }

    pub fn encoding(&self) -> Encoding {
        self.decoding().encoding
    }

    /// Each with the connection to listen on, if that is not the source's own.
    pub fn interests(&self, keys: &Keys, common: &Common) -> Vec<(Option<Name>, Interest)> {
        let interests = match self.place() {
            Self::Key(key) => {
                key.spellings(self.encoding()).map(|key| Interest::key(key, KeyType::ALL)).collect()
            }
            Self::Keys(pattern) => pattern.interests(),
            Self::List(name) => vec![
                Interest::key(keys.list(name), &[KeyType::List]),
                Interest::key(keys.list_part(name, "meta"), &[KeyType::Hash]),
            ],
            Self::From(own) => return own.interests(keys, common),
            Self::Encoded(..) => unreachable!("a source is encoded once"),
        };
        interests.into_iter().map(|interest| (None, interest)).collect()
    }

    /// Whether it is another program's data, and not keywall's own.
    pub fn is_foreign(&self) -> bool {
        matches!(self.place(), Self::Key(_) | Self::Keys(_))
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
            Self::Encoded(source, _) => source.fmt(f),
            Self::List(name) => write!(f, "the list {name}"),
            Self::From(Own::Metric(name)) => write!(f, "the metric {name:?}"),
            Self::From(own) => write!(f, "from = \"{}\"", format!("{own:?}").to_lowercase()),
        }
    }
}
