//! The general walk: every value in a document becomes a reading named by its path.

use std::borrow::Cow;

use serde_json::Value as Json;

use super::dialect::Dialect;
use super::found::Found;
use super::keys::{self, Object, Role};
use super::reasons::{self, Reason};
use super::topic::{self, Origin, Shape};
use super::{Decoded, MAX_TEXT_BYTES, Message, MetricFilter};
use super::{formats, identity, point, quality, time, values};
use crate::model::clip;

/// What an object inherits from the objects around it.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub device: &'a str,
    /// Nothing has named the device yet, so it goes by its topic.
    pub is_anonymous: bool,
    pub ts: Option<i64>,
    pub path: &'a str,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Top,
    /// Inside nothing but keys such as `data`.
    Wrapped,
    Row,
    Inner,
}

impl<'a> Scope<'a> {
    pub fn at(Origin { device, path, is_anonymous }: &'a Origin) -> Self {
        Self { device, is_anonymous: *is_anonymous, ts: None, path, place: Place::Top }
    }

    pub fn of(self, device: Option<&'a str>) -> Self {
        device.map_or(self, |device| Self { device, is_anonymous: false, ..self })
    }

    /// Cut just past the limit, so that long keys cannot make the walk quadratic.
    pub fn join(&self, name: &str) -> String {
        let dot = if self.path.is_empty() || name.is_empty() { "" } else { "." };
        let keep = MAX_TEXT_BYTES + 4;
        [clip(self.path, keep), dot, clip(name, keep)].concat()
    }
}

pub struct Walker<'a> {
    pub message: Message<'a>,
    pub dialect: Dialect<'a>,
    pub filter: &'a MetricFilter,
    pub found: Vec<Found>,
    pub decoded: Decoded,
    pub rejection: Option<String>,
}

impl Walker<'_> {
    /// Also notes a time that had no zone.
    pub fn time(&mut self, json: Option<&Json>) -> Option<i64> {
        let moment = self.dialect.moment(json?).ok()?;
        let ms = moment.in_zone(self.dialect.zone)?;
        if let time::Moment::Local(_) = moment {
            self.decoded.local_time = self.decoded.local_time.max(Some(ms));
        }
        Some(ms)
    }

    pub fn is_time(&self, json: &Json) -> bool {
        self.dialect.moment(json).is_ok_and(|moment| moment.in_zone(self.dialect.zone).is_some())
    }

    pub fn origin(&self, shape: Shape) -> Origin {
        let topic = self.message.topic.map(|topic| clip(topic, 4 * MAX_TEXT_BYTES));
        let origin = topic::identify(topic, shape);
        match self.message.device.map(|device| clip(device, 2 * MAX_TEXT_BYTES)) {
            Some(device) => Origin { device: device.to_owned(), is_anonymous: false, ..origin },
            None => origin,
        }
    }

    pub fn origin_of(&self, document: &Json) -> (Origin, Shape) {
        let last_segment = self.message.topic.and_then(|topic| topic.rsplit('/').next());
        let shape = point::shape(document, last_segment.unwrap_or_default());
        let mut origin = self.origin(shape);
        // `devices/a/power` with {"power":5} is not `power.power`.
        let (head, last) = origin.path.rsplit_once('.').unwrap_or(("", &origin.path));
        let is_repeated = |object| !last.is_empty() && point::names(object, last);
        if shape == Shape::Fields && document.as_object().is_some_and(is_repeated) {
            origin.path.truncate(head.len());
        }
        (origin, shape)
    }

    pub fn document(&mut self, document: &Json) {
        let document = values::untyped(document);
        let (origin, shape) = self.origin_of(document);
        let name = origin.path.rsplit('.').next().filter(|_| shape != Shape::Fields);
        match name.and_then(|name| self.bare_reason(name, document)) {
            Some(reason) => self.leave_out(&origin.path, Some(document), reason),
            None => self.whole(document, Scope::at(&origin)),
        }
    }

    /// A topic's last word is freer than a key: `…/update` and `…/run_time` bring measurements.
    fn bare_reason(&self, name: &str, value: &Json) -> Option<Reason> {
        match keys::role(name) {
            Role::Device if keys::is_any(name, &["device", "node"]) => None,
            Role::Device | Role::Hardware | Role::Serial | Role::Id | Role::Address => {
                Some(reasons::IDENTIFIER)
            }
            Role::Time => Some(reasons::CLOCK),
            Role::Skipped(reasons::DURATION) => self.is_time(value).then_some(reasons::CLOCK),
            Role::Skipped(_) if keys::is_any(name, &["update", "error", "errors"]) => None,
            Role::Skipped(reason) => Some(reason),
            _ => None,
        }
    }

    pub fn whole(&mut self, document: &Json, scope: Scope) {
        let before = self.found.len();
        self.any(document, scope);
        self.number_the_repeats(before);
    }

    pub fn any(&mut self, json: &Json, scope: Scope) {
        match values::untyped(json) {
            Json::Object(object) => self.object(object, scope),
            Json::Array(items) if items.is_empty() => {
                self.leave_out(scope.path, None, reasons::EMPTY);
            }
            Json::Array(items) => {
                if formats::senml::read(self, items, scope).is_none() {
                    self.array(items, scope);
                }
            }
            scalar => self.leaf(scalar, scope, None),
        }
    }

    /// The device and time that an object has for itself.
    pub fn identity<'j>(
        &mut self,
        object: &'j Object,
        scope: Scope,
    ) -> (Option<Cow<'j, str>>, Option<i64>) {
        let time = |role| keys::best(object, role, |json| self.is_time(json).then_some(json));
        let time = time(Role::Time).or_else(|| time(Role::MaybeTime));
        (identity::stated(object).or_else(|| identity::implied(object, scope)), self.time(time))
    }

    fn object(&mut self, object: &Object, outer: Scope) {
        if object.is_empty() {
            return self.leave_out(outer.path, None, reasons::EMPTY);
        }
        let (device, ts) = self.identity(object, outer);
        let scope = Scope { ts: ts.or(outer.ts), ..outer.of(device.as_deref()) };
        if formats::rtl_433::read(self, object, Scope { ts: scope.ts, ..outer }).is_some()
            || formats::OBJECTS.iter().any(|read| read(self, object, scope).is_some())
        {
            return;
        }
        let before = self.found.len();
        self.plain(object, scope);
        if scope.place == Place::Row && device.is_none() {
            self.label_by_name(object, before, scope);
        }
    }

    /// An object in no named format: a point, or a set of fields.
    pub fn plain(&mut self, object: &Object, scope: Scope) {
        match point::value_of(object, scope) {
            Some(value) => self.point(object, value, scope),
            None if quality::has_failed(object) => {
                // The fault's own status is still true.
                self.fields(object, scope, |key| {
                    (!keys::is_status(key)).then_some(reasons::FAILED)
                });
            }
            None => self.fields(object, scope, |_| None),
        }
    }

    /// `unwanted` gives the reason for each key that a format leaves out.
    pub fn fields(
        &mut self,
        object: &Object,
        scope: Scope,
        unwanted: impl Fn(&str) -> Option<Reason>,
    ) {
        for (key, json) in object {
            match unwanted(key) {
                Some(reason) => self.leave_out_key(key, json, scope, reason),
                None => self.field(key, json, scope),
            }
        }
    }

    /// For a format that may have anything beside the keys that it has used.
    pub fn other_fields(&mut self, object: &Object, used: &[&str], scope: Scope) {
        for (key, json) in object.iter().filter(|(key, _)| !keys::is_any(key, used)) {
            self.field(key, json, scope);
        }
    }

    pub fn field(&mut self, key: &str, json: &Json, scope: Scope) {
        let inner = values::untyped(json);
        let is_scalar = values::is_scalar(inner);
        let reason = match keys::role(key) {
            Role::Device | Role::Id => reasons::IDENTIFIER,
            Role::Hardware | Role::Serial | Role::Address if is_scalar => reasons::IDENTIFIER,
            Role::Label if is_scalar && scope.place == Place::Row => reasons::IDENTIFIER,
            Role::Time if scope.ts.is_some() => reasons::TIME,
            Role::Time => self.dialect.moment(json).err().unwrap_or(reasons::NOT_A_TIME),
            Role::MaybeTime if self.is_time(json) => reasons::TIME,
            Role::Skipped(reason) => reason,
            Role::Wrapper if holds_objects(inner) => {
                let place = if scope.place == Place::Inner { Place::Inner } else { Place::Wrapped };
                return self.any(json, Scope { place, ..scope });
            }
            _ if inner.is_object() && self.is_time(inner) => reasons::CLOCK,
            _ => return self.named(key, json, scope),
        };
        self.leave_out_key(key, json, scope, reason);
    }

    /// Walks `json` with `name` added to the path.
    pub fn named(&mut self, name: &str, json: &Json, scope: Scope) {
        self.any(json, Scope { path: &scope.join(name), place: Place::Inner, ..scope });
    }
}

fn holds_objects(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.iter().any(|item| values::untyped(item).is_object()),
        other => other.is_object(),
    }
}
