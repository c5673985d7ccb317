//! The small chart of a `stat` or a queue: 60 steps of a recorded series.

use std::sync::Arc;

use serde::Serialize;

use super::View;
use crate::base::{Period, millis_until};
use crate::history::{Measure, Reach, Series, Tier, merged_by};

const STEPS: i64 = 60;

/// A value's recent history.
#[derive(Default, Serialize)]
pub struct Trend {
    /// Points further apart than this have a gap between them.
    step_ms: i64,
    /// Epoch ms and the first value of each step, oldest first.
    points: Vec<(i64, f64)>,
}

pub fn trend_step_ms(window: Period) -> i64 {
    (window.millis() / STEPS).max(1000)
}

impl View<'_> {
    pub fn redraw_at_next_step(&mut self, window: Period) {
        self.redraw_in(millis_until(trend_step_ms(window), self.now));
    }

    /// Records the measures, and gives each one's trend.
    pub async fn trends(&self, measures: Vec<Measure>, window: Period) -> Vec<Trend> {
        let Some(recording) = self.recording() else {
            return measures.iter().map(|_| Trend::default()).collect();
        };
        let step_ms = trend_step_ms(window);
        let tier = Tier::coarsest_within(step_ms);
        let step_start = |at: i64| at - at.rem_euclid(step_ms);
        let scales = Vec::from_iter(measures.iter().map(|measure| measure.scale));
        let series = recording.record(measures, Reach::of(tier, window.millis() + step_ms)).await;
        let from = step_start(self.now) - window.millis() / step_ms * step_ms;
        // A line across the start of a period would show a fall that is none.
        let from =
            self.query.present_period(self.now).map_or(from, |period| period.start.max(from));
        let trend = |(series, scale): (Arc<Series>, f64)| {
            let steps = merged_by(&series.buckets(tier, from), step_start);
            let points = steps.iter().map(|step| (step.start, step.scaled(scale).first)).collect();
            Trend { step_ms, points }
        };
        series.into_iter().zip(scales).map(trend).collect()
    }
}
