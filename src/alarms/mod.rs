//! Raises and clears alarms, keeps their history, and sends them to people.
//!
//! An `Inspection` makes findings about devices, panels, displays and links. The `Evaluator` brings
//! the `OpenAlarms` into line with them, and `notify` delivers the events. `docs/alarms.md` has the
//! rules.
//!
//! Each transition is stored once, in the same script as its message, and only over the version
//! that was read.

mod actions;
mod alarm;
mod cache;
mod evaluator;
mod findings;
mod instances;
mod live;
mod loss;
mod marks;
mod mute;
pub mod notify;
mod open_alarms;
mod outage;

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc, time::Duration};

use tokio::sync::{Mutex, Notify, broadcast, watch};
use tokio_util::sync::CancellationToken;

use crate::base::health::Health;
use crate::base::metrics::METRICS;
use crate::base::{Name, message, now_ms};
use crate::devices::Fleet;
use crate::rows::{Level, Rules};
use crate::store::changes::Changes;
use crate::store::{Cause, Error, Result, Store};
pub use alarm::{Alarm, Ending, Event, Key, Kind, State};
use cache::AlarmCache;
pub use cache::history;
use evaluator::Evaluator;
pub use instances::comparison::records as settings_records;
pub use instances::digests::{SettingsDigests, short_hash};
pub use live::{Banner, LiveAlarms, Snapshot};
pub use loss::is_loss_open;
pub use marks::{Mark, Marks, Outcome, Reliance};
use open_alarms::{Finding, Findings, OpenAlarm};

pub use instances::scope::{Addressee, Scope};
pub use mute::{Mute, Target};

/// More silence alarms than this are listed after the other warnings, which they would bury.
const FEW_SILENCES: usize = 10;
const MOST_CONFLICTS: usize = 20;
const RESIGN_PATIENCE: Duration = Duration::from_millis(500);
/// Two for each outage that a receiver has not yet taken.
const MOST_UNQUEUED: usize = 64;

/// The settings that alarms depend on. A saved file replaces them at once.
pub struct Settings {
    pub rules: Arc<Rules>,
    /// The title of every panel that raises alarms.
    pub titles: BTreeMap<Name, String>,
    pub addressees: Vec<Addressee>,
    pub digests: SettingsDigests,
}

/// This instance's alarms: the loop that raises them, and what people can do to them.
pub struct Alarms {
    pub live: Arc<LiveAlarms>,
    /// Notified when a message may have been added to the outbox.
    pub message_queued: Notify,
    pub scope: watch::Sender<Scope>,
    store: Store,
    fleet: Arc<Fleet>,
    health: Health,
    settings: watch::Receiver<Arc<Settings>>,
    cache: Mutex<AlarmCache>,
    summary: parking_lot::Mutex<Summary>,
    unqueued: broadcast::Sender<Event>,
    changed: Notify,
}

/// What must be known of the alarms even while the cache is locked, waiting for Redis.
#[derive(Default)]
struct Summary {
    refusal: Option<&'static str>,
    outage: Option<Alarm>,
    findings: Findings,
}

impl Settings {
    fn is_muted(&self, key: &Key, level: Level, mutes: &[Mute], now: i64) -> bool {
        mutes.iter().any(|mute| mute.covers(key, level, &self.rules.catalog, now))
    }
}

impl Alarms {
    pub fn new(
        store: Store,
        fleet: Arc<Fleet>,
        live: Arc<LiveAlarms>,
        health: Health,
        settings: watch::Receiver<Arc<Settings>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            live,
            message_queued: Notify::new(),
            scope: watch::Sender::default(),
            store,
            fleet,
            health,
            settings,
            cache: Mutex::default(),
            summary: Default::default(),
            unqueued: broadcast::Sender::new(MOST_UNQUEUED),
            changed: Notify::new(),
        })
    }

    /// `instance` names this one to the others.
    pub async fn run(self: Arc<Self>, instance: String, changes: Changes, stop: CancellationToken) {
        let mut evaluator = Evaluator::new(&self, instance);
        stop.run_until_cancelled(async {
            tokio::join!(
                evaluator.run(&changes),
                self.keep_watching_redis(),
                self.fleet.keep_noticing_stalls()
            )
        })
        .await;
        let _ = tokio::time::timeout(RESIGN_PATIENCE, evaluator.resign()).await;
    }

    /// Saves what `change` does, if it returns true. Any instance may.
    async fn update(&self, change: impl Fn(&mut AlarmCache) -> bool) -> Result<bool> {
        let mut cache = self.cache.lock().await;
        for _ in 0..MOST_CONFLICTS {
            cache.refresh(&self.store).await?;
            if let Some(refusal) = cache.refusal.clone() {
                return Err(refusal);
            }
            if !change(&mut cache) {
                return Ok(false);
            }
            let settings = self.settings.borrow().clone();
            match cache.save(&self.store, None, &settings.addressees).await {
                Ok(()) => {
                    self.message_queued.notify_one();
                    let findings = self.summary.lock().findings.clone();
                    self.publish(&cache, &findings, &settings);
                    self.changed.notify_one();
                    return Ok(true);
                }
                Err(error) if error.cause == Cause::Conflict => {}
                Err(error) => {
                    cache.invalidate();
                    return Err(error);
                }
            }
        }
        Err(Error::new(Cause::Timeout, message!("the alarms keep changing")))
    }

    /// Hands the alarms to the panels. An open alarm shows its subject's present name and value.
    fn publish(&self, cache: &AlarmCache, findings: &Findings, settings: &Settings) {
        let mut summary = self.summary.lock();
        let now = now_ms();
        summary.refusal = cache.refusal.as_ref().map(|refusal| refusal.cause.code());
        let found = |key: &Key| Some((key.clone(), findings.get(key)?.clone()));
        summary.findings = cache.open.by_key.keys().filter_map(found).collect();
        let shown = |OpenAlarm { key, alarm, .. }: &OpenAlarm| {
            let alarm = match findings.get(key) {
                Some(Finding::Marked(found) | Finding::Lapsed(found))
                    if found.level == alarm.level && found.has_cause_of(alarm) =>
                {
                    alarm.described_as(found)
                }
                Some(Finding::Unknown) => Alarm { unconfirmed: true, ..alarm.clone() },
                _ => alarm.clone(),
            };
            Alarm { muted: settings.is_muted(key, alarm.level, &cache.mutes, now), ..alarm }
        };
        let mut open: Vec<_> =
            cache.open.by_key.values().map(shown).chain(summary.outage.clone()).collect();
        let is_flood =
            open.iter().filter(|alarm| alarm.kind == Kind::Silent).count() > FEW_SILENCES;
        open.sort_by_key(|alarm| {
            let is_seen = alarm.acknowledged || alarm.muted;
            (
                Reverse(alarm.level),
                is_flood && alarm.kind == Kind::Silent,
                is_seen,
                Reverse(alarm.since),
            )
        });
        METRICS.alarms_open.set(open.len() as i64);
        self.live.publish(Ok(Snapshot { open, ended: cache.recent.clone().into() }));
    }
}
