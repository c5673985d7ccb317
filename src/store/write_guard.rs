//! Refuses the writes that Redis could lose: while it may evict any key, or its disk is nearly
//! full.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use redis::{Cmd, InfoDict, Value, cmd};

use super::{Cause, Error, Result, Session, Store};
use crate::base::message;

/// The commands by which keywall adds or changes data. All others read or remove.
pub(super) const ADDING_COMMANDS: [&str; 10] =
    ["SET", "APPEND", "INCRBY", "HSET", "HINCRBY", "ZADD", "LPUSH", "LPUSHX", "RPUSH", "LSET"];
/// Writes stop when the private server's disk has less than this left, or a twentieth of a small
/// disk. Redis answers a write before it learns that the disk has not taken it.
const DISK_RESERVE_BYTES: u64 = 16 << 20;
const REWRITE_EVERY: Duration = Duration::from_secs(60);

/// What a server says of its memory. Of a Cluster, it is the worst that any node says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Memory {
    /// Below `maxmemory` or, with none, below the machine's memory. `None` if it states neither.
    pub free_bytes: Option<u64>,
    pub may_evict_any_key: bool,
}

impl Memory {
    fn of(info: &InfoDict) -> Self {
        let limit: Option<u64> = info.get("maxmemory");
        let policy: String = info.get("maxmemory_policy").unwrap_or_default();
        let machine = || info.get("total_system_memory").filter(|bytes| *bytes > 0);
        let capacity = limit.filter(|bytes| *bytes > 0).or_else(machine);
        let used: u64 = info.get("used_memory").unwrap_or(0);
        Self {
            free_bytes: capacity.map(|capacity| capacity.saturating_sub(used)),
            may_evict_any_key: policy.starts_with("allkeys") && limit != Some(0),
        }
    }

    fn worst(self, other: Self) -> Self {
        Self {
            free_bytes: self.free_bytes.into_iter().chain(other.free_bytes).min(),
            may_evict_any_key: self.may_evict_any_key || other.may_evict_any_key,
        }
    }
}

impl Session {
    /// `None` if the server does not say.
    async fn memory(&self) -> Result<Option<Memory>> {
        // Asking again after a refusal would only fill Redis's log.
        if self.refuses_info.load(Relaxed) {
            return Ok(None);
        }
        let answer = cmd("INFO").arg("memory").query_async(&mut self.connection()).await;
        let texts = match answer.map_err(Error::from) {
            Ok(Value::Map(by_node)) => by_node.into_iter().map(|(_, text)| text).collect(),
            Ok(text) => vec![text],
            Err(error) if error.is_outage() => return Err(error),
            Err(_) => {
                self.refuses_info.store(true, Relaxed);
                return Ok(None);
            }
        };
        let infos = texts.into_iter().filter_map(|text| redis::from_redis_value(text).ok());
        Ok(infos.map(|info| Memory::of(&info)).reduce(Memory::worst))
    }
}

impl Store {
    /// Returns Redis's free memory, or `None` if the server does not say.
    pub async fn free_memory(&self) -> Result<Option<u64>> {
        Ok(self.session()?.memory().await?.and_then(|memory| memory.free_bytes))
    }

    /// What may still be written to the private server's disk. `None` for any other server.
    pub fn free_disk(&self) -> Option<u64> {
        usable_bytes(self.0.endpoint.data_folder.as_ref()?)
    }

    /// Fails while keywall adds no data, though Redis would take it.
    pub fn check_safe_to_write(&self) -> Result<()> {
        self.0.write_refusal.lock().clone().map_or(Ok(()), Err)
    }

    pub(super) fn check_command(&self, command: &Cmd) -> Result<()> {
        let is_adding = match command.args_iter().next() {
            Some(redis::Arg::Simple(name)) => {
                ADDING_COMMANDS.iter().any(|adding| adding.as_bytes() == name)
            }
            _ => false,
        };
        if is_adding { self.check_safe_to_write() } else { Ok(()) }
    }

    /// Decides at each heartbeat whether it is safe to add data, and returns why it is not.
    pub(super) async fn review_write_safety(&self, session: &Session) -> Result<Option<Error>> {
        let endpoint = &self.0.endpoint;
        let may_evict = !self.0.is_foreign
            && !endpoint.allows_eviction
            && session.memory().await?.is_some_and(|memory| memory.may_evict_any_key);
        let refusal = if may_evict {
            let reason = message!(
                "Redis may evict any key: keywall keeps no data there. Name an application's \
                Redis with --app-redis in place of --redis, or add --allow-eviction"
            );
            Some(Error::new(Cause::Evicting, reason))
        } else if self.free_disk() == Some(0) {
            self.shrink_files(session).await;
            let reason =
                message!("Redis cannot save to disk: the disk of its data folder is nearly full");
            Some(Error::new(Cause::DiskFailure, reason))
        } else {
            None
        };
        self.0.write_refusal.lock().clone_from(&refusal);
        Ok(refusal)
    }

    /// The append-only file may be what has filled the disk, and Redis rewrites only a large one.
    /// A rewrite that finds no room leaves the files as they are.
    async fn shrink_files(&self, session: &Session) {
        // A store that has had nothing to write may be the doctor's, which changes nothing.
        let is_due = self.0.rewrite_asked_at.lock().is_none_or(|at| at.elapsed() > REWRITE_EVERY);
        if is_due && self.has_written() {
            *self.0.rewrite_asked_at.lock() = Some(Instant::now());
            let _ = cmd("BGREWRITEAOF").exec_async(&mut session.connection()).await;
        }
    }

    /// Fails if the private server holds writes that its disk has not taken. It refuses `PING` then.
    pub async fn confirm_on_disk(&self) -> Result<()> {
        match self.0.endpoint.data_folder {
            Some(_) => self.query(&cmd("PING")).await,
            None => Ok(()),
        }
    }
}

/// Returns the free bytes on the folder's disk, less the reserve.
fn usable_bytes(folder: &Path) -> Option<u64> {
    // Some network and virtual file systems state no size.
    let disk = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0)?;
    let reserve = DISK_RESERVE_BYTES.min(disk.f_blocks.saturating_mul(disk.f_frsize) / 20);
    Some(disk.f_bavail.saturating_mul(disk.f_frsize).saturating_sub(reserve))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_server_with_a_limit_evicts() {
        for (info, free_bytes, may_evict_any_key) in [
            ("maxmemory:100 used_memory:30 maxmemory_policy:allkeys-lru", Some(70), true),
            ("maxmemory:100 used_memory:130 maxmemory_policy:allkeys-random", Some(0), true),
            ("maxmemory:100 used_memory:30 maxmemory_policy:volatile-lru", Some(70), false),
            ("maxmemory:0 total_system_memory:50 maxmemory_policy:allkeys-lfu", Some(50), false),
            ("used_memory:30 maxmemory_policy:allkeys-lru", None, true),
            ("used_memory:30", None, false),
        ] {
            let memory = Memory::of(&InfoDict::new(&info.replace(' ', "\n")));
            assert_eq!(memory, Memory { free_bytes, may_evict_any_key }, "{info}");
        }
    }
}
