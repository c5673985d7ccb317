//! What the names of JSON keys mean. Names match without regard to case, `_` or `-`.

use std::{collections::HashMap, sync::LazyLock};

use serde_json::{Map, Value as Json};

use super::reasons::{self, Reason};
use super::values::untyped;

pub type Object = Map<String, Json>;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Device,
    /// No two devices in the world share it.
    Hardware,
    Serial,
    /// It may be a device's, a row's or a message's.
    Id,
    Address,
    /// Names a row among its like.
    Label,
    Time,
    /// A time if its value is one, and otherwise a measurement.
    MaybeTime,
    /// Adds nothing to a metric's name.
    Wrapper,
    Skipped(Reason),
    Plain,
}

/// Where an object has several keys of a role, the first here wins.
const NAMES: &[(Role, &str)] = &[
    (
        Role::Device,
        "subdeviceid childdeviceid device deviceid devicename devicecode deviceno devid sensorid \
         sn node",
    ),
    (Role::Hardware, "mac macaddress macaddr macid imei deveui eui ieeeaddr chipid"),
    (
        Role::Serial,
        "serialnumber serialno serialnum serial devicesn devsn devname nodeid meterid meterno \
         stationid terminalid equipmentid machineid",
    ),
    (Role::Id, "id"),
    (Role::Address, "slaveid slave slaveaddr slaveaddress unitid address addr"),
    (Role::Label, "name label tag sensor room zone area location phase channel ch index"),
    (
        Role::Time,
        "ts timestamp time eventtime collecttime reporttime createtime lastseen receivedat at \
         datetime datatime sampletime sourcetimestamp",
    ),
    (Role::MaybeTime, "t tm tst"),
    (
        Role::Wrapper,
        "values data params properties payload tags metrics devices services subdevices",
    ),
    (Role::Skipped(reasons::IDENTIFIER), "identity imsi iccid msisdn uuid guid"),
    (Role::Skipped(reasons::CLOCK), "rtc clock epoch unix utc date millis"),
    (
        Role::Skipped(reasons::RADIO),
        "linkquality lqi wifi wifisignal signalstrength lsnr rsrp rsrq sinr csq fcnt fport \
         rxinfo txinfo rxmetadata spreadingfactor mcc mnc lac earfcn",
    ),
    (Role::Skipped(reasons::COMMAND), "desired downlinks"),
    (Role::Skipped(reasons::UNIT), "unit"),
    (
        Role::Skipped(reasons::HOUSEKEEPING),
        "version firmware seq error errors update sys byminute msgid messageid requestid traceid",
    ),
];
const LAST_WORDS: &[(Reason, &[&str])] = &[
    (reasons::IDENTIFIER, &["id", "sn", "serial", "imei", "mac", "eui", "uuid"]),
    (reasons::CLOCK, &["ts", "timestamp", "date", "epoch"]),
    (reasons::DURATION, &["time"]),
    (reasons::RADIO, &["rssi", "snr"]),
    (reasons::HOUSEKEEPING, &["version"]),
];
const LONGEST_NAME: usize = 24;

static ROLES: LazyLock<HashMap<&[u8], (Role, usize)>> = LazyLock::new(|| {
    let ranked = |(role, names): &'static (Role, &str)| {
        names.split_whitespace().enumerate().map(|(rank, name)| (name.as_bytes(), (*role, rank)))
    };
    NAMES.iter().flat_map(ranked).collect()
});

fn letters(key: &str) -> impl Iterator<Item = u8> {
    key.bytes().filter(|byte| !matches!(byte, b'_' | b'-')).map(|byte| byte.to_ascii_lowercase())
}

fn listed(key: &str) -> Option<(Role, usize)> {
    let mut name = [0; LONGEST_NAME];
    let length = name.iter_mut().zip(letters(key)).map(|(slot, letter)| *slot = letter).count();
    ROLES.get(&name[..length]).copied()
}

pub fn role(key: &str) -> Role {
    let by_last_word = || {
        let found = LAST_WORDS.iter().find(|(_, words)| ends_with_any(key, words));
        found.map_or(Role::Plain, |(reason, _)| Role::Skipped(*reason))
    };
    match listed(key) {
        _ if key.starts_with('@') => Role::Skipped(reasons::HOUSEKEEPING),
        Some((role, _)) => role,
        None => by_last_word(),
    }
}

/// The best-ranked key of a role whose value `read` accepts.
pub fn best<'a, T>(
    object: &'a Object,
    role: Role,
    mut read: impl FnMut(&'a Json) -> Option<T>,
) -> Option<T> {
    let candidates = object.iter().filter_map(|(key, json)| {
        let (_, rank) = listed(key).filter(|(own, _)| *own == role)?;
        Some((rank, read(untyped(json))?))
    });
    candidates.min_by_key(|(rank, _)| *rank).map(|(_, value)| value)
}

/// `name` is in lower case, without separators.
pub fn is(key: &str, name: &str) -> bool {
    key.len() >= name.len() && letters(key).eq(name.bytes())
}

pub fn is_any(key: &str, names: &[&str]) -> bool {
    names.iter().any(|name| is(key, name))
}

pub fn entry<'a>(object: &'a Object, name: &str) -> Option<(&'a str, &'a Json)> {
    object.iter().find(|(key, _)| is(key, name)).map(|(key, value)| (&key[..], untyped(value)))
}

pub fn field<'a>(object: &'a Object, name: &str) -> Option<&'a Json> {
    entry(object, name).map(|(_, value)| value)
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

/// Whether a metric's text is worth showing with no settings. An array's index does not count.
pub fn is_status(metric: &str) -> bool {
    let name = metric.trim_end_matches(|c: char| c.is_ascii_digit() || "._-".contains(c));
    ends_with_any(name, &["status", "state", "alarm", "alarms"])
        || ["状态", "告警", "报警"].iter().any(|word| name.ends_with(word))
}

pub fn ends_with_any(key: &str, words: &[&str]) -> bool {
    words.iter().any(|word| ends_with_word(key.as_bytes(), word))
}

/// True for `user_id`, `userID` and `UTCTime`; false for `humid` and `VOLTS`.
fn ends_with_word(key: &[u8], word: &str) -> bool {
    let Some(start) = key.len().checked_sub(word.len()) else { return false };
    let (head, tail) = key.split_at(start);
    tail.eq_ignore_ascii_case(word.as_bytes())
        && head.last().is_none_or(|before| {
            let camel = tail[0].is_ascii_uppercase()
                && (!before.is_ascii_uppercase() || tail[1].is_ascii_lowercase());
            camel || !before.is_ascii_alphanumeric()
        })
}
