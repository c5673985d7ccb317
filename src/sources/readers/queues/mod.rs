//! Queues, whether keywall's or another framework's: as rows, as counts, or as a schedule.

mod cache;
mod counts;
mod rows;
mod schedule;
mod selection;
mod zset_schedule;

pub use counts::{CountReader, CountedQueue, QueueCounts};
pub use rows::RowReader;
pub use schedule::{Schedule, ScheduleReader};
pub use selection::Selection;
