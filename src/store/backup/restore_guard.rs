//! Keeps running instances off the data while it is restored. A mark in Redis, which each
//! heartbeat reads, says that a restore has begun or is done.

use std::time::Duration;

use parking_lot::Mutex;
use redis::cmd;
use tokio_util::sync::CancellationToken;

use super::Backup;
use crate::base::{message, random_id};
use crate::store::connect::link::HEARTBEAT;
use crate::store::{Cause, Error, Key, Result, Store};

const BEGUN: &str = "begun ";
/// A restore that dies before it has changed anything frees the data after this.
const UNUSED_CLAIM_SECS: u32 = 60;

/// Stops an instance from using the data during a restore, and for good after one.
#[derive(Default)]
pub struct RestoreGuard {
    /// The mark under which this instance has filled its memory. Empty for no mark.
    known: Mutex<Option<String>>,
    /// Cancelled once a restore has replaced the data that this instance knew.
    outdated: CancellationToken,
    /// Set for the process that restores.
    ignores_marks: Mutex<bool>,
}

impl RestoreGuard {
    /// Takes the mark that a heartbeat has read, and fails if this instance must not use the data.
    pub(in crate::store) fn check_mark(&self, mark: String) -> Result<()> {
        if *self.ignores_marks.lock() {
            return Ok(());
        }
        let mut known = self.known.lock();
        let earlier = known.get_or_insert_with(|| mark.clone());
        if mark.starts_with(BEGUN) {
            *earlier = mark;
            let reason = message!(
                "a backup is being restored; if that was cut short, run keywall restore again"
            );
            return Err(Error::new(Cause::Restoring, reason));
        }
        let is_flush = mark.is_empty() && !earlier.starts_with(BEGUN);
        if (*earlier == mark || is_flush) && !self.outdated.is_cancelled() {
            *earlier = mark;
            return Ok(());
        }
        self.outdated.cancel();
        Err(Error::new(
            Cause::Restoring,
            message!("a backup was restored, so keywall is starting afresh"),
        ))
    }
}

impl Store {
    /// Returns once a restore has made all that this instance remembers wrong. It then never connects again.
    pub async fn until_restored(&self) {
        self.0.restore_guard.outdated.cancelled().await;
    }
}

impl<'a> Backup<'a> {
    /// Lets this store connect though a restore was cut short.
    pub fn ignore_restore_marks(self) {
        *self.store.0.restore_guard.ignores_marks.lock() = true;
    }

    /// Marks the start of a restore. Every instance has stopped using the data once
    /// `Claim::NOTICED_WITHIN` has passed.
    pub async fn claim(self) -> Result<Claim<'a>> {
        let key = self.store.keys().restore();
        let mark = format!("{BEGUN}{}", random_id());
        let earlier: Option<String> = self.store.query(cmd("GET").arg(&key)).await?;
        let is_lasting = self.store.query::<i64>(cmd("PTTL").arg(&key)).await? == -1;
        let follows_unfinished_restore =
            is_lasting && earlier.is_some_and(|mark| mark.starts_with(BEGUN));
        let expiry = (!follows_unfinished_restore).then_some(("EX", UNUSED_CLAIM_SECS));
        self.store.query::<()>(cmd("SET").arg(&key).arg(&mark).arg(expiry)).await?;
        Ok(Claim { store: self.store, key, mark, follows_unfinished_restore })
    }
}

/// One restore's right to the data. A later restore takes it over, since this one may be dead.
pub struct Claim<'a> {
    store: &'a Store,
    key: Key,
    mark: String,
    pub follows_unfinished_restore: bool,
}

impl Claim<'_> {
    pub const NOTICED_WITHIN: Duration =
        HEARTBEAT.saturating_add(HEARTBEAT.checked_div(2).unwrap());

    pub async fn check(&self) -> Result<()> {
        let standing: Option<String> = self.store.query(cmd("GET").arg(&self.key)).await?;
        if standing.as_ref() != Some(&self.mark) {
            let reason = message!("another restore has begun meanwhile, or Redis has lost data");
            return Err(Error::new(Cause::Conflict, reason));
        }
        Ok(())
    }

    /// Makes the claim lasting, before the first change. From here on, only a finished restore
    /// frees the data.
    pub async fn hold(&self) -> Result<()> {
        self.check().await?;
        self.store.query(cmd("PERSIST").arg(&self.key)).await
    }

    pub async fn end(self) -> Result<()> {
        self.check().await?;
        self.store.query(cmd("SET").arg(&self.key).arg(self.mark.replace(BEGUN, "done "))).await
    }

    /// Ends a restore that has changed nothing.
    pub async fn give_up(self) -> Result<()> {
        if self.follows_unfinished_restore { Ok(()) } else { self.end().await }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_restore_since_the_start_outdates_an_instance() {
        for (marks, passes, is_outdated) in [
            (&["", ""][..], true, false),
            (&["done a", "done a"], true, false),
            (&["done a", "", ""], true, false),
            (&["", "begun a"], false, false),
            (&["begun a", "begun b"], false, false),
            (&["", "begun a", "done a"], false, true),
            (&["begun a", "done a"], false, true),
            (&["begun a", ""], false, true),
            (&["done a", "done b"], false, true),
            (&["", "done a", ""], false, true),
        ] {
            let restore_guard = RestoreGuard::default();
            let passed: Vec<_> =
                marks.iter().map(|mark| restore_guard.check_mark(mark.to_string())).collect();
            let outcome = (passed.last().unwrap().is_ok(), restore_guard.outdated.is_cancelled());
            assert_eq!(outcome, (passes, is_outdated), "{marks:?}");
        }
    }
}
