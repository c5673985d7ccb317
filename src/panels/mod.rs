//! The kinds of panel. A kind says which keys it watches and how to read them; it knows nothing
//! of sockets or timing.

mod activity;
mod counters;
mod devices;
mod featured;
mod kind;
mod queue_keys;
mod queues;
mod readings;
mod series;
mod stat;
mod timeline;
mod views;

use std::{collections::BTreeMap, sync::Arc};

use toml::de::ValueDeserializer;

use crate::{decode::Rules, model::Name, store::ReadingsList};
pub use activity::Activity;
pub use kind::{AnyKind, Content, Context, Kind, Snapshot, Watch, parse};
pub use queue_keys::{MAX_QUEUES, QueueKeys, WatchedQueue};
pub use readings::decode_item;
pub use stat::read_number;

type Parser = fn(ValueDeserializer) -> Result<Arc<dyn AnyKind>, toml::de::Error>;

/// The registry. Each name is also that of a template, and of a script and a style sheet in `static/panels/`.
pub const KINDS: &[(&str, Parser)] = &[
    ("readings", parse::<readings::Readings>),
    ("devices", parse::<devices::Devices>),
    ("queues", parse::<queues::Queues>),
    ("timeline", parse::<timeline::Timeline>),
    ("views", parse::<views::Views>),
    ("featured", parse::<featured::Featured>),
    ("stat", parse::<stat::Stat>),
];

#[derive(Clone)]
pub struct Panel {
    pub id: Name,
    pub kind: &'static str,
    /// Without one, the page shows the kind's name in its own language.
    pub title: Option<String>,
    pub options: Arc<dyn AnyKind>,
    /// The options as they were written, to tell whether a save changed them.
    pub written: toml::Table,
}

/// The settings that panels share.
pub struct Common {
    pub rules: Arc<Rules>,
    pub readings: ReadingsList,
    pub watched_queues: Vec<QueueKeys>,
    pub type_pointers: BTreeMap<Name, crate::model::Pointer>,
    pub page_names: BTreeMap<String, String>,
}
