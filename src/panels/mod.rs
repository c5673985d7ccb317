//! Panels. A `Kind` draws a message's data from a `View` of its source, and a feed keeps that
//! message current.
//!
//! Invariant: a kind neither reads Redis nor decides whether its panel is live. Its values pass
//! the limits in `view/`, and only the feed turns their freshness into the panel's state.

mod amount;
pub mod comparison;
pub mod derivation;
pub mod feed;
mod files;
mod former_lists;
mod goal;
mod kind;
mod kinds;
mod options;
mod period;
mod query;
mod registry;
mod view;

use std::sync::Arc;

use crate::base::{Name, Period};
pub use crate::sources::Reads;
pub use files::{File, Files, MAX_FILE_BYTES, UPLOAD_PREFIX, Uploads};
pub use kind::{Kind, require};
pub use kinds::KINDS;
pub use options::Options;
pub use period::PeriodSettings;
pub use query::Query;
pub use registry::{Registered, Takes};
pub use view::{Caveats, Item, Items, View};

/// One `[panels.NAME]` table, checked.
#[derive(Clone)]
pub struct Panel {
    pub id: Name,
    pub kind: &'static str,
    pub title: Option<String>,
    /// The text for no data.
    pub empty: Option<String>,
    pub connection: Option<Name>,
    pub max_age: Option<Period>,
    /// Off where its limits only give colour.
    pub raises_alarms: bool,
    /// Viewers may read it though it is on no screen, and its history too.
    pub is_public: bool,
    pub options: Arc<Options>,
    /// Changes with every setting that its data depends on.
    pub digest: u64,
}

impl Panel {
    /// Whether it must be read even when no screen has it.
    pub fn runs_unseen(&self) -> bool {
        self.options.records_history()
            || (self.options.has_limits() && self.raises_alarms)
            || self.max_age.is_some()
    }

    /// Whether, with no title, the page shows the kind's name in its own language.
    pub fn has_kinds_title(&self) -> bool {
        self.options.row_query().is_none() || self.kind == "featured"
    }
}
