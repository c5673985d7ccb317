//! The doctor's findings, for a terminal or the console.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::output::{printable, say};
use crate::base::{Language, Message, ToMessage, message};

/// All that the doctor has found so far. For a terminal, it also prints each finding as it comes.
#[derive(Default)]
pub struct Report {
    pub faults: usize,
    /// For a terminal: its language, until the settings name one.
    language: Option<Language>,
    is_language_fixed: bool,
    is_printing: bool,
    sections: Vec<Section>,
}

/// The findings about one thing, such as Redis or a panel.
#[derive(Serialize, JsonSchema)]
pub struct Section {
    title: Message,
    title_zh: String,
    findings: Vec<Finding>,
}

/// One thing that the doctor saw, with what to do about it.
#[derive(Serialize, JsonSchema)]
struct Finding {
    level: Severity,
    text: Message,
    text_zh: String,
    advice: Option<Message>,
    advice_zh: Option<String>,
}

/// How much a finding matters. Only a fault makes the doctor fail.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Severity {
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
        for section in &self.sections {
            self.print_title(&section.title);
            section.findings.iter().for_each(|finding| self.print(finding));
        }
    }

    pub fn into_sections(self) -> Vec<Section> {
        self.sections
    }

    pub(super) fn section(&mut self, title: Message) {
        self.print_title(&title);
        self.sections.push(Section { title_zh: title.chinese(), title, findings: Vec::new() });
    }

    pub(super) fn ok(&mut self, finding: Message) {
        self.add(Severity::Ok, finding, None);
    }

    pub(super) fn note(&mut self, finding: Message, advice: Message) {
        self.add(Severity::Note, finding, Some(advice));
    }

    pub(super) fn fault(&mut self, finding: impl ToMessage, advice: Message) {
        self.faults += 1;
        self.add(Severity::Fault, finding.to_message(), Some(advice));
    }

    fn add(&mut self, level: Severity, text: Message, advice: Option<Message>) {
        let advice_zh = advice.as_ref().map(Message::chinese);
        let finding = Finding { level, text_zh: text.chinese(), text, advice, advice_zh };
        self.print(&finding);
        if let Some(section) = self.sections.last_mut() {
            section.findings.push(finding);
        }
    }

    fn print_title(&self, title: &Message) {
        if self.is_printing {
            say(format_args!("\n{}", self.render(title)));
        }
    }

    fn print(&self, finding: &Finding) {
        if !self.is_printing {
            return;
        }
        let level = self.render(&match finding.level {
            Severity::Ok => message!("ok"),
            Severity::Note => message!("note"),
            Severity::Fault => message!("FAULT"),
        });
        // A Chinese character takes two columns.
        let width = 7 - level.chars().filter(|c| !c.is_ascii()).count();
        say(format_args!("  {level:width$}{}", self.render(&finding.text)));
        if let Some(advice) = &finding.advice {
            say(format_args!("         → {}", self.render(advice)));
        }
    }

    fn render(&self, message: &Message) -> String {
        printable(message.in_language(self.language()))
    }
}

/// What `check` finds, a line for each finding: its severity, its text and any advice.
#[cfg(test)]
pub fn findings_of(check: impl FnOnce(&mut Report)) -> String {
    let mut report = Report::default();
    report.section(Message::verbatim(""));
    check(&mut report);
    let line = |Finding { level, text, advice, .. }: &Finding| {
        let advice = advice.as_ref().map_or(String::new(), |advice| format!(" → {advice}"));
        format!("{level:?}: {text}{advice}\n")
    };
    report.sections.iter().flat_map(|section| &section.findings).map(line).collect()
}
