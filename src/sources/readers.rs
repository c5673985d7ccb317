//! One loop for each source, which reads what all of its panels want.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::matches::Matches;
use super::{Activity, Common, Connections, Contents, Own, Pulse, Source, Want, key, list, own};
use crate::base::metrics::METRICS;
use crate::base::{Name, digest};
use crate::store::changes::Hint;
use crate::store::{Cause, Error, Result, Store};

const PACE: Duration = Duration::from_millis(200);
/// A source that is dear to read is left alone for most of the time.
const PACE_IN_LOAD_TIMES: u32 = 3;
const SLOWEST_PACE: Duration = Duration::from_secs(10);
/// A panel that a save restarts finds its reader still there, and costs no new scan.
const LINGER: Duration = Duration::from_secs(3);
/// A panel says that a scan is under way only once it has taken this long.
const SCAN_PATIENCE: Duration = Duration::from_millis(1500);

#[derive(Clone)]
pub struct Readers {
    /// By the digest of all that a reader depends on.
    running: Arc<Mutex<HashMap<u64, std::sync::Weak<Handle>>>>,
    reread_every: Duration,
}

struct Handle {
    shared: Arc<Shared>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Shared {
    subscribers: Mutex<BTreeMap<u64, Subscriber>>,
    latest: watch::Sender<Option<Result<Arc<Contents>>>>,
    bell: Arc<Notify>,
}

struct Subscriber {
    want: Option<Want>,
    bell: Arc<Notify>,
    activity: Arc<Activity>,
}

pub struct Subscription {
    handle: Arc<Handle>,
    id: u64,
    is_new: bool,
}

struct Reader {
    source: Source,
    connection: Option<Name>,
    connections: Connections,
    common: Arc<Common>,
    matches: Matches,
    own: own::Memory,
}

impl Readers {
    pub fn new(reread_every: Duration) -> Self {
        Self { running: Arc::default(), reread_every }
    }

    /// `bell` rings whenever there is something new to get.
    pub fn subscribe(
        &self,
        (source, connection): (&Source, &Option<Name>),
        (connections, common): (&Connections, &Arc<Common>),
        (bell, activity): (&Arc<Notify>, &Arc<Activity>),
    ) -> Subscription {
        let settings = source.depends_on_common().then_some(common.digest);
        let identity = digest((source, connection, connections.of(connection).digest, settings));
        let mut running = self.running.lock();
        running.retain(|_, handle| handle.strong_count() > 0);
        let handle =
            running.get(&identity).and_then(|handle| handle.upgrade()).unwrap_or_else(|| {
                let shared = Arc::<Shared>::default();
                let reader = Reader::new(source, connection, connections, common);
                let task = tokio::spawn(reader.run(shared.clone(), self.reread_every));
                Arc::new(Handle { shared, _task: AbortOnDropHandle::new(task) })
            });
        running.insert(identity, Arc::downgrade(&handle));
        let id = fastrand::u64(..);
        let subscriber = Subscriber { want: None, bell: bell.clone(), activity: activity.clone() };
        handle.shared.subscribers.lock().insert(id, subscriber);
        Subscription { handle, id, is_new: true }
    }
}

impl Subscription {
    /// Contents that have a part for `want`.
    pub async fn get(&mut self, want: &Want) -> Result<Arc<Contents>> {
        let shared = &self.handle.shared;
        shared.subscribers.lock().entry(self.id).and_modify(|own| own.want = Some(want.clone()));
        let answers = |latest: &Option<Result<Arc<Contents>>>| match latest {
            Some(Ok(contents)) => contents.parts.contains_key(want),
            other => other.is_some(),
        };
        let mut latest = shared.latest.subscribe();
        if !answers(&latest.borrow()) {
            shared.bell.notify_one();
        }
        if std::mem::take(&mut self.is_new) {
            let is_scanning = |latest: &Option<Result<_>>| matches!(latest, Some(Err(error)) if error.cause == Cause::Scanning);
            let _ = timeout(
                SCAN_PATIENCE,
                latest.wait_for(|latest| answers(latest) && !is_scanning(latest)),
            )
            .await;
        }
        let answer = latest.wait_for(answers).await.ok().and_then(|latest| latest.clone());
        answer.expect("the sender is held, and it has answered")
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.handle.shared.subscribers.lock().remove(&self.id);
        let handle = self.handle.clone();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(sleep(LINGER).map(move |()| drop(handle)));
        }
    }
}

/// For `keywall doctor`, which listens to nothing.
pub async fn read_once(
    (source, connection): (&Source, &Option<Name>),
    (connections, common): (&Connections, &Arc<Common>),
    want: &Want,
) -> Result<Contents> {
    let reader = Reader::new(source, connection, connections, common);
    let mut reader = Reader { matches: Matches::scanning_at_once(), ..reader };
    let wants = [want.clone()].into();
    loop {
        match reader.read(&wants, false).await {
            Err(error) if error.cause == Cause::Scanning => sleep(PACE).await,
            outcome => return outcome,
        }
    }
}

impl Reader {
    fn new(
        source: &Source,
        connection: &Option<Name>,
        connections: &Connections,
        common: &Arc<Common>,
    ) -> Self {
        let source = source.clone();
        let connection = connection.clone();
        Self {
            source,
            connection,
            connections: connections.clone(),
            common: common.clone(),
            matches: Matches::default(),
            own: own::Memory::default(),
        }
    }

    async fn run(mut self, shared: Arc<Shared>, reread_every: Duration) {
        let own = self.connections.of(&self.connection).clone();
        let listen = |(elsewhere, interest): (Option<Name>, _)| {
            let shared = shared.clone();
            let source = self.source.clone();
            let heard = self.matches.heard.clone();
            let announced = self.own.announced.clone();
            let connection =
                if elsewhere.is_some() { self.connections.of(&elsewhere) } else { &own };
            let store = connection.store.clone();
            connection.changes.listen_for_hints(vec![interest], move |hint| match source.place() {
                Source::Keys(pattern) if !heard.lock().hear(pattern, hint.key) => {}
                Source::From(Own::Queues) => {
                    announced.note(hint.key);
                    shared.hear(hint, &store);
                }
                // A failed refresh writes too. One that succeeds shows in the contents.
                Source::List(_) => shared.bell.notify_one(),
                _ => shared.hear(hint, &store),
            })
        };
        let _listeners: Vec<_> =
            self.source.interests(own.store.keys(), &self.common).into_iter().map(listen).collect();
        let mut pulse = Pulse::new(&own, shared.bell.clone());
        let mut checked = Instant::now();
        loop {
            let wants =
                shared.subscribers.lock().values().filter_map(|one| one.want.clone()).collect();
            METRICS.source_reads.inc();
            // By the clock, since the hints of a busy source never leave a pause for a re-read.
            let is_check_due = checked.elapsed() >= reread_every;
            if is_check_due {
                checked = Instant::now();
            }
            let read = AssertUnwindSafe(self.read(&wants, is_check_due)).catch_unwind();
            let Some(outcome) = pulse.during(read).await else { continue };
            let outcome = outcome.unwrap_or_else(|_| Err(Error::bug()));
            let expires_in = outcome.as_ref().ok().and_then(|contents| contents.expires_in);
            // What changes with time was never going to be announced, and a pattern has its audit.
            pulse.was_hinted |=
                expires_in.is_some() || matches!(self.source.place(), Source::Keys(_));
            outcome.iter().for_each(|contents| _ = pulse.saw(contents.digest));
            if std::mem::take(&mut self.matches.has_missed_a_write) {
                own.changes.report_missed();
            }
            let pace = match &outcome {
                Err(error) if error.is_outage() => PACE,
                _ => (pulse.load_time() * PACE_IN_LOAD_TIMES).clamp(PACE, SLOWEST_PACE),
            };
            shared.publish(outcome);
            let longest = expires_in
                .into_iter()
                .chain(self.matches.busy_in())
                .fold(reread_every.saturating_sub(checked.elapsed()), Duration::min);
            pulse.rest(longest, pace).await;
        }
    }

    async fn read(&mut self, wants: &BTreeSet<Want>, is_check_due: bool) -> Result<Contents> {
        let store = &self.connections.of(&self.connection).store;
        let decoding = self.source.decoding();
        match self.source.place() {
            Source::Key(name) => {
                let found = store.locate_in(name, decoding.encoding).await?;
                key::read(store, found, decoding, wants).await
            }
            Source::Keys(pattern) => self.matches.read(store, pattern, wants, is_check_due).await,
            Source::List(name) => list::read(store, name, decoding, wants).await,
            Source::From(own) => {
                own.read(&self.connections, &self.common, wants, (&mut self.own, is_check_due))
                    .await
            }
            Source::Encoded(..) => unreachable!("a source is encoded once"),
        }
    }
}

impl Shared {
    fn hear(&self, hint: Hint, store: &Store) {
        for subscriber in self.subscribers.lock().values() {
            subscriber.activity.hear(hint, store);
        }
        self.bell.notify_one();
    }

    fn publish(&self, outcome: Result<Contents>) {
        let is_news = match (&*self.latest.borrow(), &outcome) {
            (Some(Ok(old)), Ok(new)) => old.digest != new.digest || old.freshness != new.freshness,
            (Some(Err(old)), Err(new)) => old != new,
            _ => true,
        };
        self.latest.send_replace(Some(outcome.map(Arc::new)));
        for subscriber in self.subscribers.lock().values() {
            if is_news || subscriber.activity.is_old() {
                subscriber.bell.notify_one();
            }
        }
    }
}
