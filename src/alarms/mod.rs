//! Whatever a limit marks, with a start, an end and a history. `docs/alarms.md` has the rules.

mod alarm;
mod book;
mod comparison;
mod digests;
mod findings;
mod instances;
mod judge;
mod ledger;
mod live;
mod loss;
mod marks;
mod mute;
pub mod notify;
mod outage;
mod scope;

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc, time::Duration};

use tokio::sync::{Mutex, Notify, broadcast, watch};
use tokio_util::sync::CancellationToken;

use crate::base::health::Health;
use crate::base::metrics::METRICS;
use crate::base::{Name, Reading, message, now_ms};
use crate::devices::Fleet;
use crate::rows::{Level, Rules, cell};
use crate::store::changes::Changes;
use crate::store::{Cause, Error, Result, Store};
pub use alarm::{Alarm, Ending, Event, Key, Kind, State};
use book::Book;
pub use book::history;
pub use comparison::records as settings_records;
pub use digests::{SettingsDigests, short_hash};
use judge::Judge;
use ledger::{Entry, Finding, Findings};
pub use live::{Banner, LiveAlarms, Snapshot};
pub use loss::is_loss_open;
pub use marks::{Mark, Marks, Outcome, Reliance};
use mute::MAX_MUTES;
pub use mute::{Mute, Target};
pub use scope::{Addressee, Scope};

/// More silence alarms than this are listed after the other warnings, which they would bury.
const FEW_SILENCES: usize = 10;
const MOST_CONFLICTS: usize = 20;
const RESIGN_PATIENCE: Duration = Duration::from_millis(500);
/// Two for each outage that a receiver has not yet taken.
const MOST_UNQUEUED: usize = 64;

/// What a saved settings file changes at once.
pub struct Settings {
    pub rules: Arc<Rules>,
    /// Of every panel that raises alarms.
    pub titles: BTreeMap<Name, String>,
    pub addressees: Vec<Addressee>,
    pub digests: SettingsDigests,
}

pub struct Alarms {
    pub live: Arc<LiveAlarms>,
    /// Rings when a message may have been queued.
    pub sent: Notify,
    pub scope: watch::Sender<Scope>,
    store: Store,
    fleet: Arc<Fleet>,
    health: Health,
    settings: watch::Receiver<Arc<Settings>>,
    book: Mutex<Book>,
    memory: parking_lot::Mutex<Memory>,
    unqueued: broadcast::Sender<Event>,
    changed: Notify,
}

/// What must be known while the book waits for Redis.
#[derive(Default)]
struct Memory {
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
        let (book, memory, sent, changed) = Default::default();
        let unqueued = broadcast::Sender::new(MOST_UNQUEUED);
        Arc::new(Self {
            live,
            sent,
            scope: watch::Sender::default(),
            store,
            fleet,
            health,
            settings,
            book,
            memory,
            unqueued,
            changed,
        })
    }

    /// `instance` names this one to the others.
    pub async fn run(self: Arc<Self>, instance: String, changes: Changes, stop: CancellationToken) {
        let mut judge = Judge::new(&self, instance);
        stop.run_until_cancelled(async {
            tokio::join!(
                judge.run(&changes),
                self.keep_watching_redis(),
                self.fleet.keep_noticing_stalls()
            )
        })
        .await;
        let _ = tokio::time::timeout(RESIGN_PATIENCE, judge.resign()).await;
    }

    /// Returns whether it is open.
    pub async fn acknowledge(&self, id: &str) -> Result<bool> {
        self.amend(|book| book.ledger.acknowledge(id)).await
    }

    /// Ends a metric's alarm, until its next reading that is past a limit, or a panel's whose value
    /// has stopped. Returns whether such a one is open.
    pub async fn dismiss(&self, id: &str) -> Result<bool> {
        let found = {
            let mut book = self.book.lock().await;
            book.refresh(&self.store).await?;
            book.ledger.open.values().find(|entry| entry.alarm.id == id).cloned()
        };
        match found {
            Some(entry) if entry.key.kind == Kind::Metric => self.dismiss_metric(entry).await,
            Some(entry) if entry.key.kind == Kind::Panel => self.dismiss_lapsed(entry).await,
            _ => Ok(false),
        }
    }

    /// A panel's alarm that still has its value would only be raised again.
    async fn dismiss_lapsed(&self, Entry { key, alarm, .. }: Entry) -> Result<bool> {
        let end = |book: &mut Book| {
            let is_open = book.ledger.open.get(&key).is_some_and(|open| open.alarm.id == alarm.id);
            let finding = self.memory.lock().findings.get(&key).cloned();
            let may_end = is_open && matches!(finding, Some(Finding::Lapsed(_) | Finding::Unknown));
            if may_end {
                book.ledger.end(&key, Ending::Dismissed, now_ms());
            }
            may_end
        };
        self.amend(end).await
    }

    async fn dismiss_metric(&self, Entry { key, alarm, .. }: Entry) -> Result<bool> {
        let rules = self.settings.borrow().rules.clone();
        let profile = rules.catalog.profile(&key.subject);
        let limits = profile.limits(&key.part).unwrap_or_default();
        // A newer reading may be another trouble, which the person has not seen.
        let is_meant = |value| {
            let reading = Reading {
                device: key.subject.clone(),
                metric: key.part.clone(),
                value,
                unit: None,
                ts: None,
                late: false,
            };
            let verdict = limits.verdict(&cell(&reading.value), alarm.verdict());
            let (_, present) = findings::of_reading(&reading, verdict, alarm.since, &rules);
            present.is_some_and(|present| present.has_cause_of(&alarm))
        };
        self.fleet.dismiss(&key.subject, &key.part, &limits, is_meant).await?;
        self.changed.notify_one();
        Ok(true)
    }

    pub async fn mutes(&self) -> Result<Vec<Mute>> {
        let mut book = self.book.lock().await;
        let now = now_ms();
        book.refresh(&self.store).await?;
        Ok(book.mutes.iter().filter(|mute| mute.until > now).cloned().collect())
    }

    /// It replaces any earlier mute of the same target.
    pub async fn mute(&self, mute: &Mute) -> Result<()> {
        let add = |book: &mut Book| {
            book.mutes.retain(|known| known.until > now_ms() && !known.target.is(&mute.target));
            let has_room = book.mutes.len() < MAX_MUTES;
            book.mutes.extend(has_room.then(|| mute.clone()));
            has_room
        };
        let is_full = || {
            Error::new(
                Cause::Limit,
                message!("there may be at most {MAX_MUTES} mutes: mute a group instead", MAX_MUTES),
            )
        };
        self.amend(add).await?.then_some(()).ok_or_else(is_full)
    }

    /// Returns whether it was muted.
    pub async fn unmute(&self, target: &Target) -> Result<bool> {
        let remove = |book: &mut Book| {
            let found =
                book.mutes.iter().position(|mute| mute.until > now_ms() && mute.target.is(target));
            found.map(|found| book.mutes.remove(found)).is_some()
        };
        self.amend(remove).await
    }

    /// Saves what `change` does, if it returns true. Any instance may.
    async fn amend(&self, change: impl Fn(&mut Book) -> bool) -> Result<bool> {
        let mut book = self.book.lock().await;
        for _ in 0..MOST_CONFLICTS {
            book.refresh(&self.store).await?;
            if let Some(refusal) = book.refusal.clone() {
                return Err(refusal);
            }
            if !change(&mut book) {
                return Ok(false);
            }
            let settings = self.settings.borrow().clone();
            match book.save(&self.store, None, &settings.addressees).await {
                Ok(()) => {
                    self.sent.notify_one();
                    let findings = self.memory.lock().findings.clone();
                    self.publish(&book, &findings, &settings);
                    self.changed.notify_one();
                    return Ok(true);
                }
                Err(error) if error.cause == Cause::Conflict => {}
                Err(error) => {
                    book.forget();
                    return Err(error);
                }
            }
        }
        Err(Error::new(Cause::Timeout, message!("the alarms keep changing")))
    }

    /// An open alarm shows its subject's present name and value.
    fn publish(&self, book: &Book, findings: &Findings, settings: &Settings) {
        let mut memory = self.memory.lock();
        let now = now_ms();
        memory.refusal = book.refusal.as_ref().map(|refusal| refusal.cause.code());
        let found = |key: &Key| Some((key.clone(), findings.get(key)?.clone()));
        memory.findings = book.ledger.open.keys().filter_map(found).collect();
        let shown = |Entry { key, alarm, .. }: &Entry| {
            let alarm = match findings.get(key) {
                Some(Finding::Marked(found) | Finding::Lapsed(found))
                    if found.level == alarm.level && found.has_cause_of(alarm) =>
                {
                    alarm.described_as(found)
                }
                Some(Finding::Unknown) => Alarm { unconfirmed: true, ..alarm.clone() },
                _ => alarm.clone(),
            };
            Alarm { muted: settings.is_muted(key, alarm.level, &book.mutes, now), ..alarm }
        };
        let mut open: Vec<_> =
            book.ledger.open.values().map(shown).chain(memory.outage.clone()).collect();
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
        self.live.publish(Ok(Snapshot { open, ended: book.recent.clone().into() }));
    }
}
