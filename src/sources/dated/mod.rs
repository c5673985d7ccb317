//! Keys that have a date in their name, and the formats in which programs write dates.
//!
//! Invariant: all here is worked out from a time that the caller gives. The watcher makes a new
//! reader whenever the date turns.

mod format;
mod recognise;
mod source;

use crate::base::calendar::{Over, Show, Timeframe};
use crate::base::{Message, message};
pub use format::{DateFormat, Unit};
pub use recognise::{Recognised, recognise};
pub use source::{Dated, KeyDate};

/// Stands for the date in `key` or `keys`, where `date` is set.
pub const PLACEHOLDER: &str = "{date}";

/// For a name that has the placeholder, with no `date`, and does not exist.
pub const NEEDS_DATE: Message =
    message!("for {{date}} to be today's date, set its format, as in date = \"yyyyMMdd\"");

/// The timeframe without the settings that change nothing, so that sources that give the same rows
/// are equal, and a change of `shifts` leaves a month's source as it is.
pub fn essence_of(timeframe: &Timeframe) -> Timeframe {
    let mut essence = timeframe.clone();
    essence.show.take_if(|show| *show == Show::Increase || timeframe.over.is_none());
    if timeframe.over != Some(Over::Shift) {
        essence.calendar.shifts = Default::default();
    }
    essence
}

/// The longest text that they all start with.
pub fn common_prefix(texts: impl Iterator<Item = String>) -> String {
    let shared = |one: String, other: String| {
        one.chars().zip(other.chars()).map_while(|(a, b)| (a == b).then_some(a)).collect()
    };
    texts.reduce(shared).unwrap_or_default()
}
