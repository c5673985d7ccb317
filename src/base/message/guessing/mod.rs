//! keywall's messages in Chinese. Logs and programs need the English, so a message is made in
//! English, and translated where it leaves for a person.

mod catalogue;
mod reading;
mod template;

use reading::Reading;

/// A longer message stays in English.
const MAX_BYTES: usize = 4096;

/// What is not keywall's own wording comes back as it is.
pub fn chinese(english: &str) -> String {
    let found = (english.len() <= MAX_BYTES).then(|| Reading::default().of(english)).flatten();
    found.map_or_else(|| english.to_owned(), |found| found.chinese)
}
