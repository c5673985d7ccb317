//! A database or an HTTP service that rows are pulled from, and whose turn it is to use it.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};

use super::{http::Api, sql::Database};
use crate::base::{Name, digest};

const QUERIES_AT_ONCE: usize = 2;
const REQUESTS_AT_ONCE: usize = 4;

/// Each reading of the settings finds the same upstream here, with its connections and its token.
static OPEN: LazyLock<Mutex<HashMap<u64, Weak<Upstream>>>> = LazyLock::new(Mutex::default);

/// A `[connections.NAME]` table that is not a Redis. It connects only when it is first asked.
pub struct Upstream {
    pub name: Name,
    /// Changes with any of its settings or files.
    pub digest: u64,
    pub service: Service,
    places: Arc<Semaphore>,
    /// One fewer, so that slow pulls cannot keep the quick ones waiting.
    places_for_slow: Arc<Semaphore>,
    /// A lock for each fetch that is running, by its id.
    running: Mutex<HashMap<u64, Weak<tokio::sync::Mutex<()>>>>,
}

/// What an upstream is.
pub enum Service {
    Database(Box<Database>),
    Api(Box<Api>),
}

/// Leave to run one fetch, until this is dropped.
pub struct Admission {
    _alone: OwnedMutexGuard<()>,
    _slow_place: Option<OwnedSemaphorePermit>,
    _place: Option<OwnedSemaphorePermit>,
}

impl Upstream {
    /// The one that is open with these settings, or else a new one.
    pub fn shared(name: Name, settings_digest: u64, service: Service) -> Arc<Self> {
        let digest = digest((&name, settings_digest));
        let mut open = OPEN.lock();
        open.retain(|_, upstream| upstream.strong_count() > 0);
        if let Some(known) = open.get(&digest).and_then(Weak::upgrade) {
            return known;
        }
        let places = match service {
            Service::Database(_) => QUERIES_AT_ONCE,
            Service::Api(_) => REQUESTS_AT_ONCE,
        };
        let upstream = Arc::new(Self {
            name,
            digest,
            service,
            places: Semaphore::new(places).into(),
            places_for_slow: Semaphore::new(places - 1).into(),
            running: Mutex::default(),
        });
        open.insert(digest, Arc::downgrade(&upstream));
        upstream
    }

    pub fn database(&self) -> Option<&Database> {
        if let Service::Database(database) = &self.service { Some(database) } else { None }
    }

    pub fn api(&self) -> Option<&Api> {
        if let Service::Api(api) = &self.service { Some(api) } else { None }
    }

    /// Waits until the fetch with this id is not running, and a place is free.
    pub(super) async fn admit(&self, id: u64, is_slow: bool) -> Admission {
        let lock = {
            let mut running = self.running.lock();
            running.retain(|_, lock| lock.strong_count() > 0);
            let lock = running.get(&id).and_then(Weak::upgrade).unwrap_or_default();
            running.insert(id, Arc::downgrade(&lock));
            lock
        };
        Admission {
            _alone: lock.lock_owned().await,
            _slow_place: if is_slow {
                self.places_for_slow.clone().acquire_owned().await.ok()
            } else {
                None
            },
            _place: self.places.clone().acquire_owned().await.ok(),
        }
    }
}
