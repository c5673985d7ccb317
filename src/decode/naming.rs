//! What an object's own fields add to the names of its values. No neighbour has a say, so an object
//! is named the same whether it comes alone or among others.

use std::borrow::Cow;
use std::net::Ipv4Addr;

use serde_json::Value as Json;

use super::keys::{self, Object, Role};
use super::states::{self, Certainty};
use super::values::{identifier, is_digits};
use super::walk::{Place, Scope, Walker};
use super::{identity, point, quality, quantity, reasons, topic, values};

/// The last words of fields whose text describes a moment, and not a thing.
#[rustfmt::skip]
const CHANGING: &[&str] = &[
    "mode", "note", "notes", "remark", "remarks", "comment", "memo", "description", "desc", "info",
    "message", "msg", "text", "reason", "result", "action", "event", "level", "trend", "direction",
    "weather", "condition", "operator", "ip", "quality", "unit", "units", "value", "val", "v", "模式",
    "备注", "描述", "说明", "单位",
];
/// What senders write in place of a number.
const PLACEHOLDERS: &[&str] = &["n/a", "na", "null", "none", "unknown", "error", "err", "ok"];
const MAX_NAME_CHARS: usize = 32;
const MAX_NAME_WORDS: usize = 3;
const MAX_OTHER_TEXTS: usize = 4;

/// A key, and its value as a part of a name.
type NamePart<'j> = (&'j str, Cow<'j, str>);

/// The device and the path that an object's own fields give to its values.
#[derive(Default)]
pub struct Naming<'j> {
    /// The keys that were used.
    pub keys: Vec<&'j str>,
    pub device: Option<String>,
    pub path: Option<String>,
}

impl Walker<'_> {
    /// `own` is the device and time that the object has for itself, which `scope` has too.
    pub fn naming<'j>(&self, object: &'j Object, scope: Scope, own: Own) -> Naming<'j> {
        let parts = parts(object, scope);
        let labels = if own.has_device { vec![] } else { self.labels(object, scope, own, &parts) };
        if labels.is_empty() && parts.is_empty() {
            return Naming::default();
        }
        let keys = labels.iter().chain(&parts).map(|(key, _)| *key).collect();
        let names_device = scope.is_anonymous && point::value_of(object, scope).is_none();
        let (of_device, of_metric) =
            if names_device { (labels, parts) } else { (vec![], [labels, parts].concat()) };
        let joined = |fields: Vec<NamePart>| {
            let texts = Vec::from_iter(fields.into_iter().map(|(_, text)| text));
            (!texts.is_empty()).then(|| texts.join("."))
        };
        Naming {
            keys,
            device: joined(of_device).map(|label| identity::within(scope.device, &label)),
            path: joined(of_metric).map(|label| scope.join_once(&label)),
        }
    }

    /// A row's label, else its id, else its other texts. A whole message goes only by a label.
    fn labels<'j>(
        &self,
        object: &'j Object,
        scope: Scope,
        own: Own,
        parts: &[NamePart],
    ) -> Vec<NamePart<'j>> {
        let is_row = scope.place == Place::Row;
        if !is_row && (!scope.is_anonymous || scope.place == Place::Inner) {
            return vec![];
        }
        let mut labels = ranked(object, |role, key, json| {
            let is_free = parts.iter().all(|(used, _)| *used != key);
            let is_label = role == Role::Label && is_free && (is_row || json.is_string());
            identity::label(json).filter(|_| is_label)
        });
        if !is_row && (labels.is_empty() || topic::has_identifier(scope.device)) {
            return vec![];
        }
        let is_point = point::value_of(object, scope).is_some();
        let is_named_point = is_point && point::name_of(object, scope).is_some();
        labels.retain(|(key, _)| {
            let is_title = keys::is_any(key, &["name", "label", "tag", "index"]);
            if is_named_point { !is_title } else { is_row || !is_point }
        });
        labels.truncate(1);
        if !labels.is_empty() || !is_row || is_named_point {
            return labels;
        }
        // Beside a time, a number is more likely that of a table's row.
        let id =
            keys::entry(object, "id").and_then(|(key, json)| Some((key, identity::label(json)?)));
        match id.filter(|(_, id)| !is_digits(id) || (!own.has_time && parts.is_empty())) {
            Some(id) => vec![id],
            None if parts.is_empty() => self.other_texts(object),
            None => vec![],
        }
    }

    /// In the order of their keys, as senders have no fixed one.
    fn other_texts<'j>(&self, object: &'j Object) -> Vec<NamePart<'j>> {
        let named = |(key, json): (&'j String, _)| Some((&key[..], self.name_like(key, json)?));
        let mut texts = Vec::from_iter(object.iter().filter_map(named).take(MAX_OTHER_TEXTS));
        texts.sort();
        texts
    }

    /// An identifier, or short text that is no value, status, remark or time.
    pub fn name_like<'j>(&self, key: &str, json: &'j Json) -> Option<Cow<'j, str>> {
        let is_name = match keys::role(key) {
            Role::Hardware | Role::Serial => true,
            Role::Skipped(reason) if reason == reasons::IDENTIFIER => true,
            Role::Label | Role::Id | Role::Address => json.is_string(),
            Role::Plain => {
                let is_state = |text| states::certainty(key, text) == Some(Certainty::Known);
                json.as_str().is_some_and(|text| is_short_name(text) && !is_state(text))
                    && !(keys::is_status(key) || keys::ends_with_any(key, CHANGING))
                    && !(self.filter.keeps_text(key) || quality::of_point(key, json).is_some())
                    && !(values::number(json).is_some() || self.is_time(json))
            }
            _ => false,
        };
        is_name.then(|| identity::label(json))?
    }
}

/// Whether an object has a device and a time of its own.
#[derive(Clone, Copy)]
pub struct Own {
    pub has_device: bool,
    pub has_time: bool,
}

/// The addresses, channels, phases and registers that have not named the device.
fn parts<'j>(object: &'j Object, scope: Scope) -> Vec<NamePart<'j>> {
    let mut is_first_address = true;
    let mut parts = ranked(object, |role, key, json| {
        // Once the device is known, its sensor is a part of it.
        let is_probe = || !scope.is_anonymous && json.is_string() && keys::is(key, "sensor");
        match role {
            Role::Address => identifier(json).filter(|text| is_bus_address(text)),
            Role::Part if keys::is(key, "phase") => identifier(json).filter(|text| is_phase(text)),
            Role::Part => identity::label(json),
            Role::Label if is_probe() && values::number(json).is_none() => identity::label(json),
            _ => None,
        }
    });
    // With nothing beside it to name, a channel is the measurement.
    let is_data = |key: &String| {
        matches!(keys::role(key), Role::Plain | Role::Wrapper | Role::MaybeTime | Role::Timing)
    };
    if parts.is_empty() || !object.keys().any(is_data) {
        return Vec::new();
    }
    parts.retain(|(key, text)| {
        let may_be_device =
            keys::role(key) == Role::Address && std::mem::take(&mut is_first_address);
        !(may_be_device && scope.device.rsplit('/').next() == Some(text))
    });
    parts
}

/// The fields with listed keys that `read` accepts, best first.
fn ranked<'j>(
    object: &'j Object,
    read: impl Fn(Role, &str, &'j Json) -> Option<Cow<'j, str>>,
) -> Vec<NamePart<'j>> {
    let mut fields = Vec::from_iter(object.iter().filter_map(|(key, json)| {
        let (role, _) = keys::listed(key)?;
        Some((&key[..], read(role, key, values::untyped(json))?))
    }));
    fields.sort_by_key(|(key, _)| keys::listed(key).map(|(_, rank)| rank));
    fields
}

/// Not a street's, nor one that a network lends.
fn is_bus_address(text: &str) -> bool {
    text.len() <= MAX_NAME_CHARS
        && text.bytes().all(|byte| byte.is_ascii_graphic())
        && text.contains(|c: char| c.is_ascii_digit())
        && text.split(':').next().is_some_and(|host| host.parse::<Ipv4Addr>().is_err())
}

/// `A`, `L1` or 3, and neither an angle nor a step such as `rinse`.
fn is_phase(text: &str) -> bool {
    text.parse::<i64>().map_or(text.chars().count() <= 2, |number| (0..=3).contains(&number))
}

fn is_short_name(text: &str) -> bool {
    text.chars().nth(MAX_NAME_CHARS).is_none()
        && text.split_whitespace().nth(MAX_NAME_WORDS).is_none()
        && text.contains(char::is_alphanumeric)
        && !text.contains([',', ';', '!', '?', '，', '。'])
        && !(values::is_absent(text) || values::is_one_of(text, PLACEHOLDERS))
        && quantity::with_unit(text).is_none()
        && quantity::Bound::of(text).is_none()
}
