//! Migration of the devices that earlier releases stored.
//!
//! In format 1, which 0.1.0 wrote, a device is one JSON array of its metrics. The mirror shows such
//! devices at once, and the fleet moves them to format 2. The records of 0.2.0 lack only their first
//! arrival.

use std::time::Duration;

use super::daily_use::DailyUse;
use super::fleet::Fleet;
use super::lifespan::ESTABLISHED_AFTER_MS;
use super::mirror::{Change, Mirror, StoredMetric};
use super::record::Record;
use super::sparkline::Sparkline;
use crate::store::{Result, Store};

const PAUSE: Duration = Duration::from_secs(5);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(20);

impl Fleet {
    /// Migrates at the start, and whenever format 1 turns up again, as after a restore.
    pub async fn keep_migrating(&self) {
        loop {
            let outcome = self.migrate().await;
            tokio::time::sleep(if outcome.is_ok() { PAUSE } else { PAUSE_AFTER_FAILURE }).await;
            self.found_former.notified().await;
        }
    }

    /// Format 1 stays whole until format 2 has all of it, so this may stop anywhere, or run twice.
    pub async fn migrate(&self) -> Result<()> {
        if self.refreshed().await?.former == 0 {
            return Ok(());
        }
        self.store.devices().announce_format().await?;
        let is_former = |entry: &&StoredMetric| entry.version == 0;
        let copy = |id: &str, entries: &[StoredMetric]| {
            let change =
                |entry: &StoredMetric| Change::of(id, &entry.metric, Some(entry.record.clone()));
            entries.iter().filter(is_former).map(change).collect()
        };
        let has_former =
            |_: &str, entries: &[StoredMetric]| entries.iter().any(|entry| is_former(&entry));
        let moved = self.change_each(has_former, copy).await?;
        // A Redis that was emptied or replaced meanwhile may lack what was written.
        let mirror = self.refreshed().await?;
        if !mirror.devices.iter().any(|(id, entries)| has_former(id, entries)) {
            self.store.devices().remove_former().await?;
            tracing::info!("moved {moved} device(s) to format 2");
        }
        Ok(())
    }
}

impl Mirror {
    /// Adds the metrics that only format 1 holds, with the version 0.
    pub async fn read_former(&mut self, store: &Store) -> Result<()> {
        let mut cursor = 0;
        loop {
            let (next, records) = store.devices().former_records(cursor).await?;
            for (device, stored) in records {
                let device = String::from_utf8_lossy(&device);
                for entry in metrics(&stored) {
                    if self.version(&device, &entry.metric) == 0 {
                        self.insert(&device, entry);
                    }
                }
            }
            match next {
                0 => return Ok(()),
                next => cursor = next,
            }
        }
    }
}

impl Record {
    /// Gives a record of 0.2.0 a first arrival, before a new reading changes its sparkline.
    pub fn fill_in_first_arrival(&mut self) {
        if self.first_second == 0 && self.arrival_us != 0 {
            self.first_second = self.first_arrival_by_sparkline() / 1000;
        }
    }

    /// The earliest arrival that a record of 0.2.0 still shows.
    pub fn first_arrival_by_sparkline(&self) -> i64 {
        let sparkline = Sparkline::unpack(&self.sparkline);
        let first = sparkline.0.first().map(|(second, _)| second.saturating_mul(1000));
        // A full sparkline has dropped its start, and no throw-away id reports that often.
        let unseen = if sparkline.is_full() { ESTABLISHED_AFTER_MS } else { 0 };
        first.unwrap_or(i64::MAX).min(self.arrival()).saturating_sub(unseen)
    }
}

/// The metrics of a device in format 1. One that cannot be read is left out.
fn metrics(stored: &[u8]) -> impl Iterator<Item = StoredMetric> {
    let metrics: Vec<Vec<String>> = serde_json::from_slice(stored).unwrap_or_default();
    metrics.into_iter().zip(0..).filter_map(|(parts, rank)| metric(&parts, rank))
}

/// Its parts are the name, the value as JSON, the unit, the arrival in ms, an alarm flag, the last
/// point's second, the points and, only on a late one, a flag.
fn metric(parts: &[String], rank: u32) -> Option<StoredMetric> {
    let [name, value, unit, arrival, _, _, points, late @ ..] = parts else { return None };
    let point = |text: &str| {
        let (second, value) = text.split_once(':')?;
        let second: u32 = second.parse().ok()?;
        let value = value.parse().ok().filter(|number: &f64| number.is_finite())?;
        Some((second.into(), value))
    };
    let arrival: i64 = arrival.parse().ok()?;
    let value = serde_json::from_str::<crate::base::Value>(value).ok()?;
    let mut record = Record {
        unit: unit.clone(),
        arrival_us: arrival.checked_mul(1000)?,
        late: late.iter().any(|flag| !flag.is_empty()),
        rank,
        sparkline: Sparkline(points.split(' ').filter_map(point).collect()).pack(),
        daily_use: value.as_f64().map(|number| DailyUse::starting(number, arrival)),
        ..Record::default()
    };
    record.set_value(&value);
    Some(StoredMetric::new(name.clone(), 0, record, 0))
}
