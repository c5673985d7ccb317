//! Bytes into readings. Pure: the same message and settings always give the same result.
//! `docs/payloads.md` states the rules.

mod content;
mod filter;
mod formats;
mod keys;
mod mapping;
mod stored;
mod syntax;
mod time;
mod topic;
mod values;
mod walk;

#[cfg(test)]
mod properties;

pub use filter::MetricFilter;
use jiff::tz::TimeZone;
pub use mapping::Mapping;
pub use stored::{json_fault, stored_json, stored_number};
pub use values::untyped;

use crate::model::Reading;
use walk::Walker;

pub const MAX_PAYLOAD_BYTES: usize = 1 << 20;
pub const MAX_READINGS: usize = 10_000;
/// For a device, a metric, a unit or a text value.
pub const MAX_TEXT_BYTES: usize = 256;
const MAX_FAULTS: usize = 20;

#[derive(Clone, Copy, Default)]
pub struct Message<'a> {
    pub payload: &'a [u8],
    pub topic: Option<&'a str>,
    /// The Redis list that holds the payload, if one does.
    pub list: Option<&'a str>,
    /// Used when the payload names no device.
    pub device: Option<&'a str>,
    /// What relative times count from; a list item has none.
    pub arrival: Option<i64>,
}

/// No readings means that the message was understood and had nothing to show.
#[derive(Debug, Default)]
pub struct Decoded {
    pub readings: Vec<Reading>,
    /// Why parts of the message were left out.
    pub faults: Vec<String>,
    /// Whether it held readings before the user's filter ran.
    pub had_values: bool,
    /// Whether it was a JSON object or array, as against a bare value.
    pub was_json: bool,
}

impl Decoded {
    fn fault(&mut self, cause: String) {
        if self.faults.len() < MAX_FAULTS {
            self.faults.push(cause);
        }
    }
}

#[derive(Debug)]
pub struct Decoder {
    pub zone: TimeZone,
    pub mappings: Vec<Mapping>,
    pub filter: MetricFilter,
}

impl Decoder {
    /// Epoch ms, from any spelling of a time that a payload may use.
    pub fn time(&self, json: &serde_json::Value) -> Option<i64> {
        time::parse(json, &self.zone)
    }

    /// The same, or the start of the day for a date alone.
    pub fn time_or_date(&self, json: &serde_json::Value) -> Option<i64> {
        self.time(json)
            .or_else(|| time::for_display(json, &self.zone))
            .or_else(|| time::date(json, &self.zone))
    }

    /// The error is the cause of the rejection.
    pub fn decode(&self, message: Message) -> Result<Decoded, String> {
        let mappings: Vec<_> = self.mappings.iter().filter(|m| m.covers(&message)).collect();
        if mappings.is_empty() && message.topic.is_some_and(topic::is_noise) {
            return Ok(Decoded::default());
        }
        let mut decoded = Decoded::default();
        let documents = syntax::documents(message.payload, &mut decoded)?;
        decoded.was_json = documents.iter().any(|json| json.is_object() || json.is_array());
        let mut walker = Walker::new(message, &self.zone, decoded);
        for document in &documents {
            if mappings.is_empty() {
                walker.document(document);
            }
            for mapping in &mappings {
                mapping.apply(document, &mut walker);
            }
        }
        let mut decoded = walker.finish()?;
        if decoded.readings.is_empty() && !decoded.faults.is_empty() {
            return Err(decoded.faults.swap_remove(0));
        }
        decoded.had_values = !decoded.readings.is_empty();
        decoded.readings.retain(|reading| self.filter.keeps(&reading.metric));
        Ok(decoded)
    }
}
