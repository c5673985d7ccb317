//! Turns a message's bytes into readings, and gives a reason for every part that becomes none.
//! `docs/payloads.md` states the rules.
//!
//! `syntax` or `sparkplug` parses the payload into JSON documents. A `Walker` then goes through
//! each, by the user's mappings, a known format or the general rules, and the result is `Decoded`.
//!
//! Invariant: decoding does no I/O, and the same message, settings and Sparkplug births always give
//! the same result.

mod advice;
mod arrays;
mod content;
mod decoded;
mod delimited;
mod dialect;
mod embedded;
mod failures;
mod filter;
mod formats;
mod found;
mod identity;
mod keys;
mod leaf;
mod line_protocol;
mod link;
mod mapping;
mod naming;
mod noise;
mod point;
mod quality;
mod quantity;
mod reasons;
mod repeats;
pub mod sheet;
pub mod sparkplug;
mod states;
mod stored;
mod syntax;
mod time;
mod timing;
mod topic;
mod values;
mod walk;
mod written;

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;

pub use advice::in_console_terms;
pub use content::{MAX_UNPACKED_BYTES, UNKNOWN_BINARY, UnpackFault, hyperloglog, unpacked};
pub use decoded::Decoded;
pub use filter::MetricFilter;
use jiff::tz::TimeZone;
pub use mapping::Mapping;
pub use quantity::Bound;
pub use reasons::Severity;
use serde_json::Value as Json;
pub use stored::{json_fault, stored_json, stored_number};
pub use time::HoursOff;
pub use values::untyped;
pub use written::{CURRENCIES, Written, in_ascii, split_multiplier, without_commas};

use crate::base::{Encoding, Message, message};
use dialect::Dialect;
use walk::Walker;

pub const MAX_PAYLOAD_BYTES: usize = 1 << 20;
pub const MAX_READINGS: usize = 10_000;
/// For a device, a metric, a unit or a text value.
pub const MAX_TEXT_BYTES: usize = 256;

/// A payload to decode, with where it came from.
#[derive(Clone, Copy, Default)]
pub struct Incoming<'a> {
    pub payload: &'a [u8],
    pub topic: Option<&'a str>,
    /// The Redis list that holds the payload, if one does.
    pub list: Option<&'a str>,
    /// Used when the payload names no device.
    pub device: Option<&'a str>,
    /// What relative times count from; a list item has none.
    pub arrival: Option<i64>,
    /// Used when no mapping names one.
    pub encoding: Encoding,
    /// What earlier Sparkplug messages said. This one adds to it.
    pub births: Option<&'a sparkplug::Births>,
    /// Asks for every reason, and not only the most severe.
    pub explains: bool,
}

/// The settings by which payloads are decoded.
#[derive(Debug)]
pub struct Decoder {
    pub zone: TimeZone,
    pub mappings: Vec<Mapping>,
    pub filter: MetricFilter,
}

impl Decoder {
    /// A time in epoch ms, from any spelling that a payload may use.
    pub fn time(&self, json: &Json) -> Option<i64> {
        time::parse(json).ok()?.in_zone(&self.zone)
    }

    /// The same, or the start of the day for a date alone.
    pub fn time_or_date(&self, json: &Json) -> Option<i64> {
        let moments = time::stated(json).into_iter().chain(time::date(json));
        moments.filter_map(|moment| moment.in_zone(&self.zone)).next()
    }

    /// What to tell the user of a sender whose times have no zone, and seem to be in another.
    pub fn zone_advice(&self, topic: &str, off: HoursOff) -> Message {
        let message = Incoming { topic: Some(topic), ..Incoming::default() };
        let mappings = self.mappings_for(&message);
        let zone = Dialect::of(&mappings, &self.zone, message.encoding).zone;
        let zone = off.zone(zone.to_offset(jiff::Timestamp::now()).seconds());
        message!(
            "set its zone, or add a [[mapping]] with topic = {topic:?} and timezone = {zone:?}",
            topic,
            zone
        )
    }

    /// Whether the same mappings cover the message in both decoders.
    pub fn maps_alike(&self, other: &Self, message: &Incoming) -> bool {
        self.mappings_for(message) == other.mappings_for(message)
    }

    fn mappings_for(&self, message: &Incoming) -> Vec<&Mapping> {
        self.mappings.iter().filter(|mapping| mapping.covers(message)).collect()
    }

    /// Decodes one message. The error says why it is rejected as a whole.
    pub fn decode(&self, message: Incoming) -> Result<Decoded, Message> {
        if message.payload.len() > MAX_PAYLOAD_BYTES {
            if let Some((births, topic)) = message.births.zip(message.topic) {
                births.miss(topic);
            }
            return Err(message!(
                "the payload is over the limit of {MAX_PAYLOAD_BYTES} bytes",
                MAX_PAYLOAD_BYTES
            ));
        }
        let mut mappings = self.mappings_for(&message);
        let dialect = Dialect::of(&mappings, &self.zone, message.encoding);
        mappings.retain(|mapping| mapping.places_anything());
        let mut decoded = Decoded::new(message.explains);
        let mut documents = if let Some(topic) = message.topic.and_then(sparkplug::Topic::parse) {
            sparkplug::documents(topic, message, &mut decoded)?
        } else if let Some(topic) = message.topic
            && mappings.is_empty()
            && decoded.leaves_out_topic(topic, message.payload)
        {
            Vec::new()
        } else {
            syntax::documents(message.payload, dialect, &mut decoded)?
        };
        documents.iter_mut().for_each(|document| embedded::unpack(document, &self.filter));
        decoded.was_json = documents.iter().any(|json| !values::is_scalar(json));

        let mut walker = Walker {
            message,
            dialect,
            filter: &self.filter,
            found: Vec::new(),
            failure_count: 0,
            decoded,
            rejection: None,
            turn: Default::default(),
        };
        if mappings.is_empty() {
            walker.lines(&documents);
        }
        for (line, document) in documents.iter().enumerate() {
            walker.turn.line = line;
            mappings.iter().for_each(|mapping| mapping.apply(document, &mut walker));
        }
        walker.finish(!mappings.is_empty())?.unless_all_is_lost()
    }
}
