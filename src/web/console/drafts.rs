//! The editors' previews. Each is a wall of its own with live data, which no display sees.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tokio_util::sync::DropGuard;

use super::Preview;
use crate::base::{Name, message};
use crate::devices::Fleet;
use crate::history::Recorder;
use crate::panels::feed::{FeedContext, Feeds};
use crate::panels::{Panel, Uploads};
use crate::settings::wall::Wall;
use crate::sources::pull::Pulls;
use crate::web::reply::Problem;
use crate::web::{Hub, Web};

const MAX_DRAFTS: usize = 8;
/// An open editor sends its draft again well within this time.
const KEPT_FOR: Duration = Duration::from_secs(120);

/// The drafts that editors have open, by their ids.
pub struct Drafts {
    feeding: FeedContext,
    open: Mutex<HashMap<Name, Draft>>,
}

/// One editor's wall, with the feeds and sockets that serve it.
struct Draft {
    web: Arc<Web>,
    walls: watch::Sender<Arc<Wall>>,
    feeds: Feeds,
    /// Its own, since the draft may name and judge devices in another way.
    fleet: Arc<Fleet>,
    uploads: Uploads,
    /// The ids of the panels that are fed only so that the editor can show their values.
    choices: Vec<Name>,
    used_at: Instant,
    _stop: DropGuard,
}

impl Drafts {
    pub fn new(feeding: FeedContext) -> Self {
        Self { feeding, open: Mutex::default() }
    }

    /// Feeds the panels of one screen, and the `choices` that its editor offers. Past the limit, the
    /// draft that was sent longest ago gives way.
    pub fn show(
        &self,
        live: &Web,
        id: &Name,
        preview: &Preview,
        screen: &str,
        mut choices: Vec<Panel>,
    ) {
        let mut open = self.open.lock();
        let wall = &preview.wall;
        if open.len() >= MAX_DRAFTS && !open.contains_key(id) {
            let oldest =
                open.iter().min_by_key(|(_, draft)| draft.used_at).map(|(id, _)| id.clone());
            open.retain(|id, _| Some(id) != oldest.as_ref());
        }
        let draft = open.entry(id.clone()).or_insert_with(|| self.start(live, wall));
        let mut connections = live.redis_servers.borrow().clone();
        connections.fleet = draft.fleet.clone();
        connections.pulls = connections.pulls.as_ref().map(Pulls::for_draft);
        choices.retain(|choice| wall.panels.iter().all(|panel| panel.id != choice.id));
        draft.choices = choices.iter().map(|choice| choice.id.clone()).collect();
        let shown = wall.panels_on(&wall.screens_at(Some(screen))).into_iter().cloned();
        let panels = Vec::from_iter(shown.chain(choices));
        draft.feeds.update(&panels, |_| true, &wall.common, &connections);
        draft.walls.send_replace(wall.clone());
        draft.uploads = preview.uploads.clone();
        draft.used_at = Instant::now();
    }

    fn start(&self, live: &Web, wall: &Arc<Wall>) -> Draft {
        let stop = live.stop.child_token();
        let walls = watch::Sender::new(wall.clone());
        let shared = FeedContext {
            board: Arc::default(),
            recorder: Recorder::new(live.store.clone()),
            is_draft: true,
            ..self.feeding.clone()
        };
        let web = Arc::new(Web {
            wall: walls.subscribe(),
            hub: Hub::start(&shared.board, &stop),
            board: shared.board.clone(),
            recorder: shared.recorder.clone(),
            is_draft: true,
            ..live.clone()
        });
        let running = web.clone();
        tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
            let status = running.clone().keep_posting_status();
            let drafts = &running.console.drafts;
            tokio::join!(status, running.recorder.keep_sampling(), drafts.keep_expiring())
        }));
        let feeds = Feeds::new(shared);
        let fleet = Arc::new(Fleet::new(live.store.clone()));
        Draft {
            web,
            walls,
            feeds,
            fleet,
            uploads: Uploads::new(),
            choices: Vec::new(),
            used_at: Instant::now(),
            _stop: stop.drop_guard(),
        }
    }

    async fn keep_expiring(&self) {
        loop {
            sleep(KEPT_FOR / 12).await;
            self.open.lock().retain(|_, draft| draft.used_at.elapsed() < KEPT_FOR);
        }
    }

    /// What the pages and sockets of a draft work with.
    pub fn web(&self, id: &Name) -> Result<Arc<Web>, Problem> {
        let web = self.open.lock().get(id).map(|draft| draft.web.clone());
        web.ok_or_else(|| Problem::new(404, message!("no editor has this draft open")))
    }

    pub fn choices(&self, id: &Name) -> Vec<Name> {
        self.open.lock().get(id).map(|draft| draft.choices.clone()).unwrap_or_default()
    }

    pub fn close(&self, id: &Name) {
        self.open.lock().remove(id);
    }

    pub fn uploads(&self) -> Uploads {
        self.open.lock().values().flat_map(|draft| draft.uploads.clone()).collect()
    }
}
