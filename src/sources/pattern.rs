//! A pattern of keys.

use std::fmt;

use serde::Deserialize;

use crate::store::{Key, KeyType, changes::Interest};

const MAX_PATTERN_BYTES: usize = 1024;

/// Only `*` is special, and letter case counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(String);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim() {
            text if text.len() > MAX_PATTERN_BYTES => {
                Err(format!("a pattern may have at most {MAX_PATTERN_BYTES} bytes"))
            }
            text if text.contains('*') => Ok(Self(text.to_owned())),
            _ => Err("`keys` needs a `*`, as in \"device:*\"; for one key, write `key`".into()),
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Pattern {
    pub fn prefix(&self) -> Key {
        self.0.split('*').next().unwrap_or_default().to_owned().into()
    }

    pub fn interests(&self) -> [Interest; 2] {
        [self.prefix(), self.prefix().java_twin()].map(|key| Interest::prefix(key, KeyType::ALL))
    }

    /// What lies from the first `*` to the last, if the key fits.
    pub fn name_of(&self, key: &Key) -> Option<String> {
        let (name, mut literals) = (key.to_string(), self.0.split('*'));
        let middle = name.strip_prefix(literals.next()?)?.strip_suffix(literals.next_back()?)?;
        literals.try_fold(middle, |rest, literal| Some(rest.split_once(literal)?.1))?;
        Some(middle.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rows_name_is_what_the_stars_matched() {
        for (pattern, key, name) in [
            ("device:*", "device:泵-1", Some("泵-1")),
            ("device:*", "Device:1", None),
            ("device:*:state", "device:a:b:state", Some("a:b")),
            ("device:*:state", "device:state", None),
            ("site:*:meter:*", "site:n:meter:7", Some("n:meter:7")),
            ("site:*:meter:*", "site:n:door:7", None),
            ("a[1]?:*", "a[1]?:x", Some("x")),
            ("a[1]?:*", "a1b:x", None),
        ] {
            let (pattern, key) = (Pattern(pattern.into()), Key::from(key.to_owned()));
            assert_eq!(pattern.name_of(&key).as_deref(), name, "{key}");
            assert_eq!(pattern.name_of(&key.java_twin()).as_deref(), name, "{key}");
        }
    }
}
