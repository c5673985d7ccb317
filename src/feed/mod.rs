//! Keeps each panel's message current: a change, one load, one encoding, onto the board.

mod board;
mod follow;
pub mod protocol;

use std::{sync::Arc, time::Duration};

use tokio::task::JoinSet;

use crate::panels::{Activity, Common, Panel, Watch};
use crate::store::Store;
use crate::store::changes::{Changes, Interest};
pub use board::{Board, Posts, Topic};
use follow::Feed;

/// What every feed needs, whichever panels there are.
#[derive(Clone)]
pub struct Feeds {
    pub store: Store,
    pub changes: Changes,
    pub board: Arc<Board>,
    pub pushes_per_second: u32,
    pub reread_every: Duration,
}

/// The feeds that run, until this is dropped.
#[derive(Default)]
pub struct Running {
    subjects: Vec<Subject>,
    tasks: JoinSet<()>,
}

/// A panel and the keys that it reads.
#[derive(Clone)]
struct Subject {
    panel: Panel,
    interests: Vec<Interest>,
    activity: Arc<Activity>,
}

impl Subject {
    fn shows_the_same_as(&self, other: &Self) -> bool {
        let (mine, theirs) = (&self.panel, &other.panel);
        (&mine.id, mine.kind, &mine.written) == (&theirs.id, theirs.kind, &theirs.written)
            && self.interests == other.interests
    }
}

impl Feeds {
    /// Feeds exactly these panels from now on.
    pub fn update(&self, running: &mut Running, panels: &[Panel], common: &Arc<Common>) {
        running.tasks.abort_all();
        let subject = |panel: &Panel| {
            let watches = panel.options.watches(self.store.keys(), common);
            let interests: Vec<_> = watches.into_iter().flat_map(Watch::interests).collect();
            let earlier = running.subjects.iter().find(|earlier| earlier.interests == interests);
            let activity = earlier.map(|earlier| earlier.activity.clone()).unwrap_or_default();
            Subject { panel: panel.clone(), interests, activity }
        };
        let subjects: Vec<_> = panels.iter().map(subject).collect();
        // A panel that now shows something else must not start from the old data.
        let is_kept =
            |new: &&Subject| running.subjects.iter().any(|old| old.shows_the_same_as(new));
        let kept: Vec<_> = subjects.iter().filter(is_kept).map(|kept| &kept.panel.id).collect();
        self.board.keep_panels(|id| kept.contains(&id));
        let feed = |subject: &Subject| Feed::new(self.clone(), subject.clone(), common.clone());
        *running = Running { tasks: subjects.iter().map(feed).map(Feed::run).collect(), subjects };
    }
}
