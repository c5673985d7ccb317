//! The name of every key that keywall owns. `docs/storage.md` says what each holds.

use std::{borrow::Cow, fmt};

use serde::Deserialize;

use super::data::alarms::OUTBOX;
use crate::base::{Encoding, Message, Name, java, verbatim};

/// Raise it, and write a migration, whenever a stored value changes meaning.
pub const FORMAT_VERSION: u32 = 2;

/// Any key, ours or not. Keys are bytes, since Java programs serialize theirs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(from = "String")]
pub struct Key(pub Vec<u8>);

impl Key {
    /// The name that a default Spring `RedisTemplate` would really use for this key.
    pub fn java_twin(&self) -> Self {
        Self(java::serialize(&String::from_utf8_lossy(&self.0)))
    }

    /// This name in `encoding`, if it differs there.
    pub fn respelled(&self, encoding: Encoding) -> Option<Self> {
        encoding.respelled(str::from_utf8(&self.0).ok()?).map(Self)
    }

    /// Every name that another program may have given this key.
    pub fn spellings(&self, encoding: Encoding) -> impl Iterator<Item = Self> + use<> {
        self.respelled(encoding).into_iter().chain([self.clone(), self.java_twin()])
    }

    /// Returns the name as text. The error completes "the name is …".
    pub fn name(&self, encoding: Encoding) -> Result<Cow<'_, str>, Message> {
        java::string_in(&self.0).map_or_else(|| encoding.text(&self.0), Ok)
    }

    /// The key that holds one part of this one's data. It is in the same Cluster slot.
    pub fn part(&self, part: impl fmt::Display) -> Self {
        Self([&self.0[..], format!(":{part}").as_bytes()].concat())
    }

    pub fn is_java(&self) -> bool {
        self.0.starts_with(java::STRING_MAGIC)
    }

    /// A glob pattern that matches only this key.
    pub(super) fn escaped(&self) -> Vec<u8> {
        let escape =
            |byte: &u8| b"*?[]\\".contains(byte).then_some(b'\\').into_iter().chain([*byte]);
        self.0.iter().flat_map(escape).collect()
    }
}

impl From<String> for Key {
    fn from(name: String) -> Self {
        Self(name.into_bytes())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&java::string_in(&self.0).unwrap_or_else(|| String::from_utf8_lossy(&self.0)))
    }
}

impl redis::ToRedisArgs for Key {
    fn write_redis_args<W: ?Sized + redis::RedisWrite>(&self, out: &mut W) {
        out.write_arg(&self.0);
    }
}

/// One of Redis's own data types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum KeyType {
    String,
    List,
    Set,
    Zset,
    Hash,
    Stream,
}

impl KeyType {
    pub const ALL: &[Self] =
        &[Self::String, Self::List, Self::Set, Self::Zset, Self::Hash, Self::Stream];

    /// Its name in `TYPE`'s reply.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::List => "list",
            Self::Set => "set",
            Self::Zset => "zset",
            Self::Hash => "hash",
            Self::Stream => "stream",
        }
    }

    /// Its letter in `notify-keyspace-events`.
    pub(super) fn notification_class(self) -> char {
        match self {
            Self::String => '$',
            Self::List => 'l',
            Self::Set => 's',
            Self::Zset => 'z',
            Self::Hash => 'h',
            Self::Stream => 't',
        }
    }

    pub(super) fn length_command(self) -> &'static str {
        match self {
            Self::String => "STRLEN",
            Self::List => "LLEN",
            Self::Set => "SCARD",
            Self::Zset => "ZCARD",
            Self::Hash => "HLEN",
            Self::Stream => "XLEN",
        }
    }
}

/// Makes the names of keywall's keys, under its prefix.
#[derive(Clone, Debug)]
pub struct Keys {
    prefix: String,
}

impl Keys {
    pub fn new(prefix: &str) -> Self {
        Self { prefix: prefix.to_owned() }
    }

    pub(super) fn key(&self, rest: impl fmt::Display) -> Key {
        format!("{}:{rest}", self.prefix).into()
    }

    pub(super) fn format(&self) -> Key {
        self.key("{format}")
    }

    pub(super) fn restore(&self) -> Key {
        self.key("{format}:restore")
    }

    pub(super) fn data_id(&self) -> Key {
        self.key("{format}:id")
    }

    pub(super) fn clock(&self) -> Key {
        self.key("{format}:clock")
    }

    pub(super) fn expiries(&self) -> Key {
        self.key("{expiries}")
    }

    pub fn readings(&self) -> Key {
        self.key("{readings}")
    }

    pub(super) fn readings_writer(&self, hash_tag: &str, writer: &str) -> Key {
        self.key(format_args!("{{{hash_tag}}}:writer:{writer}"))
    }

    pub fn devices(&self, part: &str) -> Key {
        self.key(format_args!("{{devices}}:{part}"))
    }

    /// A key of the alarms. It is in the slot of their queue, so that one script can write both.
    pub fn alarms(&self, part: impl fmt::Display) -> Key {
        self.key(format_args!("alarms:{{{OUTBOX}}}:{part}"))
    }

    /// A key of the application that the demo plays.
    pub fn simulated(&self, name: &str) -> Key {
        self.key(format_args!("park:{name}"))
    }

    pub fn queue_names(&self) -> Key {
        self.key("{queues}")
    }

    /// What every key of every queue starts with.
    pub fn queue_prefix(&self) -> Key {
        self.key("queue:{")
    }

    pub fn queue(&self, name: &Name, part: &str) -> Key {
        self.key(format_args!("queue:{{{name}}}:{part}"))
    }

    /// The inverse of `queue`.
    pub fn queue_and_part<'a>(&self, key: &'a [u8]) -> Option<(&'a str, &'a str)> {
        let rest = str::from_utf8(key).ok()?.strip_prefix(&self.prefix)?;
        rest.strip_prefix(":queue:{")?.split_once("}:")
    }

    pub fn views(&self, part: impl fmt::Display) -> Key {
        self.key(format_args!("{{views}}:{part}"))
    }

    pub fn list_names(&self) -> Key {
        self.key("{lists}")
    }

    pub(super) fn tables(&self) -> Key {
        self.key("{lists}:tables")
    }

    pub fn list(&self, name: &Name) -> Key {
        self.key(format_args!("list:{{{name}}}"))
    }

    pub fn pulled(&self, id: u64) -> Key {
        self.key(format_args!("pull:{{{id:016x}}}"))
    }

    pub(super) fn history(&self, series: &str) -> Key {
        self.key(format_args!("history:{{{series}}}"))
    }

    pub(super) fn series(&self, id: u64) -> Key {
        self.key(format_args!("series:{{{id:016x}}}"))
    }

    /// Its name is short, since every save repeats it.
    pub(super) fn journal(&self) -> Key {
        self.key("{series}")
    }

    pub(super) fn note(&self, subject: u64) -> Key {
        self.key(format_args!("note:{{{subject:016x}}}"))
    }

    pub(super) fn wall(&self, part: &str) -> Key {
        self.key(format_args!("{{wall}}:{part}"))
    }

    pub fn notices(&self) -> Key {
        self.key("{notices}")
    }

    /// The keys of the keywall that marks its stored format with this key, if one does.
    pub fn marked_by(key: &str) -> Option<Self> {
        key.strip_suffix(":{format}").map(Self::new)
    }

    /// Whether a key is this keywall's, or its demo's.
    pub fn owns(&self, key: &str) -> bool {
        let rest = key.strip_prefix(&self.prefix).map(|rest| rest.trim_start_matches("-demo"));
        rest.is_some_and(|rest| rest.starts_with(':') && rest.contains('{'))
    }

    pub fn displays(&self, part: &str) -> Key {
        self.key(format_args!("{{displays}}:{part}"))
    }
}

crate::base::schema::schemas! {
    Key: { "type": "string" },
}

verbatim!(Key);
