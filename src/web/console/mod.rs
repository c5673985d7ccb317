//! The console's work on the server: previewing a draft, and finding data to show.

pub mod drafts;
mod explore;
mod sample;
mod suggest;
pub mod table;

use std::sync::Arc;

use serde_json::{Map, Value as Json};
use tokio::sync::{Mutex, Semaphore};
use tokio::task::block_in_place;

use super::reply::Problem;
use crate::panels::feed::FeedContext;
use crate::panels::{Panel, Uploads};
use crate::settings::Document;
use crate::settings::published::{LiveWall, find_uploads};
use crate::settings::wall::Wall;
use crate::settings::{Fault, Merged};
use crate::store::Store;
use drafts::Drafts;
pub use explore::{Explorer, Found, KeySearch, Place};
pub use suggest::{Fitting, NumberChoice, Suggestion, suggest};

/// However many consoles are open, an application's Redis sees no more scans than this.
const SCANS_AT_ONCE: usize = 2;

/// What the console's routes share.
pub struct Console {
    pub(super) live_wall: Arc<LiveWall>,
    pub(super) drafts: Drafts,
    pub(super) scans: Semaphore,
    /// Held while the doctor works.
    pub(super) examination: Mutex<()>,
    /// Held while a preview is made, so that editors leave the wall a core.
    previewing: Mutex<()>,
}

/// The wall that a document would give, without its faulty parts.
pub struct Preview {
    pub wall: Arc<Wall>,
    pub faults: Vec<Fault>,
    pub uploads: Uploads,
}

impl Console {
    /// Drafts are fed at the pace of `feeding`.
    pub fn new(live_wall: Arc<LiveWall>, feeding: FeedContext) -> Self {
        Self {
            live_wall,
            drafts: Drafts::new(feeding),
            scans: Semaphore::new(SCANS_AT_ONCE),
            examination: Mutex::default(),
            previewing: Mutex::default(),
        }
    }

    /// The files in memory. Those of the settings file are among them, for a copy of one of its panels.
    pub(super) fn held_files(&self) -> Uploads {
        let current = self.live_wall.current();
        current
            .wall
            .files
            .clone()
            .into_iter()
            .chain(current.uploads)
            .chain(self.drafts.uploads())
            .collect()
    }

    pub(super) async fn preview(
        &self,
        store: &Store,
        document: &Document,
    ) -> Result<Preview, Problem> {
        let uploads = find_uploads(store, document, &[&self.held_files()]).await?;
        let file = self.live_wall.current().file;
        let _turn = self.previewing.lock().await;
        let Merged { settings, left_out: mut faults, implausible } =
            block_in_place(|| file.merge(document, &uploads))?;
        faults.extend(implausible);
        Ok(Preview { wall: settings.wall, faults, uploads })
    }

    /// The panels that `choices` would be on the wall of `document`, without those that are faulty.
    pub(super) async fn choices(
        &self,
        store: &Store,
        mut document: Document,
        choices: Map<String, Json>,
    ) -> Result<Vec<Panel>, Problem> {
        if choices.is_empty() {
            return Ok(Vec::new());
        }
        document.0.retain(|section, _| section != "screens" && section != "playlist");
        document.0.insert("panels".into(), choices.clone().into());
        let Preview { wall, .. } = self.preview(store, &document).await?;
        Ok(wall.panels.iter().filter(|panel| choices.contains_key(&*panel.id)).cloned().collect())
    }
}
