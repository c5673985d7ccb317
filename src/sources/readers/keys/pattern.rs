//! A pattern of keys.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::{fmt, sync::Arc};

use serde::Deserialize;

use super::read_as::Decoding;
use crate::base::{Encoding, Message, message};
use crate::sources::dated::{PLACEHOLDER, common_prefix};
use crate::sources::{Expected, Watch};
use crate::store::changes::Interest;
use crate::store::{Key, KeyType};

const MAX_PATTERN_BYTES: usize = 1024;

/// A pattern of keys. Only `*` is special, and letter case counts.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    text: String,
    /// How to read the keys' names, and what they hold.
    pub decoding: Decoding,
    /// With these, `{date}` stands for any one of them.
    dates: Option<Arc<Dates>>,
}

/// The dates of a period, as keys have them.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Dates {
    texts: BTreeSet<String>,
    /// In bytes.
    lengths: BTreeSet<usize>,
}

/// How a key fits a pattern.
struct Fit<'a> {
    name: String,
    date: Option<&'a str>,
}

/// Digests name stored notes, so a pattern with no dates has nothing of them in its hash.
impl Hash for Pattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.text, self.decoding).hash(state);
        if let Some(dates) = &self.dates {
            dates.hash(state);
        }
    }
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
                Ok(Self { text: text.to_owned(), decoding: Decoding::default(), dates: None })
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
    pub fn on_date(&self, date: &str) -> Self {
        Self { text: self.text.replace(PLACEHOLDER, date), ..self.clone() }
    }

    pub fn on_dates(&self, dates: impl Iterator<Item = String>) -> Self {
        let texts = BTreeSet::from_iter(dates);
        let lengths = texts.iter().map(String::len).collect();
        Self { dates: Some(Arc::new(Dates { texts, lengths })), ..self.clone() }
    }

    fn prefix(&self) -> Key {
        let start = self.text.split('*').next().unwrap_or_default();
        let Some(dates) = &self.dates else { return start.to_owned().into() };
        common_prefix(dates.texts.iter().map(|date| start.replace(PLACEHOLDER, date))).into()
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
        Some(self.fit_of(key)?.name)
    }

    /// Which of the pattern's dates the key has.
    pub fn date_of(&self, key: &Key) -> Option<&str> {
        self.fit_of(key)?.date
    }

    fn fit_of(&self, key: &Key) -> Option<Fit<'_>> {
        let decoded = key.name(self.decoding.encoding).ok().and_then(|name| self.fit(&name));
        decoded.or_else(|| self.fit(&key.to_string()))
    }

    /// The error says why the name of a key that fits cannot be shown.
    pub fn check_name(&self, key: &Key) -> Result<(), Message> {
        match (key.name(self.decoding.encoding), key.name(Encoding::default())) {
            (Err(cause), Err(_)) => Err(message!("the name of {key} is {cause}", key, cause)),
            _ => Ok(()),
        }
    }

    /// It tries only the dates that the name has in it, since a year has many. The longest come
    /// first, or `1/12` could be taken for `1/1`.
    fn fit(&self, name: &str) -> Option<Fit<'_>> {
        let Some(dates) = &self.dates else {
            return Some(Fit { name: middle_of(name, &self.text)?, date: None });
        };
        let pieces_of = |&length| (0..name.len()).filter_map(move |at| name.get(at..at + length));
        let pieces = dates.lengths.iter().rev().flat_map(pieces_of);
        pieces.filter_map(|piece| dates.texts.get(piece)).find_map(|date| {
            let name = middle_of(name, &self.text.replace(PLACEHOLDER, date))?;
            Some(Fit { name, date: Some(date) })
        })
    }
}

fn middle_of(name: &str, pattern: &str) -> Option<String> {
    let mut literals = pattern.split('*');
    let middle = name.strip_prefix(literals.next()?)?.strip_suffix(literals.next_back()?)?;
    literals.try_fold(middle, |rest, literal| Some(rest.split_once(literal)?.1))?;
    Some(middle.to_owned())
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
    fn a_dated_pattern_fits_the_keys_of_its_dates() {
        let dates = || ["1/1", "1/2", "1/12"].map(String::from).into_iter();
        for (pattern, prefix, key, fit) in [
            ("n:{date}:*", "n:1/", "n:1/12:东", Some(("1/12", "东"))),
            ("n:{date}:*", "n:1/", "n:1/3:1/2", None),
            ("n:*:{date}", "n:", "n:1/12:1/2", Some(("1/2", "1/12"))),
            ("n:*:{date}", "n:", "n:a:1/13", None),
        ] {
            let pattern = Pattern::try_from(pattern.to_owned()).unwrap().on_dates(dates());
            let key = Key::from(key.to_owned());
            assert_eq!(pattern.prefix().to_string(), prefix);
            assert_eq!(pattern.date_of(&key).zip(pattern.name_of(&key).as_deref()), fit, "{key}");
        }
    }

    #[test]
    fn a_name_fits_in_the_encoding_too() {
        let encoding = Encoding::try_from("GBK".to_owned()).unwrap();
        let pattern = Pattern {
            text: "a:电表:*".into(),
            decoding: Decoding { encoding, read_as: None },
            dates: None,
        };
        assert_eq!(pattern.scanned_prefix().0, b"a:");
        for key in Key::from("a:电表:东楼".to_owned()).spellings(encoding) {
            assert_eq!(pattern.name_of(&key).as_deref(), Some("东楼"), "{key}");
            assert_eq!(pattern.check_name(&key), Ok(()));
        }
    }
}
