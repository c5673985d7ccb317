//! What a message gave, and why it gave no more.

use std::collections::BTreeSet;

use super::found::bounded;
use super::reasons::{LeftOut, Reason, Severity};
use super::{noise, reasons};
use crate::base::{Message, MetricId, Reading, ToMessage, message};

const MAX_FAULTS: usize = 20;
const MAX_REASONS: usize = 500;

/// The result of decoding one message. With no readings, it was understood and had nothing to show.
#[derive(Debug, Default)]
pub struct Decoded {
    pub readings: Vec<Reading>,
    /// The parts of the message that are broken.
    pub faults: Vec<Message>,
    /// Unless the message asked for all, each is more severe than the one before.
    pub left_out: Vec<LeftOut>,
    /// How many more reasons there are than those.
    pub unlisted: usize,
    /// What mappings name and the payload lacks, if the message asked for every reason.
    pub lacked_fields: BTreeSet<Message>,
    /// Whether it held readings before the user's filter ran.
    pub had_values: bool,
    /// Whether it was an object or an array, as against a bare value.
    pub was_json: bool,
    /// The latest of its times that had no zone.
    pub local_time: Option<i64>,
    /// The device that it declares offline, with every device named under that one.
    pub death: Option<String>,
    /// The metrics that it names and gives no reading for, whose earlier values no longer hold.
    pub failed: BTreeSet<MetricId>,
    /// The Sparkplug node that it came from.
    pub node: Option<String>,
    /// Whether it is that node's own birth.
    pub is_birth: bool,
    /// The Sparkplug node whose birth was missed.
    pub missed_birth: Option<String>,
    /// The Sparkplug node whose `seq` skipped, so that a birth may have been missed.
    pub out_of_sequence: Option<String>,
    /// A digest of the first `id` that named a device.
    pub naming_id: Option<u64>,
    explains: bool,
}

impl Decoded {
    pub(super) fn new(explains: bool) -> Self {
        Self { explains, ..Self::default() }
    }

    pub fn most_severe(&self) -> Option<&LeftOut> {
        let is_more_severe = |a: &'_ LeftOut, b: &'_ LeftOut| b.reason.severity > a.reason.severity;
        self.left_out.iter().reduce(|a, b| if is_more_severe(a, b) { b } else { a })
    }

    pub fn ambiguities(&self) -> impl Iterator<Item = &LeftOut> {
        self.left_out.iter().filter(|part| part.reason.severity == Severity::Ambiguous)
    }

    /// What the user may be missing: an ambiguity, or the reason why data gave nothing.
    pub fn warning(&self) -> Option<&LeftOut> {
        let least = if self.had_values { Severity::Ambiguous } else { Severity::Data };
        self.most_severe().filter(|part| part.reason.severity >= least)
    }

    pub(super) fn fault(&mut self, cause: Message) {
        if self.faults.len() < MAX_FAULTS {
            self.faults.push(cause);
        }
    }

    pub(super) fn note_failed(&mut self, device: &str, metric: &str) {
        if self.failed.len() < super::MAX_READINGS {
            self.failed.insert(MetricId { device: bounded(device), metric: bounded(metric) });
        }
    }

    pub(super) fn leave_out(&mut self, reason: Reason, what: impl Fn() -> Message) {
        if self.explains && reason == reasons::NOT_FOUND {
            self.lacked_fields.insert(what());
        }
        let is_most_severe =
            || self.most_severe().is_none_or(|so_far| reason.severity > so_far.reason.severity);
        if (self.explains && self.left_out.len() < MAX_REASONS) || is_most_severe() {
            self.left_out.push(LeftOut { what: what(), reason });
        } else {
            self.unlisted += 1;
        }
    }

    pub(super) fn leaves_out_topic(&mut self, topic: &str, payload: &[u8]) -> bool {
        noise::reason(topic, payload)
            .map(|reason| self.leave_out(reason, || message!("the topic")))
            .is_some()
    }

    /// Rejects a message whose only values are broken or ambiguous.
    pub(super) fn unless_all_is_lost(mut self) -> Result<Self, Message> {
        if self.had_values {
            return Ok(self);
        }
        let ambiguous = self.ambiguities().find(|part| part.reason == reasons::COMMA);
        let ambiguous = ambiguous.map(ToMessage::to_message);
        let cause = self.faults.drain(..).next().or(ambiguous);
        cause.map_or(Ok(self), Err)
    }
}
