//! How one topic's sender writes text, numbers and times, as its mappings say.

use jiff::tz::TimeZone;
use serde_json::Value as Json;

use super::delimited::Split;
use super::reasons::Reason;
use super::time::Moment;
use super::{Mapping, time};
use crate::base::Encoding;

/// The encoding, zone, time format and separators of one message's sender.
#[derive(Clone, Copy)]
pub struct Dialect<'a> {
    pub encoding: Encoding,
    pub zone: &'a TimeZone,
    /// The zone is a mapping's, and not the wall's.
    pub has_own_zone: bool,
    pub time_format: Option<&'a str>,
    /// The decimal mark, if a mapping states it.
    pub decimal: Option<char>,
    pub split: Option<Split<'a>>,
}

impl<'a> Dialect<'a> {
    /// Each setting comes from the first mapping that has it.
    pub fn of(mappings: &[&'a Mapping], zone: &'a TimeZone, encoding: Encoding) -> Self {
        let all = || mappings.iter().copied();
        Self {
            encoding: all().find_map(|mapping| mapping.encoding).unwrap_or(encoding),
            zone: all().find_map(|mapping| mapping.timezone.as_ref()).map_or(zone, |own| &own.0),
            has_own_zone: all().any(|mapping| mapping.timezone.is_some()),
            time_format: all().find_map(|mapping| mapping.time_format.as_deref()),
            decimal: all().find_map(|mapping| mapping.decimal),
            split: all().find_map(|m| Some(Split { at: m.split?, fields: &m.fields })),
        }
    }

    pub fn moment(&self, json: &Json) -> Result<Moment, Reason> {
        let as_told = self.time_format.and_then(|format| time::in_format(json, format));
        as_told.map_or_else(|| time::stated(json), Ok)
    }
}
