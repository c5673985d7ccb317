//! The recorder: samples every charted value once a second, and keeps it in Redis.
//!
//! A panel gives its `Recording` a `Measure` for each value. Each belongs to a `Series`, whose
//! samples are folded into `Bucket`s at each `Tier`, from seconds to days. The series' `Head` holds
//! its open buckets and its counter.
//!
//! A save adds the new samples to the `journal`. Once an hour, `folding` moves them into each
//! series' stored head, its `Checkpoint`, and its buckets. A load replays what came after that.
//!
//! Invariant: every write names what it built on, and starts again with only the later seconds if
//! another instance has moved that. So no instance leads, and no second is counted twice.

mod bucket;
mod checkpoint;
mod correction;
mod counting;
mod folding;
mod handover;
mod head;
mod journal;
mod local;
mod lookback;
mod measure;
mod migration;
mod pauses;
mod periods;
mod read_order;
mod recorder;
mod recording;
mod resumable;
mod rewriting;
mod row_changes;
mod saving;
mod series;
mod tier;
mod window;

pub use bucket::{Bucket, merged_by, tidy};
pub use correction::{Correction, Values};
pub use counting::Parts;
pub use lookback::Lookback;
pub use measure::{Measure, Meter, Meters, SeriesId};
pub use periods::{Measured, Past, Start};
pub use read_order::ReadOrder;
pub use recorder::Recorder;
pub use recording::{Recording, Uncounted};
pub use series::Series;
pub use tier::{Reach, Tier};
pub use window::Window;
