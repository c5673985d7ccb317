//! Reaches Redis, whether it is one server, a Cluster, or behind Sentinels or a proxy.
//!
//! `link` keeps one `Session` up, and replaces it with an error as soon as a `heartbeat` fails. No
//! command waits for a connection: while there is none, each fails at once with the reason.

mod cluster;
pub(super) mod dial;
pub(super) mod endpoint;
mod heartbeat;
pub(super) mod link;
mod moving_slots;
mod proxy;
mod replica_check;
pub(super) mod sentinels;
pub(super) mod session;
mod wait_for_replicas;
