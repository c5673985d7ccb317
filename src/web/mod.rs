//! The HTTP and WebSocket server.
//!
//! A connection comes in at `listener`. For each request, `router` finds its entry in `routes`,
//! asks `access` whether it may go on, and calls the handler. `page` has what the HTML pages share,
//! and `socket` sends panels' messages to displays.
//!
//! Invariant: no handler runs, and no body is read into memory, until the route's `Access` has
//! admitted the request. A viewer gets only what screens show, or what the settings make `public`.

pub mod access;
pub mod console;
mod gzip;
mod listener;
mod openapi;
mod page;
mod paging;
mod reply;
mod request;
mod roster;
mod router;
mod routes;
mod socket;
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
use crate::sources::lists::Lists;
use crate::store::Store;
use crate::views::Counter;
pub use console::Console;
use console::Explorer;
pub use listener::Listener;
pub use page::assets::build;
pub use roster::Roster;
pub use routes::MAX_JOB_PAYLOAD_BYTES;
pub use socket::Hub;

/// The running server's parts, which every route works with.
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
    /// The memory that requests may hold together.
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
        Inspector {
            jobs: self.jobs.clone(),
            remotes: connections.remote_stores(),
            home: connections.home.store,
            watched_queues: self.wall().common.watched_queues.clone(),
        }
    }

    fn explorer(&self) -> Explorer {
        let connections = self.redis_servers.borrow().clone();
        Explorer { connections, common: self.wall().common.clone() }
    }
}
