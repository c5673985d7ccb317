//! The recorder: samples every charted value once a second, and keeps it in Redis in tiers.

mod bucket;
mod correction;
mod counting;
mod head;
mod measure;
mod mending;
mod recorder;
mod recording;
mod resumable;
mod series;
mod tier;
mod track;
mod turnover;
mod window;

pub use bucket::{Bucket, merged_by, tidy};
pub use correction::{Correction, Values};
pub use counting::Parts;
pub use measure::{Measure, Meter, Meters, SeriesId};
pub use recorder::Recorder;
pub use recording::{Recording, Uncounted};
pub use series::Series;
pub use tier::{Reach, Tier};
pub use window::{Window, days_later, offset_ms};
