//! Keeps each panel's message current: a change, one load, one encoding, onto the board.

mod board;
mod follow;
pub mod protocol;

use std::{sync::Arc, time::Duration};

use tokio::task::JoinSet;

use crate::panels::{Common, Panel};
use crate::store::{Store, changes::Changes};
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

impl Feeds {
    /// Feeds exactly these panels, until the result is dropped.
    pub fn start(&self, panels: &[Panel], common: &Arc<Common>) -> JoinSet<()> {
        self.board.keep_panels(|id| panels.iter().any(|panel| panel.id == *id));
        panels
            .iter()
            .map(|panel| Feed::new(self.clone(), panel.clone(), common.clone()).run())
            .collect()
    }
}
