//! Compares this instance's settings with the others', through Redis, and says where they differ.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;
use tracing::warn;

use super::instances::{Instances, Own, Record};
use super::{Alarms, SettingsDigests};
use crate::base::health::Notice;
use crate::base::{Message, message};
use crate::store::{Cause, Result, Store};

/// Instances count each other's looks, so all must keep about this pace.
const LOOK_EVERY: Duration = Duration::from_millis(1400);
const DENIED_REST: Duration = Duration::from_secs(600);

/// One instance's running comparison.
pub struct Comparison {
    name: String,
    instances: Instances,
    due: Instant,
    /// It has a scope.
    is_settled: bool,
    /// Trying again at each look would only fill Redis's log.
    denied_at: Option<Instant>,
}

/// Every set of settings that an instance has lately run with, by its digest.
pub async fn records(store: &Store) -> Result<BTreeMap<String, Record>> {
    let stored = store.alarms().settings_records().await?;
    let records = stored.iter().filter_map(|text| serde_json::from_str::<Record>(text).ok());
    Ok(records.map(|record| (record.digests.whole(), record)).collect())
}

impl Record {
    /// For a reader that has the settings `own`.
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

    pub fn may_judge(&self) -> bool {
        self.is_settled
    }

    /// Does nothing before its time. A Redis that refuses the records leaves each instance on its own.
    pub async fn update(&mut self, alarms: &Alarms, digests: &SettingsDigests) -> Result<()> {
        if self.due > Instant::now() {
            return Ok(());
        }
        let store = &alarms.store;
        let records = match records(store).await {
            Err(error) if error.is_outage() => return Err(error),
            records => records.unwrap_or_default(),
        };
        self.due = Instant::now() + LOOK_EVERY;
        let own = Own { name: &self.name, digests, has_written: store.has_written() };
        let look = self.instances.look(&own, records);
        self.is_settled = look.scope.is_some();
        let settled = look.scope.unwrap_or_default();
        alarms.scope.send_if_modified(|scope| std::mem::replace(scope, settled) != *scope);
        let notice = look
            .different
            .map(|other| Notice { cause: "different", reason: other.difference_from(digests) });
        if alarms.health.update(|status| status.instances = notice.clone()) {
            notice.inspect(|notice| warn!("{}", notice.reason));
        }
        if self.denied_at.is_some_and(|at| at.elapsed() < DENIED_REST) {
            return Ok(());
        }
        for field in &look.to_remove {
            let _ = store.alarms().remove_settings_record(field).await;
        }
        if let Some((field, record)) = look.to_write {
            let written =
                store.alarms().put_settings_record(&field, &json!(record).to_string()).await;
            self.denied_at =
                written.is_err_and(|error| error.cause == Cause::Denied).then(Instant::now);
        }
        Ok(())
    }
}
