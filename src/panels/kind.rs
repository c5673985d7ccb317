//! What a kind of panel provides, and the form in which the rest of keywall holds any kind.

use std::{hash::Hash, sync::Arc, time::Duration};

use futures_util::future::{BoxFuture, FutureExt};
use serde::Serialize;
use tokio::sync::Notify;

use super::{Caveats, Query};
use crate::alarms::Marks;
use crate::base::{Name, OrNever, digest};
use crate::history::Recording;
use crate::queues::watched::Announced;
use crate::sources::{Activity, Common, Connections, Contents, Freshness, Readers, Watch};
use crate::store::{Key, Keys, Result, Store};

/// A kind that reads keys in its own way. One that draws a source's rows is a `Drawing`.
pub trait Kind: Send + Sync + 'static {
    /// Kept from one load to the next.
    type Memory: Default + Send;

    /// The shortest time between loads, for a kind that is dear to read.
    const PACE: Duration = Duration::from_millis(200);

    /// The prefix of keys that it finds by scanning, and does not watch.
    fn scanned_prefix(&self) -> Option<&Key> {
        None
    }

    fn reads(&self) -> Reads {
        Kind::rows(self).map_or(Reads::OwnData, |rows| rows.query().reads())
    }

    /// What it says of devices' silence, which other panels then follow.
    fn silent_after(&self) -> Option<OrNever> {
        None
    }

    fn rows(&self) -> Option<&dyn DrawsRows> {
        None
    }

    fn duties(&self) -> Duties {
        Duties::default()
    }

    fn html(&self, keys: &Keys, common: &Common) -> askama::Result<String>;

    fn watches(&self, keys: &Keys, common: &Common) -> Vec<Watch>;

    fn load(
        &self,
        memory: &mut Self::Memory,
        context: Context<'_>,
    ) -> impl Future<Output = Result<Snapshot>> + Send;
}

/// Whose data a panel shows, which decides on which Redis it looks by default.
#[derive(Clone, Copy)]
pub enum Reads {
    OwnData,
    /// Keys that the panel names.
    ForeignKeys,
    /// keywall's list of readings, or the one that `--readings-key` names.
    MainReadings,
}

/// What a panel does even while nobody looks at it.
#[derive(Clone, Copy, Default)]
pub struct Duties {
    /// It draws its own history, which must have no gap when it is shown at last.
    pub records: bool,
    pub has_limits: bool,
}

pub trait DrawsRows: Sync {
    fn query(&self) -> &Query;

    /// The origin of the page that it frames.
    fn framed_origin(&self) -> Option<String>;

    /// Reads the source once and draws it, with no write, for `keywall doctor`.
    fn try_out<'a>(
        &'a self,
        connections: &'a Connections,
        common: &'a Arc<Common>,
    ) -> BoxFuture<'a, Result<(Contents, Caveats)>>;
}

/// What a load works with.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub id: &'a Name,
    /// Off for a draft, and where limits only give colour.
    pub raises_alarms: bool,
    /// Of the panel's connection.
    pub store: &'a Store,
    pub connections: &'a Connections,
    pub common: &'a Arc<Common>,
    pub readers: &'a Readers,
    pub activity: &'a Arc<Activity>,
    /// Of the keys that it watches.
    pub announced: &'a Announced,
    /// How often to read even what was not announced.
    pub reread_every: Duration,
    pub recording: &'a Recording,
    /// Asks for another load.
    pub bell: &'a Arc<Notify>,
}

pub struct Snapshot {
    /// The message's `data`, as JSON.
    pub data: String,
    /// Changes only when a watched key does, so a change in it with no hint is a missed one.
    pub witness: u64,
    /// When the result will change with no write, such as at a page turn.
    pub expires_in: Duration,
    /// What its limits mark. With `None`, its alarms stay as they are.
    pub marks: Option<Marks>,
    pub freshness: Freshness,
    /// By how much the data is older than its source's last write. `max_age` counts it.
    pub lag_ms: i64,
}

impl Snapshot {
    pub fn new(data: impl Serialize, witness: impl Hash) -> Self {
        Self {
            data: serde_json::to_string(&data).expect("panel data has only string keys"),
            witness: digest(witness),
            expires_in: Duration::MAX,
            marks: Some(Marks::default()),
            freshness: Freshness::Current,
            lag_ms: 0,
        }
    }

    pub fn expiring_in(self, expires_in: Duration) -> Self {
        Self { expires_in, ..self }
    }
}

pub trait AnyKind: Send + Sync {
    fn scanned_prefix(&self) -> Option<&Key>;
    fn reads(&self) -> Reads;
    fn silent_after(&self) -> Option<OrNever>;
    fn rows(&self) -> Option<&dyn DrawsRows>;
    fn duties(&self) -> Duties;
    fn html(&self, keys: &Keys, common: &Common) -> askama::Result<String>;
    fn watches(&self, keys: &Keys, common: &Common) -> Vec<Watch>;
    fn pace(&self) -> Duration;
    fn loader(self: Arc<Self>) -> Box<dyn Loader>;
}

pub trait Loader: Send {
    fn load<'a>(&'a mut self, context: Context<'a>) -> BoxFuture<'a, Result<Snapshot>>;
}

impl<K: Kind> AnyKind for K {
    fn scanned_prefix(&self) -> Option<&Key> {
        Kind::scanned_prefix(self)
    }

    fn reads(&self) -> Reads {
        Kind::reads(self)
    }

    fn silent_after(&self) -> Option<OrNever> {
        Kind::silent_after(self)
    }

    fn rows(&self) -> Option<&dyn DrawsRows> {
        Kind::rows(self)
    }

    fn duties(&self) -> Duties {
        Kind::duties(self)
    }

    fn html(&self, keys: &Keys, common: &Common) -> askama::Result<String> {
        Kind::html(self, keys, common)
    }

    fn watches(&self, keys: &Keys, common: &Common) -> Vec<Watch> {
        Kind::watches(self, keys, common)
    }

    fn pace(&self) -> Duration {
        K::PACE
    }

    fn loader(self: Arc<Self>) -> Box<dyn Loader> {
        Box::new((self, K::Memory::default()))
    }
}

impl<K: Kind> Loader for (Arc<K>, K::Memory) {
    fn load<'a>(&'a mut self, context: Context<'a>) -> BoxFuture<'a, Result<Snapshot>> {
        self.0.load(&mut self.1, context).boxed()
    }
}
