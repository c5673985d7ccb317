//! Plain values that every layer shares. Nothing here does I/O.

mod address;
mod capped;
mod catalog;
pub mod java;
mod job;
pub mod json;
mod name;
mod period;
mod pointer;
mod reading;
mod score;
mod secret;

pub use address::Address;
pub use capped::{Capped, CappedEntries};
pub use catalog::{Alarm, Bounds, Catalog, Labels};
pub use job::{Job, check_id};
pub use name::{Name, clip, natural_order};
pub use period::{Millis, OrNever, Period, Within, millis_until, now_ms, parse_text};
pub use pointer::Pointer;
pub use reading::{MAX_CLOCK_LEAD_MS, Reading, Value};
pub use score::ScoreUnit;
pub use secret::Secret;
