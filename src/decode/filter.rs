//! Which metrics to keep.

use serde::Deserialize;

use crate::model::Glob;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MetricFilter {
    include: Vec<Glob>,
    exclude: Vec<Glob>,
}

impl MetricFilter {
    pub fn keeps(&self, metric: &str) -> bool {
        let any = |globs: &[Glob]| globs.iter().any(|glob| glob.matches(metric));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }
}
