//! Everything that speaks to Redis. No other module uses the redis crate.

pub mod alarms;
pub mod backup;
mod bookmarks;
pub mod changes;
pub mod clock;
mod cluster;
pub mod collections;
mod connection;
pub mod devices;
mod dial;
pub mod displays;
mod endpoint;
mod error;
pub mod expiries;
pub mod history;
mod identity;
pub mod inspect;
mod keys;
mod link;
pub mod lists;
mod migration;
pub mod notices;
pub mod private_redis;
mod proxy;
pub mod queue_admin;
pub mod queues;
mod readings;
mod registry;
pub mod remote;
mod replicas;
mod replication;
mod room;
mod script;
mod sentinels;
pub mod simulated;
mod sizes;
mod sparkplug;
pub mod views;
pub mod wall;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use redis::{Cmd, FromRedisValue, Pipeline};
use tokio::sync::{Notify, watch};

use crate::base::health::Health;
use crate::base::message;
pub use connection::Session;
pub use endpoint::Endpoint;
pub use error::{Cause, Error, Result};
pub use identity::DataId;
pub use keys::{FORMAT_VERSION, Key, KeyType, Keys};
pub use readings::{End, Push, ReadingsList};
use sentinels::Sentinels;
pub use sizes::STEP_BYTES;

/// The current connection, or why there is none.
pub type Link = Result<Arc<Session>>;

/// Some of a collection's items, and how many it has in all.
pub struct Listing<T> {
    pub total: u64,
    pub items: Vec<T>,
}

#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    endpoint: Endpoint,
    /// Followed from the first attempt to connect.
    sentinels: OnceLock<Option<Sentinels>>,
    keys: Keys,
    health: Health,
    link: watch::Sender<Link>,
    /// Asks for a heartbeat now.
    suspicion: Notify,
    /// A wall that only watches must leave no key behind and need no write permission.
    has_written: AtomicBool,
    /// For a backup, which may be of the only copy that is left.
    accepts_cut_off_replica: AtomicBool,
    /// Whether its link shows in the log and the metrics.
    is_reported: AtomicBool,
    limits: sizes::Limits,
    fence: backup::Fence,
    /// Why keywall adds no data, though Redis would take it.
    write_refusal: Mutex<Option<Error>>,
    rewrite_asked_at: Mutex<Option<std::time::Instant>>,
    data_id: watch::Sender<Option<DataId>>,
    clock_mark_reader: Mutex<Option<clock::mark::MarkReader>>,
    expiries: expiries::Expiries,
    /// Another program's Redis, which keywall only reads and keeps nothing in.
    is_foreign: bool,
}

impl Store {
    /// Does not connect: see `keep_connected`.
    pub fn new(endpoint: Endpoint, keys: Keys, health: Health) -> Self {
        Self::with(endpoint, keys, health, false)
    }

    pub fn foreign(endpoint: Endpoint, keys: Keys, health: Health) -> Self {
        Self::with(endpoint, keys, health, true)
    }

    fn with(endpoint: Endpoint, keys: Keys, health: Health, is_foreign: bool) -> Self {
        let link = watch::Sender::new(Err(Error::new(
            Cause::Unreachable,
            message!("connecting to Redis"),
        )));
        let (sentinels, suspicion, has_written, limits, fence) = Default::default();
        Self(Arc::new(Shared {
            endpoint,
            sentinels,
            keys,
            health,
            link,
            suspicion,
            has_written,
            accepts_cut_off_replica: AtomicBool::new(false),
            is_reported: AtomicBool::new(true),
            limits,
            fence,
            write_refusal: Mutex::default(),
            rewrite_asked_at: Mutex::default(),
            data_id: watch::Sender::default(),
            clock_mark_reader: Mutex::default(),
            expiries: Default::default(),
            is_foreign,
        }))
    }

    pub fn accept_cut_off_replica(&self) {
        self.0.accepts_cut_off_replica.store(true, Ordering::Relaxed);
    }

    /// For a second store of the running server.
    pub fn unreported(self) -> Self {
        self.0.is_reported.store(false, Ordering::Relaxed);
        self
    }

    pub fn keys(&self) -> &Keys {
        &self.0.keys
    }

    pub fn link(&self) -> watch::Receiver<Link> {
        self.0.link.subscribe()
    }

    pub fn session(&self) -> Link {
        self.0.link.borrow().clone()
    }

    /// Checks the connection now or, if there is none, tries to connect now.
    pub fn check_now(&self) {
        self.0.suspicion.notify_one();
    }

    /// Whether this instance has had anything to store.
    pub fn has_written(&self) -> bool {
        self.0.has_written.load(Ordering::Relaxed)
    }

    fn writing(&self) -> &Self {
        if !self.0.has_written.swap(true, Ordering::Relaxed) {
            self.check_now();
        }
        self
    }

    async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        let mut connection = self.session()?.connection();
        self.check_command(command)?;
        command.query_async(&mut connection).await.map_err(|error| self.noted(error))
    }

    /// On Cluster, all of a pipeline's keys must share a slot.
    async fn pipeline<T: FromRedisValue>(&self, pipeline: &Pipeline) -> Result<T> {
        let mut connection = self.session()?.connection();
        pipeline.cmd_iter().try_for_each(|command| self.check_command(command))?;
        pipeline.query_async(&mut connection).await.map_err(|error| self.noted(error))
    }

    /// Reads that see one state. A full Redis refuses every transaction, but then changes little.
    async fn read_together<T: FromRedisValue>(&self, reads: &Pipeline) -> Result<T> {
        match self.pipeline(reads.clone().atomic()).await {
            Err(error) if error.cause == Cause::OutOfMemory => self.pipeline(reads).await,
            outcome => outcome,
        }
    }

    fn noted(&self, error: redis::RedisError) -> Error {
        let error = Error::from(error);
        if error.is_outage() {
            self.check_now();
        }
        error
    }
}
