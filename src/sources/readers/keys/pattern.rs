//! A pattern of keys.

use std::fmt;

use serde::Deserialize;

use super::read_as::Decoding;
use crate::base::{Encoding, Message, message};
use crate::sources::{Expected, Watch};
use crate::store::changes::Interest;
use crate::store::{Key, KeyType};

const MAX_PATTERN_BYTES: usize = 1024;

/// A pattern of keys. Only `*` is special, and letter case counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    text: String,
    /// How to read the keys' names, and what they hold.
    pub decoding: Decoding,
}

impl TryFrom<String> for Pattern {
    type Error = Message;

    fn try_from(text: String) -> Result<Self, Message> {
        match text.trim() {
            text if text.len() > MAX_PATTERN_BYTES => Err(message!(
                "a pattern may have at most {MAX_PATTERN_BYTES} bytes",
                MAX_PATTERN_BYTES
            )),
            text if text.contains('*') => {
                Ok(Self { text: text.to_owned(), decoding: Decoding::default() })
            }
            _ => Err(message!("`keys` needs a `*`, as in \"device:*\"; for one key, write `key`")),
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl Pattern {
    fn prefix(&self) -> Key {
        self.text.split('*').next().unwrap_or_default().to_owned().into()
    }

    /// As much of the prefix as is the same in UTF-8 and in the encoding, so that one scan finds both.
    pub fn scanned_prefix(&self) -> Key {
        let plain = self.prefix();
        let Some(respelled) = plain.respelled(self.decoding.encoding) else { return plain };
        let pairs = plain.0.into_iter().zip(respelled.0);
        Key(pairs.map_while(|(a, b)| (a == b).then_some(a)).collect())
    }

    pub fn watches(&self) -> Vec<Watch> {
        let prefixes = self.prefix().spellings(self.decoding.encoding);
        prefixes
            .map(|key| Watch::new(Interest::prefix(key, KeyType::ALL), Expected::Rows))
            .collect()
    }

    pub fn fits(&self, key: &[u8]) -> bool {
        self.name_of(&Key(key.to_vec())).is_some()
    }

    /// What lies from the first `*` to the last, if the key fits.
    pub fn name_of(&self, key: &Key) -> Option<String> {
        let decoded = key.name(self.decoding.encoding).ok().and_then(|name| self.middle_of(&name));
        decoded.or_else(|| self.middle_of(&key.to_string()))
    }

    /// The error says why the name of a key that fits cannot be shown.
    pub fn check_name(&self, key: &Key) -> Result<(), Message> {
        match (key.name(self.decoding.encoding), key.name(Encoding::default())) {
            (Err(cause), Err(_)) => Err(message!("the name of {key} is {cause}", key, cause)),
            _ => Ok(()),
        }
    }

    fn middle_of(&self, name: &str) -> Option<String> {
        let mut literals = self.text.split('*');
        let middle = name.strip_prefix(literals.next()?)?.strip_suffix(literals.next_back()?)?;
        literals.try_fold(middle, |rest, literal| Some(rest.split_once(literal)?.1))?;
        Some(middle.to_owned())
    }
}

crate::base::schema::schemas! {
    Pattern: { "type": "string", "examples": ["device:*"] },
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
            let pattern = Pattern::try_from(pattern.to_owned()).unwrap();
            let key = Key::from(key.to_owned());
            assert_eq!(pattern.name_of(&key).as_deref(), name, "{key}");
            assert_eq!(pattern.name_of(&key.java_twin()).as_deref(), name, "{key}");
        }
    }

    #[test]
    fn a_name_fits_in_the_encoding_too() {
        let encoding = Encoding::try_from("GBK".to_owned()).unwrap();
        let pattern =
            Pattern { text: "a:电表:*".into(), decoding: Decoding { encoding, read_as: None } };
        assert_eq!(pattern.scanned_prefix().0, b"a:");
        for key in Key::from("a:电表:东楼".to_owned()).spellings(encoding) {
            assert_eq!(pattern.name_of(&key).as_deref(), Some("东楼"), "{key}");
            assert_eq!(pattern.check_name(&key), Ok(()));
        }
    }
}
