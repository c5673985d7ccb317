//! The doctor's findings, for a terminal or the console.

use std::fmt::Display;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::Language;
use crate::base::message::{chinese, in_language};
use crate::base::output::{printable, say};

#[derive(Default)]
pub struct Report {
    pub faults: usize,
    /// For a terminal: its language, until the settings name one.
    language: Option<Language>,
    is_language_fixed: bool,
    is_printing: bool,
    sections: Mutex<Vec<Section>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Section {
    title: String,
    title_zh: String,
    findings: Vec<Finding>,
}

#[derive(Serialize, JsonSchema)]
struct Finding {
    level: Gravity,
    text: String,
    text_zh: String,
    advice: Option<String>,
    advice_zh: Option<String>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Gravity {
    Ok,
    Note,
    Fault,
}

impl Report {
    /// `asked` beats the settings' language, and that beats `otherwise`.
    pub fn printed(asked: Option<Language>, otherwise: Language) -> Self {
        Self {
            language: asked.or(Some(otherwise)),
            is_language_fixed: asked.is_some(),
            ..Self::default()
        }
    }

    pub fn language(&self) -> Language {
        self.language.unwrap_or(Language::English)
    }

    /// Prints the findings so far, and later ones as they come. The first ones wait, since the
    /// language may be set in the console, whose wall is in Redis.
    pub fn start_printing(&mut self, of_settings: Option<Language>) {
        let Some(language) = self.language.as_mut().filter(|_| !self.is_printing) else { return };
        *language = of_settings.filter(|_| !self.is_language_fixed).unwrap_or(*language);
        self.is_printing = true;
        for section in self.sections.lock().iter() {
            self.print_title(section);
            section.findings.iter().for_each(|finding| self.print(finding));
        }
    }

    pub fn into_sections(self) -> Vec<Section> {
        self.sections.into_inner()
    }

    pub(super) fn section(&self, title: impl Display) {
        let title = title.to_string();
        let section = Section { title_zh: chinese(&title), title, findings: Vec::new() };
        self.print_title(&section);
        self.sections.lock().push(section);
    }

    pub(super) fn fine(&self, finding: impl Display) {
        self.add(Gravity::Ok, finding, None);
    }

    pub(super) fn note(&self, finding: impl Display, advice: impl Display) {
        self.add(Gravity::Note, finding, Some(advice.to_string()));
    }

    pub(super) fn fault(&mut self, finding: impl Display, advice: impl Display) {
        self.faults += 1;
        self.add(Gravity::Fault, finding, Some(advice.to_string()));
    }

    fn add(&self, level: Gravity, text: impl Display, advice: Option<String>) {
        let text = text.to_string();
        let text_zh = chinese(&text);
        let advice_zh = advice.as_deref().map(chinese);
        let finding = Finding { level, text, text_zh, advice, advice_zh };
        self.print(&finding);
        if let Some(section) = self.sections.lock().last_mut() {
            section.findings.push(finding);
        }
    }

    fn print_title(&self, Section { title, title_zh, .. }: &Section) {
        if self.is_printing {
            say(format_args!("\n{}", self.shown(title, title_zh)));
        }
    }

    fn print(&self, Finding { level, text, text_zh, advice, advice_zh }: &Finding) {
        if !self.is_printing {
            return;
        }
        let level = in_language(self.language(), ["ok", "note", "FAULT"][*level as usize]);
        // A Chinese character takes two columns.
        let width = 7 - level.chars().filter(|c| !c.is_ascii()).count();
        say(format_args!("  {level:width$}{}", self.shown(text, text_zh)));
        if let (Some(advice), Some(advice_zh)) = (advice, advice_zh) {
            say(format_args!("         → {}", self.shown(advice, advice_zh)));
        }
    }

    fn shown(&self, english: &str, chinese: &str) -> String {
        printable(if self.language() == Language::Chinese { chinese } else { english })
    }
}
