//! What the names of JSON keys mean. Names match without regard to case, `_` or `-`.

use std::hash::{BuildHasherDefault, Hasher};
use std::{collections::HashMap, sync::LazyLock};

use serde_json::{Map, Value as Json};

use super::reasons::{self, Reason};
use super::values::untyped;

/// A JSON object.
pub type Object = Map<String, Json>;

/// What a key's name says of its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Device,
    /// No two devices in the world share it.
    Hardware,
    Serial,
    /// It may be a device's, a row's or a message's.
    Id,
    Address,
    /// Says which channel, phase or register of a device the values are from.
    Part,
    /// Names a row among its like.
    Label,
    Time,
    /// A time if its value is one, and otherwise a measurement.
    MaybeTime,
    /// Such as `runTime` or `startTime`: a duration, unless its value is a time.
    Timing,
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
         sn node 设备",
    ),
    (Role::Hardware, "mac macaddress macaddr macid imei deveui eui ieeeaddr chipid"),
    (
        Role::Serial,
        "serialnumber serialno serialnum serial devicesn devsn devname 序列号 站号 表号",
    ),
    (Role::Id, "id"),
    (Role::Address, "slaveid slave slaveaddr slaveaddress unitid 从站 从站地址 address addr 地址"),
    (
        Role::Part,
        "channel channelid channelno ch chn 通道 通道号 phase 相别 register registeraddress regaddr \
         reg startaddress 寄存器 寄存器地址",
    ),
    (Role::Label, "name label tag 名称 sensor room zone area location index"),
    (
        Role::Time,
        "ts timestamp time eventtime collecttime reporttime createtime lastseen receivedat at \
         datetime datatime sampletime sourcetimestamp measuretime monitortime recordtime \
         uploadtime 采集时间 采样时间 监测时间 数据时间 上报时间 上传时间 记录时间 时间戳 时间 创建时间 \
         更新时间",
    ),
    (Role::MaybeTime, "t tm tst"),
    (
        Role::Wrapper,
        "values data params properties payload tags metrics devices services subdevices points",
    ),
    (Role::Skipped(reasons::IDENTIFIER), "identity imsi iccid msisdn uuid guid"),
    (Role::Skipped(reasons::CLOCK), "rtc clock epoch unix utc date millis 日期"),
    (
        Role::Skipped(reasons::RADIO),
        "linkquality lqi wifi wifisignal signalstrength lsnr rsrp rsrq sinr csq fcnt fport \
         rxinfo txinfo rxmetadata spreadingfactor mcc mnc lac earfcn",
    ),
    (Role::Skipped(reasons::COMMAND), "desired downlinks"),
    (Role::Skipped(reasons::UNIT), "unit"),
    (Role::Skipped(reasons::NETWORK), "method jsonrpc productkey functioncode"),
    (
        Role::Skipped(reasons::HOUSEKEEPING),
        "version firmware seq update sys byminute msgid messageid requestid traceid recordid rowid \
         logid eventid",
    ),
];
/// Any of these things with any of the endings, as in `stationCode` or `设备编号`. They rank last.
const THINGS: &[(Role, &str)] = &[
    (Role::Device, "设备"),
    (
        Role::Serial,
        "node meter station terminal equipment equip machine dev device 站点 测站 终端 仪表 电表 水表",
    ),
];
const THING_ENDINGS: &str = "id code no num number sn 编号 编码 号 序列号 name 名称 名";
const LAST_WORDS: &[(Reason, &[&str])] = &[
    (reasons::IDENTIFIER, &["id", "sn", "serial", "imei", "mac", "eui", "uuid"]),
    (reasons::CLOCK, &["ts", "timestamp", "date", "epoch"]),
    (reasons::RADIO, &["rssi", "snr"]),
    (reasons::HOUSEKEEPING, &["version"]),
];
const LONGEST_NAME: usize = 24;
const STATUS_WORDS: &[&str] = &[
    "status", "state", "alarm", "alarms", "fault", "error", "err", "状态", "告警", "报警", "故障",
];
/// After one of those, as in `alarmType`.
const STATUS_DETAILS: &[&str] =
    &["type", "level", "code", "name", "text", "message", "msg", "类型", "级别", "等级"];

/// The role and the rank of each listed name.
type Roles = HashMap<Vec<u8>, (Role, usize), BuildHasherDefault<Fnv>>;

static ROLES: LazyLock<Roles> = LazyLock::new(|| {
    let each = |(role, names): &'static (Role, &str)| {
        names.split_whitespace().map(|name| (*role, name.to_owned()))
    };
    let compounds = THINGS.iter().flat_map(each).flat_map(|(role, thing)| {
        THING_ENDINGS.split_whitespace().map(move |ending| (role, format!("{thing}{ending}")))
    });
    let mut roles = Roles::default();
    for (rank, (role, name)) in NAMES.iter().flat_map(each).chain(compounds).enumerate() {
        roles.entry(name.into_bytes()).or_insert((role, rank));
    }
    roles
});

/// Every key is looked up several times, and a fixed table needs no hash that resists flooding.
#[derive(Default)]
struct Fnv(u64);

impl Hasher for Fnv {
    fn write(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.0 = (self.0 ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

fn letters(key: &str) -> impl Iterator<Item = u8> {
    key.bytes().filter(|byte| !matches!(byte, b'_' | b'-')).map(|byte| byte.to_ascii_lowercase())
}

/// The role of a key that is listed by name, and its rank among those. The lowest rank wins.
pub fn listed(key: &str) -> Option<(Role, usize)> {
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
        None if ends_with_any(key, &["time", "时间"]) => Role::Timing,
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

/// Whether `key` is a spelling of `name`, which is in lower case and has no separators.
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
    let detail = STATUS_DETAILS.iter().find(|word| ends_with_word(name.as_bytes(), word));
    let subject = &name[..name.len() - detail.map_or(0, |word| word.len())];
    ends_with_any(subject.trim_end_matches(['.', '_', '-']), STATUS_WORDS)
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
            camel || !before.is_ascii_alphanumeric() || !tail[0].is_ascii()
        })
}
