//! What the names of JSON keys mean. Names match without regard to case, `_` or `-`.

use serde_json::{Map, Value as Json};

use super::values::untyped;

pub type Object = Map<String, Json>;

#[rustfmt::skip]
pub const DEVICE: &[&str] = &[
    "device", "deviceid", "devicename", "devicecode", "deviceno", "devid", "sensorid", "sn", "node",
];
#[rustfmt::skip]
pub const TIME: &[&str] = &[
    "ts", "timestamp", "time", "eventtime", "collecttime", "reporttime", "createtime", "lastseen",
    "receivedat", "at",
];
pub const POINT_NAME: &[&str] = &["metric", "name", "sensortype", "type"];
pub const WRAPPERS: &[&str] = &[
    "values",
    "data",
    "params",
    "properties",
    "payload",
    "tags",
    "metrics",
    "devices",
    "services",
];
#[rustfmt::skip]
const METADATA: &[&str] = &[
    "version", "seq", "unit", "error", "errors", "linkquality", "rssi", "snr", "update", "sys",
    "wifi", "byminute",
];
const METADATA_LAST_WORDS: &[&str] = &["id", "time", "ts"];

/// `name` is in lower case, without separators.
pub fn is(key: &str, name: &str) -> bool {
    let letters = key.bytes().filter(|byte| !matches!(byte, b'_' | b'-'));
    key.len() >= name.len() && letters.map(|byte| byte.to_ascii_lowercase()).eq(name.bytes())
}

pub fn is_any(key: &str, names: &[&str]) -> bool {
    names.iter().any(|name| is(key, name))
}

pub fn field<'a>(object: &'a Object, name: &str) -> Option<&'a Json> {
    object.iter().find(|(key, _)| is(key, name)).map(|(_, value)| untyped(value))
}

pub fn child<'a>(object: &'a Object, name: &str) -> Option<&'a Object> {
    field(object, name)?.as_object()
}

/// The first of `names`, in their order, whose value `read` accepts.
pub fn first<'a, T>(
    object: &'a Object,
    names: &[&str],
    read: impl Fn(&'a Json) -> Option<T>,
) -> Option<T> {
    names.iter().find_map(|name| read(field(object, name)?))
}

pub fn is_metadata(key: &str) -> bool {
    key.starts_with('@')
        || METADATA_LAST_WORDS.iter().any(|word| ends_with_word(key.as_bytes(), word))
        || [DEVICE, TIME, METADATA].iter().any(|names| is_any(key, names))
}

/// True for `user_id`, `userID` and `UTCTime`; false for `humid` and `VOLTS`.
fn ends_with_word(key: &[u8], word: &str) -> bool {
    let Some(start) = key.len().checked_sub(word.len()) else { return false };
    let (head, tail) = key.split_at(start);
    tail.eq_ignore_ascii_case(word.as_bytes())
        && head.last().is_none_or(|before| {
            let camel = tail[0].is_ascii_uppercase()
                && (!before.is_ascii_uppercase() || tail[1].is_ascii_lowercase());
            camel || matches!(before, b'_' | b'-')
        })
}
