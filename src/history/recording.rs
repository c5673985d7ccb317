//! One panel's part in the recorder: which values it has now, and whether they are current.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tracing::warn;

use super::head::SeriesSample;
use super::{Measure, Reach, Recorder, Series, SeriesId};
use crate::base::{Name, now_ms};
use crate::rows::counter::Skip;

/// Groups or queues that come and go would otherwise fill Redis with series. It is above the
/// default of `limits.queues`.
const MOST_STORED_A_DAY: usize = 300;
/// A panel that measures rows over a period may store this many more.
const MOST_PERIOD_ROWS_A_DAY: usize = 1000;
const MOST_UNCOUNTED_LISTED: usize = 50;
const DAY: Duration = Duration::from_secs(86_400);

/// The values that one panel has now, which are sampled for as long as it is live.
pub struct Recording {
    recorder: Arc<Recorder>,
    panel: Name,
    state: Mutex<State>,
}

/// A change that a panel's counter did not count.
#[derive(Clone)]
pub struct Uncounted {
    /// Of the series or the device.
    pub name: String,
    pub skip: Skip,
}

/// What a recording's lock guards.
struct State {
    /// `None` for a panel that has not recorded anything.
    measures: Option<Vec<(Measure, Arc<Series>)>>,
    /// The rows that it measures over a period.
    period_rows: Vec<(Measure, Arc<Series>)>,
    is_paused: bool,
    /// The last drawing has said which of `period_rows` are stale, so a pause need not stop the rest.
    has_sorted_rows: bool,
    /// Only the feed can tell whether its source is old.
    follows_max_age: bool,
    today: DailyQuota,
    uncounted: Vec<Uncounted>,
}

/// Why a panel's values are sampled.
#[derive(Clone, Copy)]
enum Trigger {
    Drawn,
    Second,
}

/// The series that a panel has stored within a day, of which there may be only so many.
struct DailyQuota {
    since: Instant,
    stored: HashSet<SeriesId>,
    period_rows: HashSet<SeriesId>,
    has_warned: bool,
}

impl Recording {
    pub(super) fn new(recorder: Arc<Recorder>, panel: Name) -> Self {
        let state = State {
            measures: None,
            period_rows: Vec::new(),
            is_paused: false,
            has_sorted_rows: false,
            follows_max_age: false,
            today: DailyQuota::new(),
            uncounted: Vec::new(),
        };
        Self { recorder, panel, state: state.into() }
    }

    /// These values hold until the next call. Returns the series of each, loaded as far as `reach`.
    pub async fn record(&self, measures: Vec<Measure>, reach: Reach) -> Vec<Arc<Series>> {
        let pairs = self.prepare(measures, reach).await;
        let series = pairs.iter().map(|(_, series)| series.clone()).collect();
        let mut state = self.state.lock();
        state.measures = Some(pairs);
        state.sample(Trigger::Drawn);
        series
    }

    /// The same for the rows that it measures over a period, which leaves the others as they are.
    pub async fn record_for_periods(
        &self,
        measures: Vec<Measure>,
        reach: Reach,
    ) -> Vec<Arc<Series>> {
        let pairs = self.prepare(measures, reach).await;
        let series = pairs.iter().map(|(_, series)| series.clone()).collect();
        let mut state = self.state.lock();
        state.period_rows = pairs;
        state.has_sorted_rows = !state.follows_max_age;
        state.sample(Trigger::Drawn);
        series
    }

    async fn prepare(&self, measures: Vec<Measure>, reach: Reach) -> Vec<(Measure, Arc<Series>)> {
        let series = Vec::from_iter(measures.iter().map(|measure| self.admit(measure)));
        let pairs = Vec::from_iter(measures.into_iter().zip(series));
        join_all(pairs.iter().map(|(measure, series)| series.prepare(measure, reach))).await;
        for (measure, series) in pairs.iter().filter(|(measure, _)| !measure.is_stale) {
            let is_loaded = series.is_loaded();
            let mut local = series.local.lock();
            if measure.value.is_none() {
                if local.admit_read(measure.read) {
                    local.note_absence(now_ms());
                }
            } else if measure.is_new_count && is_loaded && local.head.at == 0 {
                measure.sample(now_ms(), 0.0).into_iter().for_each(|zero| local.add(zero));
            }
        }
        pairs
    }

    fn admit(&self, measure: &Measure) -> Arc<Series> {
        let today = &mut self.state.lock().today;
        if today.since.elapsed() > DAY {
            *today = DailyQuota::new();
        }
        let (stored, most) = match measure.feeds_only_a_period {
            true => (&mut today.period_rows, MOST_PERIOD_ROWS_A_DAY),
            false => (&mut today.stored, MOST_STORED_A_DAY),
        };
        let is_stored =
            stored.contains(&measure.id) || (stored.len() < most && stored.insert(measure.id));
        if !is_stored && !std::mem::replace(&mut today.has_warned, true) {
            let panel = &self.panel;
            warn!("panel {panel}: past {most} series a day, history is in memory only");
        }
        self.recorder.series(measure, is_stored)
    }

    /// While its source is old, or cannot be read, a panel's values are not sampled.
    pub fn pause(&self) {
        self.state.lock().is_paused = true;
    }

    /// For a panel with a `max_age`, whose source is known not to be old only after a drawing.
    pub fn follow_max_age(&self) {
        self.state.lock().follows_max_age = true;
        self.pause();
    }

    /// Until the next `record_for_periods`, a pause stops the rows too.
    pub fn doubt_rows(&self) {
        self.state.lock().has_sorted_rows = false;
    }

    /// Ends a pause. Returns whether that gave samples which the panel has yet to draw.
    pub fn resume(&self) -> bool {
        let mut state = self.state.lock();
        let was_paused = std::mem::take(&mut state.is_paused);
        if was_paused {
            state.sample(Trigger::Drawn);
        }
        was_paused && (state.measures.is_some() || !state.period_rows.is_empty())
    }

    /// The values that the panel shows.
    pub fn shown_measures(&self) -> Option<Vec<(Measure, Arc<Series>)>> {
        self.state.lock().measures.clone()
    }

    /// The same, or the rows that its figures are worked out from, in which they can be corrected.
    pub fn measures(&self) -> Option<Vec<(Measure, Arc<Series>)>> {
        let State { measures, period_rows, .. } = &*self.state.lock();
        if period_rows.is_empty() { measures.clone() } else { Some(period_rows.clone()) }
    }

    /// Keeps the first of them for the console.
    pub fn set_uncounted(&self, mut all: Vec<Uncounted>) {
        all.truncate(MOST_UNCOUNTED_LISTED);
        self.state.lock().uncounted = all;
    }

    pub fn uncounted(&self) -> Vec<Uncounted> {
        self.state.lock().uncounted.clone()
    }

    pub(super) fn sample(&self) {
        self.state.lock().sample(Trigger::Second);
    }
}

impl DailyQuota {
    fn new() -> Self {
        Self {
            since: Instant::now(),
            stored: HashSet::new(),
            period_rows: HashSet::new(),
            has_warned: false,
        }
    }
}

impl State {
    fn sample(&self, trigger: Trigger) {
        let holds = |one: &Measure| !one.is_stale && one.ends_at.is_none_or(|end| now_ms() < end);
        let shown = self.measures.iter().flatten().filter(|_| !self.is_paused);
        let rows = self.period_rows.iter().filter(|_| !self.is_paused || self.has_sorted_rows);
        for (measure, series) in shown.chain(rows).filter(|(measure, _)| holds(measure)) {
            let mut local = series.local.lock();
            if measure.awaited_since.is_some_and(|since| (1..=since).contains(&local.head.at)) {
                continue;
            }
            let Some(own) = measure.value.and_then(|value| measure.sample(now_ms(), value)) else {
                continue;
            };
            let is_outdated = match trigger {
                Trigger::Drawn => !local.admit_read(measure.read),
                Trigger::Second => local.is_absent() && local.has_newer_than(measure.read),
            };
            if is_outdated {
                continue;
            }
            match (trigger, local.latest, &measure.rows) {
                // Another panel on the same source may have drawn a later value, which must not be undone.
                (Trigger::Second, Some(latest), _) => {
                    local.add(SeriesSample { at: own.at, ..latest })
                }
                (_, _, Some(rows)) => local.add_sum(own, rows),
                (_, _, None) => local.add(own),
            }
        }
    }
}
