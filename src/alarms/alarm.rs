//! An alarm, as routes, panels and receivers get it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::base::Reading;
use crate::rows::{Level, Side, Verdict};

/// What sort of thing an alarm is about.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Metric,
    Silent,
    Panel,
    Display,
    Redis,
    /// Redis has lost keywall's data.
    Data,
    Connection,
    Broker,
    /// There are more alarms than keywall keeps open.
    Overflow,
    /// Only ever sent, by `keywall notify test`.
    Trial,
}

/// What an alarm is about. At most one is open for each.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    pub kind: Kind,
    pub subject: String,
    /// A device's metric, or the digest of a panel's row.
    pub part: String,
}

/// Why an alarm ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Normal,
    /// The value stopped coming, and so may be no better.
    Silent,
    /// Its device, panel or limit is gone.
    Removed,
    /// Another state, or the opposite limit, has taken over and has its own alarm.
    Changed,
    /// A person ended it.
    Dismissed,
}

/// Something that is or was wrong, with its start and its end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Alarm {
    pub id: String,
    pub kind: Kind,
    pub subject: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metric: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metric_name: Option<String>,
    pub level: Level,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side: Option<Side>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Json>,
    /// The value as the wall shows it, with its unit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Only where the Chinese differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text_zh: Option<String>,
    /// Of a lost link, as in a status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    pub since: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    pub acknowledged: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub muted: bool,
    /// It stays open because nothing is known of its subject now, so its value is old.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unconfirmed: bool,
}

/// Whether an event starts or ends an alarm.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Raised,
    Cleared,
}

/// The raising or clearing of an alarm, as receivers are told of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub state: State,
    pub alarm: Alarm,
}

impl Key {
    pub fn of(kind: Kind, subject: &str) -> Self {
        Self { kind, subject: subject.to_owned(), part: String::new() }
    }

    /// The key of the alarm that says that others are left out.
    pub fn overflow() -> Self {
        Self::of(Kind::Overflow, "keywall")
    }

    pub fn of_metric(reading: &Reading) -> Self {
        Self::of(Kind::Metric, &reading.device).with(&reading.metric)
    }

    pub fn with(self, part: impl ToString) -> Self {
        Self { part: part.to_string(), ..self }
    }
}

impl Alarm {
    /// Makes an alarm with no details. It gets its id when it is raised.
    pub fn about(key: &Key, level: Level, since: i64) -> Self {
        Self {
            id: String::new(),
            kind: key.kind,
            subject: key.subject.clone(),
            name: key.subject.clone(),
            metric: None,
            metric_name: None,
            level,
            side: None,
            value: None,
            text: None,
            text_zh: None,
            cause: None,
            since,
            until: None,
            ending: None,
            acknowledged: false,
            muted: false,
            unconfirmed: false,
        }
    }

    pub fn verdict(&self) -> Verdict {
        Verdict { level: Some(self.level), alarm: self.side }
    }

    /// Returns this alarm with the name, level and value of `found`.
    pub fn described_as(&self, found: &Self) -> Self {
        Self {
            id: self.id.clone(),
            since: self.since,
            acknowledged: self.acknowledged,
            ..found.clone()
        }
    }

    /// Whether both are about the same side of the limits, or the same state. Acknowledging a
    /// detector's fault says nothing of its fire.
    pub fn has_cause_of(&self, other: &Self) -> bool {
        let text = |alarm: &Self| alarm.text.as_ref().map(|text| text.trim().to_lowercase());
        self.side == other.side
            && (self.side.is_some() || self.value == other.value || text(self) == text(other))
    }

    pub fn ended(self, ending: Ending, at: i64) -> Self {
        Self { until: Some(at.max(self.since)), ending: Some(ending), unconfirmed: false, ..self }
    }
}
