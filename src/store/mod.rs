//! Everything that speaks to Redis.
//!
//! No other folder uses the redis crate. Other programs' keys are only read, unless the user opts
//! in, and each read is bounded. A change to keywall's own data that takes several steps is one
//! script.
//!
//! `connect` keeps the connection up, `changes` says when a key may have changed, `read` reads any
//! program's keys, and `data` has keywall's own, by feature.

pub mod backup;
pub mod changes;
pub mod clock;
mod connect;
mod data;
mod error;
mod keys;
pub mod private_redis;
mod read;
pub mod remote;
mod script;
mod write_guard;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use redis::{Cmd, FromRedisValue, Pipeline};
use tokio::sync::{Notify, watch};

use crate::base::health::Health;
use crate::base::message;
pub use connect::endpoint::Endpoint;
use connect::sentinels::Sentinels;
pub use connect::session::Session;
pub use data::identity::DataId;
pub use data::readings::{End, Push, ReadingsList};
pub use data::{
    alarms, devices, displays, expiries, history, lists, notices, queues, simulated, tables, views,
    wall,
};
pub use error::{Cause, Error, Result};
pub use keys::{FORMAT_VERSION, Key, KeyType, Keys};
pub use read::sizes::STEP_BYTES;
pub use read::{collections, inspect};

/// The current session, or why there is none.
pub type Link = Result<Arc<Session>>;

/// Some of a collection's items, and how many it has in all.
#[derive(Default)]
pub struct Listing<T> {
    pub total: u64,
    pub items: Vec<T>,
}

/// A handle on one Redis. Its clones share one connection.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

/// The state behind every clone of a `Store`.
struct Shared {
    endpoint: Endpoint,
    /// The Sentinels are followed from the first attempt to connect.
    sentinels: OnceLock<Option<Sentinels>>,
    keys: Keys,
    health: Health,
    link: watch::Sender<Link>,
    /// Asks for a heartbeat now.
    heartbeat_request: Notify,
    /// Whether this instance has had anything to store. A wall that only watches must leave no key
    /// behind and need no write permission.
    has_written: AtomicBool,
    /// Set for a backup, since such a replica may hold the only copy that is left.
    accepts_cut_off_replica: AtomicBool,
    /// Whether its link shows in the log and the metrics.
    is_reported: AtomicBool,
    limits: read::sizes::ReadLimits,
    restore_guard: backup::RestoreGuard,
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

    /// Makes a store for another program's Redis, in which keywall keeps nothing.
    pub fn foreign(endpoint: Endpoint, keys: Keys, health: Health) -> Self {
        Self::with(endpoint, keys, health, true)
    }

    fn with(endpoint: Endpoint, keys: Keys, health: Health, is_foreign: bool) -> Self {
        let connecting = Error::new(Cause::Unreachable, message!("connecting to Redis"));
        Self(Arc::new(Shared {
            endpoint,
            sentinels: OnceLock::new(),
            keys,
            health,
            link: watch::Sender::new(Err(connecting)),
            heartbeat_request: Notify::new(),
            has_written: AtomicBool::new(false),
            accepts_cut_off_replica: AtomicBool::new(false),
            is_reported: AtomicBool::new(true),
            limits: Default::default(),
            restore_guard: Default::default(),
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

    /// Keeps this store's link out of the log and the metrics, since the server has another.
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
        self.0.heartbeat_request.notify_one();
    }

    /// Whether this instance has had anything to store.
    pub fn has_written(&self) -> bool {
        self.0.has_written.load(Ordering::Relaxed)
    }

    /// Notes that this instance stores data, so that the heartbeat stores the format and the data's
    /// id.
    fn mark_as_writer(&self) -> &Self {
        if !self.0.has_written.swap(true, Ordering::Relaxed) {
            self.check_now();
        }
        self
    }

    async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        let mut connection = self.session()?.connection();
        self.check_command(command)?;
        command.query_async(&mut connection).await.map_err(|error| self.convert_error(error))
    }

    /// On Cluster, all of a pipeline's keys must share a slot.
    async fn pipeline<T: FromRedisValue>(&self, pipeline: &Pipeline) -> Result<T> {
        let mut connection = self.session()?.connection();
        pipeline.cmd_iter().try_for_each(|command| self.check_command(command))?;
        pipeline.query_async(&mut connection).await.map_err(|error| self.convert_error(error))
    }

    /// Runs reads in a transaction, so that they see one state. A full Redis refuses every
    /// transaction, but then changes little, so they are run without one.
    async fn read_together<T: FromRedisValue>(&self, reads: &Pipeline) -> Result<T> {
        match self.pipeline(reads.clone().atomic()).await {
            Err(error) if error.cause == Cause::OutOfMemory => self.pipeline(reads).await,
            outcome => outcome,
        }
    }

    /// Also asks for a heartbeat, if the error suggests that the connection is lost.
    fn convert_error(&self, error: redis::RedisError) -> Error {
        let error = Error::from(error);
        if error.is_outage() {
            self.check_now();
        }
        error
    }
}
