//! Plain values that every layer shares. Nothing here does I/O.

mod address;
mod capped;
mod days;
mod encoding;
mod fields;
mod glob;
mod ids;
pub mod java;
mod job;
pub mod json;
mod language;
mod name;
mod period;
mod pointer;
mod reading;
pub mod schema;
mod score;
mod secret;
mod several;
mod size;
mod spreadsheet;
mod zone;

pub use address::Address;
pub use capped::{Capped, CappedEntries};
pub use days::{DAY_MS, Days, HOUR_MS, MINUTE_MS};
pub use encoding::Encoding;
pub use fields::field_names;
pub use glob::Glob;
pub use ids::{job_id, random_id};
pub use job::{Job, check_id};
pub use language::Language;
pub use name::{Name, clip, digest, fingerprint, natural_order, plain_name};
pub use period::{
    Millis, OrNever, Period, Within, millis_until, now, now_ms, now_us, parse_text, set_time,
};
pub use pointer::Pointer;
pub use reading::{MAX_CLOCK_LEAD_MS, MetricId, Reading, Value, last_part, names_metric};
pub use score::ScoreUnit;
pub use secret::Secret;
pub use several::Several;
pub use size::Size;
pub use spreadsheet::write_csv_line;
pub use zone::Zone;
