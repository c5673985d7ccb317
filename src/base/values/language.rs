//! The languages of pages and messages.

use std::{collections::HashMap, sync::LazyLock};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::base::{Message, message};

/// A language that keywall speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub enum Language {
    English,
    Chinese,
}

impl Language {
    /// From a tag such as `zh`, `zh_CN.UTF-8` or `en-GB`.
    pub fn from_tag(tag: &str) -> Option<Self> {
        match tag.trim().split(['-', '_', ';', ',', '.']).next()?.to_lowercase().as_str() {
            "en" | "english" => Some(Self::English),
            "zh" | "cn" | "chinese" | "中文" => Some(Self::Chinese),
            _ => None,
        }
    }

    /// The locale's, by the variables in POSIX's order.
    pub fn of_locale() -> Self {
        let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let locale = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(set);
        locale.and_then(|locale| Self::from_tag(&locale)).unwrap_or(Self::English)
    }

    pub fn tag(self) -> &'static str {
        if self == Self::English { "en" } else { "zh-CN" }
    }

    pub fn words(self) -> &'static RawValue {
        let table = match self {
            Self::English => include_str!("../../../locales/en.json"),
            Self::Chinese => include_str!("../../../locales/zh.json"),
        };
        serde_json::from_str(table).expect("the locale files are JSON")
    }

    /// What the console needs beyond `words`.
    pub fn console_words(self) -> &'static RawValue {
        let table = match self {
            Self::English => include_str!("../../../locales/console.en.json"),
            Self::Chinese => include_str!("../../../locales/console.zh.json"),
        };
        serde_json::from_str(table).expect("the locale files are JSON")
    }

    /// Returns one of the page's phrases, with its blanks filled. A blank's own text is never taken
    /// for another blank.
    pub fn phrase(self, key: &str, blanks: &[(&str, &str)]) -> String {
        static TABLES: LazyLock<[HashMap<String, String>; 2]> = LazyLock::new(|| {
            let table = |language: Language| serde_json::from_str(language.words().get());
            [Language::English, Language::Chinese]
                .map(|language| table(language).expect("phrases are text"))
        });
        let mut parts = TABLES[self as usize].get(key).map_or(key, String::as_str).split('{');
        let mut phrase = parts.next().unwrap_or_default().to_owned();
        for (name, rest) in parts.filter_map(|part| part.split_once('}')) {
            if let Some((_, text)) = blanks.iter().find(|(blank, _)| *blank == name) {
                phrase += text;
            }
            phrase += rest;
        }
        phrase
    }
}

impl TryFrom<String> for Language {
    type Error = Message;

    fn try_from(tag: String) -> Result<Self, Message> {
        Self::from_tag(&tag).ok_or_else(|| {
            message!("{tag:?} is not a language of keywall's: write \"en\" or \"zh\"", tag)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_languages_have_the_same_phrases_with_the_same_blanks() {
        let outline = |words: &RawValue| {
            let table: std::collections::BTreeMap<String, String> =
                serde_json::from_str(words.get()).unwrap();
            let blanks = |text: &str| {
                text.split('{')
                    .skip(1)
                    .map(|rest| rest.split('}').next().unwrap().to_owned())
                    .collect()
            };
            table
                .into_iter()
                .map(|(key, text)| (key, blanks(&text)))
                .collect::<Vec<(_, std::collections::BTreeSet<_>)>>()
        };
        for words in [Language::words, Language::console_words] {
            assert_eq!(outline(words(Language::English)), outline(words(Language::Chinese)));
        }
    }
}
