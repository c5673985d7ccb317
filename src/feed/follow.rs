//! One panel's loop: wait for a reason to read, read, and post what changed.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, sleep_until};
use tracing::warn;

use super::protocol::{PanelHead, Posted, State};
use super::{Feeds, Topic};
use crate::metrics::METRICS;
use crate::model::now_ms;
use crate::panels::{Common, Panel, Watch};
use crate::store::Error;

/// One unannounced change is a flush or a race. A run of them is a broken subscription.
const MISSES_TO_REPORT: u32 = 2;
const NO_DATA: &str = r#"{"items":[]}"#;

pub struct Feed {
    feeds: Feeds,
    panel: Panel,
    common: Arc<Common>,
    data: String,
    read_at: Option<i64>,
    /// `None` until the first post; then the error that was posted, if any.
    posted: Option<Option<Error>>,
}

impl Feed {
    pub fn new(feeds: Feeds, panel: Panel, common: Arc<Common>) -> Self {
        let mut feed =
            Self { feeds, panel, common, data: NO_DATA.into(), read_at: None, posted: None };
        feed.inherit();
        feed
    }

    /// Takes over the last known data, so that saving the settings in an outage blanks nothing.
    fn inherit(&mut self) {
        let Some(message) = self.feeds.board.message(&Topic::Panel(self.panel.id.clone())) else {
            return;
        };
        if let Ok(earlier) = serde_json::from_slice::<Posted>(&message)
            && earlier.kind == self.panel.kind
        {
            self.read_at = if earlier.state == "live" { Some(earlier.at) } else { earlier.read_at };
            self.data = earlier.data.get().to_owned();
        }
    }

    pub async fn run(mut self) {
        let Feeds { store, changes, pushes_per_second, .. } = self.feeds.clone();
        let options = self.panel.options.clone();
        let watches = options.watches(store.keys(), &self.common);
        let (hinted, _listener) =
            changes.alarm(watches.into_iter().flat_map(Watch::interests).collect());
        let pace = options.pace().max(Duration::from_secs(1) / pushes_per_second);
        let (mut loader, mut link) = (options.loader(), store.link());
        let (mut witness, mut was_hinted, mut misses) = (None, true, 0);
        loop {
            let started = Instant::now();
            link.mark_unchanged();
            METRICS.panel_reads.inc();
            let loaded = tokio::select! {
                biased;
                loaded = loader.load(&store, &self.common) => loaded,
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
        let (at, Panel { id, kind, .. }) = (now_ms(), &self.panel);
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
