//! What a walk collects: readings, and the reasons for all else.

use serde_json::Value as Json;

use super::keys::{Object, is_any};
use super::link::Link;
use super::quality::Quality;
use super::reasons::{Reason, Severity};
use super::repeats::Turn;
use super::states::Certainty;
use super::walk::{Scope, Walker};
use super::{Decoded, MAX_READINGS, MAX_TEXT_BYTES, link, reasons};
use crate::base::{Message, Reading, Value, clip, message};

const MAX_SHOWN_BYTES: usize = 60;

/// A reading that the walk has found, with what decides whether it is kept once the whole message
/// is known.
pub struct Found {
    pub reading: Reading,
    pub quality: Option<Quality>,
    /// What it says of its device's connection, if anything.
    pub link: Option<Link>,
    /// For a text that is kept only because it looks like a state.
    pub certainty: Option<Certainty>,
    /// It is no reading, and ends the one before. Its value means nothing.
    pub is_failure: bool,
    /// It turned out to name the values beside it.
    pub is_label: bool,
    pub turn: Turn,
}

impl Found {
    pub fn new(scope: Scope, value: Value, turn: Turn) -> Self {
        let reading = Reading {
            device: bounded(scope.device),
            metric: bounded(if scope.path.is_empty() { "value" } else { scope.path }),
            value,
            unit: None,
            ts: scope.ts,
            late: false,
        };
        Self {
            reading,
            quality: None,
            link: None,
            certainty: None,
            is_failure: false,
            is_label: false,
            turn,
        }
    }

    pub fn series(&self) -> (&str, &str) {
        (&self.reading.device, &self.reading.metric)
    }
}

impl Walker<'_> {
    pub fn reject(&mut self, cause: impl FnOnce() -> Message) {
        self.rejection.get_or_insert_with(cause);
    }

    pub fn emit(&mut self, scope: Scope, value: Value, unit: Option<&str>) -> Option<&mut Found> {
        if self.found.len() >= MAX_READINGS + self.failure_count {
            self.reject(|| message!("the payload has over {MAX_READINGS} readings", MAX_READINGS));
            return None;
        }
        let mut found = Found::new(scope, value, self.turn);
        found.reading.unit = unit.filter(|unit| !unit.is_empty()).map(bounded);
        self.found.push(found);
        self.found.last_mut()
    }

    /// Whether a part that is left out is shown with its value. Most messages have a name or a
    /// clock to leave out, and nobody asks for that value.
    fn quotes(&self, reason: Reason) -> bool {
        self.message.explains || reason.severity >= Severity::Data
    }

    /// For a part that has no path, and is called by what it is.
    pub fn leave_out_part(&mut self, part: &Message, value: Option<&Json>, reason: Reason) {
        self.decoded.leave_out(reason, || with_value(part.clone(), value));
    }

    pub fn leave_out(&mut self, path: &str, value: Option<&Json>, reason: Reason) {
        let value = value.filter(|_| self.quotes(reason));
        self.decoded.leave_out(reason, || described(path, value));
    }

    pub fn leave_out_key(&mut self, key: &str, value: &Json, scope: Scope, reason: Reason) {
        let value = Some(value).filter(|_| self.quotes(reason));
        self.decoded.leave_out(reason, || described(&scope.join(key), value));
    }

    /// For a format whose other keys are all its own.
    pub fn leave_out_others(&mut self, object: &Object, used: &[&str], scope: Scope) {
        for (key, json) in object.iter().filter(|(key, _)| !is_any(key, used)) {
            self.leave_out_key(key, json, scope, reasons::NETWORK);
        }
    }

    pub fn finish(mut self, is_mapped: bool) -> Result<Decoded, Message> {
        self.rejection.take().map_or(Ok(()), Err)?;
        self.found.retain(|found| !found.is_label);
        let is_zero_bad =
            self.found.iter().any(|found| found.quality == Some(Quality::GoodAboveZero));
        self.settle_failures();
        self.settle_repeats();
        super::formats::thingsboard::warn_of_me(&mut self);
        let Self { found, mut decoded, filter, .. } = self;
        let is_only_link = !is_mapped && link::is_all_of(&found);
        for Found { reading, quality, link, .. } in found {
            let what = || described(&reading.metric, Some(&serde_json::json!(reading.value)));
            let is_zero = quality == Some(Quality::Zero);
            if let Some(part) = too_long(&reading) {
                decoded.note_failed(&reading.device, &reading.metric);
                decoded.fault(message!(
                    "a {part} is over {MAX_TEXT_BYTES} bytes",
                    part,
                    MAX_TEXT_BYTES
                ));
            } else if is_only_link {
                if link != Some(Link::Up) {
                    decoded.note_failed(&reading.device, &reading.metric);
                }
                decoded.leave_out(reasons::LINK, what);
            } else if is_zero && is_zero_bad {
                decoded.note_failed(&reading.device, &reading.metric);
                decoded.leave_out(reasons::FAILED, what);
            } else if !filter.keeps(&reading.metric) {
                decoded.had_values = true;
                decoded.leave_out(reasons::FILTERED, what);
            } else {
                if is_zero {
                    decoded.leave_out(reasons::QUALITY_ZERO, what);
                }
                decoded.had_values = true;
                decoded.readings.push(reading);
            }
        }
        Ok(decoded)
    }
}

/// Cuts a name just past the limit, which is checked once names are final.
pub fn bounded(text: &str) -> String {
    clip(text, MAX_TEXT_BYTES + 4).to_owned()
}

fn too_long(reading: &Reading) -> Option<Message> {
    let text = if let Value::Text(text) = &reading.value { text.as_str() } else { "" };
    let parts = [
        (message!("device name"), &reading.device[..]),
        (message!("metric name"), &reading.metric),
        (message!("unit"), reading.unit.as_deref().unwrap_or_default()),
        (message!("text value"), text),
    ];
    parts.into_iter().find(|(_, text)| text.len() > MAX_TEXT_BYTES).map(|(part, _)| part)
}

fn described(path: &str, value: Option<&Json>) -> Message {
    let name = match path {
        "" => message!("the payload"),
        _ => Message::verbatim(path.escape_debug()),
    };
    with_value(name, value)
}

fn with_value(name: Message, value: Option<&Json>) -> Message {
    let shown = match value {
        Some(Json::String(text)) => {
            let shown = clip(text, MAX_SHOWN_BYTES);
            format!("{shown:?}{}", if shown.len() < text.len() { "…" } else { "" })
        }
        Some(scalar @ (Json::Number(_) | Json::Bool(_))) => scalar.to_string(),
        _ => return name,
    };
    message!("{} = {}", name, shown)
}
