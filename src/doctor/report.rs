//! The doctor's findings, printed as they come or kept for the console.

use std::fmt::Display;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

use crate::output::{printable, say};

#[derive(Default)]
pub struct Report {
    pub faults: usize,
    is_printed: bool,
    sections: Mutex<Vec<Section>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Section {
    title: String,
    findings: Vec<Finding>,
}

#[derive(Serialize, JsonSchema)]
struct Finding {
    level: Gravity,
    text: String,
    advice: Option<String>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Gravity {
    Ok,
    Note,
    Fault,
}

impl Report {
    pub fn printed() -> Self {
        Self { is_printed: true, ..Self::default() }
    }

    pub fn into_sections(self) -> Vec<Section> {
        self.sections.into_inner()
    }

    pub(super) fn section(&self, title: impl Display) {
        if self.is_printed {
            say(format_args!("\n{}", printable(&title)));
        }
        self.sections.lock().push(Section { title: title.to_string(), findings: Vec::new() });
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
        if self.is_printed {
            let advice = advice
                .as_ref()
                .map_or(String::new(), |text| format!("\n         → {}", printable(text)));
            say(format_args!(
                "  {:7}{}{advice}",
                ["ok", "note", "FAULT"][level as usize],
                printable(&text)
            ));
        }
        if let Some(section) = self.sections.lock().last_mut() {
            section.findings.push(Finding { level, text: text.to_string(), advice });
        }
    }
}
