//! Text with wildcards.

use serde::Deserialize;

/// A name in any letter case, in which `*` stands for any text.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub struct Glob(String);

impl Glob {
    /// The same for globs that differ only in letter case.
    pub fn canonical(&self) -> String {
        self.0.clone()
    }

    /// Of two globs that match one name, the higher says more about it.
    pub fn precision(&self) -> usize {
        self.0.bytes().filter(|byte| *byte != b'*').count()
    }

    pub fn matches(&self, text: &str) -> bool {
        let Some((head, rest)) = self.0.split_once('*') else {
            return text.eq_ignore_ascii_case(&self.0);
        };
        let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
        let text = text.to_ascii_lowercase();
        let inner = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
        let after = |text, part| str::split_once(text, part).map(|(_, after)| after);
        inner.and_then(|inner| middle.split('*').try_fold(inner, after)).is_some()
    }
}

impl From<String> for Glob {
    fn from(text: String) -> Self {
        Self(text.trim().to_ascii_lowercase())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_any_text_and_all_else_is_itself() {
        for (glob, matching, others) in [
            (" TH-1", "th-1", "th-10 xth-1"),
            ("*", " a", ""),
            ("a*a", "aa aXa", "a ab"),
            ("*.温*度*", ".温度 x.温湿度y", "x温度 .度温"),
            ("a**[b]", "a[b] A-[B]", "ab"),
        ] {
            let glob = Glob::from(glob.to_owned());
            assert!(matching.split(' ').all(|text| glob.matches(text)), "{glob:?}");
            assert!(!others.split_whitespace().any(|text| glob.matches(text)), "{glob:?}");
        }
    }
}
