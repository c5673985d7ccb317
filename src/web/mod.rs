//! HTTP and WebSocket.

mod accept;
pub mod access;
mod assets;
mod browser;
pub mod console;
mod gzip;
mod openapi;
mod refusal;
mod reply;
mod request;
mod roster;
mod router;
mod routes;
mod socket;
mod startup;
mod status;
mod transport;

use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::alarms::Alarms;
use crate::base::budget::Budget;
use crate::base::health::Health;
use crate::devices::intake::Intake;
use crate::history::Recorder;
use crate::panels::feed::Board;
use crate::queues::Jobs;
use crate::queues::inspector::Inspector;
use crate::settings::wall::Wall;
use crate::sources::Connections;
use crate::sources::pull::Lists;
use crate::store::Store;
use crate::views::Counter;
pub use accept::Listener;
pub use assets::build;
pub use console::Console;
use console::Explorer;
pub use roster::Roster;
pub use routes::MAX_JOB_PAYLOAD_BYTES;
pub use socket::Hub;

/// What the routes work with.
#[derive(Clone)]
pub struct Web {
    pub policy: access::Policy,
    pub wall: watch::Receiver<Arc<Wall>>,
    pub store: Store,
    pub redis_servers: watch::Receiver<Connections>,
    pub health: Health,
    pub board: Arc<Board>,
    pub intake: Arc<Intake>,
    pub jobs: Arc<Jobs>,
    pub views: Arc<Counter>,
    pub lists: Lists,
    pub recorder: Arc<Recorder>,
    pub alarms: Arc<Alarms>,
    pub hub: Hub,
    pub roster: Arc<Roster>,
    pub budget: Budget,
    pub console: Arc<Console>,
    pub is_demo: bool,
    /// Whether this serves an editor's preview.
    pub is_draft: bool,
    pub stop: CancellationToken,
    /// Connections and sockets, which a shutdown waits for.
    pub connections: TaskTracker,
}

impl Web {
    pub fn wall(&self) -> Arc<Wall> {
        self.wall.borrow().clone()
    }

    fn inspector(&self) -> Inspector {
        let connections = self.redis_servers.borrow().clone();
        Inspector { jobs: self.jobs.clone(), connections, common: self.wall().common.clone() }
    }

    fn explorer(&self) -> Explorer {
        let connections = self.redis_servers.borrow().clone();
        Explorer { connections, common: self.wall().common.clone() }
    }
}
