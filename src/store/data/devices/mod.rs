//! Devices' values: a record for each metric, with a version that rises at every write.

mod bookmarks;
mod sparkplug;

use redis::{cmd, pipe};

use crate::base::metrics::METRICS;
use crate::store::script::lua;
use crate::store::{Key, Result, Store};

/// A number that rises at every write of a value. It is 0 for a value that is not stored.
pub type Version = i64;

/// How many saves' level changes may wait. They do so only while no instance can store alarms.
const MOST_WAITING_SAVES: usize = 50_000;

/// A new record for one metric of one device.
pub struct Write {
    pub field: Vec<u8>,
    /// The version that it was made from.
    pub base: Version,
    /// Empty to remove the value.
    pub record: Vec<u8>,
    /// Its changes of level, to be kept until they have become alarms. Empty for none.
    pub level_changes: Vec<u8>,
}

/// The versions that a save was given.
pub struct Saved {
    pub highest_before: Version,
    /// The records have this version and the next ones, in their order.
    pub first: Version,
}

/// The values that have changed since some version.
pub struct Changed {
    /// The lowest version first.
    pub fields: Vec<(Vec<u8>, Version)>,
    /// How many values there are in all.
    pub total: usize,
    /// How many devices are stored in format 1.
    pub former: usize,
}

/// The level changes that one save brought.
pub struct SavedLevelChanges {
    pub version: Version,
    pub json: Vec<u8>,
}

/// Reads and writes the devices' stored values.
#[derive(Clone, Copy)]
pub struct Devices<'a> {
    pub(in crate::store) store: &'a Store,
}

impl Store {
    pub fn devices(&self) -> Devices<'_> {
        Devices { store: self }
    }
}

impl Devices<'_> {
    pub(in crate::store) fn key(&self, part: &str) -> Key {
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
            lua!("save.lua"),
            |part| self.key(part),
            |call| {
                call.arg(read_up_to).arg(known_count).arg(MOST_WAITING_SAVES);
                for write in writes {
                    call.arg(&write.field)
                        .arg(write.base)
                        .arg(&write.record)
                        .arg(&write.level_changes);
                }
                call
            },
        );
        let saved: Option<(Version, Version, u64)> = saving.await?;
        self.store.mark_as_writer();
        METRICS.swings_dropped.inc_by(saved.map_or(0, |(.., dropped)| dropped));
        Ok(saved.map(|(highest_before, first, _)| Saved { highest_before, first }))
    }

    /// Returns the level changes of the saves after `version`, the oldest first.
    pub async fn level_changes_after(
        self,
        version: Version,
        most: usize,
    ) -> Result<Vec<SavedLevelChanges>> {
        let range = (format!("({version}"), "+inf", "LIMIT", 0, most);
        let members: Vec<Vec<u8>> =
            self.store.query(cmd("ZRANGEBYSCORE").arg(self.key("swings")).arg(range)).await?;
        let split = |member: Vec<u8>| {
            let (version, json) = member.split_at(member.iter().position(|byte| *byte == b' ')?);
            let version = str::from_utf8(version).ok()?.parse().ok()?;
            Some(SavedLevelChanges { version, json: json.to_vec() })
        };
        Ok(members.into_iter().filter_map(split).collect())
    }

    pub async fn drop_level_changes(self, up_to: Version) -> Result<()> {
        self.store.query(cmd("ZREMRANGEBYSCORE").arg(self.key("swings")).arg(("-inf", up_to))).await
    }
}
