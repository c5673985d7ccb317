//! Removes keywall's keys once they are no longer needed.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use super::Store;
use super::clock::Clock;
use super::expiries::SLACK_MS;

const SAVE_EVERY: Duration = Duration::from_secs(1);
const SAVES_A_SWEEP: u32 = 600;
/// After a start, the keys that are in use are named first.
const SAVES_BEFORE_FIRST_SWEEP: u32 = 3;

/// What fails is tried again, and the header tells of its cause already.
pub async fn keep_removing_expired(store: Store, clock: Arc<Clock>) {
    for saves in (0..SAVES_A_SWEEP).cycle() {
        sleep(SAVE_EVERY).await;
        let is_saved = store.save_expiries().await.is_ok();
        if is_saved && saves == SAVES_BEFORE_FIRST_SWEEP && !clock.may_be_ahead_by(SLACK_MS) {
            let _ = store.remove_expired().await;
        }
    }
}
