//! One message with its blanks, in English and in Chinese.

use std::sync::LazyLock;

use regex_lite::Regex;

/// What a blank holds, as the Chinese marks it.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    /// `{name}`: a number, or someone else's text.
    Text,
    /// `{=name}`: the same, with no space. It keeps a short template from fitting a stranger's words.
    Word,
    /// `{+name}`
    Message,
    /// `{?name}`
    Either,
}

pub struct Blank {
    pub name: String,
    pub holds: Holds,
    /// The words up to the next blank.
    pub then: String,
}

pub struct Sentence {
    pub start: String,
    pub blanks: Vec<Blank>,
}

pub struct Template {
    pub english: Sentence,
    pub chinese: Sentence,
}

impl Sentence {
    /// Takes `format!`'s syntax.
    pub fn new(text: &str) -> Self {
        static BLANK: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\{([=+?]?)(\w*)(?::[^{}\s]+)?\}").expect("a valid pattern")
        });
        let mut words = BLANK.split(text).map(|words| words.replace("{{", "{").replace("}}", "}"));
        let start = words.next().unwrap_or_default();
        let mut positions = 0..;
        let blanks = BLANK.captures_iter(text).zip(words).map(|(blank, then)| {
            let name = match &blank[2] {
                "" => positions.next().unwrap_or(0).to_string(),
                name => name.to_owned(),
            };
            let holds = match &blank[1] {
                "=" => Holds::Word,
                "+" => Holds::Message,
                "?" => Holds::Either,
                _ => Holds::Text,
            };
            Blank { name, holds, then }
        });
        Self { start, blanks: blanks.collect() }
    }

    /// Most templates fail at the first byte or the last, which costs little to see.
    pub fn may_fit(&self, text: &str) -> bool {
        let start = &self.start;
        let end = self.blanks.last().map_or("", |blank| &blank.then);
        start.bytes().zip(text.bytes()).all(|(ours, theirs)| ours == theirs)
            && end.bytes().rev().zip(text.bytes().rev()).all(|(ours, theirs)| ours == theirs)
            && self.words().all(|words| text.contains(words))
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        [&self.start[..]].into_iter().chain(self.blanks.iter().map(|blank| &blank.then[..]))
    }
}

impl Template {
    pub fn new(english: &str, chinese: &str) -> Self {
        let mut english = Sentence::new(english);
        let chinese = Sentence::new(chinese);
        for blank in &mut english.blanks {
            let marked = chinese.blanks.iter().find(|marked| marked.name == blank.name);
            blank.holds = marked.map_or(Holds::Text, |marked| marked.holds);
        }
        Self { english, chinese }
    }

    /// `fillings` are in the English's order, each with whether it is keywall's own wording.
    pub fn filled(&self, fillings: &[(&str, bool)]) -> String {
        let mut text = self.chinese.start.clone();
        for Blank { name, then, .. } in &self.chinese.blanks {
            let place = self.english.blanks.iter().position(|blank| blank.name == *name);
            let (filling, is_ours) = place.map_or(("", false), |place| fillings[place]);
            // A space sets off a name or a Latin word, and has no place within Chinese.
            let is_chinese = |c: char| is_ours && !c.is_ascii();
            if filling.starts_with(is_chinese) && text.trim_end().ends_with(is_chinese) {
                text.truncate(text.trim_end().len());
            }
            let is_run_on =
                filling.ends_with(is_chinese) && then.trim_start().starts_with(is_chinese);
            text.extend([filling, if is_run_on { then.trim_start() } else { then }]);
        }
        text
    }
}
