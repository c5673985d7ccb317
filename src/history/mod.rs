//! The recorder: samples every charted value once a second, and keeps it in Redis in tiers.

mod bucket;
mod counter;
mod head;
mod measure;
mod recorder;
mod recording;
mod series;
mod tier;
mod track;
mod window;

pub use bucket::{Bucket, merged_by, tidy};
pub use counter::Parts;
pub use measure::{Measure, SeriesId};
pub use recorder::Recorder;
pub use recording::Recording;
pub use series::Series;
pub use tier::{Reach, Tier};
pub use window::{Window, days_later, offset_ms};
