//! The loop that each background task of the queues runs in.

use std::time::Duration;

use tokio::sync::Notify;
use tracing::warn;

use crate::store::Result;

/// The longest sleep, in case a change was never announced.
const RECHECK: Duration = Duration::from_secs(5);

const RETRY: Duration = Duration::from_secs(1);

/// Runs `step` again when `changed` is notified, or when the time that it returned has passed.
pub async fn repeat<F: Future<Output = Result<Duration>>>(
    what: &str,
    changed: &Notify,
    step: impl Fn() -> F,
) {
    let mut last_error = None;
    loop {
        let outcome = step().await;
        if let Err(error) = &outcome
            && !error.is_outage()
            && last_error.as_ref() != Some(error)
        {
            warn!("cannot {what}: {error}");
        }
        let wait = outcome.as_ref().map_or(RETRY, |wait| RECHECK.min(*wait));
        last_error = outcome.err();
        if !wait.is_zero() {
            let _ = tokio::time::timeout(wait, changed.notified()).await;
        }
    }
}
