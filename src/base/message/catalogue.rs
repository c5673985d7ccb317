//! The Chinese of each English template, from `locales/messages/`.

use std::{collections::HashMap, sync::LazyLock};

use rust_embed::Embed;

/// One file for each folder of `src/`, and one for other programs' words.
#[derive(Embed)]
#[folder = "locales/messages"]
struct Files;

/// A line of a catalogue file.
pub struct Translation {
    pub english: String,
    pub chinese: String,
    #[cfg(test)]
    pub file: String,
}

pub fn translations() -> Vec<Translation> {
    let mut all = Vec::new();
    for file in Files::iter() {
        let content = Files::get(&file).expect("a listed file").data;
        let lines: HashMap<String, String> = toml::from_slice(&content).expect("a valid catalogue");
        all.extend(lines.into_iter().map(|(english, chinese)| Translation {
            english,
            chinese,
            #[cfg(test)]
            file: file.to_string(),
        }));
    }
    all
}

pub fn chinese(english: &str) -> Option<&'static str> {
    static CHINESE: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
        translations().into_iter().map(|line| (line.english, line.chinese)).collect()
    });
    CHINESE.get(english).map(String::as_str)
}
