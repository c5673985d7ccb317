//! Reads what earlier releases stored in other forms, so that it can be moved to the present ones.

use redis::cmd;

use super::devices::Devices;
use crate::store::{FORMAT_VERSION, Result, Store};

/// The most samples that 0.1.0 kept of a series.
const FORMER_SAMPLES: i64 = 61;

/// Format 1 had one record for each device, in the hash `state`.
impl Devices<'_> {
    /// A step of a scan over format 1's records, with the next cursor, which is 0 at the end.
    pub async fn former_records(self, cursor: u64) -> Result<(u64, Vec<(Vec<u8>, Vec<u8>)>)> {
        self.store.query(cmd("HSCAN").arg(self.key("state")).arg((cursor, "COUNT", 100))).await
    }

    /// Stops any instance that writes format 1.
    pub async fn announce_format(self) -> Result<()> {
        self.store.query(cmd("SET").arg(self.store.keys().format()).arg(FORMAT_VERSION)).await
    }

    /// Deletes format 1's keys, once every value has been moved.
    pub async fn remove_former(self) -> Result<()> {
        let keys = ["state", "seen", "alarms"].map(|part| self.key(part));
        self.store.query(cmd("UNLINK").arg(&keys)).await
    }
}

impl Store {
    /// The `time:value` samples that earlier releases kept.
    pub async fn former_samples(&self, name: &str) -> Result<Vec<(i64, f64)>> {
        let key = self.keys().history(name);
        let stored: Vec<String> = self.query(cmd("LRANGE").arg((key, -FORMER_SAMPLES, -1))).await?;
        let parse = |point: &String| {
            let (slot, value) = point.split_once(':')?;
            Some((slot.parse().ok()?, value.parse().ok()?))
        };
        Ok(stored.iter().filter_map(parse).collect())
    }
}
