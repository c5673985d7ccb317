//! The state of keywall's links, as the wall's header and `/readyz` report it.

use std::collections::BTreeMap;

use serde::Serialize;
use tokio::sync::watch;

use super::{Message, message};

/// The state of each link, and the notices that the wall's header shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Status {
    pub redis: LinkState,
    pub mqtt: LinkState,
    /// The change-detection mode in use.
    pub changes: Option<&'static str>,
    /// Present while messages are being rejected.
    pub rejected: Option<Rejected>,
    /// Why the last edit of the settings file is not, or not fully, in force.
    pub config: Option<Notice>,
    /// That the private Redis's data is `damaged`, or was lately `repaired`.
    pub storage: Option<Notice>,
    /// That the server's clock is `behind`, `ahead`, `set_back` or `unset`.
    pub clock: Option<Notice>,
    /// That another instance on this Redis has `different` settings.
    pub instances: Option<Notice>,
    /// Each `[connections.NAME]`.
    pub connections: BTreeMap<String, LinkState>,
}

/// Whether a connection to Redis or the broker works.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(tag = "state", rename_all = "lowercase")]
pub enum LinkState {
    #[default]
    Off,
    Up,
    /// Connected, and refusing part of the work.
    Degraded {
        cause: &'static str,
        #[serde(flatten, serialize_with = "message::reason")]
        reason: Message,
    },
    Down {
        cause: &'static str,
        #[serde(flatten, serialize_with = "message::reason")]
        reason: Message,
    },
}

/// How many incoming messages were rejected, and why the last one was.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rejected {
    pub count: u64,
    #[serde(flatten, serialize_with = "message::reason")]
    pub reason: Message,
}

/// Something that the person who runs keywall should know of.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Notice {
    pub cause: &'static str,
    #[serde(flatten, serialize_with = "message::reason")]
    pub reason: Message,
}

/// The shared `Status`, which any task may change or follow.
#[derive(Clone, Default)]
pub struct Health(watch::Sender<Status>);

impl Health {
    /// Returns whether anything changed, so that callers log a state once.
    pub fn update(&self, change: impl FnOnce(&mut Status)) -> bool {
        self.0.send_if_modified(|status| {
            let before = status.clone();
            change(status);
            *status != before
        })
    }

    pub fn subscribe(&self) -> watch::Receiver<Status> {
        self.0.subscribe()
    }

    pub fn now(&self) -> Status {
        self.0.borrow().clone()
    }
}
