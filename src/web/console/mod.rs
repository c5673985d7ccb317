//! What the console's routes share.

pub mod drafts;
mod explore;
mod suggest;

use std::sync::Arc;

use tokio::sync::{Mutex, Semaphore};
use tokio::task::block_in_place;

use super::reply::Problem;
use crate::panels::Uploads;
use crate::panels::feed::Shared;
use crate::settings::published::{Keeper, gather};
use crate::settings::wall::{Document, Wall};
use crate::settings::{Fault, slips_in};
use crate::store::Store;
use drafts::Drafts;
pub use explore::{Explorer, Found, Place, Sample};
pub use suggest::{Suggestion, fitting_panels, suggest};

/// However many consoles are open, an application's Redis sees no more scans than this.
const SCANS_AT_ONCE: usize = 2;

pub struct Console {
    pub(super) keeper: Arc<Keeper>,
    pub(super) drafts: Drafts,
    pub(super) scans: Semaphore,
    /// Held while the doctor works.
    pub(super) examination: Mutex<()>,
    /// Held while a document is tried, so that editors leave the wall a core.
    trial: Mutex<()>,
}

/// The wall that a document would give, without its faulty parts.
pub struct Trial {
    pub wall: Arc<Wall>,
    pub faults: Vec<Fault>,
    pub uploads: Uploads,
}

impl Console {
    /// Drafts are fed at the pace of `feeding`.
    pub fn new(keeper: Arc<Keeper>, feeding: Shared) -> Self {
        Self {
            keeper,
            drafts: Drafts::new(feeding),
            scans: Semaphore::new(SCANS_AT_ONCE),
            examination: Mutex::default(),
            trial: Mutex::default(),
        }
    }

    /// The files in memory. Those of the settings file are among them, for a copy of one of its panels.
    pub(super) fn held_files(&self) -> Uploads {
        let current = self.keeper.current();
        current
            .wall
            .files
            .clone()
            .into_iter()
            .chain(current.uploads)
            .chain(self.drafts.uploads())
            .collect()
    }

    pub(super) async fn try_out(
        &self,
        store: &Store,
        document: &Document,
    ) -> Result<Trial, Problem> {
        let uploads = gather(store, document, &[&self.held_files()]).await?;
        let base = self.keeper.current().base;
        let _turn = self.trial.lock().await;
        let (settings, mut faults) = block_in_place(|| base.with_what_fits(document, &uploads))?;
        faults.extend(slips_in(document, &base.entries));
        Ok(Trial { wall: settings.wall, faults, uploads })
    }
}
