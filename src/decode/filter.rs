//! Which metrics to keep.

use serde::Deserialize;

use crate::base::{Glob, names_metric};

/// The `[filter]` table, and the metrics that other settings ask to keep.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MetricFilter {
    include: Vec<Glob>,
    exclude: Vec<Glob>,
    /// The metrics that the user has given `states`.
    #[serde(skip)]
    pub with_states: Vec<String>,
    /// The metrics that have any settings, and so are measurements.
    #[serde(skip)]
    pub with_settings: Vec<String>,
}

impl MetricFilter {
    pub fn keeps(&self, metric: &str) -> bool {
        let any = |globs: &[Glob]| globs.iter().any(|glob| glob.matches(metric));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }

    pub(super) fn has_settings(&self, metric: &str) -> bool {
        self.with_settings.iter().any(|name| names_metric(name, metric))
    }

    pub(super) fn keeps_text(&self, metric: &str) -> bool {
        self.with_states.iter().any(|name| names_metric(name, metric))
    }
}
