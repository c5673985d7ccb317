//! Tells the log and the wall's header that messages are being rejected.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tracing::warn;

use crate::base::health::{Health, Rejected};
use crate::base::throttle::Throttle;
use crate::base::{Message, clip, message};

/// The notice goes when nothing has been rejected for this long.
const LINGER: Duration = Duration::from_secs(60);
const REPORT_PACE: Duration = Duration::from_secs(1);
const MAX_TEXT_BYTES: usize = 300;

/// Counts the recent rejections, and keeps the reason for the last.
pub struct Rejections {
    health: Health,
    recent: Mutex<Option<Rejected>>,
    added: Notify,
    log: Throttle,
}

impl Rejections {
    pub fn new(health: Health) -> Self {
        Self { health, recent: Mutex::default(), added: Notify::new(), log: Throttle::default() }
    }

    pub fn note(&self, topic: Option<&str>, cause: &Message) {
        let reason = topic.map_or_else(|| cause.clone(), |topic| message!("{}: {}", topic, cause));
        let reason = reason.map_verbatim(&|text| clip(text, MAX_TEXT_BYTES).to_owned());
        if self.log.allows() {
            warn!("rejected {reason:?}");
        }
        let mut recent = self.recent.lock();
        *recent = Some(Rejected {
            count: recent.as_ref().map_or(0, |earlier| earlier.count) + 1,
            reason,
        });
        self.added.notify_one();
    }

    pub async fn keep_reporting(&self) {
        loop {
            if timeout(LINGER, self.added.notified()).await.is_err() {
                *self.recent.lock() = None;
            }
            let recent = self.recent.lock().clone();
            self.health.update(|status| status.rejected = recent);
            sleep(REPORT_PACE).await;
        }
    }
}
