//! One panel's loop: wait for a reason to read, read, and post what changed.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::warn;

use super::protocol::{PanelHead, Posted, State};
use super::{Feeds, Subject, Topic};
use crate::metrics::METRICS;
use crate::model::now_ms;
use crate::panels::{Common, Context, Panel};
use crate::store::{Cause, Error};

/// One unannounced change is a flush or a race. A run of them is a broken subscription.
const MISSES_TO_REPORT: u32 = 2;
const REST_AFTER_PANIC: Duration = Duration::from_secs(3);
const NO_DATA: &str = r#"{"items":[]}"#;

pub struct Feed {
    feeds: Feeds,
    subject: Subject,
    common: Arc<Common>,
    data: String,
    read_at: Option<i64>,
    /// `None` until the first post; then the error that was posted, if any.
    posted: Option<Option<Error>>,
}

impl Feed {
    pub fn new(feeds: Feeds, subject: Subject, common: Arc<Common>) -> Self {
        let mut feed =
            Self { feeds, subject, common, data: NO_DATA.into(), read_at: None, posted: None };
        feed.inherit();
        feed
    }

    /// Takes over the last known data, so that saving the settings in an outage blanks nothing.
    fn inherit(&mut self) {
        let Some(message) = self.feeds.board.message(&Topic::Panel(self.subject.panel.id.clone()))
        else {
            return;
        };
        if let Ok(earlier) = serde_json::from_slice::<Posted>(&message) {
            self.read_at = if earlier.state == "live" { Some(earlier.at) } else { earlier.read_at };
            self.data = earlier.data.get().to_owned();
        }
    }

    /// A bug in one kind must leave its panel marked, not frozen and live.
    pub async fn run(mut self) {
        while AssertUnwindSafe(self.follow()).catch_unwind().await.is_err() {
            let reason = "keywall failed while reading this panel; its log says where";
            self.post(Err(Error::new(Cause::Other, reason)));
            sleep(REST_AFTER_PANIC).await;
        }
    }

    async fn follow(&mut self) {
        let Feeds { store, changes, pushes_per_second, .. } = self.feeds.clone();
        let Subject { panel: Panel { options, .. }, interests, activity } = self.subject.clone();
        let hinted = Arc::new(Notify::new());
        let (bell, noted) = (hinted.clone(), activity.clone());
        let _listener = changes.listen(interests, move |key| {
            if key.is_some() {
                noted.note_change();
            }
            bell.notify_one();
        });
        let pace = options.pace().max(Duration::from_secs(1) / pushes_per_second);
        let (mut loader, mut link) = (options.loader(), store.link());
        let (mut witness, mut was_hinted, mut misses) = (None, true, 0);
        loop {
            let started = Instant::now();
            link.mark_unchanged();
            METRICS.panel_reads.inc();
            let loaded = tokio::select! {
                biased;
                loaded = loader.load(Context { store: &store, common: &self.common, activity: &activity }) => loaded,
                // A load of several commands need not time out once for each.
                _ = link.changed() => continue,
            };
            let mut wait = self.feeds.reread_every;
            match loaded {
                Ok(snapshot) => {
                    let has_changed = witness.replace(snapshot.witness) != Some(snapshot.witness);
                    misses = if was_hinted { 0 } else { misses + u32::from(has_changed) };
                    wait = wait.min(snapshot.expires_in);
                    self.post(Ok(snapshot.data));
                }
                Err(error) => self.post(Err(error)),
            }
            if misses >= MISSES_TO_REPORT {
                changes.report_missed();
                misses = 0;
            }
            was_hinted = tokio::select! {
                biased;
                () = hinted.notified() => true,
                _ = link.changed() => true,
                () = sleep(wait) => false,
            };
            if started.elapsed() < pace {
                sleep_until(started + pace).await;
            }
        }
    }

    fn post(&mut self, loaded: Result<String, Error>) {
        let (at, Panel { id, kind, .. }) = (now_ms(), &self.subject.panel);
        let mut is_new =
            self.posted.as_ref().is_none_or(|posted| posted.as_ref() != loaded.as_ref().err());
        let error = match loaded {
            Ok(data) => {
                is_new |= data != self.data;
                (self.data, self.read_at) = (data, Some(at));
                None
            }
            Err(error) => Some(error),
        };
        if !is_new {
            return;
        }
        let state = match &error {
            None => State::Live,
            Some(error) if error.is_outage() => State::Stale,
            Some(error) => {
                warn!("panel {id}: {error}");
                State::Error
            }
        };
        let (reason, cause) =
            error.as_ref().map(|error| (error.reason.as_str(), error.cause.code())).unzip();
        let read_at = self.read_at.filter(|_| error.is_some());
        let head = PanelHead { id, kind, state, at, reason, cause, read_at };
        self.feeds.board.post(Topic::Panel(id.clone()), head.encode_with(&self.data));
        METRICS.panel_pushes.inc();
        self.posted = Some(error);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    use super::*;
    use crate::decode::{Decoder, Rules};
    use crate::panels::{Kind, Snapshot, Watch};
    use crate::store::{End, Endpoint, Keys, ReadingsList, Store};

    /// Panics at its second load.
    #[derive(Default, serde::Deserialize)]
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
                key: keys.readings(),
                newest: End::Head,
                length: 1,
                writable: false,
            },
            watched_queues: Vec::new(),
            type_pointers: Default::default(),
            page_names: Default::default(),
        });
        let feeds = Feeds {
            store: Store::new(Endpoint::unix("unused".as_ref()), keys, Default::default()),
            changes: Default::default(),
            board: Arc::default(),
            pushes_per_second: 10,
            reread_every: Duration::from_millis(10),
        };
        let panel = Panel {
            id: "p".parse().unwrap(),
            kind: "stat",
            title: None,
            options: Arc::new(Brittle::default()),
            written: Default::default(),
        };
        let (mut posts, mut running) = (feeds.board.subscribe(), Default::default());
        feeds.update(&mut running, &[panel], &common);
        for state in [r#""state":"live""#, r#""state":"error""#, r#""state":"live""#] {
            let says = |(_, message): &(u64, bytes::Bytes)| {
                str::from_utf8(message).unwrap().contains(state)
            };
            let posted = posts.wait_for(|posts| posts.latest.values().any(says));
            assert!(tokio::time::timeout(Duration::from_secs(40), posted).await.is_ok(), "{state}");
        }
    }
}
