//! The doctor's look at the settings of the other instances on this Redis.

use super::Report;
use crate::alarms::{SettingsDigests, settings_records};
use crate::base::message;
use crate::store::Store;

/// `name` is that of the instance whose settings the doctor was given.
pub async fn check(name: &str, own: &SettingsDigests, store: &Store, report: &mut Report) {
    let records = settings_records(store).await.unwrap_or_default();
    // One under this name has had other settings before a restart.
    let is_running = records.values().any(|record| record.digests == *own);
    let others = records.values().filter(|record| record.digests != *own);
    let others = Vec::from_iter(others.filter(|record| !(is_running && record.instance == name)));
    if others.is_empty() {
        return;
    }
    report.section(message!("Instances"));
    // Running instances soon remove the record of one that has stopped.
    let are_several_running = records.len() > 1;
    for other in others {
        let finding = other.difference_from(own);
        if are_several_running {
            report.fault(
                finding,
                message!("give every instance the same settings, or each wall its own --prefix"),
            );
        } else {
            report.note(
                finding,
                message!("if it is running, give the doctor the flags and the file that it has"),
            );
        }
    }
}
