//! `locales/messages.zh.toml`, as templates.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

use super::template::Template;

/// How errors are chained and findings listed. One side may be someone else's words.
pub static JOINTS: LazyLock<[Template; 3]> = LazyLock::new(|| {
    [("{}; {}", "{+0}；{?1}"), ("{}: {}", "{+0}：{?1}"), ("{}: {}", "{0}：{?1}")]
        .map(|(english, chinese)| Template::new(english, chinese))
});

pub static TEMPLATES: LazyLock<Vec<Template>> = LazyLock::new(|| {
    let catalogue = Catalogue::read();
    let whole = catalogue.entries().map(|(english, chinese)| Template::new(english, chinese));
    let tails = [(" ", &catalogue.predicates), (" is ", &catalogue.complements)];
    let with_subjects = tails.into_iter().flat_map(|(link, tails)| {
        tails.iter().map(move |(english, chinese)| {
            Template::new(
                &["{subject}", link, english].concat(),
                &["{?subject} ", chinese].concat(),
            )
        })
    });
    let mut all = Vec::from_iter(whole.chain(with_subjects));
    // Of two equal readings the first wins, and a remark at the end is about all that precedes it.
    all.sort_by_key(|template| !template.english.start.is_empty());
    all
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalogue {
    messages: BTreeMap<String, String>,
    predicates: BTreeMap<String, String>,
    complements: BTreeMap<String, String>,
    pub provoked: BTreeMap<String, String>,
}

impl Catalogue {
    pub fn read() -> Self {
        toml::from_str(include_str!("messages.zh.toml")).expect("a valid catalogue")
    }

    pub fn entries(&self) -> impl Iterator<Item = (&String, &String)> {
        self.messages.iter().chain(&self.predicates).chain(&self.complements).chain(&self.provoked)
    }
}
