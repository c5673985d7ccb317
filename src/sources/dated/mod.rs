//! Keys that have a date in their name.

mod format;
mod recognise;

pub use format::{DateFormat, Unit};
pub use recognise::{Recognised, recognise};

/// Stands for the date in `key` or `keys`, where `date` is set.
pub const PLACEHOLDER: &str = "{date}";
