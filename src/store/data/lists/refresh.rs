//! What is kept of a pulled list's runs, and the turns that instances take to make them.

use std::collections::HashMap;
use std::time::Duration;

use redis::cmd;

use super::List;
use crate::store::Result;
use crate::store::script::lua;

/// The fields of a list's record.
const FIELDS: [&str; 12] = [
    "at", "tried", "failed", "deadline", "digest", "total", "table", "one", "cut", "took",
    "slowed", "period",
];

/// The source has more rows than were pulled.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Shortfall {
    /// How many it has, if it says.
    pub of: Option<u64>,
}

/// What is noted of a run that succeeded.
pub struct Refresh {
    /// When the next must have succeeded, in epoch ms.
    pub deadline: i64,
    /// Of the items.
    pub digest: u64,
    pub is_table: bool,
    /// Its one item is a whole reply, and not one of an array's elements.
    pub is_one_value: bool,
    pub shortfall: Option<Shortfall>,
    /// How many rows there are in all, by a header of the reply.
    pub stated_total: Option<u64>,
    pub took: Duration,
    /// The time between runs, where their slowness has made it longer than was asked for.
    pub slowed_to: Option<Duration>,
    /// For a run that asked about a period: since when that one was asked about, in epoch ms.
    pub period_start: Option<i64>,
}

/// How a list's refreshes have gone. Times are in epoch ms.
#[derive(Clone, PartialEq)]
pub struct RefreshRecord {
    /// When its items were last stored, or found to be the same.
    pub replaced_at: Option<i64>,
    pub tried_at: Option<i64>,
    /// The code of the last run's failure.
    pub fault: Option<String>,
    pub deadline: Option<i64>,
    pub digest: Option<u64>,
    /// Someone has chosen its columns and their order.
    pub is_table: bool,
    /// Its one item is a whole reply, and not one of an array's elements.
    pub is_one_value: bool,
    pub shortfall: Option<Shortfall>,
    /// How many rows there are in all, by a header of the reply.
    pub stated_total: Option<u64>,
    pub took: Duration,
    pub slowed_to: Option<Duration>,
    pub period_start: Option<i64>,
}

/// One instance's request for the next run.
pub struct Turn {
    /// Stands for the settings.
    pub mark: u64,
    /// Tells this run from any other.
    pub token: u64,
    pub every: Duration,
    /// The longest that the run can take.
    pub hold: Duration,
    /// It does not wait after a failure, or after a run with another `mark`.
    pub is_starting: bool,
    /// A command that is starting keeps to the period after a success, which a query does not. It
    /// does not wait for a run with another `mark` to end, which a query does.
    pub is_command: bool,
}

/// Another has the turn, or the last run's period is not over.
#[derive(Clone, Copy)]
pub struct Held {
    pub wait: Duration,
    pub has_same_mark: bool,
}

/// How a run ended, which decides who may cut the wait after it short.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TurnEnd {
    Done,
    Failed,
    /// The source needs the wait, or has asked for it.
    Resting,
}

impl List<'_> {
    /// Stores a run's items. If they are those that it holds, only the record is written.
    pub async fn refresh(&self, items: &[&str], now: i64, refresh: &Refresh) -> Result<()> {
        let mut meta = vec![
            ("digest", refresh.digest.to_string()),
            ("at", now.to_string()),
            ("tried", now.to_string()),
            ("deadline", refresh.deadline.to_string()),
            ("took", refresh.took.as_millis().to_string()),
        ];
        meta.extend(refresh.is_table.then(|| ("table", "1".to_owned())));
        meta.extend(refresh.is_one_value.then(|| ("one", "1".to_owned())));
        meta.extend(refresh.stated_total.map(|total| ("total", total.to_string())));
        meta.extend(refresh.shortfall.map(|cut| ("cut", cut.of.unwrap_or(0).to_string())));
        meta.extend(refresh.slowed_to.map(|period| ("slowed", period.as_millis().to_string())));
        meta.extend(refresh.period_start.map(|start| ("period", start.to_string())));
        let confirm = lua!("meta.lua", "confirm.lua");
        let keys = |name: &str| self.key_named(name);
        let is_same: bool =
            self.store.run(confirm, keys, |call| call.arg(items.len()).arg(&meta)).await?;
        if is_same { Ok(()) } else { self.swap_in(items, &meta).await }
    }

    pub async fn refresh_record(&self) -> Result<RefreshRecord> {
        let values: Vec<Option<String>> =
            self.store.query(cmd("HMGET").arg(self.key.part("meta")).arg(&FIELDS)).await?;
        let present =
            FIELDS.into_iter().zip(values).filter_map(|(name, value)| Some((name, value?)));
        let mut meta: HashMap<&str, String> = present.collect();
        let fault = meta.remove("failed");
        let time = |name: &str| meta.get(name)?.parse::<i64>().ok();
        let count = |name: &str| meta.get(name)?.parse::<u64>().ok();
        Ok(RefreshRecord {
            replaced_at: time("at"),
            tried_at: time("tried"),
            fault,
            deadline: time("deadline"),
            digest: count("digest"),
            stated_total: count("total"),
            is_table: meta.contains_key("table"),
            is_one_value: meta.contains_key("one"),
            shortfall: count("cut").map(|of| Shortfall { of: (of > 0).then_some(of) }),
            took: Duration::from_millis(count("took").unwrap_or(0)),
            slowed_to: count("slowed").map(Duration::from_millis),
            period_start: time("period"),
        })
    }

    pub async fn note_failure(&self, code: &str, now: i64, took: Duration) -> Result<()> {
        let mut note = cmd("HSET");
        note.arg(self.key.part("meta")).arg("failed").arg(code).arg("tried").arg(now);
        self.store.query(note.arg("took").arg(took.as_millis() as u64)).await
    }

    pub async fn expire_in(&self, time: Duration) -> Result<()> {
        for key in [self.key.part("meta"), self.key.clone()] {
            self.store.query::<()>(cmd("EXPIRE").arg(key).arg(time.as_secs())).await?;
        }
        Ok(())
    }

    /// Takes the turn, or says how long to wait before asking again.
    pub async fn take_turn(&self, turn: &Turn) -> Result<Option<Held>> {
        let [every, hold] = [turn.every, turn.hold].map(|time| time.as_millis() as u64);
        let arguments = (turn.mark, turn.token, every, hold, turn.is_starting, turn.is_command);
        let keys = |name: &str| self.key_named(name);
        let store = self.store.mark_as_writer();
        let held: Option<(u64, bool)> =
            store.run(lua!("turn.lua"), keys, |call| call.arg(arguments)).await?;
        Ok(held.map(|(ms, has_same_mark)| Held { wait: Duration::from_millis(ms), has_same_mark }))
    }

    pub async fn end_turn(&self, turn: &Turn, end: TurnEnd, next_in: Duration) -> Result<()> {
        let state = format!("{end:?}").to_lowercase();
        let [every, wait] = [turn.every, next_in].map(|time| time.as_millis().max(1) as u64);
        let arguments = (turn.mark, turn.token, every, state, wait);
        let keys = |name: &str| self.key_named(name);
        self.store.run(lua!("end_turn.lua"), keys, |call| call.arg(&arguments)).await
    }
}
