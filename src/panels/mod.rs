//! The kinds of panel. They know nothing of sockets or timing.

mod absence;
mod alarms;
mod bars;
mod cells;
mod chart;
mod columns;
mod counters;
mod course;
mod devices;
mod donut;
mod drawing;
pub mod feed;
mod files;
mod frame;
mod gauge;
mod image;
mod judging;
mod kind;
mod measures;
mod mismatch;
mod notice;
mod picking;
mod plan;
mod plot;
mod query;
mod queue_notes;
mod queues;
mod radar;
mod readings;
mod recorded;
mod registry;
mod reshaping;
mod schedule;
mod single;
mod span;
mod stat;
mod table;
mod timeline;
mod trend;
mod uncounted;
mod units;
mod unshown;
mod view;
mod views;

use std::sync::Arc;

use crate::base::{Name, Period};
use crate::sources::{Common, Content, Watch};
use drawing::Drawing;
pub use files::{File, Files, MAX_FILE_BYTES, UPLOAD_PREFIX, Uploads};
pub use kind::{AnyKind, Context, DrawsRows, Duties, Kind, Reads, Snapshot};
pub use query::Query;
pub use readings::decode_item;
pub use registry::{KINDS, Parser, Registered};
pub use view::Caveats;
use view::{Item, Items, View};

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
    pub options: Arc<dyn AnyKind>,
    /// Changes with every setting that its data depends on.
    pub digest: u64,
}

impl Panel {
    /// Whether it must be read even when no screen has it.
    pub fn has_duties(&self) -> bool {
        let Duties { records, has_limits } = self.options.duties();
        records || (has_limits && self.raises_alarms) || self.max_age.is_some()
    }

    /// Whether, with no title, the page shows the kind's name in its own language.
    pub fn has_kinds_title(&self) -> bool {
        self.options.rows().is_none() || self.kind == "featured"
    }
}
