//! Short series of samples, and notes on other programs' keys, that every instance shares.

use redis::cmd;

use super::script::lua;
use super::{Result, Store};

const NOTE_SECS: u64 = 400 * 24 * 3600;

impl Store {
    /// What keywall has seen of a source, and cannot learn again after a restart.
    pub async fn note(&self, subject: u64) -> Result<Option<String>> {
        self.query(cmd("GET").arg(self.keys().note(subject))).await
    }

    pub async fn set_note(&self, subject: u64, note: &str) -> Result<()> {
        self.query(cmd("SET").arg(self.keys().note(subject)).arg((note, "EX", NOTE_SECS))).await
    }

    /// Records `value` for the time `slot` unless another instance has, and returns the series.
    pub async fn sample(
        &self,
        series: &str,
        (slot, value): (i64, f64),
        points: usize,
        keep_ms: i64,
    ) -> Result<Vec<(i64, f64)>> {
        let key = |_: &str| self.keys().history(series);
        let stored: Vec<String> = self
            .run(lua!("history_sample"), key, |call| {
                call.arg(slot).arg(value).arg(points).arg(keep_ms)
            })
            .await?;
        let parse = |point: &String| {
            let (slot, value) = point.split_once(':')?;
            Some((slot.parse().ok()?, value.parse().ok()?))
        };
        Ok(stored.iter().filter_map(parse).collect())
    }
}
