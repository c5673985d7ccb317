//! Which names under the prefix are keywall's data. Other programs may use the same prefix.

use std::fmt;

use crate::base::{Message, ToMessage, message};
use crate::store::KeyType;
use crate::store::KeyType::{Hash, List, String as Text, Zset};
use crate::store::data::alarms::OUTBOX;

/// The feature that a key belongs to, as a backup's summary names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Wall,
    Notices,
    Readings,
    Devices,
    Alarms,
    History,
    Queues,
    Views,
    Lists,
    Displays,
}

/// The name, after the prefix, of a key that holds keywall's lasting data.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DataKey {
    rest: String,
    pub topic: Topic,
}

/// The tag of history's journal.
pub(super) const JOURNAL: &str = "series";
const QUEUE_PARTS: &[(&str, KeyType)] = &[
    ("ready", List),
    ("delayed", Zset),
    ("index", Hash),
    ("active", Hash),
    ("leases", Zset),
    ("dead", Zset),
    ("dead-jobs", Hash),
    ("tally", Hash),
    ("ids", Zset),
];
const ALARM_PARTS: &[(&str, KeyType)] = &[("open", Hash), ("history", List), ("head", Hash)];
const VIEW_PARTS: &[(&str, KeyType)] =
    &[("inbox", List), ("pages", Hash), ("total", Text), ("ranking", Zset), ("bytes", Text)];

/// A key's name, split as `FAMILY{TAG}PART`.
#[derive(Default)]
struct Parts<'a> {
    family: &'a str,
    tag: &'a str,
    part: &'a str,
}

fn split(rest: &str) -> Option<Parts<'_>> {
    let (family, rest) = rest.split_once('{')?;
    let (tag, part) = rest.split_once('}')?;
    Some(Parts { family, tag, part })
}

fn is_digest(tag: &str) -> bool {
    tag.len() == 16 && tag.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl DataKey {
    /// Returns `None` for another program's key, and for one that belongs to one run of one
    /// instance, such as a lease.
    pub fn parse(rest: &str) -> Option<Self> {
        let Parts { family, tag, part } = split(rest)?;
        let topic = match (family, tag) {
            ("", "wall") => Topic::Wall,
            ("", "notices") => Topic::Notices,
            ("", "readings") => Topic::Readings,
            ("", "devices") => Topic::Devices,
            ("alarms:", OUTBOX) => Topic::Alarms,
            ("", JOURNAL) => Topic::History,
            ("series:" | "note:", _) if is_digest(tag) => Topic::History,
            ("history:", _) if rest.ends_with('}') && tag.contains(':') => Topic::History,
            ("", "queues") | ("queue:", _) => Topic::Queues,
            ("", "views") => Topic::Views,
            ("", "lists") | ("list:", _) => Topic::Lists,
            ("", "displays") => Topic::Displays,
            _ => return None,
        };
        let transient = [
            "writer",
            "judge",
            "turn",
            "failure",
            "draft",
            "replicated",
            "unconfirmed",
            "settings",
        ];
        let is_data = !tag.is_empty() && !part.split(':').any(|word| transient.contains(&word));
        is_data.then(|| Self { rest: rest.to_owned(), topic })
    }

    pub(super) fn tag(&self) -> &str {
        split(&self.rest).map_or("", |parts| parts.tag)
    }

    /// The keys between which its data moves.
    pub(super) fn companions(&self) -> impl Iterator<Item = (Self, KeyType)> {
        let Parts { family, tag, .. } = split(&self.rest).unwrap_or_default();
        let parts = match (family, tag) {
            ("queue:", _) => QUEUE_PARTS,
            ("alarms:", _) => ALARM_PARTS,
            ("", "views") => VIEW_PARTS,
            _ => &[],
        };
        parts.iter().map(move |(part, kind)| {
            (Self { rest: format!("{family}{{{tag}}}:{part}"), topic: self.topic }, *kind)
        })
    }
}

impl fmt::Display for DataKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rest)
    }
}

impl ToMessage for Topic {
    fn to_message(&self) -> Message {
        match self {
            Self::Wall => message!("the console's wall"),
            Self::Notices => message!("notices"),
            Self::Readings => message!("readings"),
            Self::Devices => message!("devices"),
            Self::Alarms => message!("alarms"),
            Self::History => message!("history"),
            Self::Queues => message!("queues"),
            Self::Views => message!("page views"),
            Self::Lists => message!("lists"),
            Self::Displays => message!("displays"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_keywalls_lasting_keys_are_data() {
        for (rest, topic) in [
            ("{readings}", Some(Topic::Readings)),
            ("{devices}:state", Some(Topic::Devices)),
            ("queue:{turn}:ready", Some(Topic::Queues)),
            ("queue:{a:writer}:dead-jobs", Some(Topic::Queues)),
            ("series:{00ff00ff00ff00ff}:1h", Some(Topic::History)),
            ("history:{queue:mail:10000}", Some(Topic::History)),
            ("{series}", Some(Topic::History)),
            ("history:{1001}", None),
            ("note:{42}:body", None),
            ("alarms:{wall}:head", None),
            ("{views}:minutes:20817", Some(Topic::Views)),
            ("{readings}:writer:ab", None),
            ("{17}:writer:ab", None),
            ("alarms:{keywall.alarms}:judge", None),
            ("list:{menu}:draft:ab", None),
            ("queue:{q}:ready:replicated", None),
            ("{format}", None),
            ("{format}:restore", None),
            ("floor2:{readings}", None),
            ("user:{7}", None),
            ("queue:{}:ready", None),
            ("orders", None),
        ] {
            assert_eq!(DataKey::parse(rest).map(|key| key.topic), topic, "{rest}");
        }
    }
}
