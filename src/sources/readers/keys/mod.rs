//! Rows from keys of any type: one key, the keys that fit a pattern, or one of keywall's lists.

mod audit;
mod key;
mod list;
mod matches;
mod parser;
mod pattern;
mod read_as;
mod record;

pub use key::{ENTRIES_TO_SEARCH, ENTRY_TIME, KeyReader, read as read_key};
pub use list::ListReader;
pub use matches::PatternReader;
pub(super) use parser::{CELL_BYTES, Parser, weight_of};
pub use pattern::Pattern;
pub use read_as::{Decoding, ReadAs};
