//! The jobs that have run out of attempts. They stay until a person retries or purges them.

use redis::{cmd, pipe};

use super::Queue;
use crate::base::{Job, offload};
use crate::store::script::lua;
use crate::store::{Listing, Result};

/// What is known of a dead job before it is fetched.
pub struct DeadHeader {
    pub id: String,
    pub died_at: i64,
    pub bytes: usize,
}

/// A job that has run out of attempts, with its last error.
pub struct DeadJob {
    pub error: String,
    pub job: Job,
}

impl DeadJob {
    /// Reads `LENGTH:`, an error of that length, and the job.
    fn parse(record: &[u8]) -> Option<Self> {
        let colon = record.iter().position(|byte| *byte == b':')?;
        let error_bytes = str::from_utf8(&record[..colon]).ok()?.parse().ok()?;
        let (error, item) = record[colon + 1..].split_at_checked(error_bytes)?;
        Some(Self { error: String::from_utf8_lossy(error).into_owned(), job: Job::parse(item)? })
    }
}

impl Queue<'_> {
    /// Adds a job among the dead ones, from where a person can have it run.
    pub async fn add_dead(&self, job: &Job, error: &str) -> Result<()> {
        self.run(lua!("job.lua", "dead.lua", "add_dead.lua"), |call| {
            call.arg(&job.id).arg(job.max_attempts).arg(job.tail()).arg(error)
        })
        .await
    }

    /// Makes one dead job ready again or, with no id, a batch of those dead by `died_by`.
    pub async fn revive(&self, id: Option<&str>, died_by: i64) -> Result<u64> {
        self.run(lua!("job.lua", "dead.lua", "revive.lua"), |call| call.arg(died_by).arg(id)).await
    }

    /// Deletes one dead job or, with no id, a batch of those dead by `died_by`.
    pub async fn purge(&self, id: Option<&str>, died_by: i64) -> Result<u64> {
        self.run(lua!("job.lua", "dead.lua", "purge.lua"), |call| call.arg(died_by).arg(id)).await
    }

    /// Returns a page of the dead jobs, with the latest death first.
    pub async fn dead_headers(&self, first: u64, count: u64) -> Result<Listing<DeadHeader>> {
        let mut reads = pipe();
        reads.cmd("ZCARD").arg(self.key("dead"));
        reads.cmd("ZREVRANGE").arg(self.key("dead")).arg((first, first + count - 1, "WITHSCORES"));
        let (total, ranked): (u64, Vec<(String, f64)>) = self.read(&reads).await?;
        let ids: Vec<_> = ranked.iter().map(|(id, _)| id.as_bytes()).collect();
        let sizes = self.store.field_sizes(&self.key("dead-jobs"), &ids).await?;
        let header = |((id, died_at), bytes)| DeadHeader { id, died_at: died_at as i64, bytes };
        Ok(Listing { total, items: ranked.into_iter().zip(sizes).map(header).collect() })
    }

    /// Fetches dead jobs. One that has been retried or purged since is `None`.
    pub async fn dead_jobs(&self, headers: &[DeadHeader]) -> Result<Vec<Option<DeadJob>>> {
        let ids: Vec<_> = headers.iter().map(|header| &header.id).collect();
        let bytes = headers.iter().map(|header| header.bytes).sum();
        let permit = self.store.transfer_permit(bytes).await;
        let records: Vec<Option<Vec<u8>>> =
            self.store.query(cmd("HMGET").arg(self.key("dead-jobs")).arg(ids)).await?;
        drop(permit);
        let parse = || records.into_iter().map(|record| DeadJob::parse(&record?)).collect();
        Ok(offload::in_turn(bytes, parse).await)
    }

    /// Returns `None` if no dead job has this id.
    pub async fn dead_header(&self, id: &str) -> Result<Option<DeadHeader>> {
        let Some(died_at) = self.time_in("dead", id.as_bytes()).await? else { return Ok(None) };
        let sizes = self.store.field_sizes(&self.key("dead-jobs"), &[id.as_bytes()]).await?;
        Ok(Some(DeadHeader { id: id.into(), died_at, bytes: sizes.iter().sum() }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_an_error_of_a_stated_length_and_a_job() {
        let job = r#"{"keywall":1,"id":"a","payload":1}"#;
        for (start, error) in [
            ("0:", Some("")),
            ("5:a: {b", Some("a: {b")),
            ("6:失败", Some("失败")),
            ("1:ab", None),
            ("999:", None),
            ("", None),
        ] {
            let dead = DeadJob::parse(format!("{start}{job}").as_bytes());
            assert_eq!(dead.map(|dead| dead.error).as_deref(), error, "{start}");
        }
    }
}
