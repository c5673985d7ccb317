//! Feeds with kinds that misbehave in ways which no real one can be made to.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use super::{Board, FeedContext, Feeds, Topic};
use crate::panels::{Kind, Options, Panel, Query, View};
use crate::sources::{Connection, Connections, WallSettings};
use crate::store::{Endpoint, Keys, Result, Store};

/// A kind that is drawn again and again, and calls a function for its number.
struct Calling<F>(F);

impl<F: Fn() -> u32 + Send + Sync + 'static> Kind for Calling<F> {
    type Memory = ();
    type Data = serde_json::Value;

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> Result<Self::Data> {
        view.redraw_in(Duration::from_millis(10));
        Ok(serde_json::json!({ "number": self.0() }))
    }
}

fn calling(number: impl Fn() -> u32 + Send + Sync + 'static) -> Arc<Options> {
    Arc::new(Options::new(Calling(number), Query::default(), None, String::new()))
}

/// Feeds that need no Redis.
struct Rig {
    feeds: Feeds,
    board: Arc<Board>,
    settings: Arc<WallSettings>,
    connections: Connections,
}

impl Rig {
    fn new() -> Self {
        let keys = Keys::new("test");
        let settings = Arc::new(WallSettings::empty(&keys));
        let store = Store::new(Endpoint::unix("unused".as_ref()), keys, Default::default());
        let board = Arc::<Board>::default();
        let feeds = Feeds::new(FeedContext {
            board: board.clone(),

            recorder: crate::history::Recorder::new(store.clone()),
            pushes_per_second: 10,
            is_draft: false,
            reread_every: Duration::MAX,
        });
        let connections = Connections::new(Connection::over(store, Default::default()));
        Self { feeds, board, settings, connections }
    }

    /// Saves settings that have this one panel.
    fn save(&mut self, options: Arc<Options>, digest: u64) {
        let panel = Panel {
            id: "p".parse().unwrap(),
            kind: "stat",
            title: None,
            options,
            empty: None,
            connection: None,
            max_age: None,
            raises_alarms: true,
            is_public: false,
            digest,
        };
        self.feeds.update(&[panel], |_| true, &self.settings, &self.connections);
    }

    fn message(&self) -> String {
        let message = self.board.message(&Topic::Panel("p".parse().unwrap()));
        String::from_utf8(message.unwrap_or_default().into()).unwrap()
    }

    async fn wait_for_message(&self, part: &str) {
        wait_until(part, || self.message().contains(part)).await;
    }
}

async fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let polling = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    assert!(tokio::time::timeout(Duration::from_secs(40), polling).await.is_ok(), "{what}");
}

#[tokio::test]
async fn a_panel_whose_drawing_panics_says_so_and_comes_back() {
    let mut rig = Rig::new();
    let drawings = AtomicU32::new(0);
    let brittle = move || {
        assert_ne!(drawings.fetch_add(1, SeqCst), 1);
        7
    };
    rig.save(calling(brittle), 0);
    for state in ["live", "error", "live"] {
        rig.wait_for_message(&format!(r#""state":"{state}""#)).await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_feed_that_a_save_replaced_cannot_post_after_its_successor() {
    let mut rig = Rig::new();
    let gate = Arc::new(Barrier::new(2));
    let held = gate.clone();
    let slow = calling(move || {
        held.wait();
        held.wait();
        1
    });
    rig.save(slow.clone(), 1);
    gate.wait();
    rig.save(calling(|| 2), 2);
    rig.wait_for_message(r#""number":2"#).await;
    gate.wait();
    wait_until("the old feed's end", || Arc::strong_count(&slow) == 1).await;
    assert!(rig.message().contains(r#""number":2"#), "{}", rig.message());
}
