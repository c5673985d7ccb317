//! One panel's task: draw when the source changes or the drawing expires, and post what differs.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tracing::warn;

use super::age::Age;
use super::drawer::Drawer;
use super::permit::Permit;
use super::protocol::{PanelHead, Posted, State};
use super::{FeedContext, Topic};
use crate::alarms::Marks;
use crate::base::metrics::METRICS;
use crate::base::{Message, digest, now_ms};
use crate::history::Recording;
use crate::panels::Panel;
use crate::panels::view::{Drawing, Live};
use crate::sources::{Activity, Connections, Freshness, WallSettings, Watchers};
use crate::store::{Cause, Error};

const REST_AFTER_PANIC: Duration = Duration::from_secs(3);
/// Many rows take long to draw, and must leave the workers time for all else.
const PACE_IN_DRAWING_TIMES: u32 = 3;
const SLOWEST_PACE: Duration = Duration::from_secs(1);
const NO_DATA: &str = r#"{"items":[]}"#;

/// What a feed starts from.
pub struct Setup {
    pub context: FeedContext,
    pub watchers: Watchers,
    pub panel: Panel,
    /// The digest of the keys that the panel reads, and of their servers.
    pub keys_digest: u64,
    pub connections: Connections,
    pub settings: Arc<WallSettings>,
    pub permit: Permit,
}

/// Keeps one panel's message current.
pub struct Feed {
    setup: Arc<Setup>,
    activity: Arc<Activity>,
    age: Option<Age>,
    recording: Arc<Recording>,
    /// The last known data, as JSON.
    data: String,
    /// When that was last known to be true.
    read_at: Option<i64>,
    /// `None` until the first post, and then the error that was posted, if any.
    posted: Option<Option<Error>>,
}

impl Feed {
    pub fn new(setup: Setup, activity: Arc<Activity>) -> Self {
        let Setup { context, panel, keys_digest, .. } = &setup;
        let note = digest((keys_digest, panel.kind));
        let age = panel.max_age.map(|max| Age::new(max, note, !context.is_draft));
        let recording = context.recorder.start(&panel.id);
        if age.is_some() {
            recording.follow_max_age();
        }
        let setup = Arc::new(setup);
        let data = NO_DATA.into();
        let mut feed = Self { setup, activity, age, recording, data, read_at: None, posted: None };
        feed.inherit_last_message();
        feed
    }

    /// Starts from the last known data, so that saving the settings in an outage blanks nothing.
    fn inherit_last_message(&mut self) {
        let topic = Topic::Panel(self.setup.panel.id.clone());
        if let Some(message) = self.setup.context.board.message(&topic)
            && let Ok(last) = serde_json::from_slice::<Posted>(&message)
        {
            self.data = last.data.get().to_owned();
            self.read_at = if last.state == "live" { Some(last.at) } else { last.read_at };
        }
    }

    /// A bug in one kind must leave its panel marked, and not frozen and live.
    pub async fn run(mut self) {
        while AssertUnwindSafe(self.keep_drawing()).catch_unwind().await.is_err() {
            self.recording.doubt_rows();
            self.post(None, Some(Error::bug()));
            sleep(REST_AFTER_PANIC).await;
        }
    }

    async fn keep_drawing(&mut self) {
        let setup = self.setup.clone();
        let recording = self.recording.clone();
        let activity = self.activity.clone();
        let home = &setup.connections.home.store;
        let mut drawer =
            Drawer::new(&setup, Live { home, recording: &recording, activity: &activity });
        let mut due = Instant::now();
        loop {
            METRICS.panel_reads.inc();
            let expires_in = match drawer.draw().await {
                Ok(drawing) => self.show(drawing, drawer.content_hash).await,
                Err(error) => {
                    self.post(None, Some(error));
                    Duration::MAX
                }
            };
            let _ = timeout(expires_in, drawer.source_changed()).await;

            // The pace counts from when the last drawing was due, and not from when it began.
            // A late timer then cannot make the feed fall behind a source of the same pace.
            let pace = (drawer.drawing_time * PACE_IN_DRAWING_TIMES).min(SLOWEST_PACE);
            due += pace.max(setup.context.min_interval());
            let now = Instant::now();
            if due > now {
                sleep_until(due).await;
            } else {
                due = now;
            }
        }
    }

    /// Posts a drawing in the state that its freshness gives it. Returns how long that holds.
    async fn show(&mut self, drawing: Drawing, content_hash: u64) -> Duration {
        let Drawing { data, mut expires_in, marks, mut freshness, lag_ms, .. } = drawing;
        if let Some(age) = &mut self.age {
            let home = &self.setup.connections.home.store;
            let verdict = age.judge(content_hash, lag_ms, &self.activity, home).await;
            expires_in = expires_in.min(verdict.expires_in);
            freshness = freshness.worst(verdict.freshness);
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
        let Setup { context, panel, connections, permit, .. } = &*self.setup;
        if !context.is_draft {
            permit.if_valid(|| connections.alarms.mark(&panel.id, marks));
        }
    }

    /// With no `data`, the last stays. Nothing is posted if neither it nor the error has changed.
    fn post(&mut self, data: Option<String>, error: Option<Error>) {
        let at = now_ms();
        if let Some(Error { cause, .. }) = error {
            self.recording.pause();
            self.mark(None);
            // A panel that was live was right until the fault began, however long ago its source
            // last changed. A drawing since then came from memory or from a replica, and proves
            // nothing. Devices that a broker has cut off were right only when they were last heard.
            if data.is_none() && self.posted == Some(None) && cause != Cause::Broker {
                self.read_at = Some(at - longest_unnoticed_ms(cause));
            }
        }
        let has_new_data =
            data.is_some_and(|data| std::mem::replace(&mut self.data, data) != self.data);
        if !has_new_data && self.posted.as_ref() == Some(&error) {
            return;
        }
        let Setup { context, panel, permit, .. } = &*self.setup;
        let state = error.as_ref().map_or(State::Live, state_for);
        let reason = error.as_ref().map(|error| &error.reason);
        if let Some(reason) = reason.filter(|_| state == State::Error) {
            warn!("panel {}: {}", panel.id, reason.english().replace(char::is_control, " "));
        }
        let head = PanelHead {
            id: &panel.id,
            kind: panel.kind,
            state,
            at,
            reason,
            reason_zh: reason.map(Message::chinese),
            cause: error.as_ref().map(|error| error.cause.code()),
            read_at: self.read_at.filter(|_| error.is_some()),
            connection: panel.connection.as_deref(),
        };
        let message = head.encode_with(&self.data);
        permit.if_valid(|| context.board.post(Topic::Panel(panel.id.clone()), message));
        METRICS.panel_pushes.inc();
        self.posted = Some(error);
    }
}

/// A panel is stale if it will be live again with no change to its settings or its data's shape.
fn state_for(error: &Error) -> State {
    let is_passing = matches!(
        error.cause,
        Cause::Old | Cause::Scanning | Cause::Broker | Cause::Refresh | Cause::Pull(_)
    );
    if is_passing || error.is_outage() { State::Stale } else { State::Error }
}

/// How long a fault may have lasted before keywall learns of it.
fn longest_unnoticed_ms(cause: Cause) -> i64 {
    match cause {
        Cause::Timeout => 5000,
        Cause::Replica => 30_000,
        _ => 0,
    }
}
