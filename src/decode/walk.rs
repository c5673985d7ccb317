//! The general walk: every value in a document becomes a reading named by its path.

use serde_json::Value as Json;

use super::dialect::Dialect;
use super::found::Found;
use super::identity::Identity;
use super::keys::{Object, Role};
use super::naming::Own;
use super::reasons::Reason;
use super::repeats::Turn;
use super::topic::{Origin, Shape};
use super::{
    Decoded, Incoming, MAX_TEXT_BYTES, MetricFilter, formats, keys, noise, point, quality, reasons,
    topic, values,
};
use crate::base::{Message, clip};

const POINT_LISTS: &[&str] = &["tags", "points", "metrics", "registers", "variables", "测点"];

/// What a value inherits from the objects around it.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub device: &'a str,
    /// Nothing has named the device yet, so it goes by its topic.
    pub is_anonymous: bool,
    pub ts: Option<i64>,
    pub path: &'a str,
    pub place: Place,
    /// Of a row in an array that has a key of its own.
    pub position: Option<usize>,
    /// The keys of this object that have named its values.
    pub naming_keys: &'a [&'a str],
    /// The array around it is one of points, by its key or by its other rows.
    pub lists_points: bool,
}

/// Where in its document a value is.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Top,
    /// Inside nothing but keys such as `data`.
    Wrapped,
    /// An object in an array.
    Row,
    /// Under a key that is part of its name.
    Inner,
}

impl<'a> Scope<'a> {
    pub fn at(Origin { device, path, is_anonymous }: &'a Origin) -> Self {
        Self {
            device,
            is_anonymous: *is_anonymous,
            ts: None,
            path,
            place: Place::Top,
            position: None,
            naming_keys: &[],
            lists_points: false,
        }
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

    /// The same, but `power` under `devices/a/power` is not `power.power`.
    pub fn join_once(&self, name: &str) -> String {
        let is_said = self.path.rsplit('.').next() == Some(name) && !values::is_digits(name);
        self.join(if is_said { "" } else { name })
    }
}

/// The state of the walk through one message. Its methods are spread over the files of this folder,
/// by topic.
pub struct Walker<'a> {
    pub message: Incoming<'a>,
    pub dialect: Dialect<'a>,
    pub filter: &'a MetricFilter,
    pub found: Vec<Found>,
    /// How many failures were added to `found`. They do not count as readings.
    pub failure_count: usize,
    pub decoded: Decoded,
    /// Once it is set, the walk stops.
    pub rejection: Option<Message>,
    pub turn: Turn,
}

impl Walker<'_> {
    /// What the topic, or the caller, says of the device and the metric.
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
        if document.as_object().is_some_and(noise::is_command) {
            return self.leave_out("", None, reasons::COMMAND);
        }
        let (origin, shape) = self.origin_of(document);
        let name = origin.path.rsplit('.').next().filter(|_| shape != Shape::Fields);
        match name.and_then(|name| self.bare_reason(name, document)) {
            Some(reason) => self.leave_out(&origin.path, Some(document), reason),
            None => self.any(document, Scope::at(&origin)),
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
            Role::Timing => self.is_clock_time(name, value).then_some(reasons::CLOCK),
            Role::Skipped(_) if keys::is(name, "update") => None,
            Role::Skipped(reason) => Some(reason),
            _ => None,
        }
    }

    /// Reads a JSON value of any type.
    pub fn any(&mut self, json: &Json, scope: Scope) {
        match values::untyped(json) {
            _ if self.rejection.is_some() => {}
            Json::Object(object) => self.object(object, Scope { naming_keys: &[], ..scope }),
            // Jackson's name for `byte[]`.
            Json::Array(items) if items.len() == 2 && items[0] == "[B" => {
                self.give_no_reading(json, scope, reasons::RAW);
            }
            Json::Array(items) if items.is_empty() => {
                self.give_no_reading(json, scope, reasons::EMPTY);
            }
            Json::Array(items) => {
                if formats::senml::read(self, items, scope).is_none() {
                    self.array(items, scope);
                }
            }
            scalar => self.leaf(scalar, scope, None),
        }
    }

    fn object(&mut self, object: &Object, outer: Scope) {
        if object.is_empty() {
            self.fail(outer);
            return self.leave_out(outer.path, None, reasons::EMPTY);
        }
        let Identity { device, ts } = self.identity(object, outer);
        let scope = Scope { ts: ts.or(outer.ts), ..outer.of(device.as_deref()) };
        if formats::rtl_433::read(self, object, Scope { ts: scope.ts, ..outer }).is_some()
            || formats::OBJECTS.iter().any(|read| read(self, object, scope).is_some())
        {
            return;
        }
        if point::is_failed_read(object, scope) {
            return self.failed_point(object, scope);
        }
        // In place of `"t":{"value":20}`, a failed read may be `"t":{"error":3}`.
        if scope.place == Place::Inner && quality::has_bad_mark(object) {
            self.fail(scope);
        }
        let own = Own { has_device: device.is_some(), has_time: ts.is_some() };
        let naming = self.naming(object, scope, own);
        let before = self.found.len();
        let named = Scope {
            device: naming.device.as_deref().unwrap_or(scope.device),
            path: naming.path.as_deref().unwrap_or(scope.path),
            naming_keys: &naming.keys,
            ..scope
        };
        self.plain(object, named);
        self.share_unit(object, before, named);
        let is_nameless = |_: &usize| {
            scope.place == Place::Row
                && !(own.has_device || own.has_time)
                && naming.keys.is_empty()
                && point::value_of(object, scope).and(point::name_of(object, scope)).is_none()
        };
        if let Some(position) = scope.position.filter(is_nameless) {
            self.name_by_position(before, position, scope);
        }
    }

    /// An object in no named format: a point, or a set of fields.
    pub fn plain(&mut self, object: &Object, scope: Scope) {
        match point::value_of(object, scope) {
            Some(value) => self.point(object, value, scope),
            None if quality::has_failed(object, self.filter) => self.failed_fields(object, scope),
            None => self.fields(object, scope, |key| {
                let is_reply = || object.get("data").is_some_and(holds_objects);
                (matches!(key, "code" | "msg" | "message")
                    && is_reply()
                    && object.contains_key("code"))
                .then_some(reasons::NETWORK)
            }),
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

    /// The fields of an object that is marked as a failed read.
    pub fn failed_fields(&mut self, object: &Object, scope: Scope) {
        for (key, json) in object {
            match quality::reason_after_failure(key, json) {
                Some(reason) => {
                    self.leave_out_key(key, json, scope, reason);
                    self.fail_all(|walker| walker.field(key, json, scope));
                }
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

    /// Reads one key of an object, or leaves it out, by the role of its name.
    pub fn field(&mut self, key: &str, json: &Json, scope: Scope) {
        if self.rejection.is_some() {
            return;
        }
        let inner = values::untyped(json);
        let is_scalar = values::is_scalar(inner);
        let scope = Scope { lists_points: !is_scalar && keys::is_any(key, POINT_LISTS), ..scope };
        let reason = match keys::role(key) {
            _ if scope.naming_keys.contains(&key) => reasons::NAMES_OTHERS,
            Role::Device | Role::Id => reasons::IDENTIFIER,
            Role::Hardware | Role::Serial | Role::Address if is_scalar => reasons::IDENTIFIER,
            Role::Label if is_scalar && scope.place == Place::Row => reasons::IDENTIFIER,
            Role::Time => self.time_reason(json, scope),
            Role::Timing if self.is_clock_time(key, inner) => reasons::CLOCK,
            Role::MaybeTime if self.is_time(json) => reasons::TIME,
            Role::Skipped(reason) => reason,
            Role::Wrapper if holds_objects(inner) => {
                let place = if scope.place == Place::Inner { Place::Inner } else { Place::Wrapped };
                return self.any(json, Scope { place, ..scope });
            }
            _ if inner.is_object() && self.is_time(inner) => reasons::CLOCK,
            _ if inner.is_object() && quality::of_point(key, inner).is_some() => reasons::QUALITY,
            // Lists the reads that failed.
            _ if keys::is(key, "errors")
                && inner.as_object().is_some_and(|all| !all.is_empty()) =>
            {
                for name in inner.as_object().into_iter().flat_map(Object::keys) {
                    self.fail(Scope { path: &scope.join(name), ..scope });
                }
                reasons::FAILED
            }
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
