//! Forgets devices that have long been silent, but never because a clock was wrong.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use crate::base::Period;
use crate::devices::{Fleet, Forgettable};
use crate::rows::Rules;
use crate::store::clock::{AgeCheck, Clock};

const SHORT_LIVED_KEPT_FOR: Period = Period::secs(7 * 24 * 3600);

/// Without `after`, only short-lived ids are forgotten, and established devices stay for good.
pub async fn keep_forgetting(
    fleet: &Fleet,
    after: Option<Period>,
    rules: &watch::Receiver<Arc<Rules>>,
    clock: &Clock,
) {
    let which = if after.is_some() { Forgettable::All } else { Forgettable::ShortLived };
    let after = after.unwrap_or(SHORT_LIVED_KEPT_FOR);
    let pause = (after.0 / 4).clamp(Duration::from_millis(200), Duration::from_secs(60));
    let mut ages = AgeCheck::new(clock);
    loop {
        if let Some(arrivals) = ages.surely_older_than(after.millis()) {
            let rules = rules.borrow().clone();
            let _ = fleet.forget(which, arrivals, &rules).await;
        }
        tokio::time::sleep(pause).await;
    }
}
