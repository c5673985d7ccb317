//! Compares this instance's settings with the others', through Redis, and says where they differ.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;
use tracing::warn;

use super::{Instances, OwnInstance, SettingsRecord};
use crate::alarms::{Alarms, SettingsDigests};
use crate::base::health::Notice;
use crate::base::{Message, message};
use crate::store::{Cause, Result, Store};

/// Instances count each other's comparisons, so all must keep about this pace.
const COMPARE_EVERY: Duration = Duration::from_millis(1400);
const DENIED_REST: Duration = Duration::from_secs(600);

/// One instance's running comparison.
pub struct Comparison {
    name: String,
    instances: Instances,
    due: Instant,
    /// Whether this instance's scope is decided.
    is_settled: bool,
    /// When Redis last denied a write of the record. Trying at each comparison would only fill its
    /// log.
    denied_at: Option<Instant>,
}

/// Every set of settings that an instance has lately run with, by its digest.
pub async fn records(store: &Store) -> Result<BTreeMap<String, SettingsRecord>> {
    let stored = store.alarms().settings_records().await?;
    let records =
        stored.iter().filter_map(|text| serde_json::from_str::<SettingsRecord>(text).ok());
    Ok(records.map(|record| (record.digests.whole(), record)).collect())
}

impl SettingsRecord {
    /// Says how this record's settings differ from `own`.
    pub fn difference_from(&self, own: &SettingsDigests) -> Message {
        let instance = &self.instance;
        let names = own.differences(&self.digests);
        match own.alarms == self.digests.alarms {
            true => message!("the keywall at {instance} differs in {names}", instance, names),
            false => message!(
                "the keywall at {instance} differs in {names}, so each raises its own alarms",
                instance,
                names
            ),
        }
    }
}

impl Comparison {
    pub fn new(name: String) -> Self {
        Self {
            name,
            instances: Instances::default(),
            due: Instant::now(),
            is_settled: false,
            denied_at: None,
        }
    }

    pub fn has_scope(&self) -> bool {
        self.is_settled
    }

    /// Compares the settings, if that is due. A Redis that refuses the records leaves each instance
    /// on its own.
    pub async fn update(&mut self, alarms: &Alarms, digests: &SettingsDigests) -> Result<()> {
        if self.due > Instant::now() {
            return Ok(());
        }
        let store = &alarms.store;
        let records = match records(store).await {
            Err(error) if error.is_outage() => return Err(error),
            records => records.unwrap_or_default(),
        };
        self.due = Instant::now() + COMPARE_EVERY;
        let own = OwnInstance { name: &self.name, digests, has_written: store.has_written() };
        let step = self.instances.compare(&own, records);
        self.is_settled = step.scope.is_some();
        let settled = step.scope.unwrap_or_default();
        alarms.scope.send_if_modified(|scope| std::mem::replace(scope, settled) != *scope);
        let notice = step
            .different
            .map(|other| Notice { cause: "different", reason: other.difference_from(digests) });
        if alarms.health.update(|status| status.instances = notice.clone()) {
            notice.inspect(|notice| warn!("{}", notice.reason));
        }
        if self.denied_at.is_some_and(|at| at.elapsed() < DENIED_REST) {
            return Ok(());
        }
        for field in &step.to_remove {
            let _ = store.alarms().remove_settings_record(field).await;
        }
        if let Some(record) = step.to_write {
            let field = record.digests.whole();
            let written =
                store.alarms().put_settings_record(&field, &json!(record).to_string()).await;
            self.denied_at =
                written.is_err_and(|error| error.cause == Cause::Denied).then(Instant::now);
        }
        Ok(())
    }
}
