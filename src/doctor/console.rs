//! The doctor's look at what has been published in the console.

use super::Report;
use super::server::advice;
use crate::settings::published::{Edition, gather};
use crate::settings::wall::Document;
use crate::settings::{Base, Settings, slips_in};
use crate::store::{Result, Store};

/// The file's settings and the console's together, if the console has any.
pub async fn check(base: &Base, store: &Store, report: &mut Report) -> Option<Settings> {
    report.section("Console");
    read(base, store, report).await.unwrap_or_else(|error| {
        report.note(format!("its wall cannot be read: {error}"), advice(error.cause));
        None
    })
}

/// Notes the settings that nobody could mean.
pub fn report_slips(document: &Document, file: &Document, advice: &str, report: &mut Report) {
    for slip in slips_in(document, file) {
        report.note(format!("this is probably a slip: {slip}"), advice);
    }
}

async fn read(base: &Base, store: &Store, report: &mut Report) -> Result<Option<Settings>> {
    let Some(Edition { head, document }) = Edition::latest(store).await? else {
        report.fine("nothing has been published in it");
        return Ok(None);
    };
    report_slips(&document, &base.entries, "mend it in the console", report);
    let uploads = gather(store, &document, &[]).await?;
    let (settings, faults) = match base.with_what_fits(&document, &uploads) {
        Ok((settings, faults)) => (Some(settings), faults),
        Err(fault) => (None, vec![fault]),
    };
    if faults.is_empty() {
        report.fine(format!("revision {} is in force", head.revision));
    }
    for fault in faults {
        report.fault(
            format!("left out of the wall: {fault}"),
            "mend it in the console, or put back what the settings file had",
        );
    }
    Ok(settings)
}
