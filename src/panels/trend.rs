//! The small chart of a `stat` or a queue: 60 steps of a recorded series.

use std::{sync::Arc, time::Duration};

use serde::Serialize;

use crate::base::{Period, millis_until};
use crate::history::{Measure, Reach, Recording, Series, Tier, merged_by};

const STEPS: i64 = 60;

#[derive(Default, Serialize)]
pub struct Trend {
    /// Points further apart than this have a gap between them.
    step_ms: i64,
    /// Epoch ms and the first value of each step, oldest first.
    points: Vec<(i64, f64)>,
}

pub fn step_ms(window: Period) -> i64 {
    (window.millis() / STEPS).max(1000)
}

pub fn next_step_in(window: Period, now: i64) -> Duration {
    millis_until(step_ms(window), now)
}

/// Records the measures, and gives each one's trend. A former list's name ends with its step.
pub async fn trends(
    recording: &Recording,
    mut measures: Vec<Measure>,
    (window, now): (Period, i64),
) -> Vec<Trend> {
    let step_ms = step_ms(window);
    let tier = Tier::coarsest_within(step_ms);
    let slot = |at: i64| at - at.rem_euclid(step_ms);
    let lists = measures.iter_mut().filter_map(|measure| measure.former_list.as_mut());
    lists.for_each(|list| *list = format!("{list}:{step_ms}"));
    let scales = Vec::from_iter(measures.iter().map(|measure| measure.scale));
    let series = recording.record(measures, Reach::of(tier, window.millis() + step_ms)).await;
    let from = slot(now) - window.millis() / step_ms * step_ms;
    let trend = |(series, scale): (Arc<Series>, f64)| {
        let steps = merged_by(&series.buckets(tier, from), slot);
        let points = steps.iter().map(|step| (step.start, step.scaled(scale).first)).collect();
        Trend { step_ms, points }
    };
    series.into_iter().zip(scales).map(trend).collect()
}
