//! Topics that carry no measurements.

use super::keys::ends_with_any;
use super::reasons::{COMMAND, DISCOVERY, HOUSEKEEPING, LINK, RADIO, REPEAT, Reason, TOPIC_WORD};
use super::values::is_one_of;
use super::{quantity, topic::is_relay};

/// As a whole segment, anywhere in the topic.
#[rustfmt::skip]
const WORDS: &[(Reason, &[&str])] = &[
    (COMMAND, &[
        "set", "get", "cmnd", "commands", "write", "down", "downlinks", "rpc", "invoke", "desired",
        "request", "response", "accepted", "rejected",
    ]),
    (DISCOVERY, &["config", "discover", "discovery", "announce", "meta", "ota"]),
    (LINK, &[
        "online", "offline", "availability", "lwt", "connect", "disconnect", "connected",
        "disconnected", "keepalive",
    ]),
];
/// Also as a segment's last word, as in `post_reply`.
const COMMAND_ENDINGS: &[&str] = &["reply", "cmd", "command", "downlink"];
/// These may also name a measurement: `wan/down`, `disk/write`, `users/online`.
#[rustfmt::skip]
const AMBIGUOUS: &[&str] = &[
    "set", "get", "write", "down", "downlink", "request", "response", "accepted", "rejected",
    "online", "offline", "availability", "connected", "disconnected", "control", "stat", "tele",
];
const MAX_NUMBER_BYTES: usize = 40;

pub fn reason(topic: &str, payload: &[u8]) -> Option<Reason> {
    let mut segments: Vec<&str> = topic.split('/').collect();
    let reason = of_segments(&segments)?;
    segments.retain(|segment| !is_one_of(segment, AMBIGUOUS));
    let is_doubtful = is_measurement(payload) && of_segments(&segments).is_none();
    Some(if is_doubtful { TOPIC_WORD } else { reason })
}

fn of_segments(segments: &[&str]) -> Option<Reason> {
    match segments {
        // Shelly's notifications are its measurements.
        [before @ .., "events", "rpc"] => by_word(before),
        _ => by_word(segments).or_else(|| by_convention(segments)),
    }
}

/// A bare number that no switch would send.
fn is_measurement(payload: &[u8]) -> bool {
    let text = (payload.len() <= MAX_NUMBER_BYTES).then(|| str::from_utf8(payload).ok()).flatten();
    let text = text.unwrap_or_default().trim();
    let value = quantity::number(text).or_else(|| Some(quantity::with_unit(text)?.0));
    value.and_then(|value| value.as_f64()).is_some_and(|number| number != 0.0 && number != 1.0)
}

fn by_word(segments: &[&str]) -> Option<Reason> {
    segments.iter().find_map(|segment| {
        let is_listed =
            |words: &[&str]| words.iter().any(|word| segment.eq_ignore_ascii_case(word));
        let listed = WORDS.iter().find(|(_, words)| is_listed(words)).map(|(reason, _)| *reason);
        listed.or_else(|| ends_with_any(segment, COMMAND_ENDINGS).then_some(COMMAND))
    })
}

fn by_convention(segments: &[&str]) -> Option<Reason> {
    let is_eui = |id: &str| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    Some(match segments {
        ["homeassistant", _, _, .., "state"] => return None,
        ["homeassistant", _, ..] => DISCOVERY,
        ["stat", _, relay] if is_relay(relay) => return None,
        ["stat", _, ..] | [.., "controls", _, "on"] | [.., "control" | "ctrl"] => COMMAND,
        ["", "sys", _, _, "thing", "service", ..] => COMMAND,
        ["$SYS", _, ..] | ["zigbee2mqtt", "bridge", _, ..] => HOUSEKEEPING,
        ["tele", _, kind] if !matches!(*kind, "SENSOR" | "RESULT") => HOUSEKEEPING,
        [_, rest @ ..] if rest.iter().any(|segment| segment.starts_with('$')) => HOUSEKEEPING,
        [.., "status", "mqtt" | "cloud" | "wifi" | "ws" | "ble" | "eth" | "sys"] => LINK,
        ["rtl_433", _, "devices", _, ..] | [.., "update", "delta" | "documents"] => REPEAT,
        [.., "gateway", id, "event" | "state", _] | [.., "gateway", id, "rx" | "tx" | "stats"]
            if is_eui(id) =>
        {
            RADIO
        }
        _ => return None,
    })
}
