//! What is known of each device: its latest values, their use today, and how it stands.

mod amounts;
mod clock;
mod correction;
mod fleet;
mod former;
mod hearing;
pub mod intake;
mod lifespan;
mod mirror;
mod record;
mod roll;
mod room;
mod sample;
mod series;
mod standing;
mod tally;
mod trail;
mod trial;
mod use_correction;
mod waiting;

pub use correction::{Correction, Corrections, Remedy};
pub use fleet::{Fleet, Forgettable};
pub use hearing::{Gap, LONGEST_GRACE_MS};
pub use room::{MAX_METRICS_PER_DEVICE, METRICS_PER_DEVICE, Refused};
pub use series::Sieve;
pub use standing::{DeviceStatus, MetricStatus, Presence, Survey};
pub use trial::{LevelChange, LevelChanges};
pub use use_correction::{Refusal, UseCorrection};
pub use waiting::{Heard, Waiting};
