//! The subcommands for queues: `enqueue` adds jobs, `work` runs them, and `jobs` lists and tends them.
//!
//! Invariant: they use only the HTTP API of a running keywall, and never Redis.

pub mod enqueue;
pub mod jobs;
pub mod work;
