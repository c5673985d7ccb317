//! What each kind of panel provides.

use serde::Serialize;

use super::{Files, Query, View};
use crate::base::{Message, OrNever};
use crate::sources::{WallSettings, Want};
use crate::store;

/// A kind of panel. The type that implements it holds the kind's own options.
pub trait Kind: Send + Sync + 'static {
    /// What it keeps from one drawing to the next.
    type Memory: Default + Send + 'static;
    /// The message's `data`.
    type Data: Serialize;

    /// Finds mistakes that no single option shows, fills in defaults, and loads files.
    /// A kind that has a source of its own puts that into the query.
    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        query.check_one_field()
    }

    /// The least of its source's rows that it needs.
    fn want(&self, _: &Query, _: &Self::Memory) -> Want {
        Want::All
    }

    fn draw(
        &self,
        memory: &mut Self::Memory,
        view: &mut View,
    ) -> impl Future<Output = store::Result<Self::Data>> + Send;

    /// The panel's body, for a kind that has a template. Any other kind's script gets an empty
    /// element, with the options as JSON.
    fn html(&self, _: &WallSettings) -> Option<askama::Result<String>> {
        None
    }

    /// Whether it draws its own history, which must have no gap when it is shown at last.
    fn records_history(&self) -> bool {
        false
    }

    /// Whether its own options set limits, beside those that the query may have.
    fn has_limits(&self) -> bool {
        false
    }

    /// The origin of the page that it frames.
    fn framed_origin(&self) -> Option<String> {
        None
    }

    /// What it says of devices' silence, which other panels then follow.
    fn silent_after(&self) -> Option<OrNever> {
        None
    }
}

/// For `Kind::prepare`: fails unless `holds`, with a mistake that is shown at `setting`.
pub fn require(holds: bool, setting: &'static str, mistake: Message) -> Result<(), Message> {
    if holds { Ok(()) } else { Err(mistake.about(setting)) }
}
