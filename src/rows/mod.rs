//! Rows of named fields, the one shape between every source and every kind of panel, and all that
//! is worked out from them: steps, units, formats, limits, and a counter's use. The settings for
//! devices and metrics are resolved here too.
//!
//! Invariant: nothing here does I/O or reads the clock. Callers pass the time.

mod calendar;
mod catalog;
mod condition;
pub mod counter;
mod expression;
mod format;
mod formula;
mod limit_tracker;
mod limits;
mod meaning;
mod number;
pub mod paging;
mod partners;
mod profile;
mod quantity;
mod reduce;
mod row;
mod short_forms;
mod sort;
mod states;
mod steps;
mod style;
mod unit;

pub use calendar::calendar_order;
pub use catalog::{Catalog, DeviceInfo, GroupInfo, USUAL_SILENCE};
pub use condition::{Condition, Now};
pub use format::{Format, Shown};
pub use formula::{Formula, number_cell};
pub use limit_tracker::{BRIEF_ABSENCE_MS, LimitTracker};
pub use limits::{Level, LimitState, Side, Verdict};
pub use meaning::Meaning;
pub use number::{as_written, bare_number_in, number_in, plain};
pub use partners::{Partners, names_of, pairing_name};
pub use profile::{Labels, MetricInfo, Profile, Rules, cell};
pub use quantity::Quantity;
pub use reduce::{Reduce, reduce};
pub use row::{Field, Row, Rows, Shape, is_id, measured_value, text_of};
pub use states::States;
pub use steps::{Filter, Steps, Subject, filter_on, keeps};
pub use style::Style;
pub(crate) use style::styled;
pub use unit::Relation;

/// At most `max_bytes` of `text`, with a sign if any was cut.
pub fn shortened(text: &str, max_bytes: usize) -> String {
    let kept = crate::base::clip(text, max_bytes);
    if kept.len() < text.len() { format!("{kept}…") } else { kept.to_owned() }
}
