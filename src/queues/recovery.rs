//! Takes back the jobs of workers whose leases ran out.

use std::{sync::Arc, time::Duration};

use super::Signals;
use super::repeat::repeat;
use crate::base::Name;
use crate::base::metrics::METRICS;
use crate::store::Store;

/// Every claim and ack wakes this task, and none of them is urgent.
const PACE: Duration = Duration::from_millis(200);

pub async fn recover_leases(store: Store, name: Name, signals: Arc<Signals>) {
    let step = || async {
        let recovered = store.queue(&name).recover().await?;
        if recovered.count > 0 {
            METRICS.leases_expired.inc_by(recovered.count);
            signals.ready.notify_one();
            return Ok(Duration::ZERO);
        }
        tokio::time::sleep(PACE).await;
        Ok(recovered.next_expiry_in.saturating_sub(PACE))
    };
    repeat(&format!("recover the leases of {name}"), &signals.leases, step).await;
}
