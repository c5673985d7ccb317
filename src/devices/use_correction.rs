//! The admin's change to what a device has used today.

use super::mirror::{Change, StoredMetric};
use crate::base::{Days, names_metric, now_ms};
use crate::rows::Rules;
use crate::rows::counter::CounterKind;

/// Use to add to one metric of one device.
pub struct UseCorrection<'a> {
    pub device: &'a str,
    /// As a panel names it.
    pub metric: &'a str,
    /// To be added, after the metric's `scale`.
    pub amount: f64,
    /// The start of the hour that it is about. `None` for the day as a whole.
    pub hour: Option<i64>,
    /// The time of the last revision in the total that the admin saw.
    pub seen_revision_at: i64,
}

/// Why a correction was not made.
#[derive(Clone, Copy, PartialEq)]
pub enum Refusal {
    /// It would leave a meter with less than no use, or there is no such meter.
    Impossible,
    /// The device's use was revised after the total was read, so the amount may be wrong.
    Outdated,
}

impl UseCorrection<'_> {
    pub(super) fn change_for(
        &self,
        entries: &[StoredMetric],
        rules: &Rules,
    ) -> Result<Change, Refusal> {
        let profile = rules.catalog.profile(self.device);
        let now = now_ms();
        let midnight = Days::new(rules.decoder.zone.clone()).around(now).start;
        let corrected = |entry: &StoredMetric| {
            let mut record = entry.record.clone();
            let daily_use = record.daily_use.as_mut()?;
            let amount = self.amount / profile.scale(&entry.metric).unwrap_or(1.0);
            daily_use.correct(amount, self.hour, now, midnight);
            let is_signed = profile.counter(&entry.metric).is_some_and(CounterKind::is_signed);
            let is_possible = is_signed || daily_use.used_since(midnight) >= 0.0;
            is_possible.then(|| Change::of(self.device, &entry.metric, Some(record)))
        };
        // As for a panel's rows, a metric of that whole name goes before those that end in it.
        let mut named =
            Vec::from_iter(entries.iter().filter(|entry| names_metric(self.metric, &entry.metric)));
        if named.iter().any(|entry| entry.metric.len() == self.metric.len()) {
            named.retain(|entry| entry.metric.len() == self.metric.len());
        }
        named.sort_by_key(|entry| -entry.record.arrival_us);
        let mut revisions = named
            .iter()
            .filter_map(|entry| entry.record.daily_use.as_ref()?.revisions_since(midnight));
        if revisions.any(|revisions| revisions.made_at > self.seen_revision_at) {
            return Err(Refusal::Outdated);
        }
        named.into_iter().find_map(corrected).ok_or(Refusal::Impossible)
    }
}
