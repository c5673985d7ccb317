//! keywall's own data, with a folder for each feature that holds its Lua scripts too.
//!
//! `docs/storage.md` says what each key holds. A change in the meaning of a stored value raises
//! `FORMAT_VERSION`, and `migrations` reads the earlier form.

pub mod alarms;
pub mod devices;
pub mod displays;
pub mod expiries;
pub mod history;
pub(super) mod identity;
pub mod lists;
mod migrations;
pub mod notices;
pub mod queues;
pub(super) mod readings;
mod registry;
pub mod simulated;
pub mod tables;
pub mod views;
pub mod wall;
