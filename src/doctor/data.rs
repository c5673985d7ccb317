//! The doctor's look at whether keywall's data is whole, and rightly dated.

use super::Report;
use crate::alarms::is_loss_open;
use crate::base::message;
use crate::settings::Startup;
use crate::store::views::OTHER_PAGES;
use crate::store::{Store, clock};

/// Says nothing while all is well, or where Redis's user may not look.
pub async fn check(startup: &Startup, store: &Store, report: &mut Report) {
    if is_loss_open(store).await == Ok(true) {
        report.fault(
            message!("Redis has lost keywall's data in the last day"),
            message!("bring back a backup with `keywall restore`, or acknowledge the alarm"),
        );
    }
    let mark = store.clock_mark().await.ok().flatten();
    if startup.trust_clock != Some(true) && mark.is_some_and(|mark| clock::is_behind(&mark)) {
        report.fault(
            message!("this machine's clock is earlier than the last time that keywall ran at"),
            message!("set the clock or, if it is right, restart keywall with --trust-clock"),
        );
    }
    let other = store.views().of(vec![OTHER_PAGES.into()]).await.unwrap_or_default();
    if let Some(total) = other.first().map(|page| page.total).filter(|total| *total > 0) {
        report.note(
            message!("{total} view(s) are counted under `other`, as happens when new pages have no room", total),
            message!("raise limits.pages, limits.pages_mib or Redis's maxmemory; `allow` under [views] keeps strangers' ids out"),
        );
    }
}
