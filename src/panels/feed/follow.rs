//! One panel's loop: wait for a reason to load, load, and post what changed.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::{sync::Notify, time::sleep};
use tracing::warn;

use super::age::Age;
use super::permit::Permit;
use super::protocol::{PanelHead, Posted, State};
use super::{Shared, Topic};
use crate::alarms::Marks;

use crate::base::metrics::METRICS;
use crate::base::{Message, Name, digest, now_ms};
use crate::history::Recording;
use crate::panels::{Context, Panel, Snapshot};
use crate::queues::watched::Announced;
use crate::sources::{Activity, Common, Connections, Freshness, Pulse, Watch};
use crate::store::changes::{Interest, Listener};
use crate::store::{Cause, Error};

const REST_AFTER_PANIC: Duration = Duration::from_secs(3);
const SLOWEST_DRAWING: Duration = Duration::from_secs(1);
const NO_DATA: &str = r#"{"items":[]}"#;

/// What a feed starts from.
pub struct Setup {
    pub shared: Shared,
    pub panel: Panel,
    /// Of the keys that the panel reads, and their servers.
    pub keys_digest: u64,
    pub connections: Connections,
    pub common: Arc<Common>,
    pub permit: Permit,
}

/// Keeps one panel's message current.
pub struct Feed {
    permit: Permit,
    shared: Shared,
    panel: Panel,
    connections: Connections,
    common: Arc<Common>,
    activity: Arc<Activity>,
    announced: Arc<Announced>,
    age: Option<Age>,
    recording: Arc<Recording>,
    data: String,
    read_at: Option<i64>,
    /// `None` until the first post; then the error that was posted, if any.
    posted: Option<Option<Error>>,
}

impl Feed {
    pub fn new(setup: Setup, activity: Arc<Activity>) -> Self {
        let Setup { shared, panel, keys_digest, connections, common, permit } = setup;
        let age = panel
            .max_age
            .map(|max| Age::new(max, digest((keys_digest, panel.kind)), !shared.is_trial));
        let (data, read_at) = inherited(&shared, &panel.id).unwrap_or((NO_DATA.into(), None));
        let recording = shared.recorder.start(&panel.id);
        // Whether the source is old is known only after the first load.
        if age.is_some() {
            recording.pause();
        }
        Self {
            permit,
            shared,
            panel,
            connections,
            common,
            activity,
            announced: Arc::default(),
            age,
            recording,
            data,
            read_at,
            posted: None,
        }
    }

    /// A bug in one kind must leave its panel marked, not frozen and live.
    pub async fn run(mut self) {
        while AssertUnwindSafe(self.follow()).catch_unwind().await.is_err() {
            self.post(None, Some(Error::bug()));
            sleep(REST_AFTER_PANIC).await;
        }
    }

    async fn follow(&mut self) {
        let options = self.panel.options.clone();
        let bell = Arc::new(Notify::new());
        let connection = self.connections.of(&self.panel.connection).clone();
        let watches = options.watches(connection.store.keys(), &self.common);
        let listen = |(elsewhere, interest)| self.listen(elsewhere, interest, &bell);
        let _listeners: Vec<_> =
            watches.into_iter().flat_map(Watch::interests).map(listen).collect();
        let pace = options.pace().max(Duration::from_secs(1) / self.shared.pushes_per_second);
        // A source of rows reads again by itself.
        let reread_every =
            if options.rows().is_some() { Duration::MAX } else { self.shared.reread_every };
        let mut loader = options.clone().loader();
        let mut pulse = Pulse::new(&connection, bell.clone());
        loop {
            METRICS.panel_reads.inc();
            let Self { connections, common, activity, shared: Shared { readers, .. }, .. } = &*self;
            let context = Context {
                id: &self.panel.id,
                raises_alarms: self.panel.raises_alarms && !self.shared.is_trial,
                store: &connection.store,
                connections,
                common,
                readers,
                activity,
                announced: &self.announced,
                reread_every,
                recording: &self.recording,
                bell: &bell,
            };
            let Some(loaded) = pulse.during(loader.load(context)).await else { continue };
            let mut wait = reread_every;
            match loaded {
                Ok(snapshot) => {
                    // What a scan finds was never going to be announced.
                    pulse.was_hinted |= options.scanned_prefix().is_some();
                    if pulse.saw(snapshot.witness) {
                        self.activity.note_change();
                    }
                    wait = wait.min(self.show(snapshot).await);
                }
                Err(error) => self.post(None, Some(error)),
            }
            // Many rows take long to draw, and must leave the workers time for all else.
            let drawing = options.rows().map_or(Duration::ZERO, |_| pulse.load_time());
            pulse.rest(wait, pace.max((drawing * 3).min(SLOWEST_DRAWING))).await;
        }
    }

    fn listen(&self, elsewhere: Option<Name>, interest: Interest, bell: &Arc<Notify>) -> Listener {
        let connection = self.connections.of(&elsewhere.or(self.panel.connection.clone()));
        let bell = bell.clone();
        let activity = self.activity.clone();
        let announced = self.announced.clone();
        let store = connection.store.clone();
        connection.changes.listen_for_hints(vec![interest], move |hint| {
            activity.hear(hint, &store);
            announced.note(hint.key);
            bell.notify_one();
        })
    }

    /// Posts a snapshot in the state that its freshness gives it. Returns how long that holds.
    async fn show(&mut self, snapshot: Snapshot) -> Duration {
        let Snapshot { data, witness, mut expires_in, marks, mut freshness, lag_ms } = snapshot;
        if let Some(age) = &mut self.age {
            let standing =
                age.judge(witness, lag_ms, &self.activity, &self.connections.home.store).await;
            expires_in = expires_in.min(standing.look_again_in);
            freshness = freshness.worst(standing.freshness);
        }
        match freshness {
            // Its numbers would blame the devices, so the last ones stay.
            Freshness::Stale { known_at, error }
                if error.cause == Cause::Broker && self.read_at.is_some() =>
            {
                self.read_at = known_at.or(self.read_at);
                self.post(None, Some(error));
            }
            Freshness::Stale { known_at, error } => {
                self.read_at = known_at;
                self.post(Some(data), Some(error));
            }
            Freshness::Current | Freshness::AsOf(_) => {
                self.read_at = Some(now_ms());
                if self.recording.resume() {
                    expires_in = Duration::ZERO;
                }
                self.mark(marks);
                self.post(Some(data), None);
            }
        }
        expires_in
    }

    fn mark(&self, marks: Option<Marks>) {
        if !self.shared.is_trial {
            self.permit.if_valid(|| self.connections.alarms.mark(&self.panel.id, marks));
        }
    }

    fn post(&mut self, data: Option<String>, error: Option<Error>) {
        let at = now_ms();
        let Panel { id, kind, connection, .. } = &self.panel;
        if error.is_some() {
            self.recording.pause();
            self.mark(None);
        }
        // A panel that was live was right until the fault began, however long ago its source last
        // changed. A drawing since then came from memory or from a replica, and proves nothing.
        // Devices that a broker has cut off were right only when they were last heard.
        let was_live = data.is_none() && self.posted == Some(None);
        if let Some(error) = error.as_ref().filter(|error| was_live && error.cause != Cause::Broker)
        {
            let latest = at - longest_unnoticed_ms(error.cause);
            let rereads_by_itself = self.panel.options.rows().is_none();
            self.read_at =
                if rereads_by_itself { self.read_at.min(Some(latest)) } else { Some(latest) };
        }
        let has_new_data =
            data.is_some_and(|data| std::mem::replace(&mut self.data, data) != self.data);
        if !has_new_data && self.posted.as_ref() == Some(&error) {
            return;
        }
        let state = match &error {
            None => State::Live,
            Some(error)
                if error.is_outage()
                    || matches!(
                        error.cause,
                        Cause::Old | Cause::Scanning | Cause::Broker | Cause::Refresh
                    ) =>
            {
                State::Stale
            }
            Some(error) => {
                warn!("panel {id}: {}", error.reason.english().replace(char::is_control, " "));
                State::Error
            }
        };
        let (reason, cause) =
            error.as_ref().map(|error| (&error.reason, error.cause.code())).unzip();
        let read_at = self.read_at.filter(|_| error.is_some());
        let connection = connection.as_deref();
        let reason_zh = reason.map(Message::chinese);
        let head = PanelHead { id, kind, state, at, reason, reason_zh, cause, read_at, connection };
        let message = head.encode_with(&self.data);
        self.permit.if_valid(|| self.shared.board.post(Topic::Panel(id.clone()), message));
        METRICS.panel_pushes.inc();
        self.posted = Some(error);
    }
}

/// How long a fault may have lasted before keywall learns of it.
fn longest_unnoticed_ms(cause: Cause) -> i64 {
    match cause {
        Cause::Timeout => 5000,
        Cause::Replica => 30_000,
        _ => 0,
    }
}

/// The last known data and its time, so that saving the settings in an outage blanks nothing.
fn inherited(shared: &Shared, id: &Name) -> Option<(String, Option<i64>)> {
    let message = shared.board.message(&Topic::Panel(id.clone()))?;
    let earlier: Posted = serde_json::from_slice(&message).ok()?;
    let read_at = if earlier.state == "live" { Some(earlier.at) } else { earlier.read_at };
    Some((earlier.data.get().to_owned(), read_at))
}
