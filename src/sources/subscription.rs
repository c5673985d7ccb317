//! How panels get a source's contents. A source is watched for as long as it has a subscriber.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::changed_keys::ChangedKeys;
use super::pull::PENDING;
use super::watcher::{Target, Timing, Watcher};
use super::{Activity, Contents, Freshness, Want};
use crate::store::changes::Hint;
use crate::store::{Cause, Error, Result, Store};

/// A panel that a save restarts finds its watcher still there, and costs no new scan.
const LINGER: Duration = Duration::from_secs(3);
/// A panel says that a scan or a first pull is under way only once it has taken this long.
const SCAN_PATIENCE: Duration = Duration::from_millis(1500);

/// The outcome of the last read. `None` before the first, and once it has been released.
type Latest = Option<Result<Arc<Contents>>>;

/// The watchers that are running, by their targets' identities.
#[derive(Clone)]
pub struct Watchers {
    running: Arc<Mutex<HashMap<u64, Weak<Running>>>>,
    timing: Timing,
}

/// A watcher's task, which ends when this is dropped.
struct Running {
    channel: Arc<Channel>,
    _task: AbortOnDropHandle<()>,
}

/// What a watcher shares with its listeners and its subscribers.
#[derive(Default)]
pub struct Channel {
    /// Wakes the watcher.
    pub wake: Arc<Notify>,
    pub changed_keys: ChangedKeys,
    subscribers: Mutex<BTreeMap<u64, Subscriber>>,
    latest: watch::Sender<Latest>,
}

/// What a watcher knows of one panel.
struct Subscriber {
    want: Want,
    changed: Arc<Notify>,
    activity: Arc<Activity>,
}

/// One panel's hold on a source.
pub struct Subscription {
    running: Arc<Running>,
    id: u64,
    changed: Arc<Notify>,
    is_new: bool,
}

impl Watchers {
    /// Each source is read at least once in `reread_every`, and at most once in `min_interval`.
    pub fn new(reread_every: Duration, min_interval: Duration) -> Self {
        Self { running: Arc::default(), timing: Timing { reread_every, min_interval } }
    }

    /// `activity` is told of every write to the source's keys.
    pub fn subscribe(&self, target: Target, want: Want, activity: Arc<Activity>) -> Subscription {
        let mut all = self.running.lock();
        all.retain(|_, running| running.strong_count() > 0);
        let entry = all.entry(target.identity()).or_default();
        let known = entry.upgrade();
        let channel = known.as_ref().map(|known| known.channel.clone()).unwrap_or_default();

        // The subscriber comes first, so that a new watcher's first read already answers it.
        let id = fastrand::u64(..);
        let changed = Arc::new(Notify::new());
        let subscriber = Subscriber { want, changed: changed.clone(), activity };
        channel.subscribers.lock().insert(id, subscriber);
        let running = known.unwrap_or_else(|| {
            let task = tokio::spawn(Watcher::new(target, channel.clone()).run(self.timing));
            Arc::new(Running { channel, _task: AbortOnDropHandle::new(task) })
        });
        *entry = Arc::downgrade(&running);
        Subscription { running, id, changed, is_new: true }
    }
}

impl Subscription {
    /// The latest contents, once they answer `want`.
    pub async fn get(&mut self, want: &Want) -> Result<Arc<Contents>> {
        let channel = &self.running.channel;
        channel.subscribers.lock().entry(self.id).and_modify(|own| own.want = want.clone());
        let answers = |latest: &Latest| match latest {
            Some(Ok(contents)) => contents.answers(want),
            other => other.is_some(),
        };
        let mut latest = channel.latest.subscribe();
        if !answers(&latest.borrow()) {
            channel.wake.notify_one();
        }
        if std::mem::take(&mut self.is_new) {
            let is_under_way = |error: &Error| [Cause::Scanning, PENDING].contains(&error.cause);
            let is_scanned = |latest: &Latest| match latest {
                Some(Err(error)) => !is_under_way(error),
                Some(Ok(contents)) if contents.is_unknown => {
                    !matches!(&contents.freshness, Freshness::Stale { error, .. } if is_under_way(error))
                }
                other => answers(other),
            };
            let _ = timeout(SCAN_PATIENCE, latest.wait_for(is_scanned)).await;
        }
        let answer = latest.wait_for(answers).await.ok().and_then(|latest| latest.clone());
        answer.expect("the sender is held, and it has answered")
    }

    /// Returns when there is something new to get.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    /// Returns once the source's Redis is lost.
    pub async fn outage(&self) -> Error {
        let outage = |latest: &Latest| latest.clone()?.err().filter(Error::is_outage);
        let mut latest = self.running.channel.latest.subscribe();
        let found = latest.wait_for(|latest| outage(latest).is_some()).await;
        found.ok().and_then(|latest| outage(&latest)).expect("the sender is held")
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.running.channel.subscribers.lock().remove(&self.id);
        let running = self.running.clone();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(sleep(LINGER).map(move |()| drop(running)));
        }
    }
}

impl Channel {
    pub fn wants(&self) -> BTreeSet<Want> {
        self.subscribers.lock().values().map(|subscriber| subscriber.want.clone()).collect()
    }

    pub fn note_activity(&self, hint: Hint, store: &Store) {
        for subscriber in self.subscribers.lock().values() {
            subscriber.activity.note_hint(hint, store);
        }
    }

    pub fn note_turn(&self) {
        self.subscribers.lock().values().for_each(|subscriber| subscriber.activity.note_turn());
    }

    pub fn release(&self) {
        self.latest.send_replace(None);
    }

    /// Wakes the subscribers, unless the contents are known to be the same.
    pub fn publish(&self, outcome: Result<Contents>) {
        let is_same = match (&*self.latest.borrow(), &outcome) {
            (Some(Ok(old)), Ok(new)) => new.has_same_rows_as(old),
            _ => false,
        };
        self.latest.send_replace(Some(outcome.map(Arc::new)));
        for subscriber in self.subscribers.lock().values() {
            if !is_same || subscriber.activity.is_old() {
                subscriber.changed.notify_one();
            }
        }
    }
}
