//! The device that an object says it is from.

use std::borrow::Cow;

use serde_json::Value as Json;

use super::keys::{self, Object, Role};
use super::topic::UNKNOWN_DEVICE;
use super::values::{identifier, is_digits};
use super::walk::{Place, Scope};

/// Beside one of these, `id` numbers the message.
const ENVELOPE: &[&str] = &["method", "params", "jsonrpc", "dp", "specversion", "msgtype"];
/// Objects that describe the sender.
const HEADERS: &[&str] = &["identity", "device", "deviceinfo", "header"];
/// A longer number is a time or a snowflake.
const MAX_ID_DIGITS: usize = 9;
const MAX_LABEL_BYTES: usize = 64;

pub fn stated(object: &Object) -> Option<Cow<'_, str>> {
    keys::best(object, Role::Device, identifier)
}

/// A serial number, an address or an id, where nothing better tells this sender from others.
pub fn implied<'a>(object: &'a Object, scope: Scope) -> Option<Cow<'a, str>> {
    let is_row = scope.place == Place::Row;
    let is_open = scope.is_anonymous && scope.place != Place::Inner;
    if !is_row && !is_open {
        return None;
    }
    let by = |role| keys::best(object, role, identifier);
    let name = in_header(object).or_else(|| by(Role::Hardware)).or_else(|| {
        let own = || by(Role::Address).filter(|address| is_address(address));
        is_open.then(|| by(Role::Serial).or_else(|| id(object, scope)).or_else(own))?
    })?;
    Some(if scope.device.split('/').any(|segment| segment == name) && !is_number(&name) {
        scope.device.to_owned().into()
    } else if is_number(&name) {
        within(scope.device, &name).into()
    } else {
        name
    })
}

fn in_header(object: &Object) -> Option<Cow<'_, str>> {
    HEADERS.iter().find_map(|key| {
        let header = keys::child(object, key)?;
        let own = || keys::first(header, &["name", "id"], identifier).filter(|_| *key != "header");
        stated(header).or_else(own)
    })
}

/// A number may also count the rows of a table or of a list.
fn id<'a>(object: &'a Object, scope: Scope) -> Option<Cow<'a, str>> {
    let id = keys::best(object, Role::Id, label)?;
    let may_count = scope.place == Place::Row || scope.device == UNKNOWN_DEVICE;
    let is_the_messages = object.keys().any(|key| keys::is_any(key, ENVELOPE));
    let is_a_points = scope.place == Place::Row && super::point::value_of(object, scope).is_some();
    (!(is_the_messages || is_a_points || (may_count && is_digits(&id)))).then_some(id)
}

/// A bus or network address, and not a street's.
fn is_address(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_hexdigit() || ":.-x".contains(c))
}

/// So short that it is unique only on its own topic.
fn is_number(text: &str) -> bool {
    is_digits(text) && text.len() <= 4
}

pub fn within(device: &str, label: &str) -> String {
    match device {
        UNKNOWN_DEVICE => label.to_owned(),
        _ if device.rsplit('/').next() == Some(label) => device.to_owned(),
        _ => format!("{}/{label}", crate::model::clip(device, 2 * super::MAX_TEXT_BYTES)),
    }
}

/// A name that will come again, unlike a UUID or a time.
pub fn label(json: &Json) -> Option<Cow<'_, str>> {
    identifier(json).filter(|text| {
        let is_random = text.len() >= 24 && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        let is_long_number = text.len() > MAX_ID_DIGITS && is_digits(text);
        text.len() <= MAX_LABEL_BYTES && !is_random && !is_long_number
    })
}
