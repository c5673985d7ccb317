//! Which metrics to keep.

use regex_lite::Regex;
use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MetricFilter {
    include: Vec<Glob>,
    exclude: Vec<Glob>,
}

impl MetricFilter {
    pub fn keeps(&self, metric: &str) -> bool {
        let any = |globs: &[Glob]| globs.iter().any(|glob| glob.0.is_match(metric));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }
}

/// A name in any letter case, in which `*` stands for any text.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Glob(Regex);

impl TryFrom<String> for Glob {
    type Error = regex_lite::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let literals: Vec<_> = text.trim().split('*').map(regex_lite::escape).collect();
        Regex::new(&format!("(?is)^{}$", literals.join(".*"))).map(Self)
    }
}
