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

use super::head::{FoldRules, SeriesSample};
use super::series::SAVE_EVERY;
use super::{Measure, Recording, Series, SeriesId};
use crate::base::{Name, millis_until, now_ms};
use crate::store::{Error, Store};

const SAVES_AT_ONCE: usize = 16;
const LAST_SAVE_TIMEOUT: Duration = Duration::from_millis(1600);
/// A series that no panel shows stays this long, for its last save or for a panel that a save restarts.
const LINGER: Duration = Duration::from_secs(30);

/// Holds every series that a panel of this instance records.
pub struct Recorder {
    store: Store,
    state: Mutex<State>,
}

/// What the recorder's lock guards.
struct State {
    zone: TimeZone,
    series: HashMap<SeriesId, ActiveSeries>,
    panels: BTreeMap<Name, Weak<Recording>>,
}

/// A series in use, with when it was last used and when it is next saved.
struct ActiveSeries {
    series: Arc<Series>,
    used_at: Instant,
    save_at: Instant,
}

impl Recorder {
    pub fn new(store: Store) -> Arc<Self> {
        let state = State { zone: TimeZone::UTC, series: HashMap::new(), panels: BTreeMap::new() };
        Arc::new(Self { store, state: state.into() })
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
            series: Arc::new(Series::new(measure.id, self.store.clone(), rules)),
            used_at: Instant::now(),
            save_at: Instant::now(),
        });
        active.series.is_stored.fetch_or(is_stored, Relaxed);
        active.series.clone()
    }

    /// Samples and saves until `stop`, and then saves what is left.
    pub async fn run(self: Arc<Self>, stop: CancellationToken) {
        let loops = async { tokio::join!(self.keep_sampling(), self.keep_saving()) };
        stop.run_until_cancelled(loops).await;
        match timeout(LAST_SAVE_TIMEOUT, self.save(true)).await {
            Ok(None) => {}
            Ok(Some(error)) => info!("the last seconds of history were not stored: {error}"),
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

    async fn keep_saving(&self) {
        let mut fault = None;
        loop {
            sleep(millis_until(1000, now_ms())).await;
            if let Some(error) = self.save(false).await.filter(|error| !error.is_outage())
                && fault.replace(error.cause) != Some(error.cause)
            {
                // A Redis user that may only read is a set-up of its own, and no fault.
                info!("history is kept in memory only, until Redis takes it: {}", error.reason);
            }
        }
    }

    /// Returns a failure, if there was any.
    async fn save(&self, is_last: bool) -> Option<Error> {
        let save = |(id, series): (SeriesId, Arc<Series>)| async move {
            let outcome = series.save(is_last).await;
            if let Some(active) = self.state.lock().series.get_mut(&id)
                && !matches!(outcome, Ok(false))
            {
                // Less half a round, or it would just miss the round that it is due in.
                active.save_at = Instant::now() + SAVE_EVERY - Duration::from_millis(500);
            }
            outcome.err()
        };
        let saves = stream::iter(self.due(is_last)).map(save).buffer_unordered(SAVES_AT_ONCE);
        saves.collect::<Vec<_>>().await.into_iter().flatten().next()
    }

    fn due(&self, is_last: bool) -> Vec<(SeriesId, Arc<Series>)> {
        let state = self.state.lock();
        let now = Instant::now();
        let second = now_ms() / 1000;
        let is_due = |(_, active): &(&SeriesId, &ActiveSeries)| {
            let oldest = active.series.local.lock().unsaved.front().copied();
            let is_time = match oldest {
                Some(SeriesSample { at, .. }) => {
                    is_last || (active.save_at <= now && at / 1000 != second)
                }
                // With nothing to save, it may still have been corrected on another instance.
                None => !is_last && active.save_at <= now && active.series.is_idle(),
            };
            active.series.is_stored() && is_time
        };
        let due = state.series.iter().filter(is_due);
        due.map(|(id, active)| (*id, active.series.clone())).collect()
    }
}
