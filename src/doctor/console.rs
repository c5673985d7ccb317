//! The doctor's look at what has been published in the console.

use super::Report;
use super::advice::advice;
use crate::base::{Message, message};
use crate::settings::published::{Publication, find_uploads};
use crate::settings::{Fault, Settings, SettingsFile};
use crate::store::{Result, Store};

/// The file's settings and the console's together, if the console has any.
pub async fn check(file: &SettingsFile, store: &Store, report: &mut Report) -> Option<Settings> {
    report.section(message!("Console"));
    read(file, store, report).await.unwrap_or_else(|error| {
        report.note(message!("its wall cannot be read: {error}", error), advice(error.cause));
        None
    })
}

/// Notes the settings that nobody could mean.
pub fn report_implausible(settings: &[Fault], advice: Message, report: &mut Report) {
    for setting in settings {
        report.note(message!("this is probably a slip: {slip}", setting), advice.clone());
    }
}

async fn read(file: &SettingsFile, store: &Store, report: &mut Report) -> Result<Option<Settings>> {
    let Some(Publication { head, document }) = Publication::latest(store).await? else {
        report.ok(message!("nothing has been published in it"));
        return Ok(None);
    };
    let uploads = find_uploads(store, &document, &[]).await?;
    let (settings, faults) = match file.merge(&document, &uploads) {
        Ok(merged) => {
            report_implausible(&merged.implausible, message!("mend it in the console"), report);
            (Some(merged.settings), merged.left_out)
        }
        Err(fault) => (None, vec![fault]),
    };
    if faults.is_empty() {
        report.ok(message!("revision {} is in force", head.revision));
    }
    for fault in faults {
        report.fault(
            message!("left out of the wall: {fault}", fault),
            message!("mend it in the console, or put back what the settings file had"),
        );
    }
    Ok(settings)
}
