//! What every other folder builds on: plain values, messages, TLS and child processes.
//!
//! Nothing here imports another folder, or knows of Redis's keys or of panels.

pub mod budget;
pub mod calendar;
pub mod health;
pub mod lookup;
pub mod message;
pub mod metrics;
pub mod offload;
pub mod output;
pub mod process;
pub mod throttle;
pub mod tls;
pub mod tree;
mod values;
pub mod whole_file;

pub(crate) use message::macros::{bail, ensure, message, verbatim};
pub use message::{Context, Message, ToMessage};
pub use values::*;
