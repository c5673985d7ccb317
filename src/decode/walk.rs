//! The general walk: every value in a document becomes a reading named by its path.

use std::borrow::Cow;

use jiff::tz::TimeZone;
use serde_json::Value as Json;

use super::keys::{self, Object};
use super::{Decoded, MAX_READINGS, MAX_TEXT_BYTES, Message, formats, time, topic, values};
use crate::model::{Reading, Value, clip};

/// What an object inherits from the objects around it.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub device: &'a str,
    pub ts: Option<i64>,
    pub path: &'a str,
    pub is_top: bool,
}

impl Scope<'_> {
    /// Cut just past the limit, so that long keys cannot make the walk quadratic.
    pub fn join(&self, name: &str) -> String {
        let dot = if self.path.is_empty() || name.is_empty() { "" } else { "." };
        let keep = MAX_TEXT_BYTES + 4;
        [clip(self.path, keep), dot, clip(name, keep)].concat()
    }
}

pub struct Walker<'a> {
    pub message: Message<'a>,
    pub decoded: Decoded,
    zone: &'a TimeZone,
    rejection: Option<String>,
}

impl<'a> Walker<'a> {
    pub fn new(message: Message<'a>, zone: &'a TimeZone, decoded: Decoded) -> Self {
        Self { message, decoded, zone, rejection: None }
    }

    pub fn finish(self) -> Result<Decoded, String> {
        self.rejection.map_or(Ok(self.decoded), Err)
    }

    pub fn reject(&mut self, cause: impl FnOnce() -> String) {
        self.rejection.get_or_insert_with(cause);
    }

    pub fn time(&self, json: Option<&Json>) -> Option<i64> {
        time::parse(json?, self.zone)
    }

    /// The device and path that the message has before its payload names any.
    pub fn origin(&self, document: &Json) -> (String, String) {
        let topic = self.message.topic.map(|topic| clip(topic, 4 * MAX_TEXT_BYTES));
        let (device, path) = topic::identify(topic, values::is_scalar(values::untyped(document)));
        let given = self.message.device.map(|device| clip(device, 2 * MAX_TEXT_BYTES));
        (given.map_or(device, str::to_owned), path)
    }

    pub fn document(&mut self, document: &Json) {
        let (device, path) = self.origin(document);
        self.any(document, Scope { device: &device, ts: None, path: &path, is_top: true });
    }

    pub fn any(&mut self, json: &Json, scope: Scope) {
        match values::untyped(json) {
            Json::Object(object) => self.object(object, scope),
            Json::Array(items) => self.array(items, Scope { is_top: false, ..scope }),
            scalar => self.emit(scope, values::number(scalar), None),
        }
    }

    fn array(&mut self, items: &[Json], scope: Scope) {
        if formats::senml::read(self, items, scope).is_some() {
            return;
        }
        for (index, item) in items.iter().enumerate() {
            if values::untyped(item).is_object() {
                self.any(item, scope);
            } else {
                self.named(&index.to_string(), item, scope);
            }
        }
    }

    /// The device and time that an object states for itself.
    pub fn identity<'j>(&self, object: &'j Object) -> (Option<Cow<'j, str>>, Option<i64>) {
        let ts = keys::first(object, keys::TIME, |json| self.time(Some(json)));
        (keys::first(object, keys::DEVICE, values::identifier), ts)
    }

    fn object(&mut self, object: &Object, outer: Scope) {
        let (device, ts) = self.identity(object);
        let device = device.as_deref().unwrap_or(outer.device);
        let scope = Scope { device, ts: ts.or(outer.ts), ..outer };
        if formats::OBJECTS.iter().all(|read| read(self, object, scope).is_none()) {
            self.plain(object, scope);
        }
    }

    /// An object in no named format: a point, or a set of fields.
    pub fn plain(&mut self, object: &Object, scope: Scope) {
        let Some(value) = keys::field(object, "value").filter(|json| values::is_scalar(json))
        else {
            return self.fields(object, scope, |_| true);
        };
        let unit = keys::field(object, "unit").and_then(values::text);
        if let Some(name) = keys::first(object, keys::POINT_NAME, values::text) {
            let scope = Scope { path: &scope.join(name), ..scope };
            return self.emit(scope, values::number_or_text(value), unit);
        }
        let before = self.decoded.readings.len();
        self.fields(object, scope, |_| true);
        let only_one = self.decoded.readings.len() == before + 1;
        if let Some(number) = values::number(value).filter(|_| only_one) {
            self.decoded.readings.pop();
            self.emit(scope, Some(number), unit);
        }
    }

    pub fn fields(&mut self, object: &Object, scope: Scope, wanted: impl Fn(&str) -> bool) {
        for (key, json) in object.iter().filter(|(key, _)| wanted(key) && !keys::is_metadata(key)) {
            let is_wrapper = holds_objects(json) && keys::is_any(key, keys::WRAPPERS);
            self.named(if is_wrapper { "" } else { key }, json, scope);
        }
    }

    /// Walks `json` with `name` added to the path.
    pub fn named(&mut self, name: &str, json: &Json, scope: Scope) {
        self.any(json, Scope { path: &scope.join(name), is_top: false, ..scope });
    }

    pub fn emit(&mut self, scope: Scope, value: Option<Value>, unit: Option<&str>) {
        let Some(value) = value else { return };
        let text = if let Value::Text(text) = &value { text.as_str() } else { "" };
        let parts = [
            ("device name", scope.device),
            ("metric name", scope.path),
            ("unit", unit.unwrap_or_default()),
            ("text value", text),
        ];
        if let Some((part, _)) = parts.iter().find(|(_, text)| text.len() > MAX_TEXT_BYTES) {
            return self.decoded.fault(format!("a {part} is over {MAX_TEXT_BYTES} bytes"));
        }
        if self.decoded.readings.len() == MAX_READINGS {
            return self.reject(|| format!("the payload has over {MAX_READINGS} readings"));
        }
        self.decoded.readings.push(Reading {
            device: scope.device.to_owned(),
            metric: if scope.path.is_empty() { "value" } else { scope.path }.to_owned(),
            value,
            unit: unit.filter(|unit| !unit.is_empty()).map(str::to_owned),
            ts: scope.ts,
            late: false,
        });
    }
}

fn holds_objects(json: &Json) -> bool {
    match values::untyped(json) {
        Json::Array(items) => items.iter().any(|item| values::untyped(item).is_object()),
        other => other.is_object(),
    }
}
