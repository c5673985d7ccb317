//! One panel's loop: wait for a reason to load, load, and post what changed.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::{sync::Notify, time::sleep};
use tracing::warn;

use super::protocol::{PanelHead, Posted, State};
use super::{Shared, Topic, age::Age};
use crate::alarms::Marks;
use crate::history::Recording;
use crate::metrics::METRICS;
use crate::model::{Name, digest, now_ms};
use crate::panels::{Context, Panel, Snapshot};
use crate::sources::{Activity, Announced, Common, Connections, Pulse, Watch};
use crate::store::changes::{Interest, Listener};
use crate::store::{Cause, Error};
use crate::translation::chinese;

const REST_AFTER_PANIC: Duration = Duration::from_secs(3);
const SLOWEST_DRAWING: Duration = Duration::from_secs(1);
/// How long a frozen Redis can go unnoticed.
const LONGEST_SILENCE_MS: i64 = 5000;
const NO_DATA: &str = r#"{"items":[]}"#;

pub struct Feed {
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
    pub fn new(
        shared: Shared,
        (panel, keys_digest): (Panel, u64),
        (connections, common): (Connections, Arc<Common>),
        activity: Arc<Activity>,
    ) -> Self {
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
        let (options, bell) = (self.panel.options.clone(), Arc::new(Notify::new()));
        let connection = self.connections.of(&self.panel.connection).clone();
        let watches = options.watches(connection.store.keys(), &self.common);
        let listen = |(elsewhere, interest)| self.listen(elsewhere, interest, &bell);
        let _listeners: Vec<_> =
            watches.into_iter().flat_map(Watch::interests).map(listen).collect();
        let pace = options.pace().max(Duration::from_secs(1) / self.shared.pushes_per_second);
        // A source of rows reads again by itself.
        let reread_every =
            if options.rows().is_some() { Duration::MAX } else { self.shared.reread_every };
        let (mut loader, mut pulse) =
            (options.clone().loader(), Pulse::new(&connection, bell.clone()));
        loop {
            METRICS.panel_reads.inc();
            let Self { connections, common, activity, shared: Shared { readers, .. }, .. } = &*self;
            let context = Context {
                id: &self.panel.id,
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
                // Its numbers would blame the devices, so the last ones stay, if there are any.
                Ok(Snapshot { data, cut_off_since: Some(since), expires_in, .. }) => {
                    let reason = "the MQTT broker is lost, so its devices cannot be heard";
                    let data = self.read_at.is_none().then_some(data);
                    (wait, self.read_at) = (wait.min(expires_in), self.read_at.or(Some(since)));
                    self.post(data, Some(Error::new(Cause::Broker, reason)));
                }
                Ok(snapshot) => {
                    if pulse.saw(snapshot.witness) {
                        self.activity.note_change();
                    }
                    wait = wait.min(snapshot.expires_in);
                    self.read_at = Some(now_ms());
                    let is_old = self.judge_age(snapshot.witness, &mut wait).await;
                    let old = is_old.then(|| {
                        Error::new(
                            Cause::Old,
                            "the source has not changed within this panel's max_age",
                        )
                    });
                    if !is_old && self.recording.resume() {
                        wait = Duration::ZERO;
                    }
                    self.mark(snapshot.marks.filter(|_| !is_old));
                    self.post(Some(snapshot.data), old);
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
        let (bell, activity, announced) =
            (bell.clone(), self.activity.clone(), self.announced.clone());
        connection.changes.listen_closely(vec![interest], move |hint| {
            if hint.is_sign_of_life {
                activity.note_change();
            }
            announced.note(hint.key);
            bell.notify_one();
        })
    }

    async fn judge_age(&mut self, witness: u64, wait: &mut Duration) -> bool {
        let Some(age) = &mut self.age else { return false };
        let standing = age.judge(witness, &self.activity, &self.connections.home.store).await;
        *wait = standing.look_again_in.min(*wait);
        self.read_at = standing.old_since.or(self.read_at);
        standing.old_since.is_some()
    }

    fn mark(&self, marks: Option<Marks>) {
        if !self.shared.is_trial {
            self.connections.alarms.mark(&self.panel.id, marks);
        }
    }

    fn post(&mut self, data: Option<String>, error: Option<Error>) {
        let (at, Panel { id, kind, connection, .. }) = (now_ms(), &self.panel);
        if error.is_some() {
            self.recording.pause();
            self.mark(None);
        }
        // A panel that was live was right until now, however long ago its source last changed.
        if data.is_none() && self.posted == Some(None) && self.panel.options.rows().is_some() {
            let was_silent = error.as_ref().is_some_and(|error| error.cause == Cause::Timeout);
            // A drawing since the silence began came from memory, and proves nothing.
            self.read_at = Some(at - if was_silent { LONGEST_SILENCE_MS } else { 0 });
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
                    || matches!(error.cause, Cause::Old | Cause::Scanning | Cause::Broker) =>
            {
                State::Stale
            }
            Some(error) => {
                warn!("panel {id}: {}", error.reason.replace(char::is_control, " "));
                State::Error
            }
        };
        let (reason, cause) =
            error.as_ref().map(|error| (error.reason.as_str(), error.cause.code())).unzip();
        let (read_at, connection) =
            (self.read_at.filter(|_| error.is_some()), connection.as_deref());
        let reason_zh = reason.map(chinese);
        let head = PanelHead { id, kind, state, at, reason, reason_zh, cause, read_at, connection };
        self.shared.board.post(Topic::Panel(id.clone()), head.encode_with(&self.data));
        METRICS.panel_pushes.inc();
        self.posted = Some(error);
    }
}

/// The last known data and its time, so that saving the settings in an outage blanks nothing.
fn inherited(shared: &Shared, id: &Name) -> Option<(String, Option<i64>)> {
    let message = shared.board.message(&Topic::Panel(id.clone()))?;
    let earlier: Posted = serde_json::from_slice(&message).ok()?;
    let read_at = if earlier.state == "live" { Some(earlier.at) } else { earlier.read_at };
    Some((earlier.data.get().to_owned(), read_at))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    use super::*;
    use crate::panels::Kind;
    use crate::sources::{Connection, Readers};
    use crate::store::{End, Endpoint, Keys, ReadingsList, Store};
    use crate::{decode::Decoder, feed::Feeds, rows::Rules};

    /// Panics at its second load.
    #[derive(Default)]
    struct Brittle(AtomicU32);

    impl Kind for Brittle {
        type Memory = ();

        fn html(&self, _: &Keys, _: &Common) -> askama::Result<String> {
            Ok(String::new())
        }

        fn watches(&self, _: &Keys, _: &Common) -> Vec<Watch> {
            Vec::new()
        }

        async fn load(&self, (): &mut (), _: Context<'_>) -> crate::store::Result<Snapshot> {
            assert_ne!(self.0.fetch_add(1, SeqCst), 1);
            Ok(Snapshot::new(7, 0))
        }
    }

    #[tokio::test]
    async fn a_panel_whose_load_panics_says_so_and_comes_back() {
        let keys = Keys::new("test");
        let decoder = Decoder {
            zone: jiff::tz::TimeZone::UTC,
            mappings: Vec::new(),
            filter: Default::default(),
        };
        let common = Arc::new(Common {
            rules: Arc::new(Rules { decoder, catalog: Default::default() }),
            readings: ReadingsList {
                encoding: Default::default(),
                key: keys.readings(),
                newest: End::Head,
                length: 1,
                writable: false,
            },
            watched_queues: Vec::new(),
            type_pointers: Default::default(),
            page_names: Default::default(),
            remotes: Default::default(),
            digest: 0,
        });
        let store = Store::new(Endpoint::unix("unused".as_ref()), keys, Default::default());
        let recorder = crate::history::Recorder::new(store.clone());
        let connections = Connections::new(Connection::over(store, Default::default()));
        let reread_every = Duration::from_millis(10);
        let shared = Shared {
            board: Arc::default(),
            readers: Readers::new(reread_every),
            recorder,
            pushes_per_second: 10,
            is_trial: false,
            reread_every,
        };
        let mut posts = shared.board.subscribe();
        let mut feeds = Feeds::new(shared);
        let panel = Panel {
            id: "p".parse().unwrap(),
            kind: "stat",
            title: None,
            options: Arc::new(Brittle::default()),
            empty: None,
            connection: None,
            max_age: None,
            raises_alarms: true,
            digest: 0,
        };
        feeds.update(&[panel], |_| true, &common, &connections);
        for state in [r#""state":"live""#, r#""state":"error""#, r#""state":"live""#] {
            let says = |(_, message): &(u64, bytes::Bytes)| {
                str::from_utf8(message).unwrap().contains(state)
            };
            let posted = posts.wait_for(|posts| posts.latest.values().any(says));
            assert!(tokio::time::timeout(Duration::from_secs(40), posted).await.is_ok(), "{state}");
        }
    }
}
