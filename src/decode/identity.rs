//! The device that an object says it is from.

use std::borrow::Cow;

use serde_json::Value as Json;

use super::keys::{self, Object, Role};
use super::topic::{self, UNKNOWN_DEVICE};
use super::values::{identifier, is_digits};
use super::walk::{Place, Scope, Walker};
use super::{reasons, time};

/// Beside one of these, `id` numbers the message.
const ENVELOPE: &[&str] = &["method", "params", "jsonrpc", "dp", "specversion", "msgtype"];
/// Objects that describe the sender.
const HEADERS: &[&str] = &["identity", "device", "deviceinfo", "header"];
/// A longer number does not count messages or rows. It is a time, a serial number or a snowflake.
const MAX_ID_DIGITS: usize = 9;
/// As an IMEI has. Snowflakes have more.
const MAX_SERIAL_DIGITS: usize = 15;
/// The years 2015 to 2040 begin with these two digits, in seconds and in milliseconds.
const EPOCH_STARTS: std::ops::RangeInclusive<&str> = "14"..="21";
const MAX_LABEL_BYTES: usize = 64;
/// Longer than an EUI-64, and shorter than a UUID, a ULID or an ObjectId.
const RANDOM_FROM_CHARS: usize = 20;

/// The device and the time that an object has for itself.
#[derive(Default)]
pub struct Identity<'j> {
    pub device: Option<Cow<'j, str>>,
    pub ts: Option<i64>,
}

/// The device under a key such as `deviceId`.
pub fn stated(object: &Object) -> Option<Cow<'_, str>> {
    keys::best(object, Role::Device, identifier)
}

impl Walker<'_> {
    pub fn identity<'j>(&mut self, object: &'j Object, scope: Scope) -> Identity<'j> {
        let device = stated(object).or_else(|| self.implied(object, scope));
        Identity { device, ts: self.time_of(object) }
    }

    /// A serial number, an address or an id, where nothing better tells this sender from others.
    fn implied<'a>(&mut self, object: &'a Object, scope: Scope) -> Option<Cow<'a, str>> {
        let is_row = scope.place == Place::Row;
        let is_open = scope.is_anonymous && scope.place != Place::Inner;
        if !is_row && !is_open {
            return None;
        }
        let by = |role| keys::best(object, role, identifier);
        let name = in_header(object).or_else(|| by(Role::Hardware)).or_else(|| {
            let own = || by(Role::Address).filter(|address| is_address(address));
            is_open.then(|| by(Role::Serial).or_else(|| self.id(object, scope)).or_else(own))?
        })?;
        Some(if is_number(&name) {
            within(scope.device, &name).into()
        } else if scope.device.split('/').any(|segment| segment == name) {
            scope.device.to_owned().into()
        } else {
            name
        })
    }

    /// The device that an `id` names, unless it more likely numbers the messages, or the rows of a
    /// table or a list.
    fn id<'a>(&mut self, object: &'a Object, scope: Scope) -> Option<Cow<'a, str>> {
        let (key, json) = keys::entry(object, "id")?;
        let id = identifier(json)?;
        let is_row = scope.place == Place::Row;
        let is_serial = is_serial_number(&id);
        let may_count =
            (is_row || scope.device == UNKNOWN_DEVICE) && !(is_serial && json.is_string());
        if object.keys().any(|key| keys::is_any(key, ENVELOPE))
            || (is_row && super::point::value_of(object, scope).is_some())
            || (may_count && is_digits(&id))
        {
            return None;
        }
        if scope.device.split('/').any(|segment| segment == id) {
            return Some(scope.device.to_owned().into());
        }
        let reason = match !is_row && topic::has_identifier(scope.device) {
            _ if label(json).is_none() => reasons::MESSAGE_ID,
            true if is_digits(&id) && !is_serial => reasons::MESSAGE_ID,
            true => reasons::UNUSED_ID,
            false => {
                self.decoded.naming_id.get_or_insert_with(|| crate::base::digest(&*id));
                return Some(if is_digits(&id) { within(scope.device, &id).into() } else { id });
            }
        };
        self.leave_out_key(key, json, scope, reason);
        None
    }
}

fn in_header(object: &Object) -> Option<Cow<'_, str>> {
    HEADERS.iter().find_map(|key| {
        let header = keys::child(object, key)?;
        let own = || keys::first(header, &["name", "id"], identifier).filter(|_| *key != "header");
        stated(header).or_else(own)
    })
}

/// A bus or network address, and not a street's.
fn is_address(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_hexdigit() || ":.-x".contains(c))
}

/// So short that it is unique only on its own topic.
fn is_number(text: &str) -> bool {
    is_digits(text) && text.len() <= 4
}

/// The name of a device that `label` tells from the others under `device`.
pub fn within(device: &str, label: &str) -> String {
    match device {
        UNKNOWN_DEVICE => label.to_owned(),
        _ if device.rsplit('/').next() == Some(label) => device.to_owned(),
        _ => format!("{}/{label}", crate::base::clip(device, 2 * super::MAX_TEXT_BYTES)),
    }
}

/// A value as a name, if it is one that will come again, unlike a UUID or a time.
pub fn label(json: &Json) -> Option<Cow<'_, str>> {
    let trimmed = json.as_str().map(|text| text.trim().into());
    trimmed.or_else(|| identifier(json)).filter(|text| {
        let is_long_number =
            text.len() > MAX_ID_DIGITS && is_digits(text) && !is_serial_number(text);
        (1..=MAX_LABEL_BYTES).contains(&text.len()) && !is_random(text) && !is_long_number
    })
}

/// A long number that is no time and no snowflake, as on a meter's plate.
fn is_serial_number(text: &str) -> bool {
    if !is_digits(text) || !(MAX_ID_DIGITS + 1..=MAX_SERIAL_DIGITS).contains(&text.len()) {
        return false;
    }
    let is_epoch = matches!(text.len(), 10 | 13) && EPOCH_STARTS.contains(&&text[..2]);
    let is_written_date = text.starts_with("20") && time::stated(&text.into()).is_ok();
    !is_epoch && !is_written_date
}

/// Has a long run of hex, or of letters and digits that keep alternating.
fn is_random(text: &str) -> bool {
    let is_long =
        |run: &&str| run.bytes().filter(|byte| *byte != b'-').count() >= RANDOM_FROM_CHARS;
    let is_jumbled = |run: &str| {
        let turns = run.as_bytes().windows(2);
        turns.filter(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic()).count() > 1
    };
    text.split(|c: char| !c.is_ascii_hexdigit() && c != '-').any(|run| is_long(&run))
        || text.split(|c: char| !c.is_ascii_alphanumeric()).filter(is_long).any(is_jumbled)
}
