//! The `[limits]` table.

use serde::Deserialize;

use crate::base::Within;
use crate::queues::watched::MAX_QUEUES;

/// How much keywall takes on before it refuses more.
#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub connections: Within<1, 1_000_000>,
    pub pushes_per_second: Within<1, 1000>,
    pub devices: Within<1, 100_000>,
    pub queues: Within<1, MAX_QUEUES>,
    pub lists: Within<1, 10_000>,
    pub pages: Within<1, 100_000_000>,
    pub pages_mib: Within<1, 65_536>,
    pub waiting_pages: Within<1, 10_000_000>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: Within(20_000),
            pushes_per_second: Within(60),
            devices: Within(20_000),
            queues: Within(256),
            lists: Within(256),
            pages: Within(1_000_000),
            pages_mib: Within(64),
            waiting_pages: Within(250_000),
        }
    }
}
