//! The user's own rules, for payloads that the general ones misread.

use std::{borrow::Cow, mem::take};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use super::found::bounded;
use super::identity::Identity;
use super::topic::Shape;
use super::walk::{Scope, Walker};
use super::{Incoming, reasons, topic, values};
use crate::base::{Encoding, Message, Pointer, Value, Zone, message};

/// Says how to read the messages on a topic or in a list, where the general rules misread them.
#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mapping {
    topic: Option<String>,
    list: Option<String>,
    /// An array whose every element is mapped on its own.
    each: Option<Pointer>,
    device: Option<Source>,
    metric: Option<Source>,
    /// Without it the general rules find the values, and the other fields correct them.
    value: Option<Source>,
    unit: Option<Source>,
    time: Option<Source>,
    scale: Option<f64>,
    offset: Option<f64>,
    /// The value is a 16-bit register in two's complement.
    #[serde(default)]
    int16: bool,
    pub(super) encoding: Option<Encoding>,
    pub(super) timezone: Option<Zone>,
    pub(super) time_format: Option<String>,
    pub(super) decimal: Option<char>,
    pub(super) split: Option<char>,
    #[serde(default)]
    pub(super) fields: Vec<String>,
}

/// Where a mapping finds one part of a reading. `/a/0` is a JSON Pointer, `topic:2` is the topic's
/// second segment, and any other text stands for itself.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
enum Source {
    Pointer(String),
    Segment(usize),
    Fixed(Json),
}

impl TryFrom<String> for Source {
    type Error = Message;

    fn try_from(text: String) -> Result<Self, Message> {
        match text.strip_prefix("topic:").map(|position| position.trim().parse::<usize>()) {
            Some(Ok(position @ 1..)) => Ok(Self::Segment(position - 1)),
            Some(_) => Err(message!("{text:?} names no segment: the first is \"topic:1\"", text)),
            None if text.starts_with('/') => Ok(Self::Pointer(text)),
            None => Ok(Self::Fixed(text.into())),
        }
    }
}

impl Source {
    fn find<'a>(&'a self, item: &'a Json, topic: Option<&str>) -> Option<Cow<'a, Json>> {
        match self {
            Self::Pointer(pointer) => item.pointer(pointer).map(values::untyped).map(Cow::Borrowed),
            Self::Segment(index) => Some(Cow::Owned(topic?.split('/').nth(*index)?.into())),
            Self::Fixed(json) => Some(Cow::Borrowed(json)),
        }
    }

    fn find_or_report<'a>(&'a self, item: &'a Json, walker: &mut Walker) -> Option<Cow<'a, Json>> {
        let found = self.find(item, walker.message.topic);
        match self {
            _ if found.is_some() => {}
            Self::Pointer(pointer) => walker.leave_out(pointer, None, reasons::NOT_FOUND),
            _ => {
                walker.leave_out_part(&message!("a segment of the topic"), None, reasons::NOT_FOUND)
            }
        }
        found
    }
}

impl Mapping {
    pub fn check(&self) -> Result<(), Message> {
        if self.topic.is_some() == self.list.is_some() {
            return Err(message!("a mapping needs either `topic` or `list`").about("topic"));
        }
        if matches!(self.value, Some(Source::Fixed(_))) {
            return Err(message!(
                "`value` must be a JSON Pointer such as \"/temp\", or \"topic:N\""
            )
            .about("value"));
        }
        if self.decimal.is_some_and(|mark| !".,".contains(mark)) {
            return Err(message!("`decimal` must be \",\" or \".\"").about("decimal"));
        }
        if self.split.is_some_and(|at| "\r\n\"".contains(at) || Some(at) == self.decimal) {
            return Err(message!("`split` cannot be a line's end, a quote or the decimal mark")
                .about("split"));
        }
        if self.split.is_none() && !self.fields.is_empty() {
            return Err(message!("`fields` needs `split`, such as split = \",\"").about("fields"));
        }
        let is_repeated =
            |(at, name): (usize, &String)| !name.is_empty() && self.fields[..at].contains(name);
        if self.fields.iter().enumerate().any(is_repeated) {
            return Err(message!("`fields` has a name twice").about("fields"));
        }
        if self.time_format.as_deref().is_some_and(|format| !super::time::is_format(format)) {
            return Err(message!(
                "`time_format` needs a date and a time, as in \"%d/%m/%Y %H:%M:%S\""
            )
            .about("time_format"));
        }
        Ok(())
    }

    /// Whether it says where anything is found. If it only says how the sender writes, the general
    /// rules do the finding.
    pub(super) fn places_anything(&self) -> bool {
        let sources = [&self.device, &self.metric, &self.value, &self.unit, &self.time];
        sources.iter().any(|source| source.is_some()) || self.each.is_some() || self.converts()
    }

    fn converts(&self) -> bool {
        self.int16 || self.scale.is_some() || self.offset.is_some()
    }

    pub(super) fn covers(&self, message: &Incoming) -> bool {
        let filter = self.topic.as_deref().zip(message.topic);
        filter.is_some_and(|(filter, topic)| topic::matches(filter, topic))
            || (self.list.is_some() && self.list.as_deref() == message.list)
    }

    pub(super) fn apply(&self, document: &Json, walker: &mut Walker) {
        let document = values::untyped(document);
        let items = match &self.each {
            Some(each) => each.find(document).map(values::untyped).and_then(Json::as_array),
            None => return self.apply_to(document, document, walker),
        };
        if items.is_none() {
            walker.leave_out("`each`", None, reasons::NOT_FOUND);
        }
        for (position, item) in items.into_iter().flatten().enumerate() {
            walker.turn.item = position;
            self.apply_to(values::untyped(item), document, walker);
        }
        walker.turn.item = 0;
    }

    fn apply_to<'a>(&'a self, item: &'a Json, document: &'a Json, walker: &mut Walker) {
        if walker.rejection.is_some() {
            return;
        }
        // A gateway names itself and the time once, beside its rows.
        let mut find = |source: &'a Option<Source>| {
            let source = source.as_ref()?;
            source
                .find(item, walker.message.topic)
                .or_else(|| source.find_or_report(document, walker))
        };
        let mut name = |source| values::identifier(&*find(source)?).map(|text| bounded(&text));
        let device = name(&self.device);
        let metric = name(&self.metric);
        let unit = name(&self.unit);
        let time = find(&self.time);
        let before = walker.found.len();
        let ts = walker.time(time.as_deref());
        if let Some(time) = time.filter(|_| ts.is_none()) {
            walker.leave_out("`time`", Some(&time), walker.why_no_time(&time));
        }

        let origin =
            walker.origin(if values::is_scalar(item) { Shape::Bare } else { Shape::Fields });
        let scope = Scope { ts, ..Scope::at(&origin).of(device.as_deref()) };
        match &self.value {
            Some(source) => Self::emit_value(source, item, scope, walker),
            None if metric.is_some() && values::is_scalar(item) => walker.mapped_value(item, scope),
            None => walker.any(item, scope),
        }
        for mut found in walker.found.split_off(before) {
            let reading = &mut found.reading;
            reading.device = device.clone().unwrap_or(take(&mut reading.device));
            reading.metric = metric.clone().unwrap_or(take(&mut reading.metric));
            reading.unit = unit.clone().or(reading.unit.take());
            reading.ts = ts.or(reading.ts);
            match self.convert(reading.value.clone()) {
                Some(value) => {
                    reading.value = value;
                    walker.found.push(found);
                }
                None => walker.leave_out(&reading.metric, None, reasons::TOO_LARGE),
            }
        }
    }

    fn emit_value(source: &Source, item: &Json, scope: Scope, walker: &mut Walker) {
        let Some(value) = source.find_or_report(item, walker) else { return };
        let path = match source {
            Source::Pointer(pointer) => pointer.rsplit('/').next().unwrap_or_default(),
            _ => "",
        };
        let Identity { device, ts } =
            item.as_object().map(|object| walker.identity(object, scope)).unwrap_or_default();
        walker.mapped_value(&value, Scope { ts, path, ..scope.of(device.as_deref()) });
    }

    fn convert(&self, value: Value) -> Option<Value> {
        let Some(raw) = value.as_f64().filter(|_| self.converts()) else { return Some(value) };
        let signed =
            if self.int16 && (32_768.0..65_536.0).contains(&raw) { raw - 65_536.0 } else { raw };
        let scaled = signed * self.scale.unwrap_or(1.0);
        let offset = self.offset.unwrap_or(0.0);
        Value::sum(scaled, offset)
    }
}

crate::base::schema::schemas! {
    Source: { "type": "string" },
}
