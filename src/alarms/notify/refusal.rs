//! What a receiver's refusal means, and the shorter forms in which a refused alarm is sent again.

use serde::{Deserialize, Serialize};

use crate::alarms::{Alarm, Kind};

/// Why a receiver did not take a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureCause {
    /// It is down, busy or wrongly set up, and would take no other message either.
    Receiver,
    /// It will never take this message.
    Content,
    /// The robot's keyword is missing, or else its secret or list of addresses is wrong.
    Keyword,
    /// Only a message with other content can tell.
    Unknown,
}

/// DingTalk's for an unsafe link, text, picture or other content, and for length. Then WeCom's and
/// Feishu's. They count for any format, since a relay may pass them on.
const CONTENT_CODES: &[i64] =
    &[430_101, 430_102, 430_103, 430_104, 460_101, 40_058, 45_002, 19_036, 230_022, 230_028];
/// The same services' codes for a rate or a quota, and for a wrong token or signature.
const RECEIVER_CODES: &[i64] = &[
    -1, 90_030, 130_101, 410_100, 300_001, 300_005, 400_101, 400_102, 45_009, 93_000, 11_232,
    19_001, 19_021, 19_022,
];
/// DingTalk's, which it gives for any of a robot's security settings, and Feishu's.
const KEYWORD_CODES: &[i64] = &[310_000, 19_024];

impl FailureCause {
    /// From an answer's HTTP status, and the error code in its body.
    pub fn of(status: u16, code: Option<i64>) -> Self {
        match (status, code) {
            (_, Some(code)) if CONTENT_CODES.contains(&code) => Self::Content,
            (_, Some(code)) if RECEIVER_CODES.contains(&code) => Self::Receiver,
            (_, Some(code)) if KEYWORD_CODES.contains(&code) => Self::Keyword,
            (400 | 413 | 422 | 451, _) => Self::Content,
            // A firewall forbids some words, and a program fails on some values.
            (200..300 | 403 | 406 | 409 | 418 | 500, _) => Self::Unknown,
            _ => Self::Receiver,
        }
    }
}

/// How much of what users and devices wrote a message has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    #[default]
    Full,
    /// Ids in place of names, and no value. The title stays, since it may hold a robot's keyword.
    Short,
    /// Only keywall's own words.
    Bare,
}

const LEFT_OUT: &str = "…";

impl Form {
    pub fn next_shorter(self) -> Option<Self> {
        match self {
            Self::Full => Some(Self::Short),
            Self::Short => Some(Self::Bare),
            Self::Bare => None,
        }
    }

    pub fn of(self, alarm: &Alarm) -> Alarm {
        let alarm = alarm.clone();
        let short = |alarm| Alarm { metric_name: None, value: None, text: None, ..alarm };
        match self {
            Self::Full => alarm,
            Self::Short => Alarm { name: words_of(&alarm.subject), ..short(alarm) },
            Self::Bare => Alarm {
                subject: LEFT_OUT.into(),
                name: LEFT_OUT.into(),
                metric: matches!(alarm.kind, Kind::Metric | Kind::Panel).then(|| LEFT_OUT.into()),
                ..short(alarm)
            },
        }
    }
}

/// Blanks out every sign that could make the text look like a link.
fn words_of(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_answer_about_the_message_is_for_good() {
        for (status, code, cause) in [
            (200, Some(430_101), FailureCause::Content),
            (200, Some(430_104), FailureCause::Content),
            (413, None, FailureCause::Content),
            (400, Some(19_021), FailureCause::Receiver),
            (200, Some(130_101), FailureCause::Receiver),
            (200, Some(310_000), FailureCause::Keyword),
            (429, None, FailureCause::Receiver),
            (404, None, FailureCause::Receiver),
            (503, None, FailureCause::Receiver),
            (200, Some(7), FailureCause::Unknown),
            (500, None, FailureCause::Unknown),
        ] {
            assert_eq!(FailureCause::of(status, code), cause, "{status} {code:?}");
        }
    }
}
