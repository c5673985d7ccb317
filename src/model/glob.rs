//! Text with wildcards.

use regex_lite::Regex;
use serde::Deserialize;

/// A name in any letter case, in which `*` stands for any text.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Glob(Regex);

impl Glob {
    /// The same for globs that differ only in letter case.
    pub fn canonical(&self) -> String {
        self.0.as_str().to_lowercase()
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

impl TryFrom<String> for Glob {
    type Error = regex_lite::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let literals: Vec<_> = text.trim().split('*').map(regex_lite::escape).collect();
        Regex::new(&format!("(?is)^{}$", literals.join(".*"))).map(Self)
    }
}
