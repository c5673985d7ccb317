//! The user's own rules, for payloads that the general ones misread.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value as Json;

use super::walk::{Scope, Walker};
use super::{Message, topic, values};
use crate::model::{Pointer, Value};

#[derive(Debug, Deserialize)]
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
}

/// `/a/0` is a JSON Pointer, `topic:2` the topic's second segment; other text stands for itself.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
enum Source {
    Pointer(String),
    Segment(usize),
    Fixed(Json),
}

impl TryFrom<String> for Source {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.strip_prefix("topic:").map(|position| position.trim().parse::<usize>()) {
            Some(Ok(position @ 1..)) => Ok(Self::Segment(position - 1)),
            Some(_) => Err(format!("{text:?} names no segment: the first is \"topic:1\"")),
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
}

impl Mapping {
    pub fn check(&self) -> Result<(), &'static str> {
        if self.topic.is_some() == self.list.is_some() {
            return Err("a mapping needs either `topic` or `list`");
        }
        if matches!(self.value, Some(Source::Fixed(_))) {
            return Err("`value` must be a JSON Pointer such as \"/temp\", or \"topic:N\"");
        }
        Ok(())
    }

    pub(super) fn covers(&self, message: &Message) -> bool {
        let filter = self.topic.as_deref().zip(message.topic);
        filter.is_some_and(|(filter, topic)| topic::matches(filter, topic))
            || (self.list.is_some() && self.list.as_deref() == message.list)
    }

    pub(super) fn apply(&self, document: &Json, walker: &mut Walker) {
        let document = values::untyped(document);
        let items = match &self.each {
            Some(each) => each.find(document).map(values::untyped).and_then(Json::as_array),
            None => return self.apply_to(document, walker),
        };
        for item in items.into_iter().flatten() {
            self.apply_to(values::untyped(item), walker);
        }
    }

    fn apply_to(&self, item: &Json, walker: &mut Walker) {
        let topic = walker.message.topic;
        let text = |source: &Option<Source>| {
            values::identifier(&*source.as_ref()?.find(item, topic)?).map(Cow::into_owned)
        };
        let (device, metric, unit) = (text(&self.device), text(&self.metric), text(&self.unit));
        let ts = walker.time(self.time.as_ref().and_then(|time| time.find(item, topic)).as_deref());

        let before = walker.decoded.readings.len();
        match &self.value {
            Some(source) => Self::emit_value(source, item, walker),
            None => walker.document(item),
        }
        for found in walker.decoded.readings.split_off(before) {
            let scope = Scope {
                device: device.as_ref().unwrap_or(&found.device),
                path: metric.as_ref().unwrap_or(&found.metric),
                ts: ts.or(found.ts),
                is_top: false,
            };
            walker.emit(
                scope,
                self.convert(found.value),
                unit.as_deref().or(found.unit.as_deref()),
            );
        }
    }

    fn emit_value(source: &Source, item: &Json, walker: &mut Walker) {
        let value = source.find(item, walker.message.topic);
        let leaf = match source {
            Source::Pointer(pointer) => pointer.rsplit('/').next().unwrap_or_default(),
            _ => "",
        };
        let (device, _) = walker.origin(item);
        let (own_device, ts) = item.as_object().map(|o| walker.identity(o)).unwrap_or_default();
        let device = own_device.as_deref().unwrap_or(&device);
        let scope = Scope { device, ts, path: leaf, is_top: true };
        walker.emit(scope, value.and_then(|json| values::number_or_text(&json)), None);
    }

    fn convert(&self, value: Value) -> Option<Value> {
        let converts = self.int16 || self.scale.is_some() || self.offset.is_some();
        let Some(raw) = value.as_f64().filter(|_| converts) else { return Some(value) };
        let signed =
            if self.int16 && (32_768.0..65_536.0).contains(&raw) { raw - 65_536.0 } else { raw };
        let (scaled, offset) = (signed * self.scale.unwrap_or(1.0), self.offset.unwrap_or(0.0));
        Value::sum(scaled, offset)
    }
}
