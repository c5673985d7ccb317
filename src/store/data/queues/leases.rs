//! The jobs that workers hold: claiming them, and each way in which an attempt ends.

use std::time::Duration;

use redis::{RedisError, Value};

use super::Queue;
use crate::base::clip;
use crate::store::Result;
use crate::store::script::lua;

/// How much of its error a job carries to its next attempt. `lease.lua` looks back six times as
/// far.
const NOTED_ERROR_BYTES: usize = 600;

/// A worker's hold on one job.
#[derive(Clone, Copy)]
pub struct Lease<'a> {
    pub id: &'a str,
    /// Names the claim, and so differs for each attempt.
    pub token: &'a str,
}

impl redis::ToRedisArgs for Lease<'_> {
    fn write_redis_args<W: ?Sized + redis::RedisWrite>(&self, out: &mut W) {
        out.write_arg(self.id.as_bytes());
        out.write_arg(self.token.as_bytes());
    }

    fn num_of_args(&self) -> usize {
        2
    }
}

/// When a failed job is tried again.
pub enum Retry {
    /// After this many ms, doubled for every earlier attempt.
    BackOff(i64),
    In(u64),
    Never,
}

/// Redis's answer to a claim.
pub enum Claimed {
    Items(Vec<Vec<u8>>),
    /// Nothing was leased, since the items need about this many bytes.
    NeedsMemory(usize),
}

/// What a claim asks of Redis.
pub struct ClaimRequest<'a> {
    /// The most items to lease.
    pub count: usize,
    pub lease_ms: u64,
    /// The nth item, from 1, gets the token `{token_prefix}{n}`.
    pub token_prefix: &'a str,
    /// The memory that the caller has reserved for the items.
    pub reserved_bytes: usize,
    /// Whether the caller would rather reserve more than get fewer items.
    pub can_grow: bool,
}

/// What came of taking back expired leases.
pub struct Recovered {
    pub count: u64,
    pub next_expiry_in: Duration,
}

impl Retry {
    /// The word by which `fail.lua` knows it.
    fn mode(&self) -> &'static str {
        match self {
            Self::BackOff(_) => "backoff",
            Self::In(_) => "in",
            Self::Never => "never",
        }
    }

    fn delay_ms(&self) -> u64 {
        match self {
            Self::BackOff(ms) => ms.unsigned_abs(),
            Self::In(ms) => *ms,
            Self::Never => 0,
        }
    }
}

/// The start of an error as the inside of a JSON string. It has no quote, so that `lease.lua` can
/// find its end by pattern.
fn noted_error(error: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | ..' ' => format!("\\u{:04x}", c as u32),
        plain => plain.into(),
    };
    clip(error, NOTED_ERROR_BYTES).chars().map(escape).collect()
}

impl Queue<'_> {
    /// Leases ready items.
    pub async fn claim(&self, request: ClaimRequest<'_>) -> Result<Claimed> {
        let ClaimRequest { count, lease_ms, token_prefix, reserved_bytes, can_grow } = request;
        let arguments = (count, lease_ms, token_prefix, reserved_bytes, can_grow);
        let _permit = self.store.transfer_permit(reserved_bytes).await;
        Ok(match self.run(lua!("job.lua", "claim.lua"), |call| call.arg(arguments)).await? {
            Value::Int(bytes) => Claimed::NeedsMemory(bytes as usize),
            items => Claimed::Items(redis::from_redis_value(items).map_err(RedisError::from)?),
        })
    }

    /// Replaces leased raw items, given by token, with their stored form as jobs.
    pub async fn adopt(&self, items: &[(String, String)]) -> Result<()> {
        self.run(lua!("job.lua", "adopt.lua"), |call| call.arg(items)).await
    }

    /// Ends jobs as done, and returns for each lease whether it still held.
    pub async fn ack(&self, leases: &[Lease<'_>]) -> Result<Vec<bool>> {
        self.run(lua!("job.lua", "lease.lua", "ack.lua"), |call| call.arg(leases)).await
    }

    pub async fn fail(&self, lease: Lease<'_>, error: &str, retry: Retry) -> Result<bool> {
        let noted = noted_error(error);
        self.run(
            lua!("job.lua", "index.lua", "schedule.lua", "lease.lua", "dead.lua", "fail.lua"),
            |call| call.arg(lease).arg(error).arg(retry.mode()).arg(retry.delay_ms()).arg(&noted),
        )
        .await
    }

    pub async fn extend(&self, lease: Lease<'_>, lease_ms: u64) -> Result<bool> {
        self.run(lua!("job.lua", "lease.lua", "extend.lua"), |call| call.arg(lease).arg(lease_ms))
            .await
    }

    pub async fn release(&self, lease: Lease<'_>) -> Result<bool> {
        self.run(lua!("job.lua", "lease.lua", "release.lua"), |call| call.arg(lease)).await
    }

    /// Takes back a batch of expired leases.
    pub async fn recover(&self) -> Result<Recovered> {
        let (count, wait) =
            self.run(lua!("job.lua", "lease.lua", "dead.lua", "recover.lua"), |call| call).await?;
        Ok(Recovered { count, next_expiry_in: Duration::from_millis(wait) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_noted_error_is_json_text_with_no_quote() {
        for (error, kept) in [
            ("say \"no\"\\\n\0".to_owned(), None),
            ("x".repeat(601), Some("x".repeat(600))),
            (format!("x{}", "温".repeat(300)), Some(format!("x{}", "温".repeat(199)))),
            ("\"".repeat(900), Some("\"".repeat(600))),
        ] {
            let noted = noted_error(&error);
            let read: String = serde_json::from_str(&format!("\"{noted}\"")).unwrap();
            assert_eq!(read, kept.unwrap_or(error));
            assert!(!noted.contains('"'));
            // `lease.lua` looks for it in the last 4,096 bytes of a job.
            assert!(noted.len() + r#","last_error":""}"#.len() <= 4096);
        }
    }
}
