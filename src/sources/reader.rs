//! What each sort of source provides.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::Value as Json;
use tokio::sync::Notify;

use super::changed_keys::ChangedKeys;
use super::{Connection, Connections, Contents, Part, WallSettings, Want, Watch};
use crate::base::digest;
use crate::rows::Row;
use crate::store::{Keys, Result, Store};

/// The shortest time between two reads of most sources.
pub const USUAL_PACE: Duration = Duration::from_millis(200);
const PACE_IN_READ_TIMES: u32 = 3;
const SLOWEST_PACE: Duration = Duration::from_secs(10);

/// Tells whether a key that Redis has announced is one of a reader's.
pub type KeyFilter = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// Reads one source. It lives while any panel shows that source, and so can keep what it has read.
pub trait Reader: Send {
    /// The keys whose change calls for a new read.
    fn watches(&self, keys: &Keys, settings: &WallSettings) -> Vec<Watch>;

    /// The future is dropped if the connection changes meanwhile.
    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>>;

    /// For a reader that watches a prefix, under which there may be other keys than its own.
    fn key_filter(&self) -> Option<KeyFilter> {
        None
    }

    /// The shortest time between the starts of two reads. By default, a source that is slow to
    /// read is left alone for most of the time.
    fn pace(&self, read_time: Duration) -> Duration {
        (read_time * PACE_IN_READ_TIMES).clamp(USUAL_PACE, SLOWEST_PACE)
    }

    /// Whether it reads only the keys that were announced, except when a check is due.
    fn is_incremental(&self) -> bool {
        false
    }

    /// For a reader that scans: the time until it has more scanning to do.
    fn next_scan_in(&self) -> Option<Duration> {
        None
    }
}

/// What one read works with.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The source's own connection, and its store.
    pub connection: &'a Connection,
    pub store: &'a Store,
    pub connections: &'a Connections,
    pub settings: &'a WallSettings,
    /// The rows that the source's panels want.
    pub wants: &'a BTreeSet<Want>,
    /// The watched keys that Redis has announced.
    pub changed_keys: &'a ChangedKeys,
    /// It is time to look for changes that Redis does not announce, such as a flush.
    pub is_check_due: bool,
    /// Asks for another read, for a change that is not in a key.
    pub wake: &'a Arc<Notify>,
    /// Lets go of the last read's rows, so that they and the new ones are not in memory together.
    /// Panels keep what they show, and wait for this read.
    pub release_rows: &'a (dyn Fn() + Sync),
}

impl Request<'_> {
    /// Answers every want with all of these rows. A row's field `@value` serves as its `value`.
    pub fn answer_with(&self, rows: Vec<Json>) -> Contents {
        let digest = digest(serde_json::to_vec(&rows).unwrap_or_default());
        Contents::whole(Part::of(rows.into_iter().map(Row::of)), self.wants, digest)
    }
}
