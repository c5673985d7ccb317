//! Each queue's counts, and its depth over the last minutes.

use askama::Template;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::base::{Message, Period};
use crate::history::{Measure, SeriesId};
use crate::panels::view::Trend;
use crate::panels::{Files, Kind, Query, View, former_lists};
use crate::queues::watched::Depths;
use crate::rows::{Level, Style};
use crate::sources::readers::queues::{CountedQueue, QueueCounts, Selection};
use crate::sources::{Source, Typed, Unreadable, WallSettings};
use crate::store;

const DEFAULT_WARN_ABOVE: u64 = 1000;
/// A depth moves with every job, so by default it must fall by a fifth of its limit to be calm.
const MARGINS_A_LIMIT: u64 = 5;

/// The options of a `queues` panel.
#[derive(Deserialize, Template, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[template(path = "panels/queues.html")]
pub struct Queues {
    queues: Selection,
    /// A queue with more ready jobs is marked. By default 1,000.
    warn_above: Option<u64>,
    critical_above: Option<u64>,
    r#for: Option<Period>,
    /// By default a fifth of each limit.
    margin: Option<f64>,
    window: Period,
}

impl Default for Queues {
    fn default() -> Self {
        Self {
            queues: Selection::default(),
            warn_above: None,
            critical_above: None,
            r#for: None,
            margin: None,
            window: Period::secs(300),
        }
    }
}

/// The queues, in order.
#[derive(Serialize)]
pub struct Data {
    items: Vec<ShownQueue>,
    #[serde(flatten)]
    unreadable: Unreadable,
}

/// One line of the panel.
#[derive(Serialize)]
struct ShownQueue {
    name: String,
    #[serde(flatten)]
    depths: Depths,
    /// Why it has no counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Message>,
    /// When the next job to be claimed became ready.
    oldest_at: Option<i64>,
    /// It has a `level`.
    warning: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    level: Option<Level>,
    paused: bool,
    /// No queue has this name, or none yet.
    unknown: bool,
    history: Trend,
}

impl Kind for Queues {
    type Memory = ();
    type Data = Data;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        query.source = Some(Source::Typed(Typed::QueueCounts(self.queues.clone())));
        Ok(())
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<Data> {
        let QueueCounts { queues, unreadable } = view.contents.value();
        let measures = queues.iter().map(|queue| ready_jobs(queue, self.window)).collect();
        let trends = view.trends(measures, self.window).await;
        view.redraw_at_next_step(self.window);
        let mut items = Vec::new();
        for (CountedQueue { keys, counts, error }, history) in queues.iter().zip(trends) {
            let depths = counts.state.depths;
            // A queue that does not exist has no jobs, so its alarm ends.
            let ready = depths.ready.or(keys.is_unknown.then_some(0));
            let limits = self.limits(ready.unwrap_or(0));
            let level = view.show(&keys.name, Some(&Json::from(ready)), &limits).verdict.level;
            items.push(ShownQueue {
                name: keys.name.clone(),
                depths,
                error: error.clone(),
                oldest_at: counts.oldest_at,
                warning: level.is_some(),
                level,
                paused: counts.state.is_paused,
                unknown: keys.is_unknown,
                history,
            });
        }
        Ok(Data { items, unreadable: unreadable.clone() })
    }

    fn html(&self, _: &WallSettings) -> Option<askama::Result<String>> {
        Some(self.render())
    }

    fn records_history(&self) -> bool {
        true
    }

    fn has_limits(&self) -> bool {
        true
    }
}

impl Queues {
    /// Its limits for a queue with so many ready jobs, with their defaults. Each limit has a margin
    /// of its own, and the one that counts is that of the highest limit that the queue is near.
    fn limits(&self, ready: u64) -> Style {
        let default_comes_first = self.critical_above.is_none_or(|at| at > DEFAULT_WARN_ABOVE);
        let warn_above = self.warn_above.or(default_comes_first.then_some(DEFAULT_WARN_ABOVE));
        // No queue is emptier than empty, so a wider margin would hold its alarm for ever.
        let margin_of = |limit: u64| {
            let default = limit.div_ceil(MARGINS_A_LIMIT) as f64;
            self.margin.map_or(default, f64::abs).min(limit as f64)
        };
        let is_near = |limit: &u64| ready as f64 > *limit as f64 - margin_of(*limit);
        Style {
            warn_above: warn_above.map(|limit| limit as f64),
            critical_above: self.critical_above.map(|limit| limit as f64),
            r#for: self.r#for,
            margin: self.critical_above.filter(is_near).or(warn_above).map(margin_of),
            ..Style::default()
        }
    }
}

/// A queue's series goes by its keys, so that it outlasts a new `name`.
fn ready_jobs(CountedQueue { keys, counts, .. }: &CountedQueue, window: Period) -> Measure {
    let names = Vec::from_iter(keys.ready.iter().map(|(key, _)| key.to_string()));
    let id = SeriesId::of(&json!(["ready", keys.named_connection, names]));
    let ready = counts.state.depths.ready.map(|ready| ready as f64);
    Measure {
        former_list: Some(former_lists::of_queue(keys, window)),
        ..Measure::plain(id, keys.name.clone(), ready)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::Verdict;

    #[test]
    fn each_limit_has_its_own_margin_and_an_empty_queue_is_calm() {
        for (settings, depths, expected) in [
            ("", &[1000, 1001, 801, 800][..], "-ww-"),
            ("warn_above = 2\nmargin = 5", &[3, 1, 0], "ww-"),
            ("warn_above = 0\ncritical_above = 1000", &[1001, 1000, 801, 800, 1, 0], "cccww-"),
            ("warn_above = 100\ncritical_above = 1000", &[1001, 801, 81, 80], "ccw-"),
            ("warn_above = 900\ncritical_above = 1000", &[850, 901, 850, 721, 720], "-www-"),
            ("critical_above = 10\nmargin = 50", &[11, 1, 0], "cc-"),
        ] {
            let panel: Queues = toml::from_str(settings).unwrap();
            let mut verdict = Verdict::default();
            let levels = depths.iter().map(|ready| {
                verdict = panel.limits(*ready).verdict(&Json::from(*ready), verdict);
                match verdict.level {
                    Some(Level::Critical) => 'c',
                    Some(Level::Warning) => 'w',
                    None => '-',
                }
            });
            assert_eq!(String::from_iter(levels), expected, "{settings}");
        }
    }
}
