//! A number's recent history, kept in Redis so that every instance shows the same.

use std::time::Duration;

use serde::Serialize;

use crate::model::{Period, millis_until};
use crate::store::Store;

const POINTS: usize = 60;

#[derive(Clone, Default, Serialize)]
pub struct Series {
    /// Points further apart than this have a gap between them.
    pub step_ms: i64,
    /// Epoch ms and value, oldest first.
    pub points: Vec<(i64, f64)>,
}

pub fn step_ms(window: Period) -> i64 {
    (window.millis() / POINTS as i64).max(1000)
}

pub fn next_sample_in(window: Period, now: i64) -> Duration {
    millis_until(step_ms(window), now)
}

impl Series {
    /// Takes a sample if one is due.
    pub async fn record(
        &mut self,
        store: Option<&Store>,
        name: &str,
        window: Period,
        (now, value): (i64, f64),
    ) {
        self.step_ms = step_ms(window);
        let slot = now - now % self.step_ms;
        if self.points.last().is_some_and(|(last, _)| *last == slot) {
            return;
        }
        let name = format!("{name}:{}", self.step_ms);
        let sample = async {
            store?.sample(&name, (slot, value), POINTS + 1, window.millis() * 2).await.ok()
        };
        match sample.await {
            Some(shared) => self.points = shared,
            // Without a Redis to write to there is still a history, though one that a restart forgets.
            None => self.points.push((slot, value)),
        }
        self.points.retain(|(at, _)| (slot - window.millis()..=slot).contains(at));
        self.points.drain(..self.points.len().saturating_sub(POINTS + 1));
    }
}
