//! Reads any key, whichever program wrote it.
//!
//! Nothing here changes data or needs a script, so a read-only user is enough. A read learns the
//! size first, and goes in steps that are each short for Redis.

pub mod collections;
pub mod inspect;
mod server;
pub(super) mod sizes;
