//! Plain values that every layer shares. Nothing here does I/O.

mod address;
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
pub use catalog::{Alarm, Bounds, Catalog, Labels};
pub use job::{Job, check_id};
pub use name::{Name, clip, natural_order};
pub use period::{Millis, OrNever, Period, Within, millis_until, now_ms, parse_text};
pub use pointer::Pointer;
pub use reading::{Reading, Value};
pub use score::ScoreUnit;
pub use secret::Secret;
