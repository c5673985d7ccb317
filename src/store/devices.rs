//! Devices' values: a record for each metric, with a version that rises at every write.

use redis::{cmd, pipe};

use super::keys::FORMAT_VERSION;
use super::script::lua;
use super::{Key, Result, Store};
use crate::base::metrics::METRICS;

/// 0 for a value that is not stored.
pub type Version = i64;

/// Saves whose swings may wait. They do so only while no instance can store alarms.
const MOST_SWINGS: usize = 50_000;

pub struct Write {
    pub field: Vec<u8>,
    /// The version that it was made from.
    pub base: Version,
    /// Empty to remove the value.
    pub record: Vec<u8>,
    /// Its changes of level, to be kept until they have become alarms. Empty for none.
    pub swings: Vec<u8>,
}

pub struct Saved {
    pub highest_before: Version,
    /// The records have this version and the next ones, in their order.
    pub first: Version,
}

pub struct Changed {
    /// The lowest version first.
    pub fields: Vec<(Vec<u8>, Version)>,
    /// How many values there are in all.
    pub total: usize,
    /// How many devices are stored in format 1.
    pub former: usize,
}

#[derive(Clone, Copy)]
pub struct Devices<'a> {
    store: &'a Store,
}

impl Store {
    pub fn devices(&self) -> Devices<'_> {
        Devices { store: self }
    }
}

impl Devices<'_> {
    fn key(&self, part: &str) -> Key {
        self.store.keys().devices(part)
    }

    pub async fn changed_after(self, version: Version, most: usize) -> Result<Changed> {
        let changed = self.key("changed");
        let mut reads = pipe();
        let range = (format!("({version}"), "+inf", "WITHSCORES", "LIMIT", 0, most);
        reads.cmd("ZRANGEBYSCORE").arg(&changed).arg(range).cmd("ZCARD").arg(&changed);
        let (fields, total, former): (Vec<(Vec<u8>, f64)>, _, _) =
            self.store.read_together(reads.cmd("HLEN").arg(self.key("state"))).await?;
        let fields = fields.into_iter().map(|(field, score)| (field, score as Version)).collect();
        Ok(Changed { fields, total, former })
    }

    pub async fn records(self, fields: &[&[u8]]) -> Result<Vec<Option<Vec<u8>>>> {
        if fields.is_empty() {
            return Ok(Vec::new());
        }
        self.store.query(cmd("HMGET").arg(self.key("values")).arg(fields)).await
    }

    /// Returns `None`, with nothing written, if a value is no longer at its base. The caller has
    /// read up to the version `read_up_to`, and has `known_count` values.
    pub async fn save(
        self,
        writes: &[Write],
        read_up_to: Version,
        known_count: usize,
    ) -> Result<Option<Saved>> {
        let saving = self.store.run(
            lua!("devices_save"),
            |part| self.key(part),
            |call| {
                writes.iter().fold(
                    call.arg(read_up_to).arg(known_count).arg(MOST_SWINGS),
                    |call, write| {
                        call.arg(&write.field).arg(write.base).arg(&write.record).arg(&write.swings)
                    },
                )
            },
        );
        let saved: Option<(Version, Version, u64)> = saving.await?;
        self.store.writing();
        METRICS.swings_dropped.inc_by(saved.map_or(0, |(.., dropped)| dropped));
        Ok(saved.map(|(highest_before, first, _)| Saved { highest_before, first }))
    }

    /// Each with the version of its save, the oldest first.
    pub async fn swings_after(
        self,
        version: Version,
        most: usize,
    ) -> Result<Vec<(Version, Vec<u8>)>> {
        let range = (format!("({version}"), "+inf", "LIMIT", 0, most);
        let members: Vec<Vec<u8>> =
            self.store.query(cmd("ZRANGEBYSCORE").arg(self.key("swings")).arg(range)).await?;
        let split = |member: Vec<u8>| {
            let (version, swings) = member.split_at(member.iter().position(|byte| *byte == b' ')?);
            Some((str::from_utf8(version).ok()?.parse().ok()?, swings.to_vec()))
        };
        Ok(members.into_iter().filter_map(split).collect())
    }

    pub async fn drop_swings(self, up_to: Version) -> Result<()> {
        self.store.query(cmd("ZREMRANGEBYSCORE").arg(self.key("swings")).arg(("-inf", up_to))).await
    }

    /// A step of a scan over format 1's records, with the next cursor, which is 0 at the end.
    pub async fn former_records(self, cursor: u64) -> Result<(u64, Vec<(Vec<u8>, Vec<u8>)>)> {
        self.store.query(cmd("HSCAN").arg(self.key("state")).arg((cursor, "COUNT", 100))).await
    }

    /// Stops any instance that writes format 1.
    pub async fn announce_format(self) -> Result<()> {
        self.store.query(cmd("SET").arg(self.store.keys().format()).arg(FORMAT_VERSION)).await
    }

    pub async fn remove_former(self) -> Result<()> {
        let keys = ["state", "seen", "alarms"].map(|part| self.key(part));
        self.store.query(cmd("UNLINK").arg(&keys)).await
    }
}
