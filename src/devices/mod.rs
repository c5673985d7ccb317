//! Each device's latest values, their use today and its status, and the intake that brings its
//! readings from MQTT, HTTP and other programs' lists.
//!
//! A reading waits in a `ReadingBuffer`, and is then merged into the `Record` of its device and
//! metric. The `Fleet` makes every change to the records, and keeps a `Mirror` of them in memory. A
//! `Survey` of that mirror gives each device's status.
//!
//! Invariant: a write names the versions that it built on, and is worked out again if another
//! instance has moved one. A record takes no reading twice, so any write may be retried. Silence
//! and groups are worked out as the mirror is read, and are never stored.

mod amounts;
mod buffer;
mod buffered_metric;
mod correction;
mod daily_use;
mod downtime;
mod fleet;
pub mod intake;
mod levels;
mod lifespan;
mod merge;
mod migration;
mod mirror;
mod profiles;
mod record;
mod sample;
mod sparkline;
mod status;
mod timing;
mod use_correction;

pub use correction::{Correction, Corrections, Remedy};
pub use downtime::{Gap, LONGEST_GRACE_MS};
pub use fleet::{Fleet, Forgettable};
pub use levels::{LevelChange, LevelChanges};
pub use status::{DeviceStatus, MetricStatus, Presence, Survey};
pub use use_correction::{Refusal, UseCorrection};

// For the intake.
use buffer::{BufferedDevice, ReadingBuffer};
use merge::{MAX_METRICS_PER_DEVICE, METRICS_PER_DEVICE, MergeContext, Overflow};
use sample::Arrival;
