//! An object that holds one value, with its name, unit and quality.

use std::borrow::Cow;

use serde_json::Value as Json;

use super::found::{Found, bounded};
use super::keys::{self, Object, Role};
use super::quality::{self, Quality};
use super::topic::Shape;
use super::walk::{Place, Scope, Walker};
use super::{formats::tagged, identity, reasons, time, values};

#[rustfmt::skip]
const NAMES: &[&str] = &[
    "metric", "name", "sensortype", "type", "tag", "tagname", "point", "pointname", "identifier",
    "variable", "key",
];
/// As a point's `type`, these say how it is wired or stored, and not what it measures.
#[rustfmt::skip]
const SIGNAL_TYPES: &[&str] = &[
    "ai", "ao", "av", "di", "do", "bi", "bo", "bv", "yc", "yx", "ym", "analog", "digital", "discrete",
    "binary", "coil", "holding", "input", "bit", "bool", "boolean", "byte", "word", "dword", "short",
    "int", "uint", "integer", "long", "float", "double", "real", "number", "string", "enum", "gauge",
    "counter", "遥测", "遥信", "遥脉", "模拟量", "开关量", "数字量",
];

/// A point's value, with the key that it is under.
#[derive(Clone, Copy)]
pub struct PointValue<'a> {
    key: &'a str,
    json: &'a Json,
}

/// The object's one value, if it is a point. `v` is also a voltage, so it counts only beside a
/// point's other keys and no more.
pub fn value_of<'a>(object: &'a Object, scope: Scope) -> Option<PointValue<'a>> {
    let scalar = |name| {
        let (key, json) = keys::entry(object, name)?;
        values::is_scalar(json).then_some(PointValue { key, json })
    };
    scalar("value").or_else(|| {
        let short = scalar("v").or_else(|| scalar("val"))?;
        let is_graded = |(key, json): (&String, &Json)| {
            !json.is_number() && quality::of_point(key, json).is_some()
        };
        let is_named = scope.place == Place::Row && name_of(object, scope).is_some();
        ((is_named || object.iter().any(is_graded)) && is_alone(object, short.key)).then_some(short)
    })
}

/// The key and the text that name a point.
pub fn name_of<'a>(object: &'a Object, scope: Scope) -> Option<(&'a str, Cow<'a, str>)> {
    let named = |name| {
        let (key, json) = keys::entry(object, name)?;
        Some((key, values::text(json)?.into()))
    };
    let code = || {
        let (key, json) = keys::entry(object, "code")?;
        Some((key, identity::label(json).filter(|_| !quality::is_success_code(json))?))
    };
    let id = || {
        let (key, json) = keys::entry(object, "id").filter(|_| scope.place == Place::Row)?;
        Some((key, identity::label(json).filter(|id| !values::is_digits(id))?))
    };
    let first: Option<(&str, Cow<str>)> = NAMES.iter().find_map(|name| named(name));
    let Some((type_key, kind)) = first.as_ref().filter(|(key, _)| keys::is(key, "type")) else {
        return first.or_else(code).or_else(id);
    };
    // Many points share a type, so it never hides a name beside it.
    let own = NAMES.iter().filter(|name| !keys::is(type_key, name)).find_map(|name| {
        let (key, json) = keys::entry(object, name)?;
        Some((key, identity::label(json)?))
    });
    let width = |c: char| c.is_ascii_digit();
    match own {
        _ if values::is_one_of(kind.trim_end_matches(width), SIGNAL_TYPES) => {
            own.or_else(code).or_else(id).or(first)
        }
        Some((key, own)) if own != *kind => Some((key, format!("{own}.{kind}").into())),
        _ => first,
    }
}

/// Whether the object names a `value` of its own, wherever it stands.
pub fn is_named(object: &Object) -> bool {
    keys::first(object, NAMES, values::text).is_some()
        || keys::field(object, "code").is_some_and(|code| !quality::is_success_code(code))
}

/// A row among points that has a name and a mark of failure, and no value at all.
pub fn is_failed_read(object: &Object, scope: Scope) -> bool {
    if scope.place != Place::Row || !scope.lists_points || value_of(object, scope).is_some() {
        return false;
    }
    let is_measurement = |(key, json): (&String, &Json)| {
        keys::role(key) == Role::Plain
            && quality::of_point(key, json).is_none()
            && (!values::is_scalar(json) || values::number(json).is_some())
    };
    quality::has_bad_mark(object)
        && !object.iter().any(is_measurement)
        && name_of(object, scope).is_some()
}

/// Whether the object has no measurement besides the one under `value_key`.
fn is_alone(object: &Object, value_key: &str) -> bool {
    object.iter().all(|(key, json)| match keys::role(key) {
        Role::Plain | Role::Wrapper | Role::Label | Role::Timing if key != value_key => {
            let is_text = values::is_scalar(json) && values::number(json).is_none();
            is_text || time::parse(json).is_ok() || quality::of_point(key, json).is_some()
        }
        Role::MaybeTime => json.as_f64().is_none_or(|number| number > 1e8),
        _ => true,
    })
}

/// Whether the topic's last segment names the document's one value.
pub fn shape(document: &Json, last_segment: &str) -> Shape {
    let Json::Object(object) = document else {
        return if document.is_array() { Shape::Fields } else { Shape::Bare };
    };
    let is_one_value = keys::entry(object, "value").is_some_and(|(key, value)| {
        let is_the_device = |(other, json): (&String, &Json)| {
            let role = keys::role(other);
            matches!(role, Role::Device | Role::Hardware | Role::Serial | Role::Id | Role::Address)
                && values::identifier(json).is_some_and(|id| id == last_segment)
        };
        values::is_scalar(value)
            && !is_named(object)
            && is_alone(object, key)
            && !object.iter().any(is_the_device)
    });
    if is_one_value { Shape::OneValue } else { Shape::Fields }
}

/// Whether the object itself gives `name` to a value.
pub fn names(object: &Object, name: &str) -> bool {
    object.keys().any(|key| key.eq_ignore_ascii_case(name))
        || keys::first(object, NAMES, values::text) == Some(name)
}

impl Walker<'_> {
    /// Reads it as the point that it would be with a value.
    pub fn failed_point(&mut self, object: &Object, scope: Scope) {
        self.point(object, PointValue { key: "value", json: &Json::Null }, scope);
    }

    /// `{"unit":"A","value":{"l1":3,"l2":4}}` gives its unit to the values found since `first`.
    pub fn share_unit(&mut self, object: &Object, first: usize, scope: Scope) {
        let several = keys::entry(object, "value").filter(|(_, json)| !values::is_scalar(json));
        let Some((key, _)) = several else { return };
        let Some(unit) = keys::field(object, "unit").and_then(values::text) else { return };
        let prefix = scope.join(key) + ".";
        for Found { reading, .. } in &mut self.found[first..] {
            if reading.metric.starts_with(&prefix) && reading.value.as_f64().is_some() {
                reading.unit.get_or_insert_with(|| bounded(unit));
            }
        }
    }

    pub fn point(&mut self, object: &Object, value: PointValue, scope: Scope) {
        let PointValue { key: value_key, json: value } = value;
        let name = name_of(object, scope);
        // Beside other measurements, `quality` and `error` are measurements too.
        let is_graded = name.is_some() || is_alone(object, value_key);
        if !is_graded && quality::has_failed(object, self.filter) {
            return self.failed_fields(object, scope);
        }
        let mark = |key: &str, json| quality::of_point(key, json).filter(|_| is_graded);
        let quality = object.iter().filter_map(|(key, json)| mark(key, json)).max();
        let tags = name.as_ref().and_then(|_| tagged::tags_of(object));
        let (device, path) = match &name {
            Some((_, name)) => tagged::series(name, tags.map(|(_, tags)| tags), scope),
            None => (scope.device.into(), scope.path.to_owned()),
        };
        let scope = Scope { device: &device, path: &path, ..scope };
        let before = self.found.len();
        let unit = keys::field(object, "unit").and_then(values::text);
        let is_other = |key: &str| {
            key != value_key
                && name.as_ref().is_none_or(|(name_key, _)| key != *name_key)
                && tags.is_none_or(|(tags_key, _)| key != tags_key)
        };
        for (key, json) in object.iter().filter(|(key, _)| is_other(key)) {
            let is_data = matches!(
                keys::role(key),
                Role::Plain
                    | Role::Wrapper
                    | Role::MaybeTime
                    | Role::Timing
                    | Role::Label
                    | Role::Part
            ) && !scope.naming_keys.contains(&&key[..]);
            match mark(key, json) {
                // It is kept whatever it says, or the wall would go on showing the one before.
                _ if keys::is_any(key, quality::STATUSES) && json.is_string() => {
                    self.field(key, json, scope)
                }
                Some(_) => self.leave_out_key(key, json, scope, reasons::QUALITY),
                None if name.is_some() && keys::is(key, "type") => {
                    self.leave_out_key(key, json, scope, reasons::IDENTIFIER);
                }
                None if name.is_some()
                    && is_data
                    && !(keys::is_status(key) && json.is_string()) =>
                {
                    let is_time = self.is_time(json);
                    let reason = if is_time { reasons::TIME } else { reasons::BESIDE_POINT };
                    self.leave_out_key(key, json, scope, reason);
                }
                None => self.field(key, json, scope),
            }
        }
        let others = self.found.split_off(before);
        match &name {
            _ if quality == Some(Quality::Bad) => {
                self.give_no_reading(value, scope, reasons::FAILED);
            }
            Some((key, name)) => self.named_value(key, name, value, scope, unit),
            None if others.iter().any(|other| other.reading.value.as_f64().is_some()) => {
                self.leaf(value, Scope { path: &scope.join(value_key), ..scope }, unit);
            }
            None => self.leaf(value, scope, unit),
        }
        self.found[before..].iter_mut().for_each(|found| found.quality = quality);
        self.found.extend(others);
    }

    /// `metric` is keywall's own key, under which a mapping may have stored anything.
    fn named_value(
        &mut self,
        key: &str,
        name: &str,
        value: &Json,
        scope: Scope,
        unit: Option<&str>,
    ) {
        match keys::role(name) {
            _ if keys::is(key, "metric") => self.any_value(value, scope, unit),
            Role::Hardware => self.leave_out(scope.path, Some(value), reasons::IDENTIFIER),
            Role::Skipped(reason) if reason == reasons::RADIO => {
                self.leave_out(scope.path, Some(value), reason);
            }
            _ => self.any_value(value, scope, unit),
        }
    }
}
