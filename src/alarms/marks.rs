//! What one drawing of a panel found.

use std::collections::HashMap;

use serde_json::Value as Json;

use crate::rows::{Side, Verdict};

/// A value that is past a limit.
#[derive(PartialEq)]
pub struct Mark {
    pub label: String,
    pub value: Json,
    pub text: String,
    /// Only where the Chinese differs.
    pub text_zh: Option<String>,
    pub verdict: Verdict,
}

/// How one of a panel's values stands against its limits.
#[derive(PartialEq)]
pub enum Outcome {
    /// It has no value.
    Missing,
    /// Its device has stopped, or its limits cannot judge its value. That ends no lasting alarm.
    Unjudged,
    Calm,
    Marked(Mark),
}

/// Whether a panel's numbers depend on devices that have not reported.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Reliance {
    #[default]
    None,
    OnValues,
    OnPresence,
}

/// The outcome of each value that a panel's limits judge.
#[derive(Default, PartialEq)]
pub struct Marks {
    pub by_subject: HashMap<u64, Outcome>,
    pub reliance: Reliance,
}

impl Marks {
    /// Hashes a row's name. It is the same in every build, since it is stored.
    pub fn subject(name: &str) -> u64 {
        const SUM: crc::Crc<u64> = crc::Crc::<u64>::new(&crc::CRC_64_XZ);
        SUM.checksum(name.as_bytes())
    }

    /// Adds an outcome. Of rows with one name, the worst stands.
    pub fn note(&mut self, subject: u64, outcome: Outcome) {
        let weight = |outcome: &Outcome| match outcome {
            Outcome::Marked(mark) => (true, mark.verdict.level),
            other => (*other == Outcome::Calm, None),
        };
        if self.by_subject.get(&subject).is_none_or(|known| weight(known) < weight(&outcome)) {
            self.by_subject.insert(subject, outcome);
        }
    }

    /// Whether devices that have yet to report could be all that is behind a mark.
    pub fn absence_explains(&self, mark: &Mark) -> bool {
        match self.reliance {
            Reliance::None => false,
            Reliance::OnValues => mark.verdict.alarm == Some(Side::Low),
            Reliance::OnPresence => true,
        }
    }
}
