//! Short series of samples that every instance shares.

use super::script::lua;
use super::{Result, Store};

impl Store {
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
