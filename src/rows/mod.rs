//! Rows of named fields, the one shape between every source and every kind, and what is done to
//! them. Nothing here does I/O.

mod calendar;
mod catalog;
pub mod counter;
mod judge;
mod meaning;
mod number;
pub mod paging;
mod profile;
mod quantity;
mod row;
mod state_words;
mod steps;
mod style;
mod unit;
mod wanted;

pub use calendar::calendar_order;
pub use catalog::{Catalog, DeviceInfo, GroupInfo, USUAL_SILENCE};
pub use judge::{BRIEF_ABSENCE_MS, Case, Level, LimitTracker, Side, Verdict};
pub use meaning::Meaning;
pub use number::{as_written, bare_number_in, number_in, plain};
pub use profile::{Labels, MetricInfo, Profile, Rules, cell};
pub use quantity::Quantity;
pub use row::{Field, Row, Rows, Shape, measured_value, text_of};
pub use steps::{Filter, Reduce, Steps, filter_on, keeps, reduce};
pub(crate) use style::styled;
pub use style::{Format, Shown, States, Style};
pub use unit::Relation;
pub use wanted::Condition;

/// At most `max_bytes` of `text`, with a sign if any was cut.
pub fn shortened(text: &str, max_bytes: usize) -> String {
    let kept = crate::base::clip(text, max_bytes);
    if kept.len() < text.len() { format!("{kept}…") } else { kept.to_owned() }
}
