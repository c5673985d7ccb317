//! The series that are in use, and the loops that sample and save them.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak, atomic::Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use jiff::tz::TimeZone;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::info;

use super::folding::fold_finished;
use super::head::FoldRules;
use super::journal::Journal;
use super::saving::Urgency;
use super::series::SAVE_EVERY;
use super::{Measure, Recording, Series, SeriesId};
use crate::base::{Name, millis_until, now_ms};
use crate::store::{Cause, Error, Result, Store};

const HEADS_READ_AT_ONCE: usize = 16;
const LAST_SAVE_TIMEOUT: Duration = Duration::from_millis(1600);
/// A series that no panel shows stays this long, for its last save or for a panel that a save restarts.
const LINGER: Duration = Duration::from_secs(30);

/// Holds every series that a panel of this instance records.
pub struct Recorder {
    store: Store,
    journal: Arc<Journal>,
    state: Mutex<State>,
}

/// What the recorder's lock guards.
struct State {
    zone: TimeZone,
    series: HashMap<SeriesId, ActiveSeries>,
    panels: BTreeMap<Name, Weak<Recording>>,
}

/// A series in use, with when it was last used.
struct ActiveSeries {
    series: Arc<Series>,
    used_at: Instant,
    /// It is new, or has waited for another instance, so it does not wait for the next round.
    is_overdue: bool,
}

impl Recorder {
    pub fn new(store: Store) -> Arc<Self> {
        let state = State { zone: TimeZone::UTC, series: HashMap::new(), panels: BTreeMap::new() };
        let journal = Arc::new(Journal::new(store.clone()));
        Arc::new(Self { store, journal, state: state.into() })
    }

    pub fn set_zone(&self, zone: &TimeZone) {
        let mut state = self.state.lock();
        state.zone = zone.clone();
        state
            .series
            .values()
            .for_each(|active| active.series.local.lock().rules.zone = zone.clone());
    }

    /// A panel's values are sampled for as long as this is held.
    pub fn start(self: &Arc<Self>, panel: &Name) -> Arc<Recording> {
        let recording = Arc::new(Recording::new(self.clone(), panel.clone()));
        self.state.lock().panels.insert(panel.clone(), Arc::downgrade(&recording));
        recording
    }

    pub fn of_panel(&self, panel: &Name) -> Option<Arc<Recording>> {
        self.state.lock().panels.get(panel)?.upgrade()
    }

    pub(super) fn series(&self, measure: &Measure, is_stored: bool) -> Arc<Series> {
        let mut state = self.state.lock();
        let rules = FoldRules {
            zone: state.zone.clone(),
            is_daily: measure.is_daily,
            counter: measure.counter,
        };
        let active = state.series.entry(measure.id).or_insert_with(|| ActiveSeries {
            series: Arc::new(Series::new(
                measure.id,
                self.store.clone(),
                self.journal.clone(),
                rules,
            )),
            used_at: Instant::now(),
            is_overdue: true,
        });
        active.series.is_stored.fetch_or(is_stored, Relaxed);
        active.series.is_full.fetch_or(!measure.feeds_only_a_period, Relaxed);
        active.series.clone()
    }

    /// Samples and saves until `stop`, and then saves what is left.
    pub async fn run(self: Arc<Self>, stop: CancellationToken) {
        let loops =
            async { tokio::join!(self.keep_sampling(), self.keep_saving(), self.keep_folding()) };
        stop.run_until_cancelled(loops).await;
        match timeout(LAST_SAVE_TIMEOUT, self.save_at_stop()).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => info!("the last seconds of history were not stored: {error}"),
            Err(_) => info!("the last seconds of history were not stored: Redis does not answer"),
        }
    }

    /// Samples every panel once a second. Without `run`, the recorder reads the stored history and
    /// adds nothing to it.
    pub async fn keep_sampling(&self) {
        loop {
            sleep(millis_until(1000, now_ms())).await;
            let recordings: Vec<_> = {
                let State { panels, series, .. } = &mut *self.state.lock();
                series.retain(|_, active| {
                    if Arc::strong_count(&active.series) > 1 {
                        active.used_at = Instant::now();
                    }
                    active.used_at.elapsed() < LINGER
                });
                panels.retain(|_, recording| recording.strong_count() > 0);
                panels.values().filter_map(Weak::upgrade).collect()
            };
            recordings.iter().for_each(|recording| recording.sample());
        }
    }

    /// Saves all series together, in rounds, since each save has a cost of its own.
    async fn keep_saving(&self) {
        let mut fault = None;
        let mut round_at = Instant::now();
        loop {
            sleep(millis_until(1000, now_ms())).await;
            let is_round = round_at <= Instant::now();
            if is_round {
                // Less half a second, or it would just miss the turn that it is due in.
                round_at = Instant::now() + SAVE_EVERY - Duration::from_millis(500);
            }
            let due = self.stored_series(|active| match is_round {
                true => active.series.has_past(),
                false => active.is_overdue && active.series.has_second_to_save(),
            });
            if let Some(error) = new_fault(self.save(&due).await, &mut fault) {
                // A Redis user that may only read is a set-up of its own, and no fault.
                info!("history is kept in memory only, until Redis takes it: {}", error.reason);
            }
        }
    }

    /// Apart from saving, so that folding many series holds up no save.
    async fn keep_folding(&self) {
        let mut fault = None;
        loop {
            sleep(SAVE_EVERY).await;
            let zone = self.state.lock().zone.clone();
            let outcome = fold_finished(&self.store, &self.journal, &zone).await;
            if let Some(error) = new_fault(outcome, &mut fault) {
                info!("history stays in its journal, until Redis takes it: {}", error.reason);
            }
        }
    }

    async fn save(&self, due: &[Arc<Series>]) -> Result<()> {
        if due.is_empty() {
            return Ok(());
        }
        let offers = Vec::from_iter(due.iter().map(|series| series.offer(Urgency::Routine)));
        let added = self.journal.add(&offers).await;
        for offer in offers.iter().filter(|offer| !offer.samples.is_empty()) {
            if let Some(active) = self.state.lock().series.get_mut(&offer.id) {
                active.is_overdue = added.as_ref().is_ok_and(|waiting| waiting.contains(&offer.id));
            }
        }
        // An instance that may only read still follows the others.
        let followed = follow_redis(due).await;
        added.and(followed)
    }

    async fn save_at_stop(&self) -> Result<()> {
        let due = self.stored_series(|active| !active.series.local.lock().unsaved.is_empty());
        if !due.is_empty() {
            let offers = Vec::from_iter(due.iter().map(|series| series.offer(Urgency::Now)));
            self.journal.add(&offers).await?;
        }
        // The stop may have come between a save and the head that follows it: that of a new series,
        // or of one that Redis was seen to lose.
        let mut headless = Vec::new();
        for series in self.stored_series(|_| true) {
            if series.may_lack_head().await {
                headless.push(series);
            }
        }
        follow_redis(&headless).await
    }

    fn stored_series(&self, is_wanted: impl Fn(&ActiveSeries) -> bool) -> Vec<Arc<Series>> {
        let state = self.state.lock();
        let stored = state.series.values().filter(|active| active.series.is_stored());
        stored.filter(|active| is_wanted(active)).map(|active| active.series.clone()).collect()
    }
}

/// One series' failure does not stop the others.
async fn follow_redis(all: &[Arc<Series>]) -> Result<()> {
    let each = Vec::from_iter(all.iter().map(|series| series.follow_redis()));
    let outcomes: Vec<_> = stream::iter(each).buffer_unordered(HEADS_READ_AT_ONCE).collect().await;
    outcomes.into_iter().collect()
}

/// The failure, unless it is an outage, which the wall reports, or has the cause of the last one.
fn new_fault(outcome: Result<()>, last: &mut Option<Cause>) -> Option<Error> {
    let error = outcome.err().filter(|error| !error.is_outage())?;
    (last.replace(error.cause) != Some(error.cause)).then_some(error)
}
