//! Queues and jobs as people are shown them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Message, clip};

use crate::decode::stored_json;
use crate::queues::watched::Depths;
use crate::rows::text_of;
use crate::store::Result;
use crate::store::queues::{Counts, Totals};

const SHOWN_BYTES: usize = 4096;

/// Where in its queue a job is.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Ready,
    Delayed,
    Active,
    Dead,
}

/// A queue, and how many jobs it has.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Queue")]
pub struct Summary {
    pub name: String,
    /// Another program's, which keywall only reads.
    pub watched: bool,
    pub paused: bool,
    #[serde(flatten)]
    pub depths: Depths,
    pub done: Option<u64>,
    /// Attempts, of which a job may have several.
    pub failed: Option<u64>,
    /// Why it cannot be read.
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_zh: Option<String>,
}

/// A job, as a listing shows it.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct ListedJob {
    pub id: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// As text, and at most 4,096 bytes of it.
    pub payload: String,
    pub payload_bytes: usize,
    /// Those that have ended.
    pub attempts: Option<u64>,
    pub max_attempts: Option<u64>,
    /// The last.
    pub error: Option<String>,
    /// For an alarm message, whose errors are keywall's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_zh: Option<String>,
    /// When it became ready, will be due, loses its lease, or died.
    pub at: Option<i64>,
}

/// The jobs that have one id.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct JobSearch {
    pub items: Vec<FoundJob>,
    /// The queues with over 10,000 jobs in one state, of which the rest were not searched.
    pub partly_searched: Vec<String>,
}

/// A job, and where it is.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FoundJob {
    pub queue: String,
    pub state: Stage,
    #[serde(flatten)]
    pub job: ListedJob,
}

/// How many jobs were deleted.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Purged {
    pub purged: u64,
}

/// How many dead jobs were made ready again.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Retried {
    pub retried: u64,
}

impl Stage {
    pub fn name(self) -> &'static str {
        ["ready", "delayed", "active", "dead"][self as usize]
    }
}

impl Summary {
    pub(super) fn of_own(name: &str, read: Result<(Counts, Totals)>) -> Self {
        let name = name.to_owned();
        match read {
            Ok((Counts { ready, delayed, active, dead }, Totals { done, failed, is_paused })) => {
                let [ready, delayed, active, dead, done, failed] =
                    [ready, delayed, active, dead, done, failed].map(Some);
                let depths = Depths { ready, delayed, active, dead };
                Self { name, paused: is_paused, depths, done, failed, ..Self::default() }
            }
            Err(error) => Self {
                name,
                error_zh: Some(error.reason.chinese()),
                error: Some(error.reason.english()),
                ..Self::default()
            },
        }
    }

    pub(super) fn of_watched(name: &str, read: Result<Depths>) -> Self {
        let depths = read.clone().unwrap_or_default();
        let reason = read.err().map(|error| error.reason);
        let error = reason.as_ref().map(Message::english);
        let error_zh = reason.as_ref().map(Message::chinese);
        Self { name: name.to_owned(), watched: true, depths, error, error_zh, ..Self::default() }
    }
}

impl ListedJob {
    pub(super) fn with_payload(text: &str) -> Self {
        Self {
            payload: clip(text, SHOWN_BYTES).into(),
            payload_bytes: text.len(),
            ..Self::default()
        }
    }

    /// Shows what another program wrote, which may be a Java object or any bytes.
    pub(super) fn with_payload_bytes(bytes: &[u8]) -> Self {
        match str::from_utf8(bytes).map_err(|_| stored_json(bytes, Default::default())) {
            Ok(text) => Self::with_payload(text),
            Err(Ok(json)) => Self::with_payload(&text_of(&json)),
            Err(Err(_)) => Self::with_payload(&bytes.escape_ascii().to_string()),
        }
    }

    pub(super) fn failed_with(self, error: Option<String>) -> Self {
        Self { error: error.filter(|text| !text.is_empty()).map(without_middle), ..self }
    }
}

/// Keeps both ends of a long error, since Python's stack trace has its cause at the end.
fn without_middle(text: String) -> String {
    if text.len() <= SHOWN_BYTES {
        return text;
    }
    let end_at =
        (text.len() - SHOWN_BYTES / 2..).find(|at| text.is_char_boundary(*at)).unwrap_or(0);
    format!("{} … {}", clip(&text, SHOWN_BYTES / 2), &text[end_at..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::java;

    #[test]
    fn a_long_payload_is_cut_between_characters_and_keeps_its_size() {
        for (text, shown_bytes) in
            [("x".repeat(4096), 4096), ("x".repeat(4097), 4096), ("温".repeat(2000), 4095)]
        {
            let job = ListedJob::with_payload(&text);
            assert_eq!(job.payload, text[..shown_bytes]);
            assert_eq!(job.payload_bytes, text.len());
        }
    }

    #[test]
    fn any_bytes_are_shown_as_text() {
        for (bytes, shown) in [
            (b"plain".to_vec(), "plain"),
            (java::serialize("order 7"), "order 7"),
            (b"\xff\x00".to_vec(), r"\xff\x00"),
        ] {
            assert_eq!(ListedJob::with_payload_bytes(&bytes).payload, shown);
        }
    }

    #[test]
    fn a_long_error_keeps_both_its_ends() {
        let ends = |end: String| format!("{end} … {end}");
        for (error, shown) in [
            (String::new(), None),
            ("x".repeat(4096), Some("x".repeat(4096))),
            ("x".repeat(4097), Some(ends("x".repeat(2048)))),
            ("温".repeat(2000), Some(ends("温".repeat(682)))),
            (
                "a".repeat(5000) + &"z".repeat(5000),
                Some(format!("{} … {}", "a".repeat(2048), "z".repeat(2048))),
            ),
        ] {
            assert_eq!(ListedJob::default().failed_with(Some(error)).error, shown);
        }
    }
}
