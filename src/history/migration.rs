//! Migration of the history that earlier releases stored.

use super::{Measure, Series};
use crate::base::now_ms;
use crate::rows::counter::Counter;
use crate::store::Result;

impl Series {
    /// Takes over the samples that 0.1.0 kept for this measure, unless that has been tried.
    pub(super) async fn import_former_list(&self, measure: &Measure) {
        let Some(list) = &measure.former_list else { return };
        if measure.value.is_none() || !self.is_loaded() || self.imported.lock().contains(list) {
            return;
        }
        let outcome = self.import(list, measure).await;
        if !outcome.is_err_and(|error| error.is_outage()) {
            self.imported.lock().insert(list.clone());
        }
    }

    /// The samples go out with the first save, which only one instance can make. The list is left
    /// to expire, so an import that is cut short is made again.
    async fn import(&self, list: &str, measure: &Measure) -> Result<()> {
        let stored_head = self.stored_head.lock().await;
        if stored_head.head.is_empty() {
            let samples = self.store.former_samples(list).await?;
            let now = now_ms();
            let past = samples.into_iter().filter(|(at, _)| *at < now);
            self.local.lock().adopt(past.filter_map(|(at, value)| measure.sample(at, value)));
        }
        Ok(())
    }
}

/// 0.2.0 stored a counter's level without its time, which is that of the series' last sample.
pub(super) fn date_counter_of_0_2_0(counter: &mut Counter, sampled_at: i64) {
    if counter.read_at() == 0 {
        *counter = Counter::starting(counter.level(), sampled_at);
    }
}
