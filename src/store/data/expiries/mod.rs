//! Removes keys that are no longer needed, in place of Redis's own expiry.
//!
//! Under a `volatile-*` policy Redis evicts any key that has an expiry, and a clock that is ahead
//! expires them all. So what cannot be rebuilt has none, and its time is in one zset instead.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use redis::cmd;
use tokio::time::sleep;

use crate::base::now_ms;
use crate::store::clock::Clock;
use crate::store::script::lua;
use crate::store::{Key, Result, Store};

/// A key stays from once to twice this much longer than asked, so its time is stored once a day.
const SLACK_MS: i64 = 86_400_000;
const KEYS_A_STEP: usize = 500;
/// Past this many while Redis takes no writes, further keys wait for their next use.
const MOST_UNSAVED: usize = 100_000;
const SAVE_EVERY: Duration = Duration::from_secs(1);
const SAVES_A_SWEEP: u32 = 600;
/// After a start, the keys that are in use are named first.
const SAVES_BEFORE_FIRST_SWEEP: u32 = 3;

/// The times, in epoch ms, at which this instance wants keys removed.
#[derive(Default)]
pub(in crate::store) struct Expiries(Mutex<State>);

/// The times, and which of them Redis does not have yet.
#[derive(Default)]
struct State {
    given: HashMap<Key, i64>,
    unsaved: HashMap<Key, i64>,
    /// When `given` was last emptied, which bounds it and makes good a flush.
    emptied_at: i64,
}

impl Store {
    /// Has one of keywall's keys removed once `life_ms` have passed since the last such call.
    pub(super) fn keep_for(&self, key: &Key, life_ms: i64) {
        let now = now_ms();
        let mut state = self.0.expiries.0.lock();
        if now.abs_diff(state.emptied_at) > SLACK_MS as u64 {
            state.given.clear();
            state.emptied_at = now;
        }
        let least = now.saturating_add(life_ms).saturating_add(SLACK_MS);
        let is_covered = state.given.get(key).is_some_and(|until| *until >= least);
        if !is_covered && state.unsaved.len() < MOST_UNSAVED {
            let until = least.saturating_add(SLACK_MS);
            state.given.insert(key.clone(), until);
            state.unsaved.insert(key.clone(), until);
        }
    }

    /// Stores the times that `keep_for` has given since the last call.
    pub async fn save_expiries(&self) -> Result<()> {
        let unsaved = Vec::from_iter(self.0.expiries.0.lock().unsaved.clone());
        for step in unsaved.chunks(KEYS_A_STEP) {
            self.extend_expiries(step).await?;
            let mut state = self.0.expiries.0.lock();
            for (key, until) in step {
                if state.unsaved.get(key) == Some(until) {
                    state.unsaved.remove(key);
                }
            }
        }
        Ok(())
    }

    pub(in crate::store) async fn extend_expiries(&self, times: &[(Key, i64)]) -> Result<()> {
        let expiries = |_: &str| self.keys().expiries();
        self.run(lua!("extend.lua"), expiries, |call| call.arg(times)).await
    }

    /// Every key's time.
    pub(in crate::store) async fn expiries(&self) -> Result<HashMap<Key, i64>> {
        let read = cmd("ZRANGE").arg(self.keys().expiries()).arg((0, -1, "WITHSCORES")).take();
        let times: Vec<(Vec<u8>, f64)> = self.query(&read).await?;
        Ok(times.into_iter().map(|(name, until)| (Key(name), until as i64)).collect())
    }

    /// Removes the keys whose time has passed.
    async fn remove_expired(&self) -> Result<()> {
        let expiries = self.keys().expiries();
        loop {
            let range = ("-inf", now_ms(), "LIMIT", 0, KEYS_A_STEP);
            let due: Vec<Vec<u8>> =
                self.query(cmd("ZRANGEBYSCORE").arg(&expiries).arg(range)).await?;
            if due.is_empty() {
                return Ok(());
            }
            for name in due.iter().filter(|name| self.keys().owns(&String::from_utf8_lossy(name))) {
                self.query::<()>(cmd("UNLINK").arg(name)).await?;
            }
            self.query::<()>(cmd("ZREM").arg(&expiries).arg(due)).await?;
        }
    }
}

/// Stores the keys' times each second, and removes the expired keys every ten minutes. What fails
/// is tried again, and the wall's header already reports the cause.
pub async fn keep_removing_expired(store: Store, clock: Arc<Clock>) {
    for saves in (0..SAVES_A_SWEEP).cycle() {
        sleep(SAVE_EVERY).await;
        let is_saved = store.save_expiries().await.is_ok();
        if is_saved && saves == SAVES_BEFORE_FIRST_SWEEP && !clock.may_be_ahead_by(SLACK_MS) {
            let _ = store.remove_expired().await;
        }
    }
}
